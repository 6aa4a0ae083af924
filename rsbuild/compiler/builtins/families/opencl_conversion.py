"""OpenCL's conversions that saturate, or round in a stated direction."""

from __future__ import annotations

import math
from itertools import product

from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import FLOATS, INTEGERS, SIGNED, Expr, where
from rsbuild.compiler.builtins.families.common import maximum, minimum
from rsbuild.compiler.builtins.families.conversion import cast
from rsbuild.compiler.builtins.families.parts import nextafter
from rsbuild.compiler.builtins.families.rounding import ceil, floor, rint

ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")
SUFFIXES = {"": 1, "2": 2, "3": 3, "4": 4, "8": 8, "16": 16}
_TO_WHOLE = {"_rte": rint, "_rtp": ceil, "_rtn": floor}


def _limits(scalar: str) -> tuple[int, int]:
    count = 1 << INTEGERS[scalar].bits
    return (-count // 2, count // 2 - 1) if scalar in SIGNED else (0, count - 1)


def saturate(x: Expr, scalar: str) -> Expr:
    """The nearest number of an integer type, after dropping any fraction. NaN gives 0."""
    low, high = _limits(scalar)
    if not x.type.is_float:
        own_low, own_high = _limits(x.scalar)
        return minimum(maximum(x, max(low, own_low)), min(high, own_high)).to(scalar)
    too_high = x >= high + 1  # a power of two, so exact
    whole = where(too_high | x.differs(x), 0, where(x < low, low, x)).to(scalar)
    return where(too_high, high, whole)


def _in_registers(x: Expr) -> Expr:
    return x.to("float") if x.scalar == "half" else x


def to_float(x: Expr, scalar: str, rounding: str) -> Expr:
    """Rounds to nearest, and steps back if that went the wrong way."""
    nearest = x.to(scalar)
    if rounding in ("", "_rte") or nearest.width > x.width or scalar == x.scalar:  # the last two are exact
        return nearest
    if x.type.is_float:
        above, below = nearest.to(x.scalar) > x, nearest.to(x.scalar) < x
    else:
        rounded, (low, high) = _in_registers(nearest), _limits(x.scalar)
        back = saturate(rounded, x.scalar)
        above, below = (back > x) | (rounded >= high + 1), (back < x) | (rounded < low)
    if rounding == "_rtz":
        return where((above & (x > 0)) | (below & (x < 0)), (nearest.bits - 1).floating, nearest)
    wrong, goal = (below, math.inf) if rounding == "_rtp" else (above, -math.inf)
    return where(wrong, nextafter(nearest, nearest.like(goal)), nearest)


def _define(scalar: str, saturation: str, rounding: str) -> None:
    @builtin(" ".join(f"convert_{scalar}{lanes}{saturation}{rounding}" for lanes in SUFFIXES), "T", keep_half=True)
    def convert(x: Expr) -> Expr:
        if scalar in FLOATS:
            return to_float(x, scalar, rounding)
        x = _in_registers(x)
        if x.type.is_float and rounding in _TO_WHOLE:
            x = _TO_WHOLE[rounding](x)
        return saturate(x, scalar) if saturation else cast(x, scalar)


for _scalar, _saturation, _rounding in product(FLOATS | INTEGERS, ("", "_sat"), ROUNDINGS):
    if _saturation or _rounding:
        _define(_scalar, _saturation, _rounding)
