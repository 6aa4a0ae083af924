"""Conversions between element types, and between colour formats."""

from __future__ import annotations

from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import INTEGERS, SIGNED, Expr, vector
from rsbuild.compiler.builtins.families.common import clamp
from rsbuild.compiler.builtins.floats import loose_mad
from rsbuild.compiler.ir.conversions import to_integer
from rsbuild.model.mangling import MangledType

LEVEL = 0.003921569  # one step of a byte; 255 of them round to exactly 1


def cast(x: Expr, scalar: str) -> Expr:
    """Converts as a cast in a script does, so that a float may be out of range."""
    if x.type.is_float and scalar in INTEGERS:
        signed = scalar in SIGNED
        return Expr(x.body, to_integer(x.body.builder, x.value, INTEGERS[scalar], signed), signed)
    return x.to(scalar)


@builtin("convert_R", "T", keep_half=True)
def convert(result: MangledType, x: Expr) -> Expr:
    return cast(x, result.name)


@builtin("rsPackColorTo8888", "float3|float4")
def pack_color(color: Expr) -> Expr:
    levels = clamp(loose_mad(color, 255, 0.5), 0, 255).to("uchar")
    return levels if levels.lanes == 4 else vector([*levels, 255])


@builtin("rsPackColorTo8888", "float float float float?")
def pack_channels(*channels: Expr) -> Expr:
    return pack_color(vector(channels))


@builtin("rsUnpackColor8888", "uchar4")
def unpack_color(color: Expr) -> Expr:
    return color.to("float") * LEVEL


@builtin("rsYuvToRGBA_uchar4", "uchar uchar uchar")
def yuv_to_bytes(y: Expr, u: Expr, v: Expr) -> Expr:
    """BT.601 with video levels, in fixed point."""
    luma, u, v = (y.to("int") - 16) * 298 + 128, u.to("int") - 128, v.to("int") - 128
    channels = luma + v * 409, luma - u * 100 - v * 208, luma + u * 516
    return vector([*(clamp(channel >> 8, 0, 255).to("uchar") for channel in channels), 255])


@builtin("rsYuvToRGBA_float4", "uchar uchar uchar")
def yuv_to_floats(y: Expr, u: Expr, v: Expr) -> Expr:
    """As in the SDK, the luma is not stretched, and alpha repeats it."""
    luma, u, v = y.to("float") * LEVEL, u.to("float") - 128, v.to("float") - 128
    red, blue = luma + v * (1.603 * LEVEL), luma + u * (2.02 * LEVEL)
    green = luma - u * (0.392 * LEVEL) - v * (0.815 * LEVEL)
    return clamp(vector([red, green, blue, luma]), 0, 1)
