"""Powers and roots."""

from __future__ import annotations

import math
from operator import mul

from rsbuild.compiler.builtins import libm
from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.coefficients import EXP2_NEAREST
from rsbuild.compiler.builtins.expr import Expr, Precision, mended, where
from rsbuild.compiler.builtins.families.common import clamp
from rsbuild.compiler.builtins.families.exponential import (
    any_near_one,
    exp2,
    is_unusual,
    is_zero,
    log_near_one,
    log_parts,
    near_one,
)
from rsbuild.compiler.builtins.families.parts import ldexp, significand_and_exponent
from rsbuild.compiler.builtins.families.rounding import rint
from rsbuild.compiler.builtins.floats import (
    at_least,
    at_most,
    copysign,
    format_of,
    is_full,
    is_nan,
    is_native,
    mad,
    normalized,
    polynomial,
    power_of_two,
    round_small,
)

_FLOAT_REACH = 32  # a binary logarithm below this size is accurate enough, as a float, for a relaxed power
_INFINITY = 0x7F800000  # as a float's bits
_HUGE = 2.0**100  # as an exponent, this does all that infinity does


def _power_of_parts(exponent: Expr, excess: Expr, y: Expr) -> Expr:
    """For a double y, and the parts that `near_one` gives. Working in doubles keeps a representable result exact."""
    logarithm = exponent.to("double") + mul(*log_near_one(excess.to("double"), 2, "double"))
    product = at_most(at_least(logarithm * y, -200), 200)
    count = round_small(product)
    return (polynomial(product - count.value, (1, *EXP2_NEAREST["full"])) * power_of_two(count.low_bits)).to("float")


def _wide_power(x: Expr, y: Expr) -> Expr:
    """x ** y for a double y and an x that is not negative."""
    if x.width == 64:
        return libm.call("pow", x, y)
    exponent, excess = log_parts(x)
    return _power_of_parts(exponent, excess, y)


def _log2(x: Expr, use: str) -> Expr:
    exponent, excess = near_one(x)
    return mad(*log_near_one(excess, 2, use), exponent)


def _native_power(x: Expr, y: Expr) -> Expr:
    at_zero = y * -_HUGE * _HUGE  # as good as y times minus infinity, yet 0 ** 0 is 1
    return exp2(where(is_zero(x), at_zero, y * _log2(x, Precision.NATIVE)))


def _is_whole(y: Expr) -> Expr:
    return rint(y).equals(y)


def _is_odd(y: Expr) -> Expr:
    return _is_whole(y) & (rint(y * 0.5) * 2).differs(y)


def _sign_if(odd: Expr, x: Expr) -> Expr:
    """The sign bit of `x` where the power is odd."""
    return x.bits & where(odd, x.bits.like(x.sign_bit), 0)


def _signed_if(odd: Expr, size: Expr, x: Expr) -> Expr:
    return (size.bits | _sign_if(odd, x)).floating


def _full_power(x: Expr, y: Expr) -> Expr:
    """Once y is finite, a logarithm of 0 gives 1. So every special case is a matter of choosing the logarithm."""

    def carefully() -> tuple[Expr, ...]:
        base = where(_is_whole(y) | x.equals(-math.inf), abs(x), x)
        exponent, excess = any_near_one(base)
        exponent = where(y.equals(0) | base.equals(1), 0, where(is_nan(y), y, exponent))
        return exponent, excess, _sign_if(_is_odd(y), x)

    exponent, excess, sign = mended(is_unusual(x) | is_nan(y), carefully, *near_one(x), x.bits.like(0))
    size = _power_of_parts(exponent, excess, clamp(y, -_HUGE, _HUGE).to("double"))
    return where(y.equals(2), x * x, (size.bits | sign).floating)


def _relaxed_power(x: Expr, y: Expr) -> Expr:
    """In floats. A result of 0, which pictures often give, stays inline, as does a negative base to a whole power."""
    base = (x.bits & where(_is_whole(y), x.bits.like(x.sign_bit - 1), -1)).floating
    logarithm = where(is_zero(base), -math.inf, _log2(base, Precision.FULL))
    count = round_small(logarithm, y)
    series = polynomial(mad(logarithm, y, -count.value), (1, *EXP2_NEAREST["relaxed"]))
    size = (series.bits + (count.low_bits << format_of(x).fraction_bits)).floating
    vanishes, is_square = count.value < -format_of(x).bias, y.equals(2)
    is_exact = ((abs(count.value) < _FLOAT_REACH) | vanishes) & (base.unsigned < _INFINITY)
    usual = where(is_square, x * x, _signed_if(_is_odd(y), where(vanishes, 0, size), x))
    return libm.unless(~(is_exact | is_square), usual, "pow", x, y)


@builtin("pow", "F F")
@builtin("powr", "F F", rough=True)
@libm.for_doubles("pow")
def power(x: Expr, y: Expr) -> Expr:
    """Tests of `y` cost nothing in a loop when it is the same for every cell, and a constant 2 leaves x * x."""
    return _native_power(x, y) if is_native(x) else _full_power(x, y) if is_full(x) else _relaxed_power(x, y)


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
