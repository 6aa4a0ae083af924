"""Widens the instructions that touch no memory."""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.conversions import SATURATING
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import DOUBLE, I1, I32
from rsbuild.compiler.ir.values import Constant, Int, Value, constant, undef
from rsbuild.compiler.vectorize.analysis.shapes import can_trap
from rsbuild.compiler.vectorize.emit.idioms import IDIOMS
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.emit.masks import concatenate
from rsbuild.compiler.vectorize.prepare.packing import splat_source
from rsbuild.compiler.vectorize.prepare.saturate import saturate
from rsbuild.compiler.vectorize.prepare.scalarize import inputs, retyped
from rsbuild.model.target import Target

_TAKES_A_FLAG = (
    Intrinsic.ABS,
    Intrinsic.CTLZ,
    Intrinsic.CTTZ,
    Intrinsic.IS_FPCLASS,
)  # their last argument is a constant, not a lane's value


def widen_arithmetic(lanes: Lanes, target: Target, old: Instruction, mask: Mask) -> Value:
    body, type = lanes.body, lanes.wide(old.type)
    for idiom in target.idioms:
        if better := IDIOMS[idiom](lanes, old):
            return better
    if old.op is Op.EXTRACTELEMENT:
        return _channel(lanes, old.operands[0], _index(old))
    if old.op is Op.INSERTELEMENT:
        return _insert(lanes, old)
    if old.op is Op.SHUFFLEVECTOR:
        return _shuffle(lanes, old)
    if old.intrinsic in _TAKES_A_FLAG:
        flag = old.arguments[1]
        return retyped(body, old, [lanes.vector(old.operands[0]), Int(I1, 0) if flag.type is I1 else flag], type)
    operands = [lanes.vector(operand) for operand in inputs(old)]
    if old.intrinsic in SATURATING:
        better = saturate(body, target, old, operands[0], lanes.shapes.facts.function.users())
        return better or retyped(body, old, operands, type)
    if old.op is Op.SELECT and not old.operands[0].type.is_vector:
        return lanes.blend(*operands)
    if old.op.is_division and not can_trap(old):  # by a constant, which LLVM only does well within one register
        count = min(type.count, target.vector_bits // type.element.bits)
        pieces = (body.shuffle(operands[0], range(start, start + count)) for start in range(0, type.count, count))
        return concatenate(body, [body.op(old.op, piece, body.splat(old.operands[1], count)) for piece in pieces])
    if can_trap(old):
        return _divide_lanes(lanes, target, old, operands[0], lanes.blend(mask, operands[1], constant(type, 1)))
    return retyped(body, old, operands, type)


def _divide_lanes(lanes: Lanes, target: Target, old: Instruction, dividend: Value, divisor: Value) -> Value:
    """No vector unit divides integers, but the quotient of two doubles is exact enough for 32 bits."""
    body, type, signed = lanes.body, dividend.type, old.op in (Op.SDIV, Op.SREM)
    if not target.vector_doubles or type.element.bits > 32:
        return body.op(old.op, dividend, divisor)
    a, b = (
        body.cast(Op.SITOFP if signed else Op.UITOFP, body.resize(v, I32, signed), type.with_scalar(DOUBLE))
        for v in (dividend, divisor)
    )
    whole = body.cast(Op.FPTOSI if signed else Op.FPTOUI, body.op(Op.FDIV, a, b), type.with_scalar(I32))
    quotient = body.resize(whole, type.element)
    return quotient if old.op in (Op.SDIV, Op.UDIV) else body.op(Op.SUB, dividend, body.op(Op.MUL, quotient, divisor))


def _index(instruction: Instruction) -> int:
    index = instruction.operands[-1]
    assert isinstance(index, Int)
    return index.unsigned % instruction.operands[0].type.count


def _channel(lanes: Lanes, packed: Value, index: int) -> Value:
    count = packed.type.count
    if isinstance(packed, Constant):
        return lanes.body.splat(packed.lane(index), lanes.width)
    return lanes.body.shuffle(lanes.vector(packed), range(index, count * lanes.width, count))


def _insert(lanes: Lanes, old: Instruction) -> Value:
    count = old.type.count
    channels: dict[int, Value] = {}
    rest: Value = old
    while isinstance(rest, Instruction) and rest.op is Op.INSERTELEMENT:
        channels.setdefault(_index(rest), lanes.vector(rest.operands[1]))
        rest = rest.operands[0]
    if isinstance(rest, Constant) or len(channels) == count:
        return lanes.interleave([channels.get(n) or _channel(lanes, rest, n) for n in range(count)])
    spread = lanes.stretch(lanes.vector(old.operands[1]), count)
    total = count * lanes.width
    indices = [n + total * (n % count == _index(old)) for n in range(total)]
    return lanes.body.shuffle(lanes.vector(old.operands[0]), indices, spread)


def _shuffle(lanes: Lanes, old: Instruction) -> Value:
    if source := splat_source(old):
        return lanes.stretch(lanes.vector(source), old.type.count)
    count = old.operands[0].type.count
    indices = [
        -1 if index < 0 else index // count * count * lanes.width + lane * count + index % count
        for lane in range(lanes.width)
        for index in old.indices
    ]
    first, second = old.operands
    unused = all(index < count for index in old.indices)
    return lanes.body.shuffle(
        lanes.vector(first), indices, undef(lanes.wide(first.type)) if unused else lanes.vector(second)
    )
