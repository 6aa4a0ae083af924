"""Powers and roots."""

from __future__ import annotations

import math

from rsbuild.compiler.builtins import libm
from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.coefficients import EXP2_NEAREST
from rsbuild.compiler.builtins.expr import Expr, Precision, where
from rsbuild.compiler.builtins.families.exponential import (
    exp2,
    flushing_power,
    is_zero,
    log_near_one,
    near_one,
    with_log_limits,
)
from rsbuild.compiler.builtins.families.parts import ldexp, significand_and_exponent
from rsbuild.compiler.builtins.families.rounding import rint
from rsbuild.compiler.builtins.floats import (
    at_least,
    at_most,
    copysign,
    is_full,
    is_native,
    mad,
    normalized,
    polynomial,
    power_of_two,
    round_small,
)

_INFINITY = 0x7F800000  # as a float's bits
_FLOAT_REACH = 32  # a binary logarithm up to this size is accurate enough, as a float, for a relaxed power


def _wide_power(x: Expr, y: Expr) -> Expr:
    """x ** y for a double y, and NaN for a negative x. Working in doubles keeps a representable result exact."""
    if x.width == 64:
        return where(x < 0, math.nan, libm.call("pow", abs(x), y))
    exponent, excess = near_one(x)
    logarithm = with_log_limits(x, exponent).to("double") + log_near_one(excess.to("double"), 2, "double")
    product = at_most(at_least(logarithm * y, -200), 200)
    count = round_small(product)
    return (polynomial(product - count.value, (1, *EXP2_NEAREST["full"])) * power_of_two(count.low_bits)).to("float")


def _native_power(x: Expr, y: Expr) -> Expr:
    exponent, excess = near_one(x)
    at_zero = y * -(2.0**100) * 2.0**100  # as good as y times minus infinity, yet 0 ** 0 is 1
    return exp2(where(is_zero(x), at_zero, y * (exponent + log_near_one(excess, 2, Precision.NATIVE))))


def _relaxed_power(x: Expr, y: Expr) -> tuple[Expr, Expr]:
    """x ** y in floats, and the lanes for which that will not do."""
    exponent, excess = near_one(x)
    product = y * (where(is_zero(x), -math.inf, exponent) + log_near_one(excess, 2, Precision.FULL))
    usual = ((abs(product) <= _FLOAT_REACH) | (product < -127)) & (x.unsigned < _INFINITY)
    return flushing_power(2, at_least(product, -127)), ~usual


def _signed_if(odd: Expr, size: Expr, x: Expr) -> Expr:
    """`size` with the sign of `x` where the power is odd."""
    return (size.bits | (x.bits & where(odd, x.bits.like(x.sign_bit), 0))).floating


@builtin("pow", "F F")
@builtin("powr", "F F", rough=True)
@libm.for_doubles("pow")
def power(x: Expr, y: Expr) -> Expr:
    """Tests of `y` cost nothing in a loop when it is the same for every cell, and a constant 2 leaves x * x."""
    if is_native(x):
        return _native_power(x, y)
    whole, square = rint(y).equals(y), y.equals(2)
    odd = whole & (rint(y * 0.5) * 2).differs(y)
    if is_full(x):
        base = where(whole | x.equals(-math.inf), abs(x), x)
        size = where(y.equals(0) | base.equals(1), 1, _wide_power(base, y.to("double")))
        return where(square, x * x, _signed_if(odd, size, x))
    size, rare = _relaxed_power((x.bits & where(whole, x.bits.like(0x7FFFFFFF), -1)).floating, y)
    return libm.unless(rare & ~square, where(square, x * x, _signed_if(odd, size, x)), "pow", x, y)


@builtin("pown", "F intN")
def pown(x: Expr, n: Expr) -> Expr:
    size = where(n.equals(0), 1, _wide_power(abs(x), n.to("double")))
    return where(n.equals(2), x * x, _signed_if((n & 1).differs(0), size, x))


def _root_of_double(x: Expr, n: Expr) -> Expr:
    """The rounding of 1 / n grows with the root's logarithm, so the root's whole power of two is taken out first."""
    _, exponent = significand_and_exponent(x)
    shift = (exponent.to("double") / where(n.equals(0), 1, n).to("double")).to("int")
    return ldexp(_wide_power(ldexp(x, -shift * n), 1 / n.to("double")), shift)


@builtin("rootn", "F intN", rough=True)
def rootn(x: Expr, n: Expr) -> Expr:
    """RenderScript has it that every zeroth root is infinite."""
    odd = (n & 1).differs(0)
    if x.width == 64:
        size = _root_of_double(abs(x), n)
    elif is_native(x):
        size = _native_power(abs(x), 1 / n.to("float"))
    else:
        size = _wide_power(abs(x), 1 / n.to("double"))
    return where(n.equals(0), math.inf, where((x < 0) & ~odd, math.nan, _signed_if(odd, size, x)))


def _nearer_cube_root(root: Expr, x: Expr) -> Expr:
    """One of Newton's steps, which squares the error."""
    return mad(x / (root * root) - root, 1 / 3, root)


@builtin("cbrt", "F", rough=True)
def cbrt(x: Expr) -> Expr:
    """A third of the bits, as an integer, is within 4% of the root."""
    size = abs(x)
    if x.width == 64:
        root = libm.call("cbrt", x)  # glibc's strays past OpenCL's bound of 2 ULP
        return where((size > 0) & (size < math.inf), _nearer_cube_root(root, x), x)
    scaled, shift = normalized(size) if is_full(x) else (size, None)
    root = mad(scaled.bits.to("float"), 1 / 3, (127 * 2 / 3 - 0.0331) * 2**23).to("int").floating
    for _ in range(3 if is_full(x) else 2):
        root = _nearer_cube_root(root, scaled)
    if shift is not None:
        root = where(shift.equals(0), root, root * 2.0**-50)
    return copysign(where(is_zero(size), 0, where(size < math.inf, root, size)), x)
