"""Converts between Python's numbers and the bytes of a script's variables and arguments."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from rsbuild.api.errors import ArgumentError
from rsbuild.model.abi.numbers import OBJECT_TYPES
from rsbuild.model.script import C_SCALARS, LANE_SIZES, MATRIX_TYPES, DataType, spelling


@lru_cache(maxsize=256)
def dtype_of(type: DataType) -> np.dtype[Any]:
    """The type's whole storage, with a 3-vector's fourth lane. A struct with unknown fields is plain bytes."""
    count = (type.count,) if type.count else ()
    size = type.item.size
    if type.scalar in MATRIX_TYPES:
        side = int(type.scalar[-1])  # as in rs_matrix3x3
        return np.dtype(("f4", (*count, side, side)))
    if type.scalar in C_SCALARS.values():
        lane = np.dtype("?" if type.scalar == "bool" else f"{type.scalar[0]}{LANE_SIZES[type.scalar]}")
        return np.dtype((lane, count + ((size // lane.itemsize,) if type.lanes > 1 else ())))
    if not type.fields:
        return np.dtype(("u1", (*count, size)))
    names, formats, offsets = zip(*((f.name, dtype_of(f.type), f.offset) for f in type.fields), strict=True)
    return np.dtype((np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size}), count))


def unpack(type: DataType, data: bytes) -> Any:
    value = np.frombuffer(bytearray(data.ljust(type.size, b"\0")), dtype_of(type))[0]
    if type.lanes == 3:
        return value[..., :3]
    return value.item() if isinstance(value, np.number | np.bool_) else value


def pack(type: DataType, value: object, label: str) -> bytes:
    """Takes numbers, nested sequences of them, a mapping for a struct, or the bytes themselves."""
    dtype = dtype_of(type)
    if isinstance(value, np.ndarray | np.void) and (value.dtype.kind == "V" or type.scalar == "struct"):
        value = value.tobytes()
    if isinstance(value, bytes | bytearray | memoryview):
        if len(bytes(value)) != type.size:
            raise ArgumentError(f"{label} is {spelling(type)} of {type.size} bytes, but got {len(bytes(value))}")
        return bytes(value)
    if type.scalar in OBJECT_TYPES and value is None:  # a field, which only the script can set
        return bytes(type.size)
    if type.fields and type.count and isinstance(value, list | tuple) and len(value) == type.count:
        return b"".join(pack(type.item, item, label) for item in value)
    if type.fields and not type.count and isinstance(value, Mapping) and set(value) == set(dtype.names or ()):
        data = bytearray(type.size)
        for field in type.fields:
            data[field.offset : field.offset + field.type.size] = pack(field.type, value[field.name], field.name)
        return bytes(data)
    if type.scalar not in (*C_SCALARS.values(), *MATRIX_TYPES):
        fields = f", or a mapping of {', '.join(field.name for field in type.fields)}" if type.fields else ""
        raise ArgumentError(f"{label} is {spelling(type)}", f"give its {type.size} bytes, or an array of them{fields}")
    stored = np.zeros(dtype.shape, dtype.base)
    used = stored[..., :3] if type.lanes == 3 else stored
    given = np.array(value, object).ravel()
    if given.size != used.size and (given.size != 1 or type.lanes == 1):
        raise ArgumentError(f"{label} is {spelling(type)} and takes {used.size} numbers, but got {given.size}")
    with np.errstate(over="ignore"):
        converted = np.array([_number(item, dtype.base, type, label) for item in given], dtype.base)
    used[...] = converted.reshape(used.shape if given.size > 1 else ())
    return stored.tobytes()


def _number(item: Any, lane: np.dtype[Any], type: DataType, label: str) -> float:
    if not isinstance(item, int | float | np.integer | np.floating | np.bool_):
        raise ArgumentError(f"{label} is {spelling(type)}, but got {item!r}")
    if lane.kind == "f":
        return float(item)
    low, high = (0, 1) if lane.kind == "b" else (int(np.iinfo(lane).min), int(np.iinfo(lane).max))
    span = high - low + 1
    may_be_unsigned = low < 0 and not type.exact
    highest = span - 1 if may_be_unsigned else high
    if not math.isfinite(item) or (whole := int(item)) != item or not low <= whole <= highest:
        raise ArgumentError(f"{label} takes whole numbers from {low} to {highest}, but got {item!r}")
    return whole - span if whole > high else whole  # the signed number with the same bits
