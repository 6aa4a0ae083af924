"""Arrays that know what their cells are: new, random or read from a file, and on their way to one."""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from rsbuild.api.arrays import Allocation
from rsbuild.api.cell_types import Basis, CellType
from rsbuild.api.jobs import pictures
from rsbuild.api.machines.fences import fenced_zeros
from rsbuild.api.machines.machine import Array
from rsbuild.api.values import dtype_of
from rsbuild.errors import InputError
from rsbuild.files import check_output, write_output
from rsbuild.model.script import MATRIX_TYPES, DataType, is_number

PIXEL = DataType("u8", 4, 4)
ARRAY_SUFFIX = ".npy"


@dataclass(frozen=True, eq=False)
class Buffer:
    array: Array
    cell: CellType
    dimensions: int  # how many leading axes are z, y and x; 0 for a lone value
    bits: int = 0  # of a channel of the picture that it came from
    profile: bytes = b""  # that picture's ICC profile

    @classmethod
    def zeros(cls, cell: CellType, shape: tuple[int, ...], fence: bool = False) -> Self:
        """With `fence`, native code crashes if it overruns the array."""
        if cell.basis is Basis.FREE:
            cell = replace(cell, type=PIXEL)
        if not cell.type.size:
            raise cell.question()
        pictures.check_room(shape, cell.type.size, cell.name)
        return cls(_zeros(shape, dtype_of(cell.type), fence), cell, len(shape))

    @classmethod
    def noise(cls, cell: CellType, shape: tuple[int, ...], seed: str, fence: bool) -> Self:
        """Floats from 0 to 1, and integers of any value."""
        if cell.basis is Basis.LOST:
            raise cell.question()
        buffer, random = cls.zeros(cell, shape, fence), np.random.default_rng([*seed.encode()])
        for _, lanes in buffer.parts():
            if lanes.dtype.kind == "f":
                lanes[...] = random.random(lanes.shape)
            elif lanes.dtype.kind == "b":
                lanes[...] = random.integers(2, size=lanes.shape)
            else:
                lanes[...] = np.frombuffer(random.bytes(lanes.nbytes), lanes.dtype).reshape(lanes.shape)
        return buffer

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape[: self.dimensions]

    def copy(self, fence: bool) -> Self:
        array = _zeros(self.array.shape, self.array.dtype, fence)
        array[...] = self.array
        return replace(self, array=array)

    def allocation(self) -> Allocation:
        return Allocation(self.array, self.dimensions)

    def raw(self) -> Allocation:
        """The same memory as plain bytes, which suit whatever type one target's bitcode declares for them."""
        cells = self.array.reshape(*self.shape, -1).view(f"V{self.cell.type.size}")
        return Allocation(cells[..., 0], self.dimensions)

    def parts(self) -> Iterator[tuple[str, Array]]:
        """Its numbers, a field at a time, each with its path, such as `.weight`. Padding and addresses are left out."""
        if self.cell.basis is Basis.LOST:
            return iter([("", self.array)])
        return _parts("", self.array, self.cell.type)

    def numbers(self) -> Array:
        """The array, to show to the user. Its sign may stay unknown only while it changes no number."""
        if not self.cell.lacks_sign:
            return self.array
        if any(lanes.min() < 0 for _, lanes in self.parts()):
            raise self.cell.question()
        return self.array.view(np.uint8) if self.array.itemsize == 1 else self.array

    def levels(self, bits: int = 8) -> Array | None:
        """As a picture, if it is one. A picture has no negative levels, which settles a lost sign."""
        if self.dimensions != 2 or not is_number(self.cell.type):
            return None
        ((_, lanes),) = self.parts()
        return pictures.as_levels(lanes.view(f"u{lanes.itemsize}") if self.cell.lacks_sign else lanes, bits)

    def text(self) -> str:
        numbers = self.numbers()
        return str((numbers[..., :3] if self.cell.type.lanes == 3 else numbers).tolist())

    def write(self, path: Path, like: Buffer | None = None) -> None:
        """A picture gets the profile of the one that `like` came from, and its depth if the levels fit."""
        if is_array_file(path):
            numbers = self.numbers()
            if self.cell.type.lanes == 3:
                numbers[..., 3:] = 0  # kernels leave anything in the padding
            np.save(stream := io.BytesIO(), numbers)
            write_output(path, stream.getvalue())
        elif (levels := self.levels((like and like.bits) or 8)) is not None:
            if like and like.bits == 8:
                levels = _narrowed(levels)  # in 16 bits, levels up to 255 would look black
            write_output(path, pictures.encode(levels, path, like.profile if like else b""))
        elif self.cell.basis is Basis.LOST:
            raise self.cell.question()
        else:
            raise InputError(
                f"{self.cell}, and in {self.dimensions} dimension(s) these numbers are no picture",
                f"write them to a .npy file; or if they are packed pixels, add --type {self.cell.name}=uchar4",
                path,
            )


def _narrowed(levels: Array) -> Array:
    return levels.astype(np.uint8) if levels.max() <= np.iinfo(np.uint8).max else levels


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() == ARRAY_SUFFIX


def check_destination(path: Path, inputs: list[Path]) -> None:
    if not is_array_file(path) and path.suffix.lower() not in pictures.FORMATS:
        endings = ", ".join([ARRAY_SUFFIX, *pictures.FORMATS])
        raise InputError("cannot tell the format from this name", f"end it with {endings}", path)
    check_output(path, inputs)


def _zeros(shape: tuple[int, ...], dtype: np.dtype[Any], fence: bool) -> Array:
    return fenced_zeros(shape, dtype) if fence else np.zeros(shape, dtype)


def _parts(path: str, array: Array, type: DataType) -> Iterator[tuple[str, Array]]:
    if type.fields:
        for field in type.fields:
            yield from _parts(f"{path}.{field.name}", array[field.name], field.type)
    elif is_number(type) or type.scalar in MATRIX_TYPES:
        yield path, array[..., :3] if type.lanes == 3 else array
