"""Other ways to write an operation, which LLVM turns into better instructions on the targets that list them.

    (int)byte         ->    (int)(short)byte
    v < 9 ? v : 9     ->    minimum(v, 9)
    v / 100           ->    the high half of v * 1374389535, shifted and corrected for its sign

Each takes one of the cell's instructions, and returns its widened value, or None if the instruction is not its kind.
Each gives exactly the same bits as the plain form, for the reason in its docstring. Other files have more.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import FLOAT, I8, I16, I32, I64, Type
from rsbuild.compiler.ir.values import (
    Value,
    number_of,
)
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.packs import pack_pixel
from rsbuild.compiler.vectorize.emit.pixel_idioms import convert_channel, shuffle_channel
from rsbuild.compiler.vectorize.emit.vectors import concatenate, is_power_of_two, pieces
from rsbuild.compiler.vectorize.prepare.pixels import applied
from rsbuild.compiler.vectorize.prepare.ranges import extreme

_HALF_REGISTER_BITS = 64  # what an instruction that doubles the size of each lane takes
_INTS_TO_A_REGISTER = 4
_ANY = -1  # as an index of a shuffle


def extend_stepwise(lanes: Lanes, cast: Instruction) -> Value | None:
    """Goes from bytes to 32 bits or more by instructions that only double the size of a lane.

    Each step keeps the number. At 32 bits even an unsigned byte is a valid signed number, so `sitofp` serves for both.
    """
    source, type = cast.source, lanes.wide(cast.type)
    is_extension = cast.op in (Op.ZEXT, Op.SEXT, Op.UITOFP, Op.SITOFP)
    if not is_extension or source.type.scalar is not I8 or type.element.bits < I32.bits:
        return None
    body, signed = lanes.body, cast.op in (Op.SEXT, Op.SITOFP)
    shorts = _doubled(body, lanes.vector(source), I16, signed)
    ints = _doubled(body, shorts, I32, signed)
    return body.cast(Op.SITOFP if type.is_float else cast.op, ints, type)


def _doubled(builder: Builder, vector: Value, wider: Type, signed: bool) -> Value:
    """Doubles the size of each lane, half a register at a time. A last half that is not full is padded."""
    count, step = vector.type.count, _HALF_REGISTER_BITS // vector.type.element.bits
    registers = []
    for start in range(0, count, step):
        half = builder.shuffle(vector, [n if n < count else _ANY for n in range(start, start + step)])
        registers.append(builder.resize(half, wider, signed))
    return builder.shuffle(concatenate(builder, registers), range(count))


def ordered_extreme(lanes: Lanes, select: Instruction) -> Value | None:
    """Makes one instruction of a float's minimum or maximum with a constant.

    That differs from a comparison and a choice only for a NaN, or in a tie between +0 and -0. A value with a known
    range is no NaN, and a bound other than zero makes no such tie.
    """
    found = extreme(select) if select.op is Op.SELECT and select.type.scalar is FLOAT else None
    if not found:
        return None
    kind, value, bound = found
    if number_of(bound) in (None, 0) or not lanes.ranges.of(value):
        return None
    operands = [lanes.vector(value), lanes.vector(bound)]
    return lanes.body.intrinsic(Intrinsic.MINIMUM if kind == "min" else Intrinsic.MAXIMUM, operands[0].type, operands)


def divide_by_multiplying(lanes: Lanes, division: Instruction) -> Value | None:
    """Divides by a constant as LLVM would, but does the shifts on 32-bit lanes, where LLVM would use 64.

    The product rounds down, and C rounds towards zero, so a negative dividend adds its sign bit.
    """
    found = (applied(division, Op.SDIV) or applied(division, Op.SREM)) if division.type is I32 else None
    reciprocal = _reciprocal(found[1]) if found else None
    if not found or not reciprocal:
        return None
    body, dividend, divisor = lanes.body, lanes.vector(found[0]), found[1]
    factor, shift = reciprocal
    highs = []
    for piece in pieces(body, dividend, _INTS_TO_A_REGISTER):
        product = body.op(Op.MUL, body.resize(piece, I64, signed=True), factor)
        highs.append(body.resize(body.op(Op.LSHR, product, I32.bits), I32))
    high = concatenate(body, [body.unary(Op.FREEZE, piece) for piece in highs])  # or LLVM would merge the two shifts
    quotient = body.op(Op.ADD, body.op(Op.ASHR, high, shift), body.op(Op.LSHR, dividend, I32.bits - 1))
    return quotient if division.op is Op.SDIV else body.op(Op.SUB, dividend, body.op(Op.MUL, quotient, divisor))


def _reciprocal(divisor: int) -> tuple[int, int] | None:
    """A factor that fits a signed int, and a shift, such that `n * factor >> (32 + shift)` divides any int n.

    The factor is 2**(32 + shift) / divisor, rounded up. Granlund and Montgomery show that it is exact if the rounding
    has added at most 2**(shift + 1) to factor * divisor. Powers of two are left to LLVM, which only shifts.
    """
    if divisor <= 0 or is_power_of_two(divisor):
        return None
    for shift in range(divisor.bit_length()):
        scale = 2 ** (I32.bits + shift)
        factor = scale // divisor + 1
        if factor < 2 ** (I32.bits - 1) and factor * divisor - scale <= 2 ** (shift + 1):
            return factor, shift
    return None


def multiply_by_lane(lanes: Lanes, product: Instruction) -> Value | None:
    """Keeps four unchanging factors in one register, where a multiplication can pick a lane for itself.

    It is the same multiplication, with its operands perhaps swapped.
    """
    if product.op is not Op.FMUL or product.type is not FLOAT:
        return None
    left, right = product.operands
    fixed, varying = (left, right) if lanes.shapes.stage(left) is Stage.ROW else (right, left)
    if lanes.shapes.stage(fixed) is not Stage.ROW:
        return None
    bank, lane = lanes.factors.place_of(lanes.scalar(fixed))
    return lanes.body.op(Op.FMUL, lanes.vector(varying), lanes.body.shuffle(bank, [lane] * lanes.width))


IDIOMS = {  # by the names that target files use
    "saturating-pack": pack_pixel,
    "byte-shuffle": shuffle_channel,
    "scaled-conversion": convert_channel,
    "stepwise-extension": extend_stepwise,
    "ordered-extreme": ordered_extreme,
    "lane-factor": multiply_by_lane,
    "narrow-division": divide_by_multiplying,
}
