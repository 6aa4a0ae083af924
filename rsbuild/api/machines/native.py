"""Runs `host` libraries in this process."""

from __future__ import annotations

import _ctypes
import ctypes
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rsbuild.api.machines.machine import Array, Machine, address_of
from rsbuild.errors import InputError
from rsbuild.locks import ProcessLock

_runtime: dict[str, tuple[NativeMachine, Callable[[str], int]]] = {}
_runtime_lock = ProcessLock()


class NativeMachine(Machine):
    survives_fork = True

    def __init__(self, *, android: bool = False) -> None:
        super().__init__(8 * ctypes.sizeof(ctypes.c_void_p))
        self._android = android
        self._passing: list[object] = []
        self._lasting: list[object] = []
        self._functions: dict[int, Callable[..., int]] = {}

    def load(self, library: Path) -> Callable[[str], int]:
        """Loads a copy, so that each script has its own lock, and a rebuilt file is never mistaken for the old one."""
        with tempfile.TemporaryDirectory(prefix="rsbuild-") as scratch:
            copy = Path(scratch, library.name)
            copy.write_bytes(_without_versions(library) if self._android else library.read_bytes())
            try:
                loaded = ctypes.CDLL(str(copy), os.RTLD_NOW | os.RTLD_LOCAL)
            except OSError as error:
                reason = str(error).replace(f"{copy}: ", "")
                raise InputError(f"cannot load this library: {reason}", place=library) from None
        weakref.finalize(self, _ctypes.dlclose, loaded._handle).atexit = False

        def address(name: str) -> int:
            try:
                return ctypes.addressof(ctypes.c_char.in_dll(loaded, name))
            except ValueError:
                return 0

        return address

    def load_runtime(self, library: Path) -> Callable[[str], int]:
        """The system's loader binds every script to the first library of that name, so there can be only one."""
        with _runtime_lock:
            if library.name not in _runtime:
                _runtime[library.name] = (owner := NativeMachine(), owner.load(library))
        return _runtime[library.name][1]

    def call(self, function: int, arguments: Sequence[int]) -> int:
        if function not in self._functions:
            self._functions[function] = _prototype(ctypes.c_size_t, len(arguments))(function)
        return self._functions[function](*arguments)

    def callback(self, function: Callable[..., None], arity: int) -> int:
        self._lasting.append(thunk := _prototype(None, arity)(function))
        return ctypes.cast(thunk, ctypes.c_void_p).value or 0

    def read(self, address: int, size: int) -> bytes:
        return ctypes.string_at(address, size)

    def read_text(self, address: int) -> bytes:
        return ctypes.string_at(address)

    def place(self, data: bytes, *, lasting: bool = False) -> int:
        copy = bytearray(data or b"\0")
        (self._lasting if lasting else self._passing).append(copy)
        return ctypes.addressof(ctypes.c_char.from_buffer(copy))

    def share(self, array: Array) -> int:
        return address_of(array)

    def tidy(self, held: Iterable[Array]) -> None:
        self._passing.clear()


def _without_versions(library: Path) -> bytes:
    """Android's symbol versions mean nothing to this machine's libc. DT_DEBUG, which a library ignores, hides them."""
    from elftools.elf.enums import ENUM_D_TAG

    from rsbuild.api.machines.image import read_image

    image = read_image(library)
    content = bytearray(image.content)
    hidden = [ENUM_D_TAG[name] for name in ("DT_VERSYM", "DT_VERNEED", "DT_VERNEEDNUM")]
    for segment in image.library.segments_of("PT_DYNAMIC"):
        tags = np.frombuffer(content, np.uint64, segment.p_filesz // 8, segment.p_offset)[::2]
        tags[np.isin(tags, hidden)] = ENUM_D_TAG["DT_DEBUG"]
    return bytes(content)


@cache
def _prototype(result: Any, arity: int) -> Any:
    return ctypes.CFUNCTYPE(result, *[ctypes.c_size_t] * arity)
