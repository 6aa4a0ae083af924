"""The functions of floats that RenderScript lacks, or for which OpenCL promises more."""

from __future__ import annotations

import math

from rsbuild.compiler.builtins import libm
from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Expr, where
from rsbuild.compiler.builtins.families import common, power, rounding, special
from rsbuild.compiler.builtins.floats import copysign, is_nan
from rsbuild.compiler.builtins.memory import Address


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


@builtin("fma", "F F F", keep_half=True)
def fma(a: Expr, b: Expr, c: Expr) -> Expr:
    """Rounds only once, even where that takes a call."""
    if a.width == 16:  # a float would round the sum, and could turn it into a tie
        return (a.to("double") * b.to("double") + c.to("double")).to("half")
    return common.fma(a, b, c) if a.body.target.fma else libm.call("fma", a, b, c)


@builtin("powr", "F F", rough=True)
def powr(x: Expr, y: Expr) -> Expr:
    """As exp(y * log(x)), it has no value where that product has none."""
    no_product = (y.equals(0) & (x.equals(0) | x.equals(math.inf))) | (x.equals(1) & abs(y).equals(math.inf))
    result: Expr = power.power(abs(x), y)
    return where(~(x >= 0) | is_nan(y) | no_product, math.nan, result)


@builtin("rootn", "F intN")
def rootn(x: Expr, n: Expr) -> Expr:
    return where(n.equals(0), math.nan, power.rootn(x, n))


@builtin("fract", "F F*", keep_half=True)
def fract(x: Expr, whole_part: Address) -> Expr:
    """The fraction of a zero or an infinity is a zero of the same sign."""
    keeps_sign = x.equals(0) | abs(x).equals(math.inf)
    return where(keeps_sign, copysign(x.like(0), x), rounding.fract(x, whole_part))


@builtin("lgamma_r", "F intN*")
def lgamma_r(x: Expr, sign: Address) -> Expr:
    """At its poles, which are zero and the negative integers, the gamma function has no sign."""
    logarithm = special.lgamma(x, sign)
    at_pole = (x <= 0) & rounding.floor(x).equals(x)
    sign.store(where(at_pole, 0, sign.load()))
    return logarithm
