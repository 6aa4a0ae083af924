"""Removes the clamps, masks and saturations that cannot change their operand, as when a clamped colour is packed.

    before                                  after
    %c = clamp(%v, 0.0, 200.0)              %c = clamp(%v, 0.0, 200.0)
    %i = fptosi.sat %c to i32               %i = fptosi %c to i32
    %b = and i32 %i, 255                    (%b is %i)

Each goes only if `Ranges` shows that no value of its operand reaches the limit, and that none is NaN.
"""

from __future__ import annotations

import math

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.conversions import SATURATING
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Value, number_of
from rsbuild.compiler.vectorize.prepare.pixels import applied
from rsbuild.compiler.vectorize.prepare.ranges import Ranges, extreme

_LARGEST_CAP = 2**16  # that is worth a look: caps are the tops of bytes and shorts
_NEARLY_ONE = 0.99


def drop_idle_limits(function: Function) -> None:
    ranges = Ranges()  # it stays right throughout, since no value changes
    for cast in function.find(Op.CALL, Op.FPTOSI):
        if cast.intrinsic in SATURATING and _cannot_saturate(cast, ranges):
            cast.op, cast.operands = Op.FPTOSI, cast.arguments
        if cast.op is Op.FPTOSI:
            cast.operands = [_before_truncation(cast.source, ranges)]
    limits = function.find(Op.CALL, Op.SELECT, Op.AND, Op.ASHR)
    function.substitute({i: operand for i in limits if (operand := _unchanged(i, ranges))})
    remove_unused(function)


def _cannot_saturate(cast: Instruction, ranges: Ranges) -> bool:
    """Whether the plain signed conversion, which is the cheapest, gives the same."""
    half = 2 ** (cast.type.scalar.bits - 1)
    return ranges.fits(cast.source, -half if cast.intrinsic is Intrinsic.FPTOSI_SAT else 0, half - 1)


def _before_truncation(value: Value, ranges: Ranges) -> Value:
    """`(int)min(v, 255.0f)` is `(int)v` for any v below 256, since the cast drops the fraction anyway."""
    capped = extreme(value)
    if not capped or capped.kind != "min":
        return value
    cap = number_of(capped.limit)
    if cap is None or not 0 <= cap < _LARGEST_CAP:
        return value
    return capped.value if ranges.fits(capped.value, -math.inf, math.floor(cap) + _NEARLY_ONE) else value


def _unchanged(instruction: Instruction, ranges: Ranges) -> Value | None:
    """The operand that a minimum, maximum or mask always passes on as it is."""
    if found := extreme(instruction):
        value, limit = ranges.of(found.value), ranges.of(found.limit)
        if not value or not limit:
            return None
        gap = limit.low - value.high if found.kind == "min" else value.low - limit.high
        # A tie could be between the two zeros.
        are_plus = value.low >= 0 and all(map(_is_never_minus_zero, (found.value, found.limit)))
        may_tie = limit.low > 0 or limit.high < 0 or are_plus
        return found.value if gap > 0 or (gap == 0 and may_tie) else None
    if instruction.op is Op.ASHR:
        return _before_sign_extension(instruction, ranges)
    if instruction.op is not Op.AND:
        return None
    mask = int(number_of(instruction.right) or 0)
    keeps_low_bits = mask > 0 and (mask + 1).bit_count() == 1
    return instruction.left if keeps_low_bits and ranges.fits(instruction.left, 0, mask) else None


def _before_sign_extension(shift: Instruction, ranges: Ranges) -> Value | None:
    """The v of `v << 16 >> 16`, if it is a short already."""
    down, up = applied(shift, Op.ASHR), applied(shift.left, Op.SHL)
    if not down or not up or down[1] != up[1]:
        return None
    half = 2 ** (shift.type.scalar.bits - up[1] - 1)
    return up[0] if ranges.fits(up[0], -half, half - 1) else None


def _is_never_minus_zero(value: Value) -> bool:
    """Of a number that is never negative either."""
    if isinstance(value, Instruction) and value.op is Op.FMUL:
        return (number_of(value.right) or 0) > 0 and _is_never_minus_zero(value.left)
    if isinstance(value, Instruction):
        return value.op in (Op.SITOFP, Op.UITOFP)
    return (number := number_of(value)) is not None and math.copysign(1, number) > 0
