"""Minimum, maximum, clamping and the other small functions of one lane."""

from __future__ import annotations

import math

from rsbuild.compiler.builtins import libm
from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Body, Expr, Operand, where
from rsbuild.compiler.builtins.floats import copysign, is_full, is_nan, loose_mad, mad, polynomial, sqrt
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.values import FALSE
from rsbuild.model.target import Target

# (1 / sqrt(1 - e) - 1) / e is 1/2 + 3/8 e + 5/16 e**2 and so on. The first term stands in for the third too.
_ROOT_SERIES = (0.500008, 0.375)


@builtin("min", "T T|t")
def minimum(a: Expr, b: Operand) -> Expr:
    """Gives `b` if `a` is NaN. A NaN in `b` gives either operand."""
    if not a.type.is_float:
        return a.apply("smin" if a.signed else "umin", b)
    return a.apply("minnum", b) if a.body.target.float_minimum else where(a < b, a, b)


@builtin("max", "T T|t")
def maximum(a: Expr, b: Operand) -> Expr:
    if not a.type.is_float:
        return a.apply("smax" if a.signed else "umax", b)
    return a.apply("maxnum", b) if a.body.target.float_minimum else where(a > b, a, b)


@builtin("clamp rsClamp", "T T|t T|t")
def clamp(x: Expr, low: Operand, high: Operand) -> Expr:
    """NaN gives `low`."""
    return minimum(maximum(x, low), high)


def _ignoring_nan(extreme: Expr, a: Expr, b: Expr) -> Expr:
    return extreme if a.body.target.float_minimum else where(is_nan(b), a, extreme)


@builtin("fmin", "F F|t")
def fmin(a: Expr, b: Expr) -> Expr:
    return _ignoring_nan(minimum(a, b), a, b)


@builtin("fmax", "F F|t")
def fmax(a: Expr, b: Expr) -> Expr:
    return _ignoring_nan(maximum(a, b), a, b)


@builtin("abs", "I")
@builtin("fabs", "F", keep_half=True)
def absolute(x: Expr) -> Expr:
    return abs(x)


@builtin("clz", "I")
def leading_zeros(x: Expr) -> Expr:
    return x.wrap(x.body.builder.intrinsic("ctlz", x.type, [x.value, FALSE]))


@builtin("copysign", "F F", keep_half=True)
def with_sign(magnitude: Expr, sign: Expr) -> Expr:
    return copysign(magnitude, sign)


@builtin("sign", "F")
def sign(x: Expr) -> Expr:
    return where(abs(x) > 0, copysign(x.like(1), x), x)


@builtin("step", "F|t F|t")
def step(edge: Expr, x: Expr) -> Expr:
    return where(x < edge, x.like(0), 1)


@builtin("fdim", "F F")
def fdim(a: Expr, b: Expr) -> Expr:
    return where(a <= b, 0, a - b)


@builtin("mix", "F F F|t")
def mix(start: Expr, stop: Expr, amount: Expr) -> Expr:
    return loose_mad(stop - start, amount, start)


@builtin("mad", "F F F")
def multiply_add(a: Expr, b: Expr, c: Expr) -> Expr:
    return loose_mad(a, b, c)


@builtin("fma", "F F F")
def fma(a: Expr, b: Expr, c: Expr) -> Expr:
    if a.body.target.fma:
        return a.apply("fma", b, c)
    if a.width == 64:
        return libm.call("fma", a, b, c)
    return (a.to("double") * b.to("double") + c.to("double")).to("float")  # the product is exact


@builtin("degrees", "F")
def degrees(x: Expr) -> Expr:
    return x * (180 / math.pi)


@builtin("radians", "F")
def radians(x: Expr) -> Expr:
    return x * (math.pi / 180)


@builtin("sqrt", "F", rough=True)
def square_root(x: Expr) -> Expr:
    return sqrt(x)


def _has_root_estimate(target: Target) -> bool:
    """Other processors have one too, but its bits differ between makers, or there is no fused way to refine it."""
    return target.triple.startswith("aarch64") and target.vector_bits > 0 and target.fma


@builtin("rsqrt", "F", rough=True)
def rsqrt(x: Expr) -> Expr:
    """Below full precision, arm64 refines its estimate, which takes less time than a root and a division."""
    if is_full(x) or not _has_root_estimate(x.body.target):
        return 1 / sqrt(x)
    estimate = x.apply(Intrinsic.ROOT_ESTIMATE.text)
    # The root is estimate / sqrt(1 - error). For 0 and infinity the estimate is right, and the error is NaN.
    error = minimum(mad(x * estimate, -estimate, 1), 1)
    return mad(estimate * error, polynomial(error, _ROOT_SERIES), estimate)


@builtin("native_recip half_recip", "F")
def reciprocal(x: Expr) -> Expr:
    return 1 / x


@builtin("native_divide half_divide", "F F")
def divide(a: Expr, b: Expr) -> Expr:
    return a / b


@builtin("nan", "|".join(f"{name}{lanes}" for name in ("uint", "ulong") for lanes in ("", 2, 3, 4, 8, 16)))
def nan(payload: Expr) -> Expr:
    return (payload | payload.floating.like(math.nan).bits).floating


@builtin("nan_half")
def nan_half(body: Body) -> Expr:
    return body.number("half", math.nan)
