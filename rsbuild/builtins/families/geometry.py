"""Functions of whole vectors."""

from __future__ import annotations

from rsbuild.builtins import libm
from rsbuild.builtins.catalog import builtin
from rsbuild.builtins.expr import FLOATS, Expr, vector, where
from rsbuild.builtins.families.common import sign
from rsbuild.builtins.floats import format_of, is_native, loose_mad, sqrt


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


@builtin("length", "F", rough=True)
def length(x: Expr) -> Expr:
    return abs(x) if x.lanes == 1 else sqrt(dot(x, x))


@builtin("distance", "F F", rough=True)
def distance(a: Expr, b: Expr) -> Expr:
    return length(a - b)


@builtin("normalize", "F", rough=True)
def normalize(x: Expr) -> Expr:
    """A vector of length zero stays as it is."""
    if x.lanes == 1:
        return sign(x)
    size = length(x)
    divisor = where(size.equals(0), 1, size)
    return x * (1 / divisor) if is_native(x) else x / divisor


@builtin("hypot", "F F", rough=True)
def hypot(x: Expr, y: Expr) -> Expr:
    form = format_of(x)
    squares = loose_mad(x, x, y * y)
    in_range = (squares > form.tiny * form.whole * 4) & (squares < 1 / form.tiny)
    both_zero = ((x.bits | y.bits) << 1).equals(0)
    return libm.unless(~(in_range | both_zero), sqrt(squares), "hypot", x, y)
