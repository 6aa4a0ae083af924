"""Widens the instructions that touch no memory. Most are the same operation on a longer type.

    add i32 a, b     ->    add <4 x i32> a, b
    sdiv i32 a, b    ->    sdiv <4 x i32> a, blend(mask, b, 1)

They run in inactive lanes too, on whatever those hold, and the results are never used. That is harmless for everything
but a division, which can trap, so there the inactive lanes divide by 1.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.conversions import SATURATING
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import DOUBLE, I1, I32
from rsbuild.compiler.ir.values import (
    FALSE,
    Value,
    constant,
)
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.shapes import can_trap
from rsbuild.compiler.vectorize.emit.channels import extract_channel, insert_channel, shuffle_channels
from rsbuild.compiler.vectorize.emit.idioms import IDIOMS
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.emit.vectors import concatenate, pieces
from rsbuild.compiler.vectorize.prepare.saturate import saturate
from rsbuild.compiler.vectorize.prepare.scalarize import inputs, retyped
from rsbuild.model.target import Target

_TAKES_A_FLAG = (
    Intrinsic.ABS,
    Intrinsic.CTLZ,
    Intrinsic.CTTZ,
    Intrinsic.IS_FPCLASS,
)  # their last argument is a constant, not a lane's value
_ON_CHANNELS = {
    Op.EXTRACTELEMENT: extract_channel,
    Op.INSERTELEMENT: insert_channel,
    Op.SHUFFLEVECTOR: shuffle_channels,
}


def widen_arithmetic(lanes: Lanes, plan: Plan, target: Target, old: Instruction, mask: Mask) -> Value:
    body, type = lanes.body, lanes.wide(old.type)
    for idiom in target.idioms:
        if better := IDIOMS[idiom](lanes, old):
            return better
    if old.op in _ON_CHANNELS:
        return _ON_CHANNELS[old.op](lanes, old)
    if old.intrinsic in _TAKES_A_FLAG:
        value, flag = old.arguments
        # A boolean flag promises something about the value, which need not hold in an inactive lane.
        return retyped(body, old, [lanes.vector(value), FALSE if flag.type is I1 else flag], type)

    operands = [lanes.vector(operand) for operand in inputs(old)]
    if old.intrinsic in SATURATING:
        better = saturate(body, target, old, operands[0], plan.users)
        return better or retyped(body, old, operands, type)
    if old.op is Op.SELECT and not old.condition.type.is_vector:  # one condition for all of a lane's channels
        return lanes.blend(*operands)
    if old.op.is_division:
        dividend, divisor = operands
        if can_trap(old):
            return _divide_lanes(lanes, target, old, dividend, lanes.blend(mask, divisor, constant(type, 1)))
        return _divide_by_constant(lanes, target, old, dividend)
    return retyped(body, old, operands, type)


def _divide_by_constant(lanes: Lanes, target: Target, old: Instruction, dividend: Value) -> Value:
    """LLVM turns this into a multiplication, but only does it well within one register."""
    body = lanes.body
    count = min(dividend.type.count, target.vector_bits // dividend.type.element.bits)
    results = [body.op(old.op, piece, body.splat(old.right, count)) for piece in pieces(body, dividend, count)]
    return concatenate(body, results)


def _divide_lanes(lanes: Lanes, target: Target, old: Instruction, dividend: Value, divisor: Value) -> Value:
    """No vector unit divides integers, so this divides doubles, which is exact for up to 32 bits.

    A quotient a / b that is not whole is at least 1 / b away from a whole number. Rounding moves it by no more than
    a / b * 2**-53, which is less. So truncation gives the same integer as it would without the rounding.
    """
    body, type = lanes.body, dividend.type
    if not target.vector_doubles or type.element.bits > I32.bits:
        return body.op(old.op, dividend, divisor)  # which LLVM does lane by lane
    signed = old.op in (Op.SDIV, Op.SREM)
    a, b = (
        body.cast(Op.SITOFP if signed else Op.UITOFP, body.resize(value, I32, signed), type.with_scalar(DOUBLE))
        for value in (dividend, divisor)
    )
    whole = body.cast(Op.FPTOSI if signed else Op.FPTOUI, body.op(Op.FDIV, a, b), type.with_scalar(I32))
    quotient = body.resize(whole, type.element)
    if old.op in (Op.SDIV, Op.UDIV):
        return quotient
    return body.op(Op.SUB, dividend, body.op(Op.MUL, quotient, divisor))
