"""The hyperbolic functions and their inverses, by way of expm1 and log1p, which stay accurate near zero."""

from __future__ import annotations

import math

from rsbuild.compiler.builtins import libm
from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Expr, where
from rsbuild.compiler.builtins.families.exponential import exp, expm1, log1p
from rsbuild.compiler.builtins.floats import at_most, copysign, mad, sqrt

_NEAR_OVERFLOW = 88  # exp overflows a little before sinh and cosh do
_HUGE = 2.0**30  # beside this, 1 is lost


@builtin("sinh", "F", rough=True)
@libm.for_doubles("sinh")
def sinh(x: Expr) -> Expr:
    grown = expm1(size := abs(x))
    return libm.unless(size > _NEAR_OVERFLOW, copysign((grown + grown / (grown + 1)) * 0.5, x), "sinh", x)


@builtin("cosh", "F", rough=True)
@libm.for_doubles("cosh")
def cosh(x: Expr) -> Expr:
    grown = exp(size := abs(x))
    return libm.unless(size > _NEAR_OVERFLOW, mad(grown, 0.5, 0.5 / grown), "cosh", x)


@builtin("tanh", "F", rough=True)
@libm.for_doubles("tanh")
def tanh(x: Expr) -> Expr:
    grown = expm1(at_most(abs(x), 10) * 2)
    return copysign(grown / (grown + 2), x)


def _log1p_or_doubled(size: Expr, excess: Expr) -> Expr:
    """log1p(excess), but log(2 * size) where the size is so huge that its square may have overflowed."""
    huge = size > _HUGE
    return log1p(where(huge, size, excess)) + where(huge, size.like(math.log(2)), 0)


@builtin("asinh", "F", rough=True)
@libm.for_doubles("asinh")
def asinh(x: Expr) -> Expr:
    size, square = abs(x), x * x
    return copysign(_log1p_or_doubled(size, size + square / (sqrt(square + 1) + 1)), x)


@builtin("acosh", "F", rough=True)
@libm.for_doubles("acosh")
def acosh(x: Expr) -> Expr:
    excess = x - 1
    return where(x < 1, math.nan, _log1p_or_doubled(x, excess + sqrt(mad(excess, excess, excess * 2))))


@builtin("atanh", "F", rough=True)
@libm.for_doubles("atanh")
def atanh(x: Expr) -> Expr:
    size = abs(x)
    return copysign(log1p(size / (1 - size) * 2) * 0.5, x)
