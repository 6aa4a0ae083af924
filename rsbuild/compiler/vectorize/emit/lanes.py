"""Keeps track of what each of the cell's values has become in the widened code.

A value with a shape is computed for lane 0 alone, as the shape gives the other lanes whenever they are wanted. A
varying value is a vector. With a width of 4:

    x + 1         shape 0 1 2 3    scalar: x + 1          vector, on demand: splat(x + 1) + <0 1 2 3>
    in[x]         varying                                 vector: <in[x] in[x+1] in[x+2] in[x+3]>
    a float2      varying                                 vector: <x0 y0 x1 y1 x2 y2 x3 y3>

As the last line shows, a short vector that stays packed keeps each lane's channels together.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import Numbering
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import DOUBLE, FLOAT, I1, I32, Type
from rsbuild.compiler.ir.values import (
    FALSE,
    TRUE,
    Aggregate,
    Constant,
    Int,
    Value,
    undef,
)
from rsbuild.compiler.vectorize.analysis.addresses import Spread
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.factor_bank import FactorBank
from rsbuild.compiler.vectorize.emit.stack_variable import StackVariable
from rsbuild.compiler.vectorize.emit.vectors import as_mask, concatenate, power_of_two_up_to
from rsbuild.compiler.vectorize.native import is_sse
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.compiler.vectorize.prepare.ranges import Ranges
from rsbuild.model.target import Target

Mask: TypeAlias = Value | None  # None: every lane is active

_PIXEL_BITS = (16, 32)  # short vectors of these sizes can be handled as one integer


def _is_joined(words: Value) -> bool:
    return isinstance(words, Instruction) and words.op is Op.SHUFFLEVECTOR and words.type.element is I32


class Lanes:
    def __init__(self, plan: Plan, function: Function, mask_type: Type, target: Target) -> None:
        self.target = target
        self.shapes, self.width, self.mask_type = plan.shapes, plan.width, mask_type
        self.layout, self.index_type = plan.facts.layout, plan.facts.layout.index
        # Each stage has its own builder, so that code can be added to an early stage at any time.
        self.builders = {stage: Numbering(plan.facts.module, function, Block(stage.name.lower())) for stage in Stage}
        self.row, self.body = self.builders[Stage.ROW], self.builders[Stage.BODY]
        self.scalars: dict[Value, Value] = {}
        self.vectors: dict[Value, Value] = {}
        self.byte_pairs: dict[Value, tuple[Value, int]] = {}  # for a loaded byte, its pairs and its place in them
        self.factors = FactorBank(self.row)
        self.ranges, self.users = Ranges(plan.facts.function), plan.users

    def wide(self, type: Type) -> Type:
        """The type that holds one value of this type for each lane."""
        if type.is_aggregate:
            raise Obstacle("it works on a structure as a whole")
        return types.vector(type.scalar, type.lanes * self.width)

    def variable(self, type: Type) -> StackVariable:
        return StackVariable(self.body, type, self.mask_type)

    def scalar(self, value: Value) -> Value:
        """Lane 0 of a value that has a shape. Constants and globals stand for themselves."""
        return self.scalars.get(value, value)

    def vector(self, value: Value) -> Value:
        """All lanes of any value. One with a shape is spread out at its own stage, which may be before the loop."""
        shape = self.shapes.of(value)
        if shape is None:
            return self.vectors[value]
        builder = self.builders[self.shapes.stage(value)]
        repeated = self.repeat(self.scalar(value), builder)
        if not any(shape):
            return repeated
        type = self.index_type if value.type.is_pointer else value.type
        offsets = Aggregate(self.wide(type), [Int(type, offset) for offset in shape])
        return builder.offset(repeated, offsets) if value.type.is_pointer else builder.op(Op.ADD, repeated, offsets)

    def repeat(self, value: Value, builder: Builder) -> Value:
        """Gives every lane the same value."""
        type = self.wide(value.type)
        if value.type.scalar is I1 and not isinstance(value, Constant):
            return as_mask(builder, self.repeat(builder.resize(value, self.mask_type, signed=True), builder))
        if not value.type.is_vector:
            return builder.splat(value, self.width)
        if isinstance(value, Constant):
            return Aggregate(type, [value.lane(n) for n in range(value.type.count)] * self.width)
        return builder.shuffle(value, [*range(value.type.count)] * self.width)

    # Addresses that `spread` has taken apart

    def base(self, parts: Spread) -> Value:
        """The part of an address that all lanes share."""
        address = self.scalar(parts.pointer)
        for offset in parts.offsets:
            address = self.body.offset(address, self.scalar(offset))
        return address

    def indexed(self, base: Value, parts: Spread, values: Sequence[Value]) -> Value:
        """The whole address, given the value of each index: for one lane, or as vectors for all."""
        address = base
        for index, value in zip(parts.indices, values, strict=True):
            extended = self.body.resize(value, self.index_type, index.signed)
            address = self.body.offset(address, self.body.op(Op.MUL, extended, index.scale))
        return address

    # Rearranging

    def stretch(self, vector: Value, times: int) -> Value:
        """Repeats each lane, to line up with a packed short vector: <a b> becomes <a a b b>."""
        indices = [lane for lane in range(vector.type.count) for _ in range(times)]
        if vector.type.element is not I1 or times == 1:
            return self.body.shuffle(vector, indices)
        return as_mask(self.body, self.body.shuffle(self.body.resize(vector, self.mask_type, signed=True), indices))

    def interleave(self, channels: Sequence[Value]) -> Value:
        """Packs one vector for each channel: <x0 x1> and <y0 y1> become <x0 y0 x1 y1>."""
        if len(channels) == 1:
            return channels[0]
        if len(channels) > 2 and len(channels) % 2 == 0 and self.moves_in_pairs(channels[0].type):
            pairs = (self.fenced(self.interleave(channels[n : n + 2])) for n in range(0, len(channels), 2))
            longs = self.interleave([self.body.cast(Op.BITCAST, pair, self.wide(DOUBLE)) for pair in pairs])
            return self.body.cast(Op.BITCAST, longs, types.vector(channels[0].type.element, 2 * longs.type.count))
        # A shuffle takes two vectors of one size, so the second is padded.
        half = power_of_two_up_to(len(channels) - 1)
        padding = [undef(channels[0].type)] * (2 * half - len(channels))
        first, second = concatenate(self.body, channels[:half]), concatenate(self.body, [*channels[half:], *padding])
        indices = [n * self.width + lane for lane in range(self.width) for n in range(len(channels))]
        return self.body.shuffle(first, indices, second)

    def channel(self, packed: Value, index: int) -> Value:
        """The opposite: one channel of each lane."""
        body, count = self.body, packed.type.count // self.width
        # NEON parts the channels as it loads them, but for lanes that were loaded one by one it is no better than SSE.
        by_pairs = self.moves_in_pairs(packed.type) or (
            _is_joined(packed) and "structured-access" in self.target.idioms
        )
        if count == 4 and by_pairs:
            halves = self.fenced(body.shuffle(packed, range(index % 2, packed.type.count, 2)))
            return body.shuffle(halves, range(index // 2, halves.type.count, 2))
        return body.shuffle(packed, range(index, packed.type.count, count))

    def moves_in_pairs(self, type: Type) -> bool:
        """With SSE, words are transposed by two shuffles for each register, where LLVM's own way takes three."""
        return is_sse(self.target) and type.scalar in (I32, FLOAT)

    def fenced(self, words: Value) -> Value:
        """The same vector. A fence is no instruction, but keeps LLVM from merging the shuffles on its two sides."""
        reals = self.body.cast(Op.BITCAST, words, types.vector(FLOAT, self.layout.bits(words.type) // FLOAT.bits))
        fenced = self.body.intrinsic(Intrinsic.ARITHMETIC_FENCE, reals.type, [reals])
        return self.body.cast(Op.BITCAST, fenced, words.type)

    # Masks

    def both(self, mask: Mask, condition: Value) -> Value:
        """The mask of the active lanes that meet a condition, which may be one flag for all."""
        if not condition.type.is_vector:
            condition = self.repeat(condition, self.body)
        return condition if mask is None else self.body.op(Op.AND, mask, condition)

    def active(self, mask: Mask) -> Value:
        """The mask as a vector, even if every lane is active."""
        return self.both(mask, TRUE)

    def blend(self, mask: Mask, new: Value, old: Value) -> Value:
        """Takes `new` in the active lanes, and `old` in the others."""
        if mask is None:
            return new
        body, channels = self.body, new.type.count // self.width
        bits = channels * new.type.element.bits
        if channels > 1 and bits in _PIXEL_BITS:  # which saves stretching the mask
            pixels = (body.cast(Op.BITCAST, value, self.wide(types.integer(bits))) for value in (new, old))
            return body.cast(Op.BITCAST, body.select(mask, *pixels), new.type)
        return body.select(self.stretch(mask, channels), new, old)

    def any(self, mask: Value) -> Value:
        return self.body.intrinsic(Intrinsic.REDUCE_OR, I1, [mask], [mask.type])

    def all(self, mask: Value) -> Value:
        return self.body.intrinsic(Intrinsic.REDUCE_AND, I1, [mask], [mask.type])

    def bits(self, mask: Value) -> Value:
        """The mask as an integer, in which bit n is lane n."""
        return self.body.resize(self.body.cast(Op.BITCAST, mask, types.integer(self.width)), I32)

    def first_active(self, bits: Value) -> Value:
        return self.body.intrinsic(Intrinsic.CTTZ, I32, [bits, FALSE])
