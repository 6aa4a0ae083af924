"""The buffers, range and user data of a kernel's or reduction's launch, as the runtime takes them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from rsbuild.api.arrays import Allocation, Grid, grid_of_cells, grid_of_shape
from rsbuild.api.dtypes import check_dtype
from rsbuild.api.errors import ArgumentError
from rsbuild.api.machines.machine import Array, Machine
from rsbuild.api.values import dtype_of, pack
from rsbuild.model.abi import MAX_ALLOCATION_BYTES
from rsbuild.model.abi.descriptions import RANGE
from rsbuild.model.script import DataType
from rsbuild.wording import counted

Cells: TypeAlias = Allocation | Array
Span: TypeAlias = tuple[int, int] | range | None


def place_spans(machine: Machine, grids: Sequence[Grid], *spans: Span) -> int:
    """Returns the address of a rsbuild_range, or NULL for all cells."""
    packed = pack_spans(grids, *spans)
    return machine.place(packed) if packed else 0


def pack_spans(grids: Sequence[Grid], *spans: Span) -> bytes:
    """A rsbuild_range, which is the same for both word sizes, or nothing for all cells."""
    if spans == (None, None, None):
        return b""
    bounds: dict[str, int] = {}
    sizes = grids[0].extent() if grids else (MAX_ALLOCATION_BYTES,) * 3
    for axis, span, size in zip("xyz", spans, sizes, strict=True):
        ends = (span.start, span.stop) if isinstance(span, range) and span.step == 1 else span
        if ends is not None and not (_is_pair_of_integers(ends) and 0 <= ends[0] < ends[1] <= max(size, 1)):
            raise ArgumentError(f"{axis} must be (begin, end) with 0 <= begin < end <= {max(size, 1)}, not {span}")
        bounds[f"{axis}_begin"], bounds[f"{axis}_end"] = (0, 0) if ends is None else ends
    return RANGE.pack(32, **bounds)


def _is_pair_of_integers(ends: Any) -> bool:
    return np.shape(ends) == (2,) and all(isinstance(end, int | np.integer) for end in ends)


def bytes_type(size: int) -> DataType:
    return DataType("u8", size, count=size if size > 1 else 0)


def launch_grid(given: Cells, cell: DataType, label: str, earlier: Sequence[Grid]) -> Grid:
    if cell.size:
        grid = grid_of_cells(given, cell.size, label)
    elif earlier and isinstance(given, np.ndarray):
        grid = Grid(given, len(earlier[0].shape), label)
    else:
        grid = grid_of_shape(given, label)
    if earlier and grid.shape != earlier[0].shape and (1, 1, *grid.shape)[-3:] != (1, 1, *earlier[0].shape)[-3:]:
        raise ArgumentError(f"{label} must have {earlier[0].shape} cells like the first input, but has {grid.shape}")
    return grid


def input_grids(name: str, cells: Sequence[DataType], inputs: Sequence[Cells]) -> list[Grid]:
    if len(inputs) != len(cells):
        raise ArgumentError(f"{name} takes {counted(len(cells), 'input')}, but got {len(inputs)}")
    grids: list[Grid] = []
    for number, (cell, given) in enumerate(zip(cells, inputs, strict=True), 1):
        grids.append(launch_grid(given, cell, f"input {number} of {name}", grids))
    return grids


def cell_dtype(cell: DataType, like: Array | None = None) -> np.dtype[Any]:
    """Where signedness is lost, integers are those of `like` if they are as wide, and bytes are unsigned."""
    dtype = dtype_of(cell)
    if cell.exact or dtype.base.kind != "i":
        return dtype
    if like is not None and like.dtype.kind in "iu" and like.itemsize == dtype.base.itemsize:
        return np.dtype((like.dtype, dtype.shape))
    return np.dtype(("u1", dtype.shape)) if dtype.base.itemsize == 1 else dtype


def new_output(name: str, cell: DataType, inputs: Sequence[Grid]) -> Allocation:
    if not inputs or not cell.size:
        raise ArgumentError(f"{name} needs out=, as nothing else tells its {'cell size' if inputs else 'shape'}")
    return Allocation(np.zeros(inputs[0].shape, cell_dtype(cell, inputs[0].array)), len(inputs[0].shape))


def user_data_bytes(name: str, type: DataType | None, value: object) -> bytes:
    if value is None:
        if type and type.size:
            raise ArgumentError(f"{name} needs user_data= of {type.size} bytes")
        return b""
    if not type:
        raise ArgumentError(f"{name} takes no user_data")
    if isinstance(value, np.ndarray | np.generic):
        check_dtype(np.asarray(value), type, f"the user_data of {name}")
    data = value.tobytes() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(data, bytes | bytearray) and len(data) >= type.size:
        return bytes(data)
    if not type.size:
        raise ArgumentError(f"the user_data of {name} has no known type", "give bytes or an array")
    return pack(type, data, f"the user_data of {name}")
