"""Keeps track of the scalars into which short vectors are split, and does vector operations on them.

    before                                  after
    %sum = fadd <2 x float> %a, %b          %sum.0 = fadd float %a.0, %b.0
    %y = extractelement %sum, 1             %sum.1 = fadd float %a.1, %b.1     (which is also %y)

Arithmetic on a short vector is defined channel by channel, so the scalars hold the same bits. Shuffles only rename
them, and cost nothing. Channel 0 holds the lowest bits of a vector, as every target is little-endian.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Operation
from rsbuild.compiler.ir.numbering import Numbering
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I1, Type
from rsbuild.compiler.ir.values import Constant, Expression, Int, Value, constant, undef
from rsbuild.compiler.vectorize.obstacle import Obstacle


class Channels:
    """Maps each value of the original cell to its *parts* in the copy: one a channel if it is split, else one."""

    def __init__(self, builder: Numbering, packed: set[Value]) -> None:
        self.builder, self.packed = builder, packed
        self.parts: dict[Value, list[Value]] = {}
        self._cut_from: dict[tuple[Value, ...], Value] = {}  # the integer that these channels came from

    def is_split(self, value: Value) -> bool:
        return value.type.is_vector and value not in self.packed

    def whole(self, value: Value) -> Value:
        """The copy of a value, put together again if it was split."""
        parts = self.parts.get(value, [value])
        return self.builder.pack(parts) if isinstance(value, Instruction) and self.is_split(value) else parts[0]

    def split(self, value: Value) -> list[Value]:
        if isinstance(value, Expression) and value.type.is_vector:
            raise Obstacle("it keeps addresses in a vector")
        if isinstance(value, Constant) and value.type.is_vector:
            return [value.lane(index) for index in range(value.type.count)]
        return self.parts.get(value, [value])

    def regroup(self, parts: list[Value], type: Type) -> list[Value]:
        """The same bits as the channels of another type: what a `bitcast` does, in shifts."""
        if parts[0].type is type.scalar:
            return parts
        if (whole := self._cut_from.get(tuple(parts))) and whole.type is type:
            return [whole]
        old_bits, new_bits = parts[0].type.bits, type.scalar.bits  # 0 for a pointer
        if not old_bits or not new_bits or (old_bits % new_bits and new_bits % old_bits):
            raise Obstacle(f"it reinterprets a value as {type}")
        integers = [self.builder.cast(Op.BITCAST, part, types.integer(old_bits)) for part in parts]
        if old_bits >= new_bits:
            channels = self._cut(integers, types.integer(new_bits))
            if len(parts) == 1:
                self._cut_from[tuple(channels)] = parts[0]
        else:
            channels = self._join(integers, types.integer(new_bits))
        return [self.builder.cast(Op.BITCAST, channel, type.scalar) for channel in channels]

    def _cut(self, integers: Sequence[Value], narrow: Type) -> list[Value]:
        builder = self.builder
        return [
            builder.resize(builder.op(Op.LSHR, integer, shift), narrow)
            for integer in integers
            for shift in range(0, integer.type.bits, narrow.bits)
        ]

    def _join(self, integers: Sequence[Value], wide: Type) -> list[Value]:
        builder, bits = self.builder, integers[0].type.bits
        each = wide.bits // bits  # this many make one
        placed = [builder.op(Op.SHL, builder.resize(v, wide), n % each * bits) for n, v in enumerate(integers)]
        return [self.fold(Op.OR, placed[start : start + each]) for start in range(0, len(placed), each)]

    def fold(self, op: Operation, values: Sequence[Value]) -> Value:
        return reduce(lambda a, b: self.builder.apply(op, a, b), values)

    def shuffle(self, old: Instruction) -> list[Value]:
        both = self.split(old.left) + self.split(old.right)
        return [both[index] if index >= 0 else undef(old.type.element) for index in old.indices]

    def extract(self, old: Instruction) -> list[Value]:
        """A variable index becomes a chain of selects. With a constant one, the builder folds them away."""
        picked, *others = self.split(old.source)
        for hit, channel in zip(self._hits(old)[1:], others, strict=True):
            picked = self.builder.select(hit, channel, picked)
        return [picked]

    def insert(self, old: Instruction) -> list[Value]:
        channels, (new,) = self.split(old.source), self.split(old.inserted)
        return [self.builder.select(hit, new, was) for hit, was in zip(self._hits(old), channels, strict=True)]

    def _hits(self, old: Instruction) -> list[Value]:
        """For each channel, whether it is the one that is indexed."""
        (index,), numbers = self.split(old.lane_index), range(old.source.type.count)
        if isinstance(index, Int):
            return [constant(I1, index.unsigned == number) for number in numbers]
        return [self.builder.compare(Predicate.EQ, index, number) for number in numbers]
