"""Cuts vectors up, joins them, and converts masks. These only move lanes about.

pieces(<a b c d>, 2)          ->  <a b>, <c d>
concatenate(<a b>, <c d>)     ->  <a b c d>
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I1, Type
from rsbuild.compiler.ir.values import (
    Value,
    undef,
)

BYTE_BITS = 8


def is_power_of_two(number: int) -> bool:
    return number.bit_count() == 1


def power_of_two_up_to(number: int) -> int:
    return 1 << (number.bit_length() - 1)


def integer_of(size: int) -> Type:
    """The integer type with this many bytes."""
    return types.integer(BYTE_BITS * size)


def pieces(builder: Builder, vector: Value, lanes: int) -> Iterator[Value]:
    for start in range(0, vector.type.count, lanes):
        yield builder.shuffle(vector, range(start, start + lanes))


def concatenate(builder: Builder, vectors: Sequence[Value]) -> Value:
    """Joins vectors of one type. Unless their number is a power of two, the result has spare lanes at its end."""
    while len(vectors) > 1:
        pairs = zip(vectors[::2], [*vectors[1::2], undef(vectors[0].type)], strict=False)
        vectors = [builder.shuffle(a, range(2 * a.type.count), b) for a, b in pairs]
    return vectors[0]


def addressable(type: Type) -> Type:
    """Rounds integer lanes up to a size that machines have. In memory, a vector packs other sizes bit by bit."""
    if not type.is_int:
        return type
    bits = 1 << (type.scalar.bits - 1).bit_length()
    return type.with_scalar(types.integer(max(BYTE_BITS, bits)))


def is_mask(type: Type) -> bool:
    return type.is_vector and type.scalar is I1


def as_mask(builder: Builder, lanes: Value) -> Value:
    """Makes booleans of integers that are each 0 or -1. `nsw` says so, and lets `split_masks` undo it for free."""
    return builder.emit(Instruction(Op.TRUNC, lanes.type.with_scalar(I1), [lanes], flags=("nsw",)))
