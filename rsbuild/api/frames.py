"""Camera frames: luma, and U and V at half its width and height."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from rsbuild.api.arrays import Allocation, Grid, array_of
from rsbuild.api.errors import ArgumentError
from rsbuild.api.machines.machine import Array
from rsbuild.model.alignment import round_up
from rsbuild.wording import suggestion

LAYOUTS = ("nv21", "nv12", "yv12", "i420")
_INTERLEAVED = ("nv21", "nv12")
_U_FIRST = ("nv12", "i420")
_YV12_ALIGNMENT = 16  # Android pads the rows of each plane to this many bytes


class Frame(Allocation):
    """Three planes of bytes with any strides, as in Android's YUV_420_888. U and V round an odd size up."""

    u: Array
    v: Array

    def __init__(self, y: Array, u: Array, v: Array) -> None:
        for name, plane in zip("YUV", (y, u, v), strict=True):
            if array_of(plane, f"{name} of a frame").dtype != np.uint8 or plane.ndim != 2:
                raise ArgumentError(
                    f"{name} of a frame must be uint8 of shape (height, width), but is {plane.dtype} of {plane.shape}"
                )
        halved = tuple(map(_half, y.shape))
        if not u.shape == v.shape == halved:
            raise ArgumentError(f"with Y of shape {y.shape}, U and V must be {halved}, but are {u.shape} and {v.shape}")
        super().__init__(y, dimensions=2)
        self.u, self.v = u, v

    @property
    def y(self) -> Array:
        return self.array

    @classmethod
    def from_buffer(cls, data: bytes | bytearray | memoryview | Array, width: int, height: int, layout: str) -> Frame:
        """Views of one block, such as a raw file. Its rows have no padding, or for yv12 may have Android's."""
        if width < 1 or height < 1:
            raise ArgumentError(f"a frame cannot be {width} x {height}")
        if isinstance(data, np.ndarray) and not (data.dtype == np.uint8 and data.flags.c_contiguous):
            raise ArgumentError("a frame's block must be contiguous uint8", "or give its planes, as Frame(y, u, v)")
        block = np.frombuffer(data, np.uint8)
        expected = frame_size(width, height, layout)
        choices = [_Packing.with_stride(width, height, layout, width)]
        if layout == "yv12":
            stride = round_up(width, _YV12_ALIGNMENT)
            choices.append(_Packing(width, height, layout, stride, round_up(stride // 2, _YV12_ALIGNMENT)))
        for packing in choices:
            if packing.size == block.size:
                return cls(*packing.planes(block))
        raise ArgumentError(f"a {width} x {height} {layout} frame has {expected:,} bytes, but got {block.size:,}")


def frame_size(width: int, height: int, layout: str) -> int:
    """The bytes in a frame whose rows have no padding."""
    return _Packing.with_stride(width, height, layout, width).size


def _half(size: int) -> int:
    return (size + 1) // 2


@dataclass(frozen=True)
class _Packing:
    """Where the planes lie in one block."""

    width: int
    height: int
    layout: str
    stride: int
    chroma_stride: int

    @classmethod
    def with_stride(cls, width: int, height: int, layout: str, stride: int) -> _Packing:
        if layout not in LAYOUTS:
            raise ArgumentError(f"unknown YUV format {layout!r}", suggestion(layout, LAYOUTS))
        chroma_stride = max(stride, 2 * _half(width)) if layout in _INTERLEAVED else _half(stride)
        return cls(width, height, layout, stride, chroma_stride)

    @property
    def size(self) -> int:
        chroma_rows = _half(self.height) * (1 if self.layout in _INTERLEAVED else 2)
        return self.stride * self.height + self.chroma_stride * chroma_rows

    def planes(self, block: Array) -> tuple[Array, Array, Array]:
        luma, chroma = np.split(block, [self.stride * self.height])
        rows = chroma.reshape(-1, self.chroma_stride)
        pair = [rows[:, 0::2], rows[:, 1::2]] if self.layout in _INTERLEAVED else np.split(rows, 2)
        u, v = (plane[:, : _half(self.width)] for plane in (pair if self.layout in _U_FIRST else pair[::-1]))
        return luma.reshape(-1, self.stride)[:, : self.width], u, v


class Plane(NamedTuple):
    """U or V as the runtime sees it. If the runtime cannot use its layout, `memory` is a copy to keep in step."""

    array: Array
    memory: Array

    @property
    def strides(self) -> tuple[int, int]:
        """From row to row, and from sample to sample. Along an axis of length 1, NumPy's may be anything."""
        (rows, columns), (row_stride, step) = self.memory.shape, self.memory.strides
        step = step if columns > 1 else 1
        return row_stride if rows > 1 else columns * step, step

    @property
    def is_ordered(self) -> bool:
        row_stride, step = self.strides
        return step > 0 and row_stride > (self.memory.shape[1] - 1) * step


def chroma_of(grid: Grid, label: str) -> list[Plane]:
    """U and V, or nothing if the grid is no frame."""
    if isinstance(grid.allocation, Frame):
        arrays = grid.allocation.u, grid.allocation.v
    elif grid.yuv():
        arrays = _chroma_below(grid, label)
    else:
        return []
    u, v = (Plane(array, array) for array in arrays)
    if u.is_ordered and v.is_ordered and u.strides[1] == v.strides[1]:
        return [u, v]
    return [Plane(array, array.copy("C")) for array in arrays]


def _chroma_below(grid: Grid, label: str) -> tuple[Array, Array]:
    """The planes in the last third of an array's rows. If those are padded, a planar layout uses the padding too."""
    memory = grid.memory
    if len(grid.shape) == 2 and grid.cell_size == 1 and not (grid.shape[0] % 3 or grid.shape[1] % 2):
        width, height, _ = grid.extent()
        packing = _Packing.with_stride(width, height, grid.yuv(), grid.stride)
        _, u, v = packing.planes(as_strided(memory, (packing.size,), (1,)).view(np.uint8))
        owner = memory.base if isinstance(memory.base, np.ndarray) else memory
        if max(byte_bounds(u)[1], byte_bounds(v)[1]) <= byte_bounds(owner)[1]:
            return u, v
    raise ArgumentError(
        f"{label} is {memory.dtype} of shape {memory.shape}, which is no whole {grid.yuv()} frame",
        "expected uint8 of shape (height * 3 // 2, width), both even; rsbuild.Frame takes any other size or layout",
    )
