"""The pictures, tables and numbers that `rsbuild.intrinsics` is given, as the script takes them.

Only what is particular to NumPy is checked here. The script itself says which elements and values an operation takes.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from rsbuild.api.arrays import Allocation, Grid
from rsbuild.api.errors import ArgumentError
from rsbuild.api.frames import Frame, Plane, chroma_of
from rsbuild.api.machines.machine import Array
from rsbuild.model.abi import MAX_ALLOCATION_BYTES

_PICTURE_TYPES = (np.dtype(np.uint8), np.dtype(np.float32))
_MOST_LANES, _OPAQUE = 4, 255


class Operand:
    """An array and its grid. Three lanes are worked on as a copy with a fourth, which is opaque alpha."""

    __slots__ = ("array", "chroma", "grid", "is_blank", "lanes")

    def __init__(self, array: Array, dimensions: int, label: str) -> None:
        self.array = stored = array
        self.lanes = array.shape[-1] if array.ndim > dimensions else 1
        if self.lanes == 3:
            stored = np.full((*array.shape[:-1], _MOST_LANES), _OPAQUE, array.dtype)
            for lane in range(3):  # NumPy is slow at copying three numbers at a time
                stored[..., lane] = array[..., lane]
        self.grid = Grid(stored, dimensions, label)
        self.chroma: Sequence[Plane] = ()
        self.is_blank = False  # a new result, whose memory holds anything

    def fill_like(self, source: Operand) -> None:
        """Gives a new result the cells that a range will leave out."""
        ours, theirs = self.grid.memory, source.grid.memory
        is_alike = ours.shape == theirs.shape and ours.dtype == theirs.dtype and self.lanes == source.lanes
        ours[...] = theirs if is_alike else 0

    def written(self) -> Array:
        """The array, once the script has written to the grid."""
        memory = self.grid.memory
        if self.lanes == 3:
            for lane in range(3):
                self.array[..., lane] = memory[..., lane]
        elif memory is not self.array:
            self.array[...] = memory
        return self.array

    def take(self, cells: Array, spans: Mapping[str, Any]) -> Array:
        """Copies those of `cells` that lie within the ranges, which are known to be valid."""
        axes = "zyx"[-len(self.grid.shape) :]
        ends = [(span.start, span.stop) if isinstance(span, range) else span for span in map(spans.get, axes)]
        window = tuple(slice(None) if pair is None else slice(*pair) for pair in ends)
        self.array[window] = cells[window]
        return self.array


def picture_operand(given: Array, label: str = "picture") -> Operand:
    if not isinstance(given, np.ndarray):
        raise ArgumentError(f"{label} must be a NumPy array, not {type(given).__name__}", "convert it with np.asarray")
    _check_type(given.dtype, label)
    if not (given.ndim == 2 or (given.ndim in (3, 4) and given.shape[-1] <= _MOST_LANES)) or not given.size:
        raise ArgumentError(
            f"{label} has shape {given.shape}, which is no picture",
            "expected (height, width) or ([depth,] height, width, lanes), with 1 to 4 lanes and no size of 0",
        )
    return Operand(given, max(given.ndim - 1, 2), label)


def _check_type(dtype: np.dtype[Any], label: str) -> None:
    if dtype not in _PICTURE_TYPES:
        wanted = "float32" if dtype.kind == "f" else "uint8"
        raise ArgumentError(f"{label} must be uint8 or float32, not {dtype}", f"convert it with astype('{wanted}')")


def frame_operand(given: Allocation) -> Operand:
    if not isinstance(given, Frame) and not (isinstance(given, Allocation) and given.yuv):
        raise ArgumentError(
            f"frame must be a rsbuild.Frame, not {type(given).__name__}",
            'for the bytes of a frame, write rsbuild.Frame.from_buffer(data, width, height, "nv21")',
        )
    frame = Operand(given.array, 2, "frame")
    frame.grid.allocation = given
    frame.chroma = chroma_of(frame.grid, "frame")
    return frame


def result_operand(
    out: Array | None, source: Operand, shape: tuple[int, ...] = (), dtype: DTypeLike | None = None, dimensions: int = 0
) -> Operand:
    """`out`, or else a new array. By default it has the source's shape, type and number of dimensions."""
    shape, dimensions = shape or source.array.shape, dimensions or len(source.grid.shape)
    dtype = source.array.dtype if dtype is None else np.dtype(dtype)
    if dimensions > 1:
        _check_type(dtype, "the result")
    if out is None:
        if math.prod(shape) * dtype.itemsize > MAX_ALLOCATION_BYTES:
            raise ArgumentError(f"a result of shape {shape} would pass the limit of {MAX_ALLOCATION_BYTES:,} bytes")
        result = Operand(np.empty(shape, dtype), dimensions, "the result")
        result.is_blank = True
        return result
    if not isinstance(out, np.ndarray) or out.shape != shape or out.dtype != dtype:
        found = f"{out.dtype} of shape {out.shape}" if isinstance(out, np.ndarray) else type(out).__name__
        raise ArgumentError(f"out must be {dtype} of shape {shape}, not {found}")
    if not out.flags.writeable:
        raise ArgumentError("out is read-only", "leave it out, or give a copy()")
    return Operand(out, dimensions, "out")


def floats_of(given: ArrayLike, label: str, shapes: Sequence[tuple[int, ...]], expected: str = "") -> Array:
    numbers = _numbers(given, label)
    if numbers.shape not in shapes:
        if shapes == [()]:
            raise ArgumentError(f"{label} must be one number, not {numbers.size}")
        raise ArgumentError(f"{label} has shape {numbers.shape}", f"give {expected or ' or '.join(map(str, shapes))}")
    return numbers.astype(np.float32)


def bytes_of(given: ArrayLike, label: str) -> Array:
    numbers = _numbers(given, label)
    if numbers.dtype == np.uint8:
        return numbers
    if numbers.dtype.kind == "f" or np.any((numbers < 0) | (numbers > _OPAQUE)):
        note = "scale it to that range, round it, and convert it with astype('uint8')"
        raise ArgumentError(f"{label} must hold integers from 0 to 255", note)
    return numbers.astype(np.uint8)


def _numbers(given: ArrayLike, label: str) -> Array:
    try:
        numbers = np.asarray(given)
    except ValueError:
        raise ArgumentError(f"the rows of {label} differ in length") from None
    if numbers.dtype.kind not in "iuf":
        raise ArgumentError(f"{label} takes numbers, not {given!r:.60}")
    return numbers
