"""Builds a script's text as plain C for this machine, with no optimiser, and runs it on NumPy arrays."""

import ctypes
import platform
from pathlib import Path

import numpy as np

from rsbuild.toolchain import zig

SLOPPINESS = ("zero divisor", "INT_MIN / -1", "large shift", "NaN conversion", "conversion out of range")  # as `met`
_LIBRARY = Path(__file__).with_name("library.h")
_C_LIBRARIES = ("libm.so.6", "libgcc_s.so.1")  # the second converts halves
_FLAGS = (
    *(f"--target={platform.machine()}-linux-gnu", "-xc", "-std=gnu11", "-nostdinc", "-include", _LIBRARY, "-w"),
    *("-O0", "-fPIC", "-fno-builtin", "-fsigned-char", "-fmax-type-align=4", "-ftrivial-auto-var-init=zero"),
    *("-fwrapv", "-fno-strict-float-cast-overflow", "-ffp-contract=off", "-Xclang", "-ffloat16-excess-precision=none"),
)


def is_valid(text):
    return not zig.run("clang", [*_FLAGS, "-fsyntax-only", "-"], text).status


class Program:
    """Loaded C code. `path` must be new to this process, as the system's loader knows a library by its name."""

    def __init__(self, text, path):
        code = path.with_suffix(".o")
        zig.run("clang", [*_FLAGS, "-c", "-", "-o", code], text).require_success()
        zig.run("ld.lld", ["-shared", "-Bsymbolic", code, "-o", path]).require_success()
        for name in _C_LIBRARIES:
            ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
        self._library = ctypes.CDLL(str(path))
        self._library.met_subnormal.restype = ctypes.c_bool

    def variable(self, name, dtype, shape=()):
        """A view of its memory."""
        size = np.empty(shape, dtype).nbytes
        return np.ndarray(shape, dtype, (ctypes.c_char * size).in_dll(self._library, name))

    def set(self, name, value):
        self.variable(name, value.dtype, value.shape)[...] = value

    def set_pointer(self, name, array):
        self.set(name, np.uint64(array.ctypes.data))

    def set_allocation(self, name, rows):
        """The first two axes of `rows` are y and x."""
        height, width = rows.shape[:2]
        self.set(name, np.array([rows.ctypes.data, rows.strides[0], rows[0, 0].nbytes, width, height], "u8"))

    def call(self, name):
        """Returns the kinds of sloppiness that it committed, and whether it met a subnormal number."""
        met = self.variable("met", "?", len(SLOPPINESS))
        met[:] = False
        self._library.met_subnormal()
        self._library[name]()
        subnormal = self._library.met_subnormal()
        return {kind for kind, is_met in zip(SLOPPINESS, met, strict=True) if is_met}, subnormal
