"""Makes pixels on NEON, where the last step of a channel can saturate into the top byte of its lane.

    clamp((int)v, 0, 255)      ->    v converted to unsigned fixed point, with 24 bits of fraction
    clamp(n >> 12, 0, 255)     ->    n shifted left by 12, saturating to unsigned

Both give 0 for too little, or for NaN, and all ones for too much. Otherwise the top byte is the whole part, and the
bits below it do not matter. Three transpositions then take the top bytes of four channels, so nothing is narrowed.
"""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import FLOAT, I8, I16, I32, Type
from rsbuild.compiler.ir.values import Int, Value, constant, i32
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.vectors import concatenate, pieces
from rsbuild.compiler.vectorize.native import BLOCK_BITS, Neon
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, applied, byte_of, unclamped

_FRACTION_BITS = I32.bits - I8.bits
_INTS = types.vector(I32, BLOCK_BITS // I32.bits)


def join_top_bytes(lanes: Lanes, neon: Neon, channels: Sequence[Value]) -> Value:
    """Each channel is an int from 0 to 255. If none gains by being at the top, the lowest bytes are joined."""
    body = lanes.body
    at_top = any(unclamped(channel) or _converted_float(channel) for channel in channels)
    placed = [_at_top(lanes, neon, c) if at_top else _placed(lanes, c, 0) for c in channels]
    pixels = []
    for red, green, blue, alpha in zip(*(pieces(body, channel, _INTS.count) for channel in placed), strict=True):
        halves = _transpose(body, red, green, I8, at_top), _transpose(body, blue, alpha, I8, at_top)
        pixels.append(_transpose(body, *halves, I16, at_top))
    return concatenate(body, pixels)


def saturate_floats(lanes: Lanes, neon: Neon, clamp: Value) -> Value | None:
    """The bytes of `clamp((int)v, 0, 255)`, side by side."""
    inner = unclamped(clamp)
    if not inner or not _converted_float(inner):
        return None
    body, tops = lanes.body, _at_top(lanes, neon, clamp)
    for half in (I16, I8):  # a freeze keeps LLVM from merging the two steps into a dearer shuffle
        halves = body.cast(Op.BITCAST, tops, types.vector(half, 2 * tops.type.count))
        tops = body.unary(Op.FREEZE, body.shuffle(halves, range(1, halves.type.count, 2)))
    return tops


def _converted_float(value: Value) -> Value | None:
    if not isinstance(value, Instruction) or value.operation not in (Op.FPTOSI, Intrinsic.FPTOSI_SAT):
        return None
    return value.source if value.source.type.scalar is FLOAT else None


def _at_top(lanes: Lanes, neon: Neon, channel: Value) -> Value:
    body, inner = lanes.body, unclamped(channel)
    amount: Value
    if real := _converted_float(inner or channel):
        source, name, amount = lanes.vector(real), neon.to_unsigned_fixed, i32(_FRACTION_BITS)
    elif inner:
        shifted = applied(inner, Op.ASHR)
        number, shift = shifted if shifted and 0 <= shifted[1] <= _FRACTION_BITS else (inner, 0)
        source, name, amount = lanes.vector(number), neon.shift_to_unsigned, constant(_INTS, _FRACTION_BITS - shift)
    else:
        return _placed(lanes, channel, _FRACTION_BITS)
    registers = list(pieces(body, source, _INTS.count))
    overloads = [_INTS, registers[0].type] if real else [_INTS]
    return concatenate(body, [body.intrinsic(name, _INTS, [register, amount], overloads) for register in registers])


def _placed(lanes: Lanes, channel: Value, start: int) -> Value:
    """Moves a channel to bit `start`, from where it lies in the word that it was cut from."""
    if isinstance(channel, Int):
        return constant(lanes.wide(I32), (channel.value & BYTE_MAX) << start)
    word, position = byte_of(channel)
    distance = start - position * I8.bits
    return lanes.body.op(Op.SHL if distance > 0 else Op.LSHR, lanes.body.resize(lanes.vector(word), I32), abs(distance))


def _transpose(builder: Builder, first: Value, second: Value, part: Type, odd: bool) -> Value:
    """Takes the odd or the even parts of two registers, by turns."""
    type = types.vector(part, BLOCK_BITS // part.bits)
    taken = range(1 if odd else 0, type.count, 2)
    indices = [index + side for index in taken for side in (0, type.count)]
    joined = builder.shuffle(builder.cast(Op.BITCAST, first, type), indices, builder.cast(Op.BITCAST, second, type))
    return builder.unary(Op.FREEZE, builder.cast(Op.BITCAST, joined, _INTS))
