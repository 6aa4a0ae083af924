"""The idioms that take pixels of four bytes apart, and put them together.

    clamp(r) | clamp(g) << 8 | clamp(b) << 16 | a << 24    ->    saturating packs, and one byte shuffle
    pixel >> 8 & 255                                       ->    one byte shuffle
    (float)(pixel >> 8 & 255)                              ->    (float)(pixel & 0xff00) * 2**-8

Each gives exactly the same bits as the plain form, for the reason in its docstring. All targets are little-endian.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import FLOAT, I8, I32
from rsbuild.compiler.ir.values import (
    Int,
    Value,
    constant,
    i32,
    zero,
)
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.vectors import BYTE_BITS, concatenate, pieces
from rsbuild.compiler.vectorize.prepare.ranges import Ranges

_CHANNELS = 4
_BYTE_MAX = 255
_GROUP = 4  # pixels that one pack or shuffle of 16 bytes makes
_LEAST_CLAMPED = 3  # channels whose clamp must be saved for packing to pay


def applied(value: Value, operation: Operation) -> tuple[Value, int] | None:
    """If a value is `operation(operand, constant)`, returns those two."""
    if not isinstance(value, Instruction) or value.operation is not operation:
        return None
    return (value.left, value.right.value) if isinstance(value.right, Int) else None


def pack_pixel(lanes: Lanes, pixel: Instruction) -> Value | None:
    """Clamps all channels at once as it narrows them. A channel that had no clamp fits a byte, so it is unchanged."""
    channels = _channels(pixel) if pixel.op is Op.OR and pixel.type is I32 else {}
    if len(channels) < _CHANNELS:
        return None
    unclamped = [_unclamped(channels[n]) for n in range(_CHANNELS)]
    if sum(value is not None for value in unclamped) < _LEAST_CLAMPED:
        return None
    body = lanes.body
    vectors = [lanes.vector(value or channels[n]) for n, value in enumerate(unclamped)]
    by_pixel = [channel * _GROUP + lane for lane in range(_GROUP) for channel in range(_CHANNELS)]
    groups = []
    for parts in zip(*(pieces(body, vector, _GROUP) for vector in vectors), strict=True):
        wide = concatenate(body, parts)  # r r r r g g g g b b b b a a a a
        wide = body.intrinsic(Intrinsic.SMAX, wide.type, [wide, constant(wide.type, 0)])
        wide = body.intrinsic(Intrinsic.SMIN, wide.type, [wide, constant(wide.type, _BYTE_MAX)])
        groups.append(body.cast(Op.BITCAST, body.shuffle(body.resize(wide, I8), by_pixel), types.vector(I32, _GROUP)))
    return concatenate(body, groups)


def shuffle_channel(lanes: Lanes, channel: Instruction) -> Value | None:
    """Moves a middle channel to the lowest byte of its pixel, and takes the other three bytes from zeros."""
    if not (found := _middle_channel(channel)):
        return None
    body, (pixel, shift) = lanes.body, found
    count = _CHANNELS * _GROUP
    a_zero = count  # the first element of the shuffle's second operand
    indices = [a_zero if n % _CHANNELS else n + shift // BYTE_BITS for n in range(count)]
    groups = []
    for group in pieces(body, lanes.vector(pixel), _GROUP):
        octets = body.cast(Op.BITCAST, group, types.vector(I8, count))
        groups.append(body.cast(Op.BITCAST, body.shuffle(octets, indices, zero(octets.type)), group.type))
    return concatenate(body, groups)


def convert_channel(lanes: Lanes, cast: Instruction) -> Value | None:
    """Converts a middle channel where it lies, for targets whose conversion can scale its result.

    The masked pixel is below 2**24, so a float holds it exactly, and a power of two scales it exactly.
    """
    if cast.op is not Op.SITOFP or cast.type is not FLOAT or not (found := _middle_channel(cast.source)):
        return None
    body, (pixel, shift) = lanes.body, found
    channel = body.cast(Op.SITOFP, body.op(Op.AND, lanes.vector(pixel), _BYTE_MAX << shift), lanes.wide(FLOAT))
    return body.op(Op.FMUL, channel, 2.0**-shift)


def _middle_channel(value: Value) -> tuple[Value, int] | None:
    """The pixel and the shift in `pixel >> 8 & 255` or `pixel >> 16 & 255`. The outer two take one instruction."""
    masked = applied(value, Op.AND) if value.type is I32 else None
    if not masked or masked[1] != _BYTE_MAX:
        return None
    shifted = applied(masked[0], Op.LSHR)
    return shifted if shifted and shifted[1] in (BYTE_BITS, 2 * BYTE_BITS) else None


def _channels(pixel: Instruction) -> dict[int, Value]:
    """The value of each byte of an `or`, by position. It is empty unless each term supplies one byte of its own."""
    channels: dict[int, Value] = {}
    terms = list(pixel.operands)
    while terms:
        term = terms.pop()
        if isinstance(term, Instruction) and term.op is Op.OR:
            terms += term.operands
            continue
        value, shift = _unshifted(term)
        position, stray_bits = divmod(shift, BYTE_BITS)
        is_free_byte = not stray_bits and 0 <= position < _CHANNELS and position not in channels
        if not is_free_byte or not Ranges().fits(value, 0, _BYTE_MAX):
            return {}
        channels[position] = value
    return channels


def _unshifted(term: Value) -> tuple[Value, int]:
    """Reads a term as `value << shift`. So the constant 0xff000000 is 255 << 24."""
    value, shift = applied(term, Op.SHL) or (term, 0)
    while isinstance(value, Int) and value.unsigned and not value.unsigned & _BYTE_MAX:
        value, shift = i32(value.unsigned >> BYTE_BITS), shift + BYTE_BITS
    return value, shift


def _unclamped(channel: Value) -> Value | None:
    """The v of `clamp(v, 0, 255)`, in any of the forms that LLVM gives it."""
    masked = applied(channel, Op.AND)
    if masked and masked[1] == _BYTE_MAX:
        channel = masked[0]
    limits = {Intrinsic.SMAX: 0, Intrinsic.SMIN: _BYTE_MAX, Intrinsic.UMIN: _BYTE_MAX}
    for outer, inner in (
        (Intrinsic.SMIN, Intrinsic.SMAX),
        (Intrinsic.UMIN, Intrinsic.SMAX),
        (Intrinsic.SMAX, Intrinsic.SMIN),
    ):
        last = applied(channel, outer)
        first = applied(last[0], inner) if last else None
        if last and first:
            return first[0] if (last[1], first[1]) == (limits[outer], limits[inner]) else None
    return None
