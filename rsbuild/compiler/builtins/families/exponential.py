"""Exponentials and logarithms."""

from __future__ import annotations

import math
from fractions import Fraction

from rsbuild.compiler.builtins import libm
from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.coefficients import ATANH, EXP2_FLOOR, EXP2_NEAREST, EXPM1, LOG1P
from rsbuild.compiler.builtins.expr import Expr, Precision, where
from rsbuild.compiler.builtins.families.rounding import floor_small
from rsbuild.compiler.builtins.floats import (
    at_least,
    at_most,
    format_of,
    is_full,
    is_native,
    mad,
    normalized,
    polynomial,
    power_of_two,
    round_small,
    split,
    subtract_multiple,
)

_SQRT_HALF = 0x3F3504F3  # as a float's bits


def _log_of_two(base: float) -> list[float]:
    """In parts, the first of which times any exponent is exact."""
    return [1] if base == 2 else split(Fraction(math.log(2, base)), (15, 24))


def _series(rest: Expr, base: float, of_exp2: tuple[float, ...]) -> Expr:
    return polynomial(rest, [c * math.log2(base) ** n for n, c in enumerate((1, *of_exp2))])


def flushing_power(base: float, x: Expr) -> Expr:
    """base ** x, or zero for a subnormal, where the result lies between 2 ** -127 and 2 ** 129."""
    count = floor_small(x if base == 2 else x * math.log2(base))
    rest = subtract_multiple(x, count, [math.log(2, base)] if is_native(x) else _log_of_two(base))
    form = format_of(x)
    scale = ((count + (form.whole + form.bias)).bits << form.fraction_bits).floating
    return _series(rest, base, EXP2_FLOOR[x.body.precision]) * scale


def _power(base: float, x: Expr) -> Expr:
    """base ** x = 2 ** count * base ** rest."""
    step = math.log(2, base)
    if not is_full(x):
        return flushing_power(base, at_most(at_least(x, -126.5 * step), 128.5 * step))
    x = at_most(at_least(x, -160 * step), 130 * step)
    count = round_small(x, 1 / step)
    rest = subtract_multiple(x, count.value, _log_of_two(base))
    half = count.low_bits >> 1  # two factors reach both the subnormals and the largest numbers
    return _series(rest, base, EXP2_NEAREST["full"]) * power_of_two(half) * power_of_two(count.low_bits - half)


@builtin("exp", "F", rough=True)
@libm.for_doubles("exp")
def exp(x: Expr) -> Expr:
    return _power(math.e, x)


@builtin("exp2", "F", rough=True)
@libm.for_doubles("exp2")
def exp2(x: Expr) -> Expr:
    return _power(2, x)


@builtin("exp10", "F", rough=True)
def exp10(x: Expr) -> Expr:
    return libm.call("pow", x.like(10), x) if x.width == 64 else _power(10, x)


@builtin("expm1", "F", rough=True)
@libm.for_doubles("expm1")
def expm1(x: Expr) -> Expr:
    bounded = at_most(at_least(x, -18), 89)
    count = round_small(bounded, math.log2(math.e))
    rest = subtract_multiple(bounded, count.value, _log_of_two(math.e))
    small = mad(rest * rest, polynomial(rest, EXPM1[x.body.precision]), rest)
    half_scale = power_of_two(count.low_bits - 1)  # the whole may overflow where the result does not
    return where(abs(x) < 2.0**-25, x, mad(half_scale, small, half_scale - 0.5) * 2)


def near_one(x: Expr) -> tuple[Expr, Expr]:
    """`exponent` and `excess` such that a positive x is 2 ** exponent * (1 + excess), and the excess is small."""
    form = format_of(x)
    scaled, shift = normalized(x) if is_full(x) else (x, None)
    offset = scaled.bits - _SQRT_HALF
    exponent = offset >> form.fraction_bits
    excess = ((offset & (1 << form.fraction_bits) - 1) + _SQRT_HALF).floating - 1
    return (exponent if shift is None else exponent - shift).to("float"), excess


def log_near_one(excess: Expr, base: float, use: str) -> Expr:
    """The logarithm of 1 + excess, from the coefficients for `use`."""
    factor = 1 / math.log(base)
    target = excess.body.target
    if not is_full(excess) and target.vector_bits and not target.vector_division:
        return excess * polynomial(excess, [c * factor for c in (1, *LOG1P[use])])
    ratio = excess / (excess + 2)  # log(1 + excess) = 2 * atanh(ratio)
    return ratio * polynomial(ratio * ratio, [2 * c * factor for c in (1, *ATANH[use])])


def is_zero(x: Expr) -> Expr:
    """For a number that is not negative; true of subnormals where they may be flushed."""
    return x.equals(0) if is_full(x) else x < format_of(x).tiny


def with_log_limits(x: Expr, usual: Expr) -> Expr:
    """`usual`, but the logarithm of `x` where that is not finite."""
    return where(x < 0, math.nan, where(is_zero(x), -math.inf, where(x < math.inf, usual, x)))


def _log(base: float, x: Expr, correction: Expr | None = None) -> Expr:
    exponent, excess = near_one(x)
    if is_full(x):
        # 2 * ratio = excess - ratio * excess, which lets the exact excess lead the sum.
        ratio = excess / (excess + 2)
        square = ratio * ratio
        tail = mad(square, polynomial(square, [2 * c for c in ATANH[Precision.FULL]]), -excess)
        result = mad(ratio, tail, excess) if correction is None else mad(ratio, tail, correction) + excess
        result, parts = result if base == math.e else result * (1 / math.log(base)), _log_of_two(base)
    else:
        result, parts = log_near_one(excess, base, x.body.precision), [math.log(2, base)]
        result = result if correction is None else result + correction
    for part in reversed(parts):
        result = mad(exponent, part, result)
    return result if is_native(x) and correction is None else with_log_limits(x, result)


@builtin("log", "F", rough=True)
@libm.for_doubles("log")
def log(x: Expr) -> Expr:
    return _log(math.e, x)


@builtin("log2", "F", rough=True)
@libm.for_doubles("log2")
def log2(x: Expr) -> Expr:
    return _log(2, x)


@builtin("log10", "F", rough=True)
@libm.for_doubles("log10")
def log10(x: Expr) -> Expr:
    return _log(10, x)


@builtin("log1p", "F", rough=True)
@libm.for_doubles("log1p")
def log1p(x: Expr) -> Expr:
    rounded = x + 1
    lost = x - (rounded - 1)
    return where(x.equals(0), x, _log(math.e, rounded, lost / rounded))
