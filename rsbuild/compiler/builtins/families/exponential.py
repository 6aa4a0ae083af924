"""Exponentials and logarithms."""

from __future__ import annotations

import math
from fractions import Fraction

from rsbuild.compiler.builtins import libm
from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.coefficients import ATANH, EXP2_FLOOR, EXP2_NEAREST, EXPM1, LOG1P
from rsbuild.compiler.builtins.expr import Expr, Precision, mended, where
from rsbuild.compiler.builtins.families.rounding import floor_small
from rsbuild.compiler.builtins.floats import (
    at_least,
    at_most,
    format_of,
    is_full,
    is_native,
    is_outside,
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


def _flushing_power(base: float, x: Expr) -> Expr:
    """base ** x, or zero for a subnormal, where the result lies between 2 ** -127 and 2 ** 129."""
    count = floor_small(scaled := x if base == 2 else x * math.log2(base))
    if _reuses_product(x):
        rest, base = scaled - count, 2
    else:
        rest = subtract_multiple(x, count, [math.log(2, base)] if is_native(x) else _log_of_two(base))
    form = format_of(x)
    scale = ((count + (form.whole + form.bias)).bits << form.fraction_bits).floating
    return _series(rest, base, EXP2_FLOOR[x.body.precision]) * scale


def _reuses_product(x: Expr) -> bool:
    """Whether the rest is taken from the rounded product. That saves a multiplication, unless it would be fused."""
    return is_native(x) and not x.body.target.fma


def _power(base: float, x: Expr) -> Expr:
    """base ** x = 2 ** count * base ** rest."""
    step, form = math.log(2, base), format_of(x)
    if not is_full(x):
        return _flushing_power(base, at_most(at_least(x, -126.5 * step), 128.5 * step))
    x = at_most(at_least(x, -160 * step), 130 * step)
    count = round_small(x, 1 / step, bias=2 * form.bias)
    rest = subtract_multiple(x, count.value, _log_of_two(base))
    half = count.low_bits >> 1  # two factors reach both the subnormals and the largest numbers
    first, second = ((biased << form.fraction_bits).floating for biased in (half, count.low_bits - half))
    return _series(rest, base, EXP2_NEAREST["full"]) * first * second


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


def near_one(x: Expr, shift: Expr | None = None) -> tuple[Expr, Expr]:
    """`exponent` and `excess` such that a positive normal x is 2 ** (exponent + shift) * (1 + excess).

    The excess is small whatever x is.
    """
    form = format_of(x)
    offset = x.bits - _SQRT_HALF
    exponent = offset >> form.fraction_bits
    excess = ((offset & (1 << form.fraction_bits) - 1) + _SQRT_HALF).floating - 1
    return (exponent if shift is None else exponent - shift).to("float"), excess


def any_near_one(x: Expr) -> tuple[Expr, Expr]:
    """The same for any x. Where its logarithm is not finite, that is the exponent."""
    exponent, excess = near_one(*normalized(x)) if is_full(x) else near_one(x)
    return where(x < 0, math.nan, where(is_zero(x), -math.inf, where(x < math.inf, exponent, x))), excess


def is_unusual(x: Expr) -> Expr:
    """Whether `near_one` will not do."""
    return is_outside(x, format_of(x).tiny)


def log_parts(x: Expr) -> list[Expr]:
    """Those of `any_near_one`, at little more than the cost of `near_one`.

    Some data is full of zeros or negative numbers, so those are mended without the work that subnormals need.
    Their excess stays as it is: it is always finite, and so cannot show beside an exponent that is not.
    """
    exponent, excess = near_one(x)

    def mend() -> list[Expr]:
        limit = where(x < 0, math.nan, where(is_zero(x), -math.inf, x))
        return _mend_subnormals(x, limit, excess) if is_full(x) else [limit, excess]

    return mended(is_unusual(x), mend, exponent, excess)


def _mend_subnormals(x: Expr, exponent: Expr, excess: Expr) -> list[Expr]:
    is_subnormal = (x.bits > 0) & (x.bits < 1 << format_of(x).fraction_bits)
    return mended(is_subnormal, lambda: near_one(*normalized(x)), exponent, excess)


def log_near_one(excess: Expr, base: float, use: str) -> tuple[Expr, Expr]:
    """Two factors of the logarithm of 1 + excess, from the coefficients for `use`."""
    factor = 1 / math.log(base)
    target = excess.body.target
    if not is_full(excess) and target.vector_bits and not target.vector_division:
        return excess, polynomial(excess, [c * factor for c in (1, *LOG1P[use])])
    ratio = excess / (excess + 2)  # log(1 + excess) = 2 * atanh(ratio)
    return ratio, polynomial(ratio * ratio, [2 * c * factor for c in (1, *ATANH[use])])


def is_zero(x: Expr) -> Expr:
    """For a number that is not negative; true of subnormals where they may be flushed."""
    return x.equals(0) if is_full(x) else x < format_of(x).tiny


def _log(base: float, exponent: Expr, excess: Expr, correction: Expr | None = None) -> Expr:
    """The parts of log(2) are all positive, so an exponent that is not finite becomes the result."""
    if is_full(excess):
        # 2 * ratio = excess - ratio * excess, which lets the exact excess lead the sum.
        ratio = excess / (excess + 2)
        square = ratio * ratio
        tail = mad(square, polynomial(square, [2 * c for c in ATANH[Precision.FULL]]), -excess)
        result = mad(ratio, tail, excess) if correction is None else mad(ratio, tail, correction) + excess
        result, parts = result if base == math.e else result * (1 / math.log(base)), _log_of_two(base)
        for part in reversed(parts):
            result = mad(exponent, part, result)
        return result
    whole = exponent * math.log(2, base) if correction is None else mad(exponent, math.log(2, base), correction)
    return mad(*log_near_one(excess, base, excess.body.precision), whole)


def _plain_log(base: float, x: Expr) -> Expr:
    return _log(base, *(near_one(x) if is_native(x) else log_parts(x)))


@builtin("log", "F", rough=True)
@libm.for_doubles("log")
def log(x: Expr) -> Expr:
    return _plain_log(math.e, x)


@builtin("log2", "F", rough=True)
@libm.for_doubles("log2")
def log2(x: Expr) -> Expr:
    return _plain_log(2, x)


@builtin("log10", "F", rough=True)
@libm.for_doubles("log10")
def log10(x: Expr) -> Expr:
    return _plain_log(10, x)


@builtin("log1p", "F", rough=True)
@libm.for_doubles("log1p")
def log1p(x: Expr) -> Expr:
    rounded = x + 1
    lost = x - (rounded - 1)
    usual = *near_one(rounded), lost / rounded
    parts = mended(is_unusual(rounded), lambda: (*any_near_one(rounded), 0), *usual)
    return where(x.equals(0), x, _log(math.e, *parts))
