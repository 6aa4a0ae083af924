"""What the floating-point formulas are made of."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from rsbuild.compiler.builtins.expr import Expr, Operand, Precision, where


class Format(NamedTuple):
    fraction_bits: int
    bias: int

    @property
    def tiny(self) -> float:
        """The smallest normal number."""
        return 2.0 ** (1 - self.bias)

    @property
    def whole(self) -> float:
        """From here on, every number is an integer."""
        return 2.0**self.fraction_bits


_SHORT_POLYNOMIAL = 4  # terms
_FORMATS = {16: Format(10, 15), 32: Format(23, 127), 64: Format(52, 1023)}


def format_of(x: Expr) -> Format:
    return _FORMATS[x.width]


def is_full(x: Expr) -> bool:
    """Whether subnormal numbers count. For doubles they always do."""
    return x.body.precision is Precision.FULL or x.width == 64


def is_native(x: Expr) -> bool:
    return x.body.precision is Precision.NATIVE and x.width < 64


def is_nan(x: Expr) -> Expr:
    return x.differs(x)


def is_outside(x: Expr, least: float) -> Expr:
    """Whether x is below a power of two, infinite or NaN, by one comparison of integers.

    Positive floats are in the order of their bits.
    With 1 more in the exponent, infinity and NaN wrap round to the bottom.
    """
    form = format_of(x)
    return x.bits + (1 << form.fraction_bits) < (round(math.log2(least)) + form.bias + 1) << form.fraction_bits


def sqrt(x: Expr) -> Expr:
    return x.apply("sqrt")


def copysign(magnitude: Expr, sign: Expr) -> Expr:
    return magnitude.apply("copysign", sign)


def flip_sign(x: Expr, flag: Expr) -> Expr:
    """Negates `x` where the top bit of the integer `flag` is set."""
    return (x.bits ^ (flag & x.sign_bit)).floating


def mad(a: Expr, b: Operand, c: Operand) -> Expr:
    """a * b + c, fused if the target has the instruction."""
    return a.apply("fma", b, c) if a.body.target.fma else a * b + c


def loose_mad(a: Expr, b: Operand, c: Operand) -> Expr:
    """a * b + c, fused only below full precision, at which every target gives the same bits."""
    return a * b + c if a.body.precision is Precision.FULL else mad(a, b, c)


def polynomial(x: Expr, coefficients: Sequence[float]) -> Expr:
    """By Horner's rule. The constant term comes first.

    Below full precision, fused multiply-adds take a long one two terms at a time. That halves both the wait for the
    result and the constants that have to be copied, as such an instruction overwrites its addend.
    """
    if x.body.target.fma and not is_full(x) and len(coefficients) > _SHORT_POLYNOMIAL:
        pairs = [polynomial(x, coefficients[n : n + 2]) for n in range(0, len(coefficients), 2)]
        square = x * x
        return reduce(lambda higher, pair: mad(higher, square, pair), reversed(pairs))
    *lower, highest = coefficients
    result = x.like(highest)
    for coefficient in reversed(lower):
        result = mad(result, x, coefficient)
    return result


def at_most(x: Expr, limit: float) -> Expr:
    """NaN stays NaN."""
    return x.apply("minimum", limit) if x.body.target.float_minimum else where(x > limit, limit, x)


def at_least(x: Expr, limit: float) -> Expr:
    """NaN stays NaN."""
    return x.apply("maximum", limit) if x.body.target.float_minimum else where(x < limit, limit, x)


class Rounded(NamedTuple):
    """A whole number far below 2 ** fraction_bits, both as a float and in the low bits of an integer."""

    value: Expr
    low_bits: Expr


def round_small(x: Expr, factor: Operand = 1, bias: int = 0) -> Rounded:
    """Rounds x * factor to nearest even, by adding a number so large that the sum has no fraction.

    The low bits also gain `bias`, which must be even.
    """
    shifter = 1.5 * format_of(x).whole + bias
    shifted = x + shifter if factor == 1 else mad(x, factor, shifter)
    return Rounded(shifted - shifter, shifted.bits)


def power_of_two(exponent: Expr) -> Expr:
    """For the exponent of a normal number; one less gives zero, and one more infinity. High bits are ignored."""
    form = format_of(exponent)
    return ((exponent + form.bias) << form.fraction_bits).floating


def normalized(x: Expr) -> tuple[Expr, Expr]:
    """Scales a positive subnormal up to a normal number, and also gives the power of two that it took.

    Converting the bits does so without arithmetic on a subnormal, which some processors flush and others crawl at.
    """
    form, bits = format_of(x), x.bits
    small = bits < 1 << form.fraction_bits
    return where(small, (bits + bits).to(x.scalar), x), where(small, bits.like(form.bias + form.fraction_bits), 0)


def split(number: Fraction, widths: Iterable[int]) -> list[float]:
    """Parts that add up to `number`, each of so many significant bits, so that their small multiples are exact."""
    parts = []
    for width in widths:
        unit = Fraction(2) ** (math.frexp(number)[1] - width)
        parts.append(part := round(number / unit) * unit)
        number -= part
    return [float(part) for part in parts]


def subtract_multiple(x: Expr, count: Expr, parts: Iterable[float]) -> Expr:
    """x - count * sum(parts), without the rounding of one long product (Cody and Waite)."""
    for part in parts:
        x = mad(count, -part, x)
    return x
