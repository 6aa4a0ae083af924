"""Functions of whole vectors."""

from __future__ import annotations

import math

from rsbuild.compiler.builtins import libm
from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import FLOATS, Expr, choose, vector, where
from rsbuild.compiler.builtins.families.common import rsqrt, sign
from rsbuild.compiler.builtins.floats import copysign, format_of, is_native, is_outside, loose_mad, sqrt


@builtin("dot", "F F")
def dot(a: Expr, b: Expr) -> Expr:
    total = a[0] * b[0]
    for lane in range(1, a.lanes):
        total = loose_mad(a[lane], b[lane], total)
    return total


def cross(a: Expr, b: Expr) -> Expr:
    product = a.pick(1, 2, 0) * b.pick(2, 0, 1) - a.pick(2, 0, 1) * b.pick(1, 2, 0)
    return product if a.lanes == 3 else vector([*product, 0])


for _type in (f"{name}{lanes}" for name in FLOATS for lanes in (3, 4)):
    builtin("cross", f"{_type} {_type}")(cross)


def _out_of_range(squares: Expr) -> Expr:
    """Whether a sum of squares has overflowed or is NaN, or may have lost digits to underflow."""
    form = format_of(squares)
    return is_outside(squares, form.tiny * form.whole)


def _rescue_factor(squares: Expr) -> Expr:
    """A power of two for a vector whose sum of squares is out of range, which brings that sum back."""
    bias = format_of(squares).bias
    grow = 2.0 ** (bias * 3 // 4)  # makes even the square of a subnormal number normal
    shrink = 2.0 ** -((bias + 3) // 2)  # just enough for four of the largest numbers, so small lanes keep their digits
    return where(squares < 1, squares.like(grow), shrink)


@builtin("length", "F")
def length(x: Expr) -> Expr:
    if x.lanes == 1:
        return abs(x)
    squares = dot(x, x)

    def carefully() -> Expr:
        factor = _rescue_factor(squares)
        return fast_length(x * factor) / factor

    return choose(_out_of_range(squares), carefully, sqrt(squares), likely=False)


@builtin("distance", "F F")
def distance(a: Expr, b: Expr) -> Expr:
    return length(a - b)


@builtin("normalize", "F")
def normalize(x: Expr) -> Expr:
    """Infinite lanes count as 1, and the lanes beside them as 0."""
    if x.lanes == 1:
        return sign(x)
    squares = dot(x, x)

    def carefully() -> Expr:
        infinite = abs(x).equals(math.inf)
        factor = where(infinite.any(), 0, _rescue_factor(squares))
        return fast_normalize(where(infinite, copysign(x.like(1), x), x * factor))

    return choose(_out_of_range(squares), carefully, x / sqrt(squares), likely=False)


# The plain names have matched above, so these answer only to the fast_ and native_ forms.


@builtin("length", "F", rough=True)
def fast_length(x: Expr) -> Expr:
    return abs(x) if x.lanes == 1 else sqrt(dot(x, x))


@builtin("distance", "F F", rough=True)
def fast_distance(a: Expr, b: Expr) -> Expr:
    return fast_length(a - b)


@builtin("normalize", "F", rough=True)
def fast_normalize(x: Expr) -> Expr:
    """A vector of length zero stays as it is."""
    if x.lanes == 1:
        return sign(x)
    squares = dot(x, x)
    squares = where(squares.equals(0), 1, squares)
    return x * rsqrt(squares) if is_native(x) else x / sqrt(squares)


@builtin("hypot", "F F", rough=True)
def hypot(x: Expr, y: Expr) -> Expr:
    form = format_of(x)
    squares = loose_mad(x, x, y * y)
    in_range = (squares > form.tiny * form.whole * 4) & (squares < 1 / form.tiny)
    both_zero = ((x.bits | y.bits) << 1).equals(0)
    return libm.unless(~(in_range | both_zero), sqrt(squares), "hypot", x, y)
