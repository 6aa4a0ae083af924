"""Takes floating-point numbers apart and puts them together."""

from __future__ import annotations

import math

from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Expr, where
from rsbuild.compiler.builtins.families.common import clamp
from rsbuild.compiler.builtins.floats import copysign, format_of, normalized, power_of_two
from rsbuild.compiler.builtins.memory import Address

_INT_MIN, _INT_MAX = -(2**31), 2**31 - 1


def significand_and_exponent(x: Expr) -> tuple[Expr, Expr]:
    """The significand, from 0.5 to 1, and the binary logarithm's floor, of a finite number other than zero."""
    form = format_of(x)
    scaled, shift = normalized(abs(x))
    significand = (scaled.bits & (1 << form.fraction_bits) - 1) | x.like(0.5).bits
    return significand.floating, ((scaled.bits >> form.fraction_bits) - shift - form.bias).to("int")


def _is_ordinary(x: Expr) -> Expr:
    return (abs(x).bits > 0) & (abs(x) < math.inf)


@builtin("frexp", "F intN*")
def frexp(x: Expr, exponent: Address) -> Expr:
    significand, logarithm = significand_and_exponent(x)
    ordinary = _is_ordinary(x)
    exponent.store_unless_null(where(ordinary, logarithm + 1, 0))
    return where(ordinary, copysign(significand, x), x)


@builtin("ilogb", "F")
def ilogb(x: Expr) -> Expr:
    _, exponent = significand_and_exponent(x)
    return where(abs(x).bits.equals(0), _INT_MIN, where(abs(x) < math.inf, exponent, _INT_MAX))


@builtin("logb", "F")
def logb(x: Expr) -> Expr:
    _, exponent = significand_and_exponent(x)
    return where(abs(x).bits.equals(0), -math.inf, where(abs(x) < math.inf, exponent.to(x.scalar), abs(x)))


@builtin("ldexp", "F intN|int")
def ldexp(x: Expr, exponent: Expr) -> Expr:
    """Three factors span the range. The smallest step goes first, so that only the last can round."""
    form = format_of(x)
    lowest = form.fraction_bits + 2 - form.bias
    rest = clamp(exponent, -4 * form.bias, 4 * form.bias).to(x.bits.scalar)
    last = clamp(rest, lowest, form.bias)
    middle = clamp(rest - last, lowest, form.bias)
    first = clamp(rest - last - middle, lowest, form.bias)
    return x * power_of_two(first) * power_of_two(middle) * power_of_two(last)


@builtin("nextafter", "F F", keep_half=True)
def nextafter(x: Expr, goal: Expr) -> Expr:
    """On the bits alone, as a vector unit that flushes subnormals would take them all for zero."""
    magnitude, infinity = x.sign_bit - 1, x.like(math.inf).bits
    size, goal_size = x.bits & magnitude, goal.bits & magnitude
    inward = (size > goal_size) | ((x.bits ^ goal.bits) < 0)
    moved = where(size.equals(0), (goal.bits ^ goal_size) | 1, x.bits + where(inward, size.like(-1), 1))
    arrived = x.bits.equals(goal.bits) | (size | goal_size).equals(0) | (goal_size > infinity)
    return where(size > infinity, x.bits, where(arrived, goal.bits, moved)).floating
