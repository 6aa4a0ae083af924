"""Remembers launches that passed every check, since an app makes the same one over and over on small arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rsbuild.api.arrays import Grid
from rsbuild.api.machines.machine import Array, Machine, address_of
from rsbuild.model.abi.descriptions import BUFFER

_MOST_REMEMBERED = 64


class _Known(NamedTuple):
    alignment: int
    description: bytes  # its rsbuild_buffer, but for the address that begins it


class Repeats:
    """For plain, contiguous arrays, whose dtypes and shapes decide all that does not depend on where they lie."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._known: dict[tuple[object, ...], list[_Known]] = {}

    def remember(self, name: str, grids: Sequence[Grid]) -> None:
        """`grids` are a launch's inputs, and then its output if it has one."""
        if any(grid.memory is not grid.allocation for grid in grids):
            return
        if key := _key(name, [grid.array for grid in grids]):
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            bits, word = self._machine.bits, self._machine.word
            self._known[key] = [_Known(grid.alignment, BUFFER.pack(bits, **grid.layout())[word:]) for grid in grids]

    def place(self, name: str, inputs: Sequence[Any], out: Array | None = None) -> int:
        """The address of the launch's buffers, or 0 if these arrays need the full checks."""
        arrays = inputs if out is None else (*inputs, out)
        known = self._known.get(_key(name, arrays))
        if not known or (out is not None and not out.flags.writeable):
            return 0
        start, size = (0, 0) if out is None else (address_of(out), out.nbytes)
        for array, (alignment, _) in zip(arrays, known, strict=True):
            address = start if array is out else address_of(array)
            overlaps = array is not out and address < start + size and start < address + array.nbytes
            if overlaps or address % alignment:
                return 0
        machine = self._machine
        buffers = [
            machine.place(machine.share(array).to_bytes(machine.word, "little") + description)
            for array, (_, description) in zip(arrays, known, strict=True)
        ]
        return machine.place(machine.words(buffers))


def _key(name: str, arrays: Sequence[Any]) -> tuple[object, ...]:
    """Empty unless every array is plain and contiguous."""
    key: list[object] = [name]
    for array in arrays:
        if type(array) is not np.ndarray or not array.flags.c_contiguous:
            return ()
        key += array.dtype, array.shape
    return tuple(key)
