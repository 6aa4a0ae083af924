"""Rewrites the finished row so that each mask is integers of all ones or all zeros, a register at a time.

Left alone, LLVM squeezes a long mask into one register of narrow lanes, and pays to unpack it at every use. With eight
floats and registers of four:

    m = a < b             ->    m0 = sext(a0 < b0);  m1 = sext(a1 < b1)
    r = select m, p, q          r0 = select m0, p0, q0;  r1 = select m1, p1, q1
    any(m)                      any(m0 | m1)

True is -1 and false is 0 in every lane of every piece. `and`, `or` and `xor` keep that so, and mean the same as they do
on booleans. Any instruction that this file does not know gets its booleans back, so it is only ever slower.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from itertools import repeat

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I1, I8, I16, Type
from rsbuild.compiler.ir.values import (
    Aggregate,
    Constant,
    Int,
    Value,
    number_of,
    splat,
    zero,
)
from rsbuild.compiler.vectorize.dataflow import webs
from rsbuild.compiler.vectorize.emit.vectors import addressable, concatenate, is_mask, is_power_of_two, pieces
from rsbuild.model.target import Target

_LOGIC = (Op.AND, Op.OR, Op.XOR, Op.FREEZE)
_ELEMENTWISE = (*_LOGIC, Op.ICMP, Op.FCMP, Op.SELECT, Op.ZEXT, Op.SEXT, Op.TRUNC, Op.UITOFP, Op.SITOFP)
_TESTS = {Intrinsic.REDUCE_OR: Op.OR, Intrinsic.REDUCE_AND: Op.AND}  # `any` and `all`, with how each joins two lanes
_WIDEST_LANE_BITS = 32
_WORD_BITS = 64  # that can be moved to an ordinary register at once


def split_masks(module: Module, function: Function, target: Target) -> None:
    splitter = _Splitter(function, target)
    rewrite(module, function, splitter.rewrite, Numbering, only=splitter.lane_types)
    remove_unused(function)


def _lane_type_of(web: Iterable[Instruction]) -> Type:
    """Masks that meet must have one type. It is that of the widest data that they come from or choose between."""
    values = (value for instruction in web for value in (instruction, *instruction.operands))
    widest = max(value.type.element.bits or _WIDEST_LANE_BITS for value in values if value.type.is_vector)
    return addressable(types.integer(min(widest, _WIDEST_LANE_BITS)))


def _masking_op(value: Value) -> Op | None:
    """The operation with a mask that can leave this constant in some lanes."""
    if not isinstance(value, Constant) or value.type.is_pointer:
        return None
    number = number_of(value)
    if number == 0 and math.copysign(1, number) > 0:
        return Op.AND
    return Op.OR if number == -1 and value.type.is_int else None


def _opposite(piece: Value) -> Value | None:
    is_negation = isinstance(piece, Instruction) and piece.op is Op.XOR and number_of(piece.right) == -1
    return piece.left if isinstance(piece, Instruction) and is_negation else None


class _Splitter:
    _builder: Builder  # of the block that is being rewritten

    def __init__(self, function: Function, target: Target) -> None:
        self._target = target
        self.lane_types: dict[Instruction, Type] = {}  # for each instruction that makes or uses a mask
        for web in webs(function.instructions(), lambda value: is_mask(value.type)):
            self.lane_types |= dict.fromkeys(web, _lane_type_of(web))
        self._pieces: dict[Value, list[Value]] = {}  # of each old mask
        self._compared_in: dict[Value, Block] = {}  # of the pieces that LLVM can trace to their comparisons

    def rewrite(self, builder: Builder, old: Instruction) -> Value | None:
        """Returns what replaces a result that is no mask. The users of a mask find its pieces by themselves."""
        self._builder, lane_type = builder, self._narrower_lanes(old) or self.lane_types[old]
        if old.op in _ELEMENTWISE:
            columns = [self._cut(v, lane_type) if v.type.is_vector else repeat(v) for v in old.operands]
            results = [self._piece(old, operands, lane_type) for operands in zip(*columns, strict=False)]
        elif old.intrinsic in _TESTS:
            results = [self._test(old.intrinsic, self._cut(old.source, lane_type))]
        else:
            results = self._on_booleans(old, lane_type)
        if not is_mask(old.type):
            return concatenate(builder, results)
        self._pieces[old] = results
        return None

    def _narrower_lanes(self, old: Instruction) -> Type | None:
        """A comparison of shorts or bytes gives lanes of that size, which are only extended to meet wider ones."""
        vectors = [value for value in (old, *old.operands) if value.type.is_vector and not isinstance(value, Constant)]
        known = [value for value in vectors if not is_mask(value.type) or value in self._pieces]
        sizes = {self._pieces.get(value, [value])[0].type.element for value in known}
        is_whole = len(known) + is_mask(old.type) == len(vectors) and is_power_of_two(vectors[0].type.count)
        if not is_whole or not sizes or not sizes <= {I8, I16}:
            return None
        return max(sizes, key=lambda type: type.bits)

    def _cut(self, value: Value, lane_type: Type) -> list[Value]:
        """Cuts a vector into pieces with as many lanes as a register of the mask has. A mask's pieces are integers."""
        if value in self._pieces and self._pieces[value][0].type.element is lane_type:
            return self._pieces[value]
        builder, count = self._builder, value.type.count
        lanes = min(count, self._target.vector_bits // lane_type.bits) if is_power_of_two(count) else count
        if not isinstance(value, Constant):
            whole = concatenate(builder, self._pieces.get(value, [value]))
            whole = builder.resize(whole, lane_type, signed=True) if is_mask(value.type) else whole
            return list(pieces(builder, whole, lanes))
        if isinstance(value, Aggregate) and value.is_splat and not is_mask(value.type):
            return [splat(value.lane(0), lanes)] * (count // lanes)
        elements = [value.lane(n) for n in range(count)]
        if is_mask(value.type):
            elements = [Int(lane_type, -1 if number_of(element) else 0) for element in elements]
        type = types.vector(elements[0].type, lanes)
        return [Aggregate(type, elements[start : start + lanes]) for start in range(0, count, lanes)]

    def _booleans(self, piece: Value) -> Value:
        return self._builder.compare(Predicate.SLT, piece, 0)

    def _on_booleans(self, old: Instruction, lane_type: Type) -> list[Value]:
        """Emits an instruction as it was, with each mask that it uses put together again."""
        builder = self._builder
        operands = [
            self._booleans(concatenate(builder, self._cut(operand, lane_type))) if is_mask(operand.type) else operand
            for operand in old.operands
        ]
        new = builder.emit(old.copy(operands))
        return self._cut(new, lane_type) if is_mask(new.type) else [new]

    def _test(self, intrinsic: Intrinsic, parts: Sequence[Value]) -> Value:
        """Emits `any` or `all`: joins the pieces into one, and then looks at its signs or at all its bits."""
        builder, join = self._builder, partial(self._builder.op, _TESTS[intrinsic])
        opposites = [opposite for part in parts if (opposite := _opposite(part))]
        if len(opposites) == len(parts):  # some lane is false unless all are true
            (other,) = _TESTS.keys() - {intrinsic}
            return builder.op(Op.XOR, self._test(other, opposites), 1)
        joined = reduce(join, parts)
        if self._target.masks_by_sign:
            booleans = self._booleans(joined)
            return builder.intrinsic(intrinsic, I1, [booleans], [booleans.type])
        if joined.type.count * joined.type.element.bits > _WORD_BITS:
            # One narrowing shift keeps four bits of every byte.
            shorts = builder.cast(Op.BITCAST, joined, types.vector(I16, _WORD_BITS // I8.bits))
            joined = builder.resize(builder.op(Op.LSHR, shorts, I8.bits // 2), I8)
        word = builder.cast(Op.BITCAST, joined, types.integer(joined.type.count * joined.type.element.bits))
        return (
            builder.compare(Predicate.NE, word, 0)
            if intrinsic is Intrinsic.REDUCE_OR
            else builder.compare(Predicate.EQ, word, -1)
        )

    def _piece(self, old: Instruction, operands: Sequence[Value], lane_type: Type) -> Value:
        """Emits an elementwise instruction for one piece of each operand."""
        builder, first = self._builder, operands[0]
        is_from_as_mask = old.op is Op.TRUNC and bool(old.flags)
        if old.op is Op.SEXT or is_from_as_mask:  # both sides are 0 or -1 already, so at most their size differs
            return builder.resize(first, lane_type if is_mask(old.type) else old.type.element, signed=True)
        if old.op is Op.ZEXT and not self._target.masks_by_sign:  # LLVM would compare again
            negated = builder.resize(first, old.type.element, signed=True)
            return builder.op(Op.SUB, zero(negated.type), negated)
        if old.op in _LOGIC:
            new = builder.emit(old.copy(operands, first.type))
            if old.op is Op.FREEZE and self._compared_in.get(first) is builder.block:
                self._compared_in[new] = builder.block
            return new
        if old.op is Op.SELECT:
            return self._choose(*operands)
        pairs = zip(operands, old.operands, strict=True)
        plain = [self._booleans(piece) if is_mask(whole.type) else piece for piece, whole in pairs]
        new = builder.emit(old.copy(plain, first.type.with_scalar(old.type.element)))
        if is_mask(new.type):
            new = builder.resize(new, lane_type, signed=True)
            self._compared_in[new] = builder.block
        return new

    def _choose_bits(self, mask: Value, yes: Value, no: Value) -> Value | None:
        """A choice between some value and all zeros or all ones is one `and` or `or`."""
        builder, bits = self._builder, yes.type.element.bits
        for fixed, other, inverted in ((no, yes, False), (yes, no, True)):
            op = _masking_op(fixed)
            if op and bits >= mask.type.element.bits:
                wide = builder.resize(mask, types.integer(bits), signed=True)
                wide = builder.op(Op.XOR, wide, -1) if inverted == (op is Op.AND) else wide
                return builder.cast(Op.BITCAST, builder.op(op, self._frozen(other, wide.type), wide), yes.type)
        return None

    def _frozen(self, value: Value, type: Type) -> Value:
        """Its bits, for arithmetic with a mask. A lane that is not chosen may be poison."""
        builder = self._builder
        return builder.cast(Op.BITCAST, value if isinstance(value, Constant) else builder.unary(Op.FREEZE, value), type)

    def _choose(self, mask: Value, yes: Value, no: Value) -> Value:
        builder = self._builder
        if not mask.type.is_vector:
            return builder.select(mask, yes, no)
        if opposite := _opposite(mask):
            mask, yes, no = opposite, no, yes
        is_traceable = self._compared_in.get(mask) is builder.block
        if is_traceable and isinstance(mask, Instruction) and mask.op is Op.SEXT:  # LLVM may see a minimum in it
            return builder.select(mask.source, yes, no)
        if chosen := self._choose_bits(mask, yes, no):
            return chosen
        if is_traceable or self._target.masks_by_sign or yes.type.element.bits != mask.type.element.bits:
            return builder.select(self._booleans(mask), yes, no)
        # LLVM cannot tell that each lane is 0 or -1, and would compare again. `yes & mask | no & ~mask` needs no
        # proof.
        a, b = self._frozen(yes, mask.type), self._frozen(no, mask.type)
        chosen = builder.op(Op.OR, builder.op(Op.AND, a, mask), builder.op(Op.AND, b, builder.op(Op.XOR, mask, -1)))
        return builder.cast(Op.BITCAST, chosen, yes.type)
