"""Holds arrays to the fields of a struct, where a script's source states them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from rsbuild.api.errors import ArgumentError
from rsbuild.api.values import dtype_of
from rsbuild.model.script import MATRIX_TYPES, DataType, is_number, spelling


def check_fields(given: np.dtype[Any], type: DataType, label: str) -> None:
    """Bytes stand for any struct, and plain numbers for one that has nothing else. Otherwise the fields must agree."""
    if problem := _problem(given, type):
        way_out = f"script.dtypes[{type.name!r}]" if type.scalar == "struct" else f"'{dtype_of(type).base}'"
        raise ArgumentError(f"{label} is {spelling(type)}, but {problem}", f"make the array with dtype={way_out}")


@lru_cache(maxsize=256)
def _problem(given: np.dtype[Any], type: DataType) -> str:
    wanted = dtype_of(type).base
    if not given.names:
        is_bytes = given.kind == "V" or given == np.uint8
        if type.scalar != "struct" or is_bytes or {lane for _, _, lane in _lanes(type)} == {given}:
            return ""
        return f"got an array of {given}"
    for name in (name for name in wanted.names or () if name in given.names):
        if (found := _offset(given, name)) != (expected := _offset(wanted, name)):
            return f"its field {name} lies at byte {expected}, and the array's at byte {found}"
    held = dict(_numbers(given))
    for path, offset, lane in _lanes(type):
        if (number := held.get(offset % given.itemsize)) is None or number != lane:
            return f"{path or 'it'} is {lane}, where the array has {'no number' if number is None else number}"
    return ""


def _offset(dtype: np.dtype[Any], name: str) -> int:
    assert dtype.fields
    return int(dtype.fields[name][1])


def _lanes(type: DataType, path: str = "", start: int = 0) -> Iterator[tuple[str, int, np.dtype[Any]]]:
    """The path, offset and type of each number. Padding and objects are left out."""
    step = type.item.size
    for offset in range(start, start + type.size, step or 1):
        for field in type.fields:
            yield from _lanes(field.type, f"{path}.{field.name}".lstrip("."), offset + field.offset)
        if is_number(type) or type.scalar in MATRIX_TYPES:
            lane = dtype_of(type).base
            used = 3 if type.lanes == 3 else step // lane.itemsize
            yield from ((path, offset + position * lane.itemsize, lane) for position in range(used))


def _numbers(dtype: np.dtype[Any], start: int = 0) -> Iterator[tuple[int, np.dtype[Any]]]:
    """The offset and type of each number in a dtype."""
    element = dtype.base
    for offset in range(start, start + dtype.itemsize, element.itemsize or 1):
        if not element.fields:
            yield offset, element
        for field, field_offset, *_ in (element.fields or {}).values():
            yield from _numbers(field, offset + field_offset)
