"""Emits the instructions that have a shape. Each is copied once, for lane 0, at the stage that the analysis chose.

    w = width;                     before the loop:     w = width
    i = min(x + 1, w - 1);   ->    top of the chunk:    i = x + 1, with a bet that no lane is past w - 1

An instruction only gets an early stage if it is harmless there (see `Shapes`). The one exception is dealt with here:
a field of an allocation is read before the loop, although the script may first test whether the handle is null.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.module import Global
from rsbuild.compiler.ir.numbering import split_constant
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I8
from rsbuild.compiler.ir.values import (
    Int,
    Value,
    zero,
)
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.memory import constant_factor, constant_offset

_BLANK = ".blank"  # an allocation's header, all zeros
_BLANK_ALIGNMENT = 8
_FARTHEST_TAP = 4096


def emit_scalar(lanes: Lanes, plan: Plan, old: Instruction) -> Value:
    """Returns lane 0 of the instruction's result."""
    stage, shaped = plan.shapes.stage(old), plan.shapes.shaped.get(old)
    builder = lanes.builders[stage]
    if old.op is Op.ALLOCA:
        return builder.local(old.element, old.align)
    if shaped and shaped.same_as:
        return lanes.scalar(shaped.same_as)
    operands = shaped.operands if shaped and shaped.operands else old.operands
    new = old.copy([lanes.scalar(operand) for operand in operands])
    if stage is Stage.ROW and plan.memory.is_header(old) and not plan.structure.is_certain(old):
        handle, offset = constant_offset(old.address)
        header = or_blank(builder, lanes.scalar(handle), plan.memory.allocation.size)
        new.address = builder.offset(header, offset)
    if shaped and (moved := _with_constant_last(builder, new, is_index=not shaped.bets)):
        return moved
    return builder.emit(new)


def _with_constant_last(builder: Builder, new: Instruction, *, is_index: bool) -> Value | None:
    """Moves an added constant outwards, so that a stencil's taps share one address: `&p[i + 1]` is `&p[i] + 1`.

    Sums and products wrap round, so their order is free. An extension keeps its shape without a bet only if it is an
    index that is nowhere near wrapping, as `Rules` explains, so the constant may be added after it too.
    """
    if new.op in (Op.ADD, Op.SUB, Op.GETELEMENTPTR):
        (left, first), (right, second) = map(split_constant, new.operands)
        total = first - second if new.op is Op.SUB else first + second
        if not (first or second) or isinstance(right, Int):
            return None
        if new.op is Op.GETELEMENTPTR:
            return builder.offset(builder.offset(left, right), Int(right.type, total))
        return builder.op(Op.ADD, builder.op(new.op, left, right), total)
    base, offset = split_constant(new.source)
    if offset and (factor := constant_factor(new)) is not None:
        return builder.op(Op.ADD, builder.op(new.op, base, new.right), offset * factor)
    if new.op is Op.SEXT and is_index and 0 < abs(offset) <= _FARTHEST_TAP:
        return builder.op(Op.ADD, builder.cast(Op.SEXT, base, new.type), offset)
    return None


def or_blank(builder: Builder, handle: Value, size: int) -> Value:
    """Replaces a null handle with one whose fields all read as zero."""
    type = types.array(I8, size)
    blank = Global(_BLANK, type, zero(type), "private", constant=True, align=_BLANK_ALIGNMENT)
    blank = builder.module.globals.setdefault(_BLANK, blank)
    return builder.select(builder.compare(Predicate.NE, handle, zero(handle.type)), handle, blank.symbol)
