"""What a script needs of the processor that runs it."""

from __future__ import annotations

import abc
import ctypes
import struct
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def address_of(array: Array) -> int:
    """The first way is several times as fast, and works for the usual array."""
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type, unused-ignore]
    except (TypeError, ValueError):
        return array.ctypes.data


class Machine(abc.ABC):
    """An address space with one script in it. Addresses, arguments and results are unsigned integers."""

    survives_fork = False  # a child can use it, even if another thread of the parent was in a call

    has_threads = True

    def __init__(self, bits: int) -> None:
        self.stuck = False  # a call was cut short, and has left the script's memory in no known state
        self.bits, self.word = bits, bits // 8
        self.word_code = "Q" if bits == 64 else "I"

    def words(self, values: Sequence[int]) -> bytes:
        return struct.pack(f"<{len(values)}{self.word_code}", *values)

    def read_words(self, address: int, count: int) -> tuple[int, ...]:
        return struct.unpack(f"<{count}{self.word_code}", self.read(address, count * self.word))

    @abc.abstractmethod
    def load(self, library: Path) -> Callable[[str], int]:
        """Returns what looks up the library's exports, giving 0 for a missing one."""

    def load_runtime(self, library: Path) -> Callable[[str], int]:
        """Loads a library that the script's own needs, such as libRSSupport.so."""
        return self.load(library)

    @abc.abstractmethod
    def call(self, function: int, arguments: Sequence[int]) -> int: ...

    @abc.abstractmethod
    def callback(self, function: Callable[..., None], arity: int) -> int:
        """The address of a C function that takes `arity` words."""

    @abc.abstractmethod
    def read(self, address: int, size: int) -> bytes: ...

    @abc.abstractmethod
    def read_text(self, address: int) -> bytes: ...

    @abc.abstractmethod
    def place(self, data: bytes, *, lasting: bool = False) -> int:
        """Copies `data` to memory that is valid until `tidy`, or for good."""

    @abc.abstractmethod
    def share(self, array: Array) -> int:
        """The address at which the next call finds the array, with the same strides, and may change it."""

    @abc.abstractmethod
    def tidy(self, held: Iterable[Array]) -> None:
        """Forgets what was placed and shared, but for the arrays in `held`, which stay shared at their addresses."""
