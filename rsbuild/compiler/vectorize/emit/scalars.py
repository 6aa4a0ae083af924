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
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I8
from rsbuild.compiler.ir.values import (
    Value,
    zero,
)
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.memory import constant_offset

_BLANK = ".blank"  # an allocation's header, all zeros
_BLANK_ALIGNMENT = 8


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
        header = _or_blank(builder, lanes.scalar(handle), plan.memory.allocation.size)
        new.address = builder.offset(header, offset)
    return builder.emit(new)


def _or_blank(builder: Builder, handle: Value, size: int) -> Value:
    """Replaces a null handle with one whose fields all read as zero."""
    type = types.array(I8, size)
    blank = Global(_BLANK, type, zero(type), "private", constant=True, align=_BLANK_ALIGNMENT)
    blank = builder.module.globals.setdefault(_BLANK, blank)
    return builder.select(builder.compare(Predicate.NE, handle, zero(handle.type)), handle, blank.symbol)
