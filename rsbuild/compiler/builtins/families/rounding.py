"""Rounding to whole numbers, and the fractions and remainders that it leaves."""

from __future__ import annotations

from rsbuild.compiler.builtins import libm
from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Expr, where
from rsbuild.compiler.builtins.floats import at_most, copysign, flip_sign, format_of, is_nan, mad, round_small
from rsbuild.compiler.builtins.memory import Address

_QUOTIENT_BITS = 31
_JUST_OVER_ONE = 1 + 2.0**-22


@builtin("rint", "F")
def rint(x: Expr) -> Expr:
    if x.body.target.rounding:
        return x.apply("rint")
    size, whole = abs(x), format_of(x).whole
    shifter = where(size < whole, x.like(whole), 0)
    return copysign(size + shifter - shifter, x)


def _step_down(nearest: Expr, x: Expr) -> Expr:
    return nearest - where(nearest > x, x.like(1), 0)


@builtin("floor", "F")
def floor(x: Expr) -> Expr:
    return x.apply("floor") if x.body.target.rounding else _step_down(rint(x), x)


def floor_small(x: Expr) -> Expr:
    """A cheaper floor, for numbers far below 2 ** 22 whose sign of zero does not matter."""
    return x.apply("floor") if x.body.target.rounding else _step_down(round_small(x).value, x)


@builtin("ceil", "F")
def ceil(x: Expr) -> Expr:
    return x.apply("ceil") if x.body.target.rounding else -floor(-x)


@builtin("trunc", "F")
def trunc(x: Expr) -> Expr:
    return x.apply("trunc") if x.body.target.rounding else copysign(floor(abs(x)), x)


@builtin("round", "F")
def round_half_away(x: Expr) -> Expr:
    below_half = 0.5 - 0.25 / format_of(x).whole  # adding 0.5 itself would carry this number up to 1
    return trunc(x + copysign(x.like(below_half), x))


@builtin("fract", "F F*?", keep_half=True)
@builtin("rsFrac", "float")
def fract(x: Expr, whole_part: Address | None = None) -> Expr:
    wide = x.to("float") if x.width == 16 else x
    whole = floor(wide)
    if whole_part:
        whole_part.store_unless_null(whole)
    below_one = 1 - 0.5 / format_of(x).whole
    return at_most(_fraction(wide, whole), below_one).to(x.scalar)


@builtin("modf", "F F*")
def modf(x: Expr, whole_part: Address) -> Expr:
    whole_part.store(whole := trunc(x))
    return copysign(_fraction(x, whole), x)


def _fraction(x: Expr, whole: Expr) -> Expr:
    return where(x.equals(whole), 0, x - whole)  # infinity has none


@builtin("fmod", "F F")
@libm.for_doubles("fmod")
def fmod(x: Expr, y: Expr) -> Expr:
    """Exact while the quotient is small. The estimate of that may be one too large, which leaves a negative remainder.

    It comes from a reciprocal that is enlarged by more than the two roundings, and that a loop works out only once.
    """
    a, b = abs(x), abs(y)
    ratio = a * (_JUST_OVER_ONE / b)
    quotient = floor_small(ratio)
    if x.body.target.fma:
        limit, rest = 2.0**20, mad(-quotient, b, a)
    else:
        # `b` is cut into two parts of 12 bits. The quotient has at most 11, so each product fits a float exactly.
        high = (b.bits & -(1 << 12)).floating
        limit, rest = 2.0**11, a - quotient * high - quotient * (b - high)
    rest += where(rest < 0, b, 0)
    usual = (ratio < limit) & (b > 2.0**-100) & (b < 2.0**100)
    return libm.unless(~usual, copysign(rest, x), "fmod", x, y)


@builtin("remainder", "F F")
def remainder(x: Expr, y: Expr) -> Expr:
    return libm.call("remainder", x, y)


@builtin("remquo", "F F intN*")
def remquo(x: Expr, y: Expr, quotient: Address) -> Expr:
    """Gives 31 bits of the quotient, as Android's libm does. OpenCL asks for 7, and glibc's remquo has only 3."""
    size, divisor = abs(x).to("double"), abs(y).to("double")
    # Taking away an even multiple of the divisor changes neither the remainder nor the quotient's low bits.
    reduced = fmod(size, divisor * 2.0**_QUOTIENT_BITS)
    rest = remainder(reduced, divisor)
    count = round_small(reduced / divisor - rest / divisor).low_bits.to("int") & (1 << _QUOTIENT_BITS) - 1
    signs_differ = (x.bits ^ y.bits) < 0
    quotient.store(where(is_nan(rest), 0, where(signs_differ, -count, count)))
    return flip_sign(rest.to(x.scalar), x.bits)
