"""Widens the instructions that touch no memory. Most are the same operation on a longer type.

    add i32 a, b     ->    add <4 x i32> a, b

They run in inactive lanes too, on whatever those hold, and the results are never used. That is harmless for everything
but a division, which can trap, and which `division.py` deals with.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.conversions import SATURATING
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I1
from rsbuild.compiler.ir.values import (
    FALSE,
    Value,
)
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.dataflow import splat_source
from rsbuild.compiler.vectorize.emit.channels import extract_channel, insert_channel, shuffle_channels
from rsbuild.compiler.vectorize.emit.conversions import convert_and_test
from rsbuild.compiler.vectorize.emit.dealing import deal
from rsbuild.compiler.vectorize.emit.division import divide
from rsbuild.compiler.vectorize.emit.idioms import IDIOMS
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.prepare.saturate import saturate
from rsbuild.compiler.vectorize.prepare.scalarize import inputs, retyped
from rsbuild.model.target import Target

TAKES_A_FLAG = (
    Intrinsic.ABS,
    Intrinsic.CTLZ,
    Intrinsic.CTTZ,
    Intrinsic.IS_FPCLASS,
)  # their last argument is a constant, not a lane's value
_SHIFTS_BY_COUNT = (Op.SHL, Op.LSHR, Op.ASHR)
_ON_CHANNELS = {
    Op.EXTRACTELEMENT: extract_channel,
    Op.INSERTELEMENT: insert_channel,
    Op.SHUFFLEVECTOR: shuffle_channels,
}


def widen_arithmetic(lanes: Lanes, plan: Plan, target: Target, old: Instruction, mask: Mask) -> Value:
    body, type = lanes.body, lanes.wide(old.type)
    for idiom in filter(None, map(IDIOMS.get, target.idioms)):
        if better := idiom(lanes, old):
            return better
    if old.op.is_division:
        return divide(lanes, target, old, mask)
    if old.op in _ON_CHANNELS:
        return _ON_CHANNELS[old.op](lanes, old)
    if old.intrinsic in TAKES_A_FLAG:
        value, flag = old.arguments
        # A boolean flag promises something about the value, which need not hold in an inactive lane.
        return retyped(body, old, [lanes.vector(value), FALSE if flag.type is I1 else flag], type)

    operands = [lanes.vector(operand) for operand in inputs(old)]
    if old.op in _SHIFTS_BY_COUNT and (count := splat_source(old.right)) and lanes.shapes.is_uniform(count):
        operands[1] = body.splat(lanes.scalar(count), type.count)  # so that LLVM sees one count for all lanes
    if old.op is Op.DEAL:
        return deal(body, target, old, *operands)
    if old.intrinsic in SATURATING:
        better = convert_and_test(lanes, old, operands[0]) or saturate(body, target, old, operands[0], plan.users)
        return better or retyped(body, old, operands, type)
    if old.op is Op.SELECT and not old.condition.type.is_vector:  # one condition for all of a lane's channels
        return lanes.blend(*operands)
    return retyped(body, old, operands, type)
