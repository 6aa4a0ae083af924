"""The circular functions and their inverses."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from rsbuild.compiler.builtins import libm
from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.coefficients import ASIN, ATAN, COS, SIN
from rsbuild.compiler.builtins.expr import Expr, where
from rsbuild.compiler.builtins.families.common import minimum
from rsbuild.compiler.builtins.families.rounding import rint
from rsbuild.compiler.builtins.floats import (
    copysign,
    flip_sign,
    is_full,
    is_native,
    mad,
    polynomial,
    round_small,
    split,
    sqrt,
    subtract_multiple,
)
from rsbuild.compiler.builtins.memory import Address

_HALF_PI = Fraction("1.570796326794896619231321691639751442")


def _odd_series(x: Expr, square: Expr, table: dict[str, tuple[float, ...]]) -> Expr:
    return mad(x * square, polynomial(square, table[x.body.precision]), x)


class _Angle(NamedTuple):
    """So many quarter turns, in an integer's low bits, and the sine and cosine of what is left."""

    quarters: Expr
    rest_sine: Expr
    rest_cosine: Expr

    @classmethod
    def of(cls, quarters: Expr, rest: Expr) -> _Angle:
        if rest.width == 64:
            return cls(quarters, libm.call("sin", rest), libm.call("cos", rest))
        square = rest * rest
        return cls(quarters, _odd_series(rest, square, SIN), polynomial(square, (1, *COS[rest.body.precision])))

    def sine(self) -> Expr:
        return self._turned(self.quarters, self.rest_sine, self.rest_cosine)

    def cosine(self) -> Expr:
        return self._turned(self.quarters + 1, self.rest_cosine, self.rest_sine)

    def _turned(self, quarters: Expr, if_even: Expr, if_odd: Expr) -> Expr:
        odd = (self.quarters << (quarters.width - 1)) < 0
        return flip_sign(where(odd, if_odd, if_even), quarters << (quarters.width - 2))


@cache
def _quarter_turn(fused: bool, native: bool) -> list[float]:
    """Pi / 2 in enough parts for the floats that come nearest to its multiples."""
    if fused:
        return split(_HALF_PI, (24, 24) if native else (24, 24, 24))
    return split(_HALF_PI, (12, 12, 24) if native else (11, 11, 11, 24))


def _in_radians(x: Expr) -> _Angle:
    """Of |x|."""
    size = abs(x)
    quarters = round_small(size, 2 / math.pi)
    rest = subtract_multiple(size, quarters.value, _quarter_turn(x.body.target.fma, is_native(x)))
    return _Angle.of(quarters.low_bits, rest)


def _unless_huge(name: str, x: Expr, usual: Expr) -> Expr:
    limit = 2.0**17 if x.body.target.fma else 2.0**13
    return usual if is_native(x) else libm.unless(abs(x) > limit, usual, name, x)


@builtin("sin", "F", rough=True)
@libm.for_doubles("sin")
def sin(x: Expr) -> Expr:
    return _unless_huge("sin", x, flip_sign(_in_radians(x).sine(), x.bits))


@builtin("cos", "F", rough=True)
@libm.for_doubles("cos")
def cos(x: Expr) -> Expr:
    return _unless_huge("cos", x, _in_radians(x).cosine())


@builtin("tan", "F", rough=True)
@libm.for_doubles("tan")
def tan(x: Expr) -> Expr:
    angle = _in_radians(x)
    return _unless_huge("tan", x, flip_sign(angle.sine() / angle.cosine(), x.bits))


@builtin("sincos", "F F*", rough=True)
def sincos(x: Expr, cosine: Address) -> Expr:
    cosine.store(cos(x))
    return sin(x)


def _in_half_turns(x: Expr) -> tuple[Expr, Expr]:
    """The sine and cosine of pi * x. The reduction is exact, and adding zero gives each zero its proper sign."""
    size = abs(x)
    size = mad(rint(size * 0.5), -2, size)
    quarters = round_small(size, 2)
    rest = mad(quarters.value, -0.5, size)
    radians = mad(rest, math.pi - 4, rest * 4) if is_full(x) else rest * math.pi  # tanpi needs more than a float's pi
    angle = _Angle.of(quarters.low_bits, radians)
    return flip_sign(angle.sine() + 0, x.bits), angle.cosine() + 0


@builtin("sinpi", "F", rough=True)
def sinpi(x: Expr) -> Expr:
    return _in_half_turns(x)[0]


@builtin("cospi", "F", rough=True)
def cospi(x: Expr) -> Expr:
    return _in_half_turns(x)[1]


@builtin("tanpi", "F", rough=True)
def tanpi(x: Expr) -> Expr:
    sine, cosine = _in_half_turns(x)
    return sine / cosine


def _folded_arcsine(x: Expr) -> tuple[Expr, Expr]:
    """Where |x| is steep, and there half of acos(|x|), but elsewhere asin(|x|)."""
    size = abs(x)
    steep = size > 0.5
    square = where(steep, mad(size, -0.5, 0.5), size * size)
    return steep, _odd_series(where(steep, sqrt(square), size), square, ASIN)


@builtin("asin", "F", rough=True)
@libm.for_doubles("asin")
def asin(x: Expr) -> Expr:
    steep, angle = _folded_arcsine(x)
    return copysign(where(steep, mad(angle, -2, math.pi / 2), angle), x)


@builtin("acos", "F", rough=True)
@libm.for_doubles("acos")
def acos(x: Expr) -> Expr:
    steep, angle = _folded_arcsine(x)
    angle = copysign(angle, x)
    return where(steep, mad(angle, 2, where(x < 0, x.like(math.pi), 0)), math.pi / 2 - angle)


def _arctangent(ratio: Expr) -> Expr:
    """Of a ratio from 0 to 1."""
    return _odd_series(ratio, ratio * ratio, ATAN)


@builtin("atan", "F", rough=True)
@libm.for_doubles("atan")
def atan(x: Expr) -> Expr:
    size = abs(x)
    ratio = minimum(1 / size, size)
    return copysign(where(size > 1, x.like(math.pi / 2), 0) - _arctangent(ratio), x)  # which drops the sign


@builtin("atan2", "F F", rough=True)
@libm.for_doubles("atan2")
def atan2(y: Expr, x: Expr) -> Expr:
    rise, run = abs(y), abs(x)
    steep = rise > run
    ratio = where(steep, run, rise) / where(steep, rise, run)
    ratio = where(rise.equals(run), where(run.equals(0), run, 1), ratio)  # two zeros, or two infinities
    angle = _arctangent(ratio)
    return copysign(where(x.bits < 0, x.like(math.pi), 0) - where(steep, math.pi / 2 - angle, angle), y)


@builtin("asinpi", "F", rough=True)
def asinpi(x: Expr) -> Expr:
    return asin(x) * (1 / math.pi)


@builtin("acospi", "F", rough=True)
def acospi(x: Expr) -> Expr:
    return acos(x) * (1 / math.pi)


@builtin("atanpi", "F", rough=True)
def atanpi(x: Expr) -> Expr:
    return atan(x) * (1 / math.pi)


@builtin("atan2pi", "F F", rough=True)
def atan2pi(y: Expr, x: Expr) -> Expr:
    return atan2(y, x) * (1 / math.pi)
