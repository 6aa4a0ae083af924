"""The functions of floats that RenderScript lacks, or for which OpenCL promises more."""

from __future__ import annotations

import math

from rsbuild.builtins import libm
from rsbuild.builtins.catalog import builtin
from rsbuild.builtins.expr import Expr, choose, where
from rsbuild.builtins.families import common, geometry, power, special
from rsbuild.builtins.floats import copysign, format_of, is_nan, sqrt
from rsbuild.builtins.memory import Address


@builtin("sign", "F")
def sign(x: Expr) -> Expr:
    return where(is_nan(x), 0, common.sign(x))


@builtin("nan", "I")
def nan(payload: Expr) -> Expr:
    """Also for halves."""
    return common.nan(payload)


@builtin("smoothstep", "F|t F|t F")
def smoothstep(low: Expr, high: Expr, x: Expr) -> Expr:
    t = common.clamp((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


@builtin("maxmag", "F F")
def maxmag(a: Expr, b: Expr) -> Expr:
    return where(abs(a) > abs(b), a, where(abs(b) > abs(a), b, common.fmax(a, b)))


@builtin("minmag", "F F")
def minmag(a: Expr, b: Expr) -> Expr:
    return where(abs(a) < abs(b), a, where(abs(b) < abs(a), b, common.fmin(a, b)))


@builtin("fma", "F F F")
def fma(a: Expr, b: Expr, c: Expr) -> Expr:
    """Rounds only once, even where that takes a call."""
    return common.fma(a, b, c) if a.body.target.fma else libm.call("fma", a, b, c)


@builtin("powr", "F F")
def powr(x: Expr, y: Expr) -> Expr:
    """As exp(y * log(x)), it has no value where that product has none."""
    no_product = (y.equals(0) & (x.equals(0) | x.equals(math.inf))) | (x.equals(1) & abs(y).equals(math.inf))
    result: Expr = power.power(abs(x), y)
    return where(~(x >= 0) | is_nan(y) | no_product, math.nan, result)


@builtin("rootn", "F intN")
def rootn(x: Expr, n: Expr) -> Expr:
    return where(n.equals(0), math.nan, power.rootn(x, n))


@builtin("lgamma_r", "F intN*")
def lgamma_r(x: Expr, sign: Address) -> Expr:
    return special.lgamma(x, sign)


def _rescaling(x: Expr) -> tuple[Expr, Expr, Expr]:
    """The sum of the squares, whether it has left the range of exact work, and a factor that brings it back."""
    form, squares = format_of(x), geometry.dot(x, x)
    small, factor = squares < form.tiny * form.whole, 2.0 ** (form.bias * 3 // 4)
    return squares, small | squares.equals(math.inf), where(small, squares.like(factor), 1 / factor)


@builtin("length", "F")
def length(x: Expr) -> Expr:
    if x.lanes == 1:
        return abs(x)
    squares, rare, factor = _rescaling(x)
    return choose(rare, lambda: geometry.length(x * factor) / factor, sqrt(squares), likely=False)


@builtin("distance", "F F")
def distance(a: Expr, b: Expr) -> Expr:
    return length(a - b)


@builtin("normalize", "F")
def normalize(x: Expr) -> Expr:
    """Infinite lanes count as 1, and the lanes beside them as 0."""
    if x.lanes == 1:
        return common.sign(x)
    squares, rare, factor = _rescaling(x)

    def carefully() -> Expr:
        infinite = abs(x).equals(math.inf)
        return geometry.normalize(where(infinite, copysign(x.like(1), x), x * where(infinite.any(), 0, factor)))

    return choose(rare, carefully, x / sqrt(squares), likely=False)
