"""Turns vectors of booleans into integers of all ones or zeros, a register at a time.

Left alone, LLVM squeezes a long mask into one register of narrow lanes, and pays to unpack it at every use.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from itertools import repeat

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.intrinsics import REDUCTIONS, Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I1, Type
from rsbuild.compiler.ir.values import Aggregate, Constant, Int, Value, number_of, undef
from rsbuild.compiler.vectorize.prepare.packing import webs
from rsbuild.model.target import Target

_LANE_BY_LANE = (
    Op.ICMP,
    Op.FCMP,
    Op.AND,
    Op.OR,
    Op.XOR,
    Op.FREEZE,
    Op.SELECT,
    Op.ZEXT,
    Op.SEXT,
    Op.TRUNC,
    Op.UITOFP,
    Op.SITOFP,
)


def concatenate(builder: Builder, vectors: Sequence[Value]) -> Value:
    """Of equal vectors. The result may have spare lanes at its end."""
    while len(vectors) > 1:
        pairs = zip(vectors[::2], [*vectors[1::2], undef(vectors[0].type)], strict=False)
        vectors = [builder.shuffle(a, range(2 * a.type.count), b) for a, b in pairs]
    return vectors[0]


def addressable(type: Type) -> Type:
    """With integer lanes rounded up to a size that machines have. In memory, a vector packs the others bit by bit."""
    return type.with_scalar(types.integer(max(8, 1 << (type.scalar.bits - 1).bit_length()))) if type.is_int else type


def _is_mask(value: Value) -> bool:
    return value.type.is_vector and value.type.element is I1


def as_mask(builder: Builder, lanes: Value) -> Value:
    """Integers that are each 0 or -1, as booleans."""
    return builder.emit(Instruction(Op.TRUNC, lanes.type.with_scalar(I1), [lanes], flags=("nsw",)))


def split_masks(module: Module, function: Function, target: Target) -> None:
    _Splitter(module, function, target).run()


class _Splitter:
    def __init__(self, module: Module, function: Function, target: Target) -> None:
        self._function, self._target = function, target
        self._builder = Numbering(module, function, function.blocks[0])
        self._lane_type: dict[Instruction, Type] = {}
        for web in webs(function.instructions(), _is_mask):
            sizes = (v.type.element.bits or 32 for i in web for v in (i, *i.operands) if v.type.is_vector)
            self._lane_type |= dict.fromkeys(web, addressable(types.integer(min(max(sizes), 32))))
        self._pieces: dict[Value, list[Value]] = {}
        self._home: dict[Value, Block] = {}  # of the masks that LLVM can trace to their comparisons
        self._replacements: dict[Value, Value] = {}

    def run(self) -> None:
        builder = self._builder
        for block in self._function.blocks:
            instructions, block.instructions, builder.block = block.instructions, [], block
            with builder.scope():
                for old in instructions:
                    if old in self._lane_type:
                        self._rewrite(old, self._lane_type[old])
                    else:
                        block.instructions.append(old)
        self._function.substitute(self._replacements)
        remove_unused(self._function)

    def _cut(self, value: Value, lane_type: Type) -> list[Value]:
        """A register's worth of lanes at a time. Those of a mask are integers."""
        if value in self._pieces:
            return self._pieces[value]
        count = value.type.count
        lanes = count if count & count - 1 else min(count, self._target.vector_bits // lane_type.bits)
        spans = [range(start, start + lanes) for start in range(0, count, lanes)]
        if not isinstance(value, Constant):
            wide = self._builder.resize(value, lane_type, True) if _is_mask(value) else value
            return [self._builder.shuffle(wide, span) for span in spans]
        elements = [value.lane(n) for n in range(count)]
        if _is_mask(value):
            elements = [Int(lane_type, -bool(number_of(element))) for element in elements]
        return [Aggregate(types.vector(elements[0].type, lanes), [elements[n] for n in span]) for span in spans]

    def _rewrite(self, old: Instruction, lane_type: Type) -> None:
        builder = self._builder
        if old.op in _LANE_BY_LANE:
            columns = [self._cut(v, lane_type) if v.type.is_vector else repeat(v) for v in old.operands]
            pieces = [self._piece(old, row, lane_type) for row in zip(*columns, strict=False)]
        elif (name := old.intrinsic) and name in REDUCTIONS:
            joined = reduce(partial(builder.apply, REDUCTIONS[name]), self._cut(old.operands[0], lane_type))
            pieces = [self._test(joined, name)]
        else:
            wholes = (
                self._booleans(concatenate(builder, self._cut(v, lane_type))) if _is_mask(v) else v
                for v in old.operands
            )
            new = builder.emit(old.copy(list(wholes)))
            pieces = self._cut(new, lane_type) if _is_mask(new) else [new]
        if _is_mask(old):
            self._pieces[old] = pieces
        else:
            self._replacements[old] = concatenate(builder, pieces)

    def _booleans(self, lanes: Value) -> Value:
        return self._builder.compare(Predicate.SLT, lanes, 0)

    def _test(self, lanes: Value, reduction: Intrinsic) -> Value:
        builder = self._builder
        if self._target.masks_by_sign:
            return builder.intrinsic(reduction, I1, [booleans := self._booleans(lanes)], [booleans.type])
        op, bits = REDUCTIONS[reduction], lanes.type.count * lanes.type.element.bits
        if bits > 64:
            half = lanes.type.count // 2
            lanes, bits = (
                builder.apply(op, builder.shuffle(lanes, range(half)), builder.shuffle(lanes, range(half, 2 * half))),
                bits // 2,
            )
        word = builder.cast(Op.BITCAST, lanes, types.integer(bits))
        return builder.compare(Predicate.NE, word, 0) if op is Op.OR else builder.compare(Predicate.EQ, word, -1)

    def _piece(self, old: Instruction, row: Sequence[Value], lane_type: Type) -> Value:
        builder, first = self._builder, row[0]
        if old.op is Op.SEXT or (old.op is Op.TRUNC and old.flags):
            return builder.resize(first, lane_type if _is_mask(old) else old.type.element, True)
        if old.op in (Op.AND, Op.OR, Op.XOR, Op.FREEZE):
            new = builder.emit(old.copy(row, first.type))
            if old.op is Op.FREEZE and self._home.get(first) is builder.block:
                self._home[new] = builder.block
            return new
        if old.op is Op.SELECT:
            return self._choose(*row)
        operands = [self._booleans(v) if _is_mask(was) else v for v, was in zip(row, old.operands, strict=True)]
        new = builder.emit(old.copy(operands, first.type.with_scalar(old.type.element)))
        if _is_mask(new):
            self._home[new := builder.resize(new, lane_type, True)] = builder.block
        return new

    def _choose(self, mask: Value, yes: Value, no: Value) -> Value:
        builder = self._builder
        if not mask.type.is_vector:
            return builder.select(mask, yes, no)
        local = self._home.get(mask) is builder.block
        if local and isinstance(mask, Instruction) and mask.op is Op.SEXT:  # LLVM may see a minimum in it
            return builder.select(mask.operands[0], yes, no)
        if local or self._target.masks_by_sign or yes.type.element.bits != mask.type.element.bits:
            return builder.select(self._booleans(mask), yes, no)
        # Frozen, as a lane that is not chosen may be poison.
        a, b = (
            builder.cast(Op.BITCAST, v if isinstance(v, Constant) else builder.unary(Op.FREEZE, v), mask.type)
            for v in (yes, no)
        )
        chosen = builder.op(Op.OR, builder.op(Op.AND, a, mask), builder.op(Op.AND, b, builder.op(Op.XOR, mask, -1)))
        return builder.cast(Op.BITCAST, chosen, yes.type)
