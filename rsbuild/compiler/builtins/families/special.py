"""The error and gamma functions, which are rare enough to leave to libm."""

from __future__ import annotations

from rsbuild.compiler.builtins import libm
from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Expr
from rsbuild.compiler.builtins.memory import Address


@builtin("erf", "F")
def erf(x: Expr) -> Expr:
    return libm.call("erf", x)


@builtin("erfc", "F")
def erfc(x: Expr) -> Expr:
    return libm.call("erfc", x)


@builtin("tgamma", "F")
def tgamma(x: Expr) -> Expr:
    return libm.call("tgamma", x)


@builtin("lgamma", "F intN*?")
def lgamma(x: Expr, sign: Address | None = None) -> Expr:
    """In doubles, as Android's lgammaf loses its digits near the negative roots. Plain lgamma writes a global."""
    logarithm, signs = libm.call_with_int("lgamma_r", x.to("double"))
    if sign:
        sign.store_unless_null(signs)
    return logarithm.to(x.scalar)
