"""Arrays between stretches of forbidden memory, so that native code that overruns one crashes, as if emulated."""

from __future__ import annotations

import contextlib
import ctypes
import mmap

import numpy as np

from rsbuild.ir.layout import round_up
from rsbuild.run.machine import Array, address_of

_FENCE = 64 << 20  # costs addresses, and no memory
_PROT_NONE = 0


def fenced_copy(array: Array) -> Array:
    """The copy's end touches a fence, and its start is less than a page from another."""
    end = _FENCE + round_up(array.nbytes, mmap.PAGESIZE)
    region = mmap.mmap(-1, end + _FENCE, mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError):  # not every kernel has them
        region.madvise(mmap.MADV_HUGEPAGE)
    start, libc = address_of(np.frombuffer(region, np.uint8)), ctypes.CDLL(None)
    for offset in (0, end):
        if libc.mprotect(ctypes.c_void_p(start + offset), ctypes.c_size_t(_FENCE), _PROT_NONE):
            raise MemoryError
    copy: Array = np.ndarray(array.shape, array.dtype, region, end - array.nbytes)
    copy[...] = array
    return copy
