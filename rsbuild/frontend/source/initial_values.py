"""Reads the numbers that a variable starts with, from the constant that clang has folded its initialiser to."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.values import Aggregate, Constant, Int, number_of, unquote
from rsbuild.model.script import MATRIX_TYPES, DataType

_FORMATS = {
    "i8": "b", "u8": "B", "i16": "h", "u16": "H", "i32": "i", "u32": "I", "i64": "q", "u64": "Q", "bool": "B",
    "f16": "e", "f32": "f", "f64": "d",
}  # fmt: skip
_FLOAT_SIZE = 4


def initial_values(constant: Constant, type: DataType, layout: Layout) -> tuple[int | float, ...]:
    """Goes by way of bytes, since clang may give the constant another type than the variable's, as for a zero tail."""
    data = bytearray(type.size)
    _write(data, 0, constant, layout)
    return tuple(_read(data, 0, type))


def _write(data: bytearray, offset: int, constant: Constant, layout: Layout) -> None:
    type = constant.type
    if isinstance(constant, Aggregate):
        for index, element in enumerate(constant.elements):
            _write(data, offset + layout.member(type, index)[1], element, layout)
    elif isinstance(constant, Int):
        data[offset : offset + layout.size(type)] = constant.unsigned.to_bytes(layout.size(type), "little")
    elif type.kind == "float" and not constant.is_undefined:
        struct.pack_into("<" + _FORMATS[f"f{type.bits}"], data, offset, number_of(constant))
    elif constant.ref.startswith('c"'):
        data[offset : offset + type.count] = unquote(constant.ref.removeprefix("c"))


def _read(data: bytearray, offset: int, type: DataType) -> Iterator[int | float]:
    """Handles and pointers have no numbers."""
    stride = type.item.size
    for start in range(offset, offset + type.size, stride or 1):
        if type.scalar in _FORMATS:
            yield from struct.unpack_from(f"<{type.lanes}{_FORMATS[type.scalar]}", data, start)
        elif type.scalar in MATRIX_TYPES:
            yield from struct.unpack_from(f"<{stride // _FLOAT_SIZE}f", data, start)
        for field in type.fields:
            yield from _read(data, start + field.offset, field.type)
