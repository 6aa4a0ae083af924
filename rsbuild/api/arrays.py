"""Reads a NumPy array as a grid of cells."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from rsbuild.api.errors import ArgumentError
from rsbuild.api.machines.machine import Array, address_of
from rsbuild.api.objects import Element
from rsbuild.model.abi import MAX_ALLOCATION_BYTES

_MOST_ALIGNMENT = 4


@dataclass(frozen=True, eq=False)
class Allocation:
    """An array, with what its shape leaves open. A plain array will do wherever the defaults are right."""

    array: Array
    dimensions: int = 0  # how many leading axes are z, y and x; the rest make up a cell
    element: Element | None = None
    yuv: str = ""  # nv21, nv12, yv12 or i420: the last third of the rows holds the chroma planes


class Grid:
    """An array as the runtime sees it. If the runtime cannot use its layout, `memory` is a copy to keep in step."""

    __slots__ = ("allocation", "array", "cell_size", "memory", "shape", "stride")

    def __init__(self, allocation: Allocation | Array, dimensions: int, label: str) -> None:
        self.allocation = allocation
        self.array = self.memory = array = array_of(allocation, label)
        if not 1 <= dimensions <= 3 or dimensions > array.ndim or not array.size or array.dtype.hasobject:
            raise ArgumentError(
                f"{label} is {array.dtype} of shape {array.shape}, which is no grid of cells",
                "expected a non-empty ([[depth,] height,] width[, lanes])",
            )
        if not array.dtype.isnative:
            raise ArgumentError(f"{label} is big-endian", f"convert it with astype('{array.dtype.name}')")
        check_size(array, label)
        self.shape = array.shape[:dimensions]
        self.cell_size = array.nbytes // math.prod(self.shape)
        self.stride = self.shape[-1] * self.cell_size
        if not (array.flags.c_contiguous or self._adopt_stride()) or address_of(array) % self.alignment:
            self.memory, self.stride = array.copy("C"), self.shape[-1] * self.cell_size

    @property
    def alignment(self) -> int:
        """What the runtime demands of the address and the stride: 1, 2 or 4, whichever the cell's size allows."""
        return math.gcd(self.cell_size, _MOST_ALIGNMENT)

    def _adopt_stride(self) -> bool:
        """Whether rows are whole, and evenly spaced in rising order."""
        array, axis = self.array, len(self.shape) - 2
        if axis < 0 or not array[(0,) * (axis + 1)].flags.c_contiguous:
            return False
        row, self.stride = self.stride, array.strides[axis]
        even = not axis or array.strides[0] == self.stride * self.shape[1]
        small = self.stride * math.prod(self.shape[:-1]) <= MAX_ALLOCATION_BYTES
        return even and small and self.stride >= row and not self.stride % self.alignment

    def extent(self) -> tuple[int, int, int]:
        """Width, height and depth, with 0 for a dimension that it lacks."""
        depth, height, width = ((0, 0) + self.shape)[-3:]  # noqa: RUF005 - launches are timed
        if self.allocation is not self.array and self.yuv():
            height = height * 2 // 3  # the last third of the rows is chroma
        return width, height, depth

    def layout(self) -> dict[str, int]:
        """The members of its rsbuild_buffer that say where each cell lies."""
        width, height, depth = self.extent()
        return {"stride": self.stride, "width": width, "height": height, "depth": depth, "cell_size": self.cell_size}

    def yuv(self) -> str:
        """The layout of a frame whose chroma is part of the array."""
        return self.allocation.yuv if isinstance(self.allocation, Allocation) else ""

    def element(self) -> Element | None:
        if isinstance(self.allocation, Allocation) and self.allocation.element:
            return self.allocation.element
        dtype, lanes = self.array.dtype, self.cell_size // self.array.itemsize
        if lanes != 1 and (lanes not in (2, 4) or dtype.fields):
            return None
        return Element(dtype, lanes, "rgba" if (dtype.name, lanes) == ("uint8", 4) else "")


def check_size(array: Array, label: str) -> None:
    if array.nbytes > MAX_ALLOCATION_BYTES:
        raise ArgumentError(f"{label} has {array.nbytes:,} bytes, and the limit is {MAX_ALLOCATION_BYTES:,}")


def check_order(source: Grid, goal: Grid, label: str) -> None:
    """Threads share out rows, or the pieces of a one-dimensional array, so only overlap within a row has one result."""
    if source.memory is goal.memory or isinstance(source.allocation, Allocation):
        return
    if not np.may_share_memory(source.memory, goal.memory):
        return
    distance = abs(address_of(source.memory) - address_of(goal.memory))
    if (distance, source.stride, source.cell_size) == (0, goal.stride, goal.cell_size):
        return  # each cell is its own input
    row = source.shape[-1] * max(source.cell_size, goal.cell_size)
    rows_stay_apart = math.prod(source.shape[:-1]) == 1 or source.stride == goal.stride >= distance + row
    if (len(source.shape) == 1 or not rows_stay_apart) and np.shares_memory(source.memory, goal.memory):
        raise ArgumentError(
            f"{label} partly overlaps the output, so some cells would read what others have written",
            "pass a copy() of the input",
        )


def array_of(given: Allocation | Array, label: str) -> Array:
    array = given.array if isinstance(given, Allocation) else given
    if not isinstance(array, np.ndarray):
        raise ArgumentError(f"{label} must be a NumPy array, not {type(array).__name__}")
    return array


def grid_of_cells(given: Allocation | Array, cell_size: int, label: str) -> Grid:
    """The cell size decides which trailing axes are lanes."""
    array = array_of(given, label)
    dimensions, size = array.ndim, array.itemsize
    if isinstance(given, Allocation) and given.dimensions:
        dimensions, size = given.dimensions, size * math.prod(array.shape[given.dimensions :])
    else:
        while dimensions > 1 and (size < cell_size or (dimensions == array.ndim > 2 and array.shape[-1] == 1)):
            dimensions -= 1
            size *= array.shape[dimensions]
    if size != cell_size:
        lanes, rest = divmod(cell_size, array.itemsize)
        shape = f"(height, width, {lanes})" if lanes > 1 else "(height, width)"
        note = f"{array.dtype} is too wide" if rest else f"as {array.dtype} that is a shape such as {shape}"
        raise ArgumentError(
            f"{label} must have cells of {cell_size} bytes, but is {array.dtype} of shape {array.shape}",
            note + ("; a 3-vector takes the room of 4 lanes" if array.shape[-1:] == (3,) else ""),
        )
    return Grid(given, dimensions, label)


def grid_of_shape(given: Allocation | Array, label: str, *, vectors: bool = False) -> Grid:
    """With no cell size to go by, a short last axis is lanes if there are three axes, or if `vectors` says so."""
    array = array_of(given, label)
    if isinstance(given, Allocation) and given.dimensions:
        return Grid(given, given.dimensions, label)
    has_lanes = array.ndim > 3 or (array.ndim > (1 if vectors else 2) and array.shape[-1] <= 4)
    if has_lanes and array.shape[-1] == 3:
        raise ArgumentError(
            f"{label} has shape {array.shape}, but a 3-vector takes the room of 4 lanes",
            "add a fourth lane, or say what is meant with rsbuild.Allocation(array, dimensions=N)",
        )
    return Grid(given, array.ndim - has_lanes, label)
