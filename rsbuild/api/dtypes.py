"""Whether an array's numbers are those that the script will take its bytes for."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from rsbuild.api.errors import ArgumentError
from rsbuild.api.machines.machine import Array
from rsbuild.api.values import dtype_of
from rsbuild.model.script import C_SCALARS, MATRIX_TYPES, DataType, spelling

_PIXEL_BYTES = 4
# ARM's calling conventions pass a short vector, or one of three lanes, as plain integers of the same size.
# For each such stand-in, by its type and lanes, these are the lanes that the vector's storage may have.
_STAND_INS = {("i16", 1): (2,), ("i32", 1): (2, 4), ("i32", 2): (4,), ("i32", 4): (4,)}


def check_dtype(array: Array, cell: DataType, label: str, *, written: bool = False) -> None:
    if not suits(array, cell, written=written):
        raise dtype_error(array, cell, label)


def dtype_error(array: Array, cell: DataType, label: str) -> ArgumentError:
    wanted = dtype_of(cell).base
    return ArgumentError(
        f"{label} is {spelling(cell)}, but got an array of {array.dtype}",
        f"convert it with astype('{wanted}'), or reinterpret it with view('{wanted}')",
    )


def suits(array: Array, cell: DataType, *, written: bool = False, certain: bool = False) -> bool:
    """Structs, and cells whose type is lost, take any array. An array of structs or raw bytes suits any cell.

    `certain` says that the cell's integers are known to be no vector in disguise.
    """
    given = array.dtype
    if _always_suits(given, cell, certain):
        return True
    wanted = dtype_of(cell).base
    if wanted.kind == "f" or given.kind not in "iub":
        return False
    if given.itemsize != wanted.itemsize:
        return _is_packed_pixel(cell, array)
    # Numbers that both types can hold have the same bytes in both.
    largest = 1 if wanted.kind == "b" else np.iinfo(wanted).max
    return not written and bool(array.min(initial=0) >= 0 and array.max(initial=0) <= largest)


@lru_cache(maxsize=256)
def _always_suits(given: np.dtype[Any], cell: DataType, certain: bool) -> bool:
    if not cell.size or cell.scalar not in (*C_SCALARS.values(), *MATRIX_TYPES) or given.kind == "V":
        return True
    wanted = dtype_of(cell).base
    if cell.exact or given.kind not in "iuf":
        return bool(given == wanted)
    lanes = cell.size // given.itemsize
    may_be_struct = (cell.scalar, cell.lanes) == ("i64", 1) and lanes > 1  # as 64-bit bitcode passes a small one
    may_be_vector = not certain and lanes in _STAND_INS.get((cell.scalar, cell.lanes), ())
    return may_be_struct or may_be_vector or (given.kind != "f" and given.itemsize == wanted.itemsize)


def _is_packed_pixel(cell: DataType, array: Array) -> bool:
    """A pixel's bytes may be lanes on one side and one integer on the other."""
    if cell.lanes > 1:
        return dtype_of(cell).base.itemsize == 1 and array.itemsize == cell.size
    return array.dtype == np.uint8 and array.ndim > 1 and array.shape[-1] == cell.size == _PIXEL_BYTES
