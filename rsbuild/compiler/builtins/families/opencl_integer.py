"""OpenCL's integer functions."""

from __future__ import annotations

from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import INTEGERS, SIGNED, Expr, where
from rsbuild.compiler.builtins.families.common import maximum, minimum
from rsbuild.compiler.builtins.families.opencl_conversion import saturate


def _doubled(x: Expr) -> Expr:
    """The same numbers in twice the bits."""
    return x.to(
        next(name for name, type in INTEGERS.items() if type.bits == 2 * x.width and (name in SIGNED) == x.signed)
    )


@builtin("abs_diff", "I I")
def abs_diff(a: Expr, b: Expr) -> Expr:
    return maximum(a, b) - minimum(a, b)


@builtin("add_sat", "I I")
def add_sat(a: Expr, b: Expr) -> Expr:
    return a.apply("sadd.sat" if a.signed else "uadd.sat", b)


@builtin("sub_sat", "I I")
def sub_sat(a: Expr, b: Expr) -> Expr:
    return a.apply("ssub.sat" if a.signed else "usub.sat", b)


@builtin("hadd", "I I")
def half_sum(a: Expr, b: Expr) -> Expr:
    return (a & b) + ((a ^ b) >> 1)


@builtin("rhadd", "I I")
def rounded_half_sum(a: Expr, b: Expr) -> Expr:
    return (a | b) - ((a ^ b) >> 1)


@builtin("mul_hi", "I I")
def mul_hi(a: Expr, b: Expr) -> Expr:
    if a.width < 64:
        return (_doubled(a) * _doubled(b) >> a.width).to(a.scalar)
    a_high, a_low, b_high, b_low = a >> 32, a & 0xFFFFFFFF, b >> 32, b & 0xFFFFFFFF
    middle = a_high * b_low + ((a_low * b_low).unsigned >> 32)
    return a_high * b_high + (middle >> 32) + (a_low * b_high + (middle & 0xFFFFFFFF) >> 32)


@builtin("mad_hi", "I I I")
def mad_hi(a: Expr, b: Expr, c: Expr) -> Expr:
    return mul_hi(a, b) + c


@builtin("mad_sat", "I I I")
def mad_sat(a: Expr, b: Expr, c: Expr) -> Expr:
    if a.width < 64:
        return saturate(_doubled(a) * _doubled(b) + _doubled(c), a.scalar)
    low = a * b + c
    high = mul_hi(a, b) + where(low.unsigned < c.unsigned, a.like(1), 0)
    if not a.signed:
        return where(high.equals(0), low, -1)
    high += c >> 63
    return where(high.equals(low >> 63), low, (high >> 63) ^ (2**63 - 1))


@builtin("mul24", "I I")
def mul24(a: Expr, b: Expr) -> Expr:
    return a * b


@builtin("mad24", "I I I")
def mad24(a: Expr, b: Expr, c: Expr) -> Expr:
    return a * b + c


@builtin("popcount", "I")
def popcount(x: Expr) -> Expr:
    return x.apply("ctpop")


@builtin("rotate", "I I")
def rotate(x: Expr, count: Expr) -> Expr:
    return x.apply("fshl", x, count)


@builtin("upsample", "I unsigned")
def upsample(high: Expr, low: Expr) -> Expr:
    return _doubled(high) << high.width | _doubled(low)
