"""Computes a channel in lanes of 8 bits where only its lowest byte is wanted, so that a register holds 16 cells.

    (uchar)(255 - r)          ->    a subtraction of bytes
    min(r + g, 255)           ->    a saturating addition of bytes

The lowest byte of a sum, a product or a bitwise operation depends only on the lowest bytes of its operands. A minimum
or maximum reads whole numbers, so those must be bytes already. The wider form is still emitted, and goes if unused.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I8
from rsbuild.compiler.ir.values import Int, Value, constant
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.planes import plane_of
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, applied, byte_of

_ON_LOW_BITS = (Op.ADD, Op.SUB, Op.MUL, Op.AND, Op.OR, Op.XOR)
_ON_WHOLE_BYTES: dict[Operation, Operation] = {
    Intrinsic.SMIN: Intrinsic.UMIN, Intrinsic.UMIN: Intrinsic.UMIN, Intrinsic.SMAX: Intrinsic.UMAX,
    Intrinsic.UMAX: Intrinsic.UMAX, Intrinsic.USUB_SAT: Intrinsic.USUB_SAT,
}  # fmt: skip
_DEPTH = 5  # operations that are looked through


def in_bytes(lanes: Lanes, value: Value, depth: int = _DEPTH) -> Value | None:
    """Nothing unless all that the value comes from is bytes already, or is the same in every lane."""
    if isinstance(value, Int):
        return constant(lanes.wide(I8), value.value)
    if lanes.shapes.is_uniform(value):
        builder = lanes.builders[lanes.shapes.stage(value)]
        return lanes.repeat(builder.resize(lanes.scalar(value), I8), builder)
    word, position = byte_of(value)
    if plane := plane_of(lanes, value):
        return plane
    if position or word.type is I8:
        return None if position else lanes.vector(word)
    step = _step(lanes, word) if depth and isinstance(word, Instruction) else None
    if not step:
        return None
    operation, operands = step
    left, right = (in_bytes(lanes, operand, depth - 1) for operand in operands)
    return left and right and lanes.body.apply(operation, left, right)


def _step(lanes: Lanes, old: Instruction) -> tuple[Operation, list[Value]] | None:
    """The operation on bytes that gives the lowest byte of a result, and its operands."""

    def of_bytes(value: Value, operation: Operation) -> list[Value]:
        operands = value.operands[:2] if isinstance(value, Instruction) and value.operation is operation else []
        return operands if all(lanes.ranges.fits(operand, 0, BYTE_MAX) for operand in operands) else []

    capped, floored = applied(old, Intrinsic.UMIN) or applied(old, Intrinsic.SMIN), applied(old, Intrinsic.SMAX)
    if capped and capped[1] == BYTE_MAX and (terms := of_bytes(capped[0], Op.ADD)):
        return Intrinsic.UADD_SAT, terms
    if floored and floored[1] == 0 and (terms := of_bytes(floored[0], Op.SUB)):
        return Intrinsic.USUB_SAT, terms
    if old.operation in _ON_WHOLE_BYTES and (operands := of_bytes(old, old.operation)):
        return _ON_WHOLE_BYTES[old.operation], operands
    return (old.op, old.operands) if old.op in _ON_LOW_BITS else None
