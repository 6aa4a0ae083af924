"""The emulated address space. Unmapped pages lie on both sides of every mapping."""

from __future__ import annotations

import ctypes
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import unicorn
from numpy.lib.array_utils import byte_bounds

from rsbuild.api.errors import ScriptError
from rsbuild.api.machines.machine import Array
from rsbuild.model.alignment import round_up

PAGE = 0x4000
_GAP = 0x10000
_ARENA = 0x100000
_LARGE = 0x10000
_READ_WRITE = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE


class AddressSpace:
    def __init__(self, engine: unicorn.Uc, bits: int) -> None:
        self.engine = engine
        # With 64 bits nothing lies below 4 GiB, so that code which truncates a pointer faults.
        self._start, self._end = (1 << 24, 1 << 32) if bits == 32 else (1 << 36, 1 << 40)
        self._mappings: dict[int, int] = {}
        self.blocks: dict[int, int] = {}  # the heap's live blocks, with their sizes
        self._spare: defaultdict[int, list[int]] = defaultdict(list)

    def map(self, size: int, access: int = _READ_WRITE) -> int:
        size, address = round_up(size, PAGE), self._start
        for start, length in sorted(self._mappings.items()):
            if address + size + _GAP <= start:
                break
            address = start + length + _GAP
        if address + size + _GAP > self._end:
            raise ScriptError("the emulated address space is full", "use smaller arrays, or a 64-bit target")
        self.engine.mem_map(address, size, access)
        self._mappings[address] = size
        return address

    def unmap(self, address: int) -> None:
        self.engine.mem_unmap(address, self._mappings.pop(address))

    def allocate(self, size: int) -> int:
        """A heap block, aligned to 64 bytes."""
        if size > _LARGE:
            address = self.map(size)
        else:
            size = 1 << (max(size, 64) - 1).bit_length()
            if not self._spare[size]:
                arena = self.map(length := min(256 * size, _ARENA))
                self._spare[size] += range(arena, arena + length, size)
            address = self._spare[size].pop()
        self.blocks[address] = size
        return address

    def free(self, address: int) -> None:
        size = self.blocks.pop(address)
        if size > _LARGE:
            self.unmap(address)
        else:
            self.engine.mem_write(address, b"\xdd" * size)  # so that a use after this shows
            self._spare[size].append(address)


@dataclass
class _Mirror:
    low: int  # the bounds of this process's memory
    high: int
    mapping: int
    shift: int  # from an address here to the emulated one


class Mirrors:
    """Copies of arrays. Views of one array overlap as they do here; its end, or start, touches unmapped memory."""

    def __init__(self, memory: AddressSpace) -> None:
        self._memory = memory
        self._mirrors: list[_Mirror] = []
        self._shared: list[tuple[Array, _Mirror]] = []
        self.guard = "end"

    def share(self, array: Array) -> int:
        low, high = byte_bounds(array)
        mirror = next((m for m in self._mirrors if m.low <= low and high <= m.high), None) or self._mirror(array)
        self._shared.append((array, mirror))
        return array.ctypes.data + mirror.shift

    def _mirror(self, array: Array) -> _Mirror:
        owner: object = array
        low, high = own = byte_bounds(array)
        while (owner := getattr(owner, "base", None)) is not None:
            if isinstance(owner, np.ndarray):
                low, high = min(low, byte_bounds(owner)[0]), max(high, byte_bounds(owner)[1])
        size = round_up(high - low + 64, PAGE)
        mapping = self._memory.map(size)
        shift = mapping - low if self.guard == "start" else mapping + size - high
        if own != (low, high):  # a part stays as well aligned as it is here
            shift += -shift % 4 if self.guard == "start" else -(shift % 4)
        self._mirrors.append(mirror := _Mirror(low, high, mapping, shift))
        return mirror

    def copy_in(self) -> None:
        for array, mirror in self._shared:
            low, high = byte_bounds(array)
            self._memory.engine.mem_write(low + mirror.shift, ctypes.string_at(low, high - low))

    def copy_out(self) -> None:
        for array, mirror in self._shared:
            if array.flags.writeable:
                low, high = byte_bounds(array)
                data = self._memory.engine.mem_read(low + mirror.shift, high - low)
                ctypes.memmove(low, (ctypes.c_char * len(data)).from_buffer(data), len(data))

    def keep_only(self, arrays: Iterable[Array]) -> None:
        kept = set(map(id, arrays))
        self._shared = list(
            {id(array): (array, mirror) for array, mirror in self._shared if id(array) in kept}.values()
        )
        for mirror in self._mirrors[:]:
            if all(mirror is not used for _, used in self._shared):
                self._mirrors.remove(mirror)
                self._memory.unmap(mirror.mapping)
