"""Widens the instructions that pick and rearrange the channels of a packed short vector.

Each becomes a shuffle that does the same in every lane. With a width of 2, and v as <x0 y0 x1 y1>:

    v.y        ->    <y0 y1>
    v.y = a    ->    <x0 a0 x1 a1>
    v.yx       ->    <y0 x0 y1 x1>

Channel c of lane n is element `n * channels + c`, and no shuffle here moves anything from one lane to another. A short
vector only stays packed if its channels are picked by constants.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import (
    Constant,
    Int,
    Value,
)
from rsbuild.compiler.vectorize.dataflow import splat_source
from rsbuild.compiler.vectorize.emit.lanes import Lanes

_ANY = -1  # as an index of a shuffle


def extract_channel(lanes: Lanes, old: Instruction) -> Value:
    return _channel(lanes, old.source, _index(old))


def insert_channel(lanes: Lanes, old: Instruction) -> Value:
    """A chain of insertions that builds a whole vector becomes one interleaving."""
    count = old.type.count
    inserted: dict[int, Value] = {}
    rest: Value = old
    while isinstance(rest, Instruction) and rest.op is Op.INSERTELEMENT:
        inserted.setdefault(_index(rest), lanes.vector(rest.inserted))  # the latest insertion wins
        rest = rest.source
    if isinstance(rest, Constant) or len(inserted) == count:
        return lanes.interleave([inserted.get(n) or _channel(lanes, rest, n) for n in range(count)])

    if _suits_masks(lanes, old):
        return _insert_into_pixel(lanes, old)
    in_every_channel = lanes.stretch(lanes.vector(old.inserted), count)
    total = count * lanes.width
    indices = [total + n if n % count == _index(old) else n for n in range(total)]
    return lanes.body.shuffle(lanes.vector(old.source), indices, in_every_channel)


def _suits_masks(lanes: Lanes, old: Instruction) -> bool:
    return lanes.layout.bits(old.type) == I32.bits and old.type.is_int and lanes.shapes.is_uniform(old.inserted)


def _insert_into_pixel(lanes: Lanes, old: Instruction) -> Value:
    """As in `out.a = 255`. An `and` and an `or` leave the shuffle units free, and other channels may be poison."""
    body, bits, early = lanes.body, old.inserted.type.bits, lanes.builders[lanes.shapes.stage(old.inserted)]
    shift, channel = bits * _index(old), early.resize(lanes.scalar(old.inserted), I32)
    channel = channel if isinstance(channel, Int) else early.unary(Op.FREEZE, channel)
    pixels = body.cast(Op.BITCAST, body.unary(Op.FREEZE, lanes.vector(old.source)), lanes.wide(I32))
    others = body.op(Op.AND, pixels, ~((2**bits - 1) << shift))
    joined = body.op(Op.OR, others, lanes.repeat(early.op(Op.SHL, channel, shift), early))
    return body.cast(Op.BITCAST, joined, lanes.wide(old.type))


def shuffle_channels(lanes: Lanes, old: Instruction) -> Value:
    if source := splat_source(old):
        return lanes.stretch(lanes.vector(source), old.type.count)
    first, second = old.operands
    count = first.type.count

    def widened(index: int, lane: int) -> int:
        operand, channel = divmod(index, count)
        return _ANY if index == _ANY else (operand * lanes.width + lane) * count + channel

    indices = [widened(index, lane) for lane in range(lanes.width) for index in old.indices]
    uses_second = any(index >= count for index in old.indices)
    return lanes.body.shuffle(lanes.vector(first), indices, lanes.vector(second) if uses_second else None)


def _index(instruction: Instruction) -> int:
    """The channel that an extraction or an insertion names."""
    index = instruction.lane_index
    assert isinstance(index, Int)
    return index.unsigned % instruction.source.type.count


def _channel(lanes: Lanes, packed: Value, index: int) -> Value:
    if isinstance(packed, Constant):
        return lanes.body.splat(packed.lane(index), lanes.width)
    return lanes.channel(lanes.vector(packed), index)
