"""The idioms that take pixels of four bytes apart.

    pixel >> 8 & 255                                       ->    one byte shuffle
    (float)(pixel >> 8 & 255)                              ->    (float)(pixel & 0xff00) * 2**-8

Each gives exactly the same bits as the plain form, for the reason in its docstring. All targets are little-endian.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import FLOAT, I8, I32
from rsbuild.compiler.ir.values import (
    Aggregate,
    Int,
    Value,
    number_of,
    undef,
    zero,
)
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.vectors import BYTE_BITS, concatenate, pieces
from rsbuild.compiler.vectorize.native import native_of
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, CHANNELS, applied

_GROUP = 4  # pixels that one shuffle of 16 bytes makes


def shuffle_channel(lanes: Lanes, channel: Instruction) -> Value | None:
    """Moves a middle channel to the lowest byte of its pixel, and takes the other three bytes from zeros."""
    if not (found := _middle_channel(channel)):
        return None
    body, (pixel, shift) = lanes.body, found
    count = CHANNELS * _GROUP
    a_zero = count  # the first element of the shuffle's second operand
    indices = [a_zero if n % CHANNELS else n + shift // BYTE_BITS for n in range(count)]
    groups = []
    for group in pieces(body, lanes.vector(pixel), _GROUP):
        octets = body.cast(Op.BITCAST, group, types.vector(I8, count))
        groups.append(body.cast(Op.BITCAST, body.shuffle(octets, indices, zero(octets.type)), group.type))
    return concatenate(body, groups)


def spread_bytes(lanes: Lanes, octets: Value) -> Value | None:
    """Extends unsigned bytes to ints with one shuffle for each register, where doubling twice takes one and a half."""
    body, native, count = lanes.body, native_of(lanes.target), CHANNELS * _GROUP
    if not native or native.shuffle.lanes != count or octets.type.count % count:
        return None
    ints, groups = types.vector(I32, _GROUP), []
    if pixels := _loaded_one_by_one(octets):  # each is spread from its own register, and never joined to the others
        alone = (body.insert(undef(ints.with_scalar(pixel.type)), pixel, 0) for pixel in pixels)
        places = [(body.cast(Op.BITCAST, register, types.vector(I8, count)), 0) for register in alone]
    else:
        places = [(register, first) for register in pieces(body, octets, count) for first in range(0, count, _GROUP)]
    for register, first in places:  # an index outside the register gives 0
        indices = [Int(I8, -1 if n % CHANNELS else first + n // CHANNELS) for n in range(count)]
        groups.append(
            body.cast(Op.BITCAST, native.shuffle.pick(body, [register], Aggregate(register.type, indices)), ints)
        )
    return concatenate(body, groups)


def _loaded_one_by_one(octets: Value) -> list[Value]:
    """The words of which a gather has put a vector together; nothing if it came about in another way."""
    words = octets.source if isinstance(octets, Instruction) and octets.op is Op.BITCAST else octets
    count, pixels = words.type.count, list[Value]()
    while isinstance(words, Instruction) and words.op is Op.INSERTELEMENT and words.inserted.type.bits == I32.bits:
        if number_of(words.lane_index) != count - 1 - len(pixels):
            break
        pixels.insert(0, words.inserted)
        words = words.source
    return pixels if len(pixels) == count else []


def convert_channel(lanes: Lanes, cast: Instruction) -> Value | None:
    """Converts a middle channel where it lies, for targets whose conversion can scale its result.

    The masked pixel is below 2**24, so a float holds it exactly, and a power of two scales it exactly.
    """
    if cast.op is not Op.SITOFP or cast.type is not FLOAT or not (found := _middle_channel(cast.source)):
        return None
    body, (pixel, shift) = lanes.body, found
    channel = body.cast(Op.SITOFP, body.op(Op.AND, lanes.vector(pixel), BYTE_MAX << shift), lanes.wide(FLOAT))
    return body.op(Op.FMUL, channel, 2.0**-shift)


def _middle_channel(value: Value) -> tuple[Value, int] | None:
    """The pixel and the shift in `pixel >> 8 & 255` or `pixel >> 16 & 255`. The outer two take one instruction."""
    masked = applied(value, Op.AND) if value.type is I32 else None
    if not masked or masked[1] != BYTE_MAX:
        return None
    shifted = applied(masked[0], Op.LSHR)
    return shifted if shifted and shifted[1] in (BYTE_BITS, 2 * BYTE_BITS) else None
