"""Loads and stores pixels as four *planes* of bytes, one for each channel, which NEON does in one instruction.

    (short)(pixel >> 8 & 255)               ->    the second plane of a structured load, extended
    r | g << 8 | b << 16 | a << 24          ->    a structured store of four planes

That suits channels that are worked on in 8 or 16 bits: the extension is usually part of the first sum or product.
LLVM makes these instructions from a shuffle that stands right next to a load or store of bytes. The same bytes are read
or written at the same point, so nothing else changes.
"""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I8, I16, I32
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, CHANNELS, byte_of

FEWEST_LANES = 8  # whose bytes fill half a register


def take_from_plane(lanes: Lanes, channel: Instruction) -> Value | None:
    if channel.type not in (I8, I16) or channel.op not in (Op.AND, Op.LSHR, Op.TRUNC):
        return None
    plane = plane_of(lanes, channel) if channel.type is I8 or lanes.ranges.fits(channel, 0, BYTE_MAX) else None
    return plane and lanes.body.resize(plane, channel.type)


def plane_of(lanes: Lanes, value: Value) -> Value | None:
    """The lowest byte of a value, if that is a channel of pixels that were loaded side by side."""
    word, position = byte_of(value)
    if word.type is not I32 or lanes.width < FEWEST_LANES or "structured-access" not in lanes.target.idioms:
        return None
    pixels = lanes.vectors.get(word)
    load = pixels and _load_behind(pixels)
    if not load:
        return None
    octets = lanes.body.cast(Op.BITCAST, load, types.vector(I8, CHANNELS * lanes.width))
    return lanes.body.shuffle(octets, range(position, octets.type.count, CHANNELS))


def join_planes(lanes: Lanes, planes: Sequence[Value], *, is_stored: bool) -> Value:
    """Pixels that are not stored at once are joined in two steps, each of which is one instruction a register."""
    body = lanes.body
    if not is_stored:
        pairs = (lanes.interleave(planes[:2]), lanes.interleave(planes[2:]))
        planes = [body.unary(Op.FREEZE, body.cast(Op.BITCAST, pair, lanes.wide(I16))) for pair in pairs]
    return body.cast(Op.BITCAST, lanes.interleave(planes), lanes.wide(I32))


def access_as_bytes(function: Function) -> None:
    """Takes the casts from between the finished row's shuffles and its memory. A load gets a twin for its planes."""
    twins: dict[Value, Instruction] = {}
    for instruction in function.instructions():
        if instruction.op is Op.STORE and _is_interleaving(_uncast(instruction.stored_value)):
            instruction.operands[0] = _uncast(instruction.stored_value)
        elif _is_plane(instruction) and (load := _load_behind(instruction.left)):
            instruction.operands[0] = twins.setdefault(load, load.copy(load.operands, instruction.left.type))
    for block in function.blocks if twins else ():
        block.instructions = [each for old in block.instructions for each in (old, twins.get(old)) if each]


def _load_behind(vector: Value) -> Instruction | None:
    """A variable on the stack does not count, as it ends up in registers."""
    load = _uncast(vector)
    if not isinstance(load, Instruction) or not load.is_plain_load:
        return None
    return None if isinstance(load.address, Instruction) and load.address.op is Op.ALLOCA else load


def _uncast(value: Value) -> Value:
    while isinstance(value, Instruction) and value.op is Op.BITCAST and value.source.type.is_vector:
        value = value.source
    return value


def _is_plane(shuffle: Instruction) -> bool:
    if shuffle.op is not Op.SHUFFLEVECTOR or shuffle.type.element is not I8:
        return False
    return shuffle.indices == tuple(range(shuffle.indices[0] % CHANNELS, shuffle.left.type.count, CHANNELS))


def _is_interleaving(value: Value) -> bool:
    if not isinstance(value, Instruction) or value.op is not Op.SHUFFLEVECTOR or value.type.element is not I8:
        return False
    return value.indices[:CHANNELS] == tuple(range(0, value.type.count, max(value.type.count // CHANNELS, 1)))
