"""Widens the instructions that pick and rearrange the channels of a packed short vector.

Each becomes a shuffle that does the same in every lane. With a width of 2, and v as <x0 y0 x1 y1>:

    v.y        ->    <y0 y1>
    v.y = a    ->    <x0 a0 x1 a1>
    v.yx       ->    <y0 x0 y1 x1>

Channel c of lane n is element `n * channels + c`, and no shuffle here moves anything from one lane to another. A short
vector only stays packed if its channels are picked by constants.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I8, I32
from rsbuild.compiler.ir.values import (
    Constant,
    Int,
    Value,
)
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.prepare.packing import splat_source

_FOUR_BYTES = types.vector(I8, 4)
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

    if old.type is _FOUR_BYTES and isinstance(old.inserted, Int):  # as in `out.a = 255`; LLVM would blend bytes
        body, shift = lanes.body, _index(old) * I8.bits
        words = body.cast(Op.BITCAST, body.unary(Op.FREEZE, lanes.vector(old.source)), lanes.wide(I32))
        kept = words if old.inserted.value == -1 else body.op(Op.AND, words, ~(0xFF << shift))
        return body.cast(Op.BITCAST, body.op(Op.OR, kept, old.inserted.unsigned << shift), lanes.wide(_FOUR_BYTES))
    in_every_channel = lanes.stretch(lanes.vector(old.inserted), count)
    total = count * lanes.width
    indices = [total + n if n % count == _index(old) else n for n in range(total)]
    return lanes.body.shuffle(lanes.vector(old.source), indices, in_every_channel)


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
