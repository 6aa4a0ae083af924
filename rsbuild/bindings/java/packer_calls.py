"""Writes the Java that puts a value into a FieldPacker, in the script's own layout.

Each value goes to its offset by `reset`, so no padding has to be counted. Generated names start with `$`, which keeps
them apart from the author's.
"""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.bindings.java.script_types import NUMBERS, field_class, is_handle, matrix_side
from rsbuild.bindings.java.source_text import Lines, block, by_word_size, either
from rsbuild.model.script import DataType, Parameter

PACKER = "$packer"


def pack(value: str, type: DataType, offset: str, *, aligned: bool = True) -> Lines:
    """`value` and `offset` are Java expressions. A value in a packed struct need not be `aligned`."""
    if type.count:
        item = type.item
        loop = f"for (int $n = 0; $n < {type.count}; $n++)"
        return block(loop, pack(f"{value}[$n]", item, plus(offset, f"$n * {item.size}"), aligned=aligned))
    if type.scalar == "struct":
        return [f"{field_class(type)}.pack({value}, {PACKER}, {offset});"]
    adder = "addObj" if is_handle(type) else "addMatrix" if matrix_side(type) else NUMBERS[type.scalar].adder
    if aligned:
        return [f"{PACKER}.reset({offset});", f"{PACKER}.{adder}({value});"]
    return block(  # FieldPacker would move on to the next aligned place
        "",
        [
            f"FieldPacker $part = new FieldPacker({type.size});",
            f"$part.{adder}({value});",
            f"{PACKER}.reset({offset});",
            f"for (byte $byte : $part.getData()) {PACKER}.addI8($byte);",
        ],
    )


def plus(offset: str, more: object) -> str:
    return offset if not more else str(more) if offset == "0" else f"{offset} + {more}"


def new_packer(narrow: Sequence[Parameter], wide: Sequence[Parameter], sizes: tuple[int, int]) -> Lines:
    """Declares a packer and fills it. Each parameter's name is a Java expression for its value."""

    def fill(values: Sequence[Parameter]) -> Lines:
        return [line for value in values for line in pack(value.name, value.type, str(value.offset))]

    size = either(*sizes)
    return [
        f"FieldPacker {PACKER} = new FieldPacker({size});",
        *by_word_size(fill, narrow, wide),
        f"{PACKER}.reset({size});",
    ]


def packer_of(value: str, narrow: DataType, wide: DataType) -> Lines:
    """The same for one value."""
    return new_packer([Parameter(value, narrow)], [Parameter(value, wide)], (narrow.size, wide.size))


def alignment_of(type: DataType) -> int:
    """The largest that FieldPacker insists on for any part of a value."""
    item = type.item
    if item.scalar in NUMBERS:
        return NUMBERS[item.scalar].size
    if is_handle(item):
        return min(item.size, NUMBERS["i64"].size)
    return max((alignment_of(field.type) for field in item.fields), default=NUMBERS["f32"].size)
