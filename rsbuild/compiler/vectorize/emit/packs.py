"""The idiom that narrows with saturation, which clamps a colour on its way to a byte at no extra cost.

    (uchar)clamp(v, 0, 255)                                ->    pack to shorts, and pack to bytes
    clamp(r) | clamp(g) << 8 | clamp(b) << 16 | a << 24    ->    the same for each channel, and then a rearrangement

A *pack* makes one register from two, and gives a number that does not fit the nearest that does. To saturate to a short
first does not change the byte. A channel that had no clamp fits a byte already, so it passes unchanged.

In a register of more than 128 bits, a pack works on each *block* of 128 apart, and so takes its operands by turns. The
rearrangements here work in blocks too, and that puts the pixels back in order.
"""

from __future__ import annotations

from typing import NamedTuple

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I8, I16, I32
from rsbuild.compiler.ir.values import Int, Value, constant, zero
from rsbuild.compiler.vectorize.emit.in_bytes import in_bytes
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.planes import FEWEST_LANES, join_planes, plane_of
from rsbuild.compiler.vectorize.emit.top_bytes import join_top_bytes, saturate_floats
from rsbuild.compiler.vectorize.emit.vectors import concatenate, is_power_of_two, pieces
from rsbuild.compiler.vectorize.native import BLOCK_BITS, Native, Neon, native_of
from rsbuild.compiler.vectorize.prepare.clamps import makes_whole_bytes
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, CHANNELS, byte_of, pixel_of, unclamped

_LIMITS = {I16: (-(2**15), 2**15 - 1), I8: (0, BYTE_MAX)}  # of what a pack to each type keeps
_LEAST_SAVED = 2  # channels whose clamp or extension must be saved for packing to pay


def pack_pixel(lanes: Lanes, old: Instruction) -> Value | None:
    native = native_of(lanes.target)
    if not native or old.op not in (Op.TRUNC, Op.OR) or not is_power_of_two(old.type.lanes):
        return None
    count = lanes.wide(old.type).count
    packer = _Packer(lanes, native, max(BLOCK_BITS, min(count * I16.bits, native.widest(lanes.target))))
    return _truncate(packer, old) if old.op is Op.TRUNC else _join_channels(packer, old)


def _truncate(packer: _Packer, cast: Instruction) -> Value | None:
    lanes, source, narrow = packer.lanes, cast.source, cast.type.scalar
    if source.type.scalar not in (I16, I32) or narrow not in _LIMITS:
        return None
    is_whole = narrow is I16 or makes_whole_bytes(cast, lanes.users)
    if cast.type is I8 and is_whole and (octets := in_bytes(lanes, source)):
        return octets
    neon = packer.native.neon
    if narrow is I8 and is_whole and neon and (tops := saturate_floats(lanes, neon, source)):
        return tops
    if narrow is I8 and is_whole and (inner := unclamped(_unextended(source))):
        return packer.narrow(packer.shorts(inner))
    if is_whole and packer.native.truncates_slowly and lanes.ranges.fits(source, *_LIMITS[narrow]):
        return packer.shorts(source) if narrow is I16 else packer.narrow(packer.shorts(source))
    return None


def _join_channels(packer: _Packer, old: Instruction) -> Value | None:
    lanes = packer.lanes
    pixel = pixel_of(old, lanes.ranges)
    if not pixel:
        return None
    sources = [unclamped(channel) or channel for channel in map(_unextended, pixel.channels)]
    if packer.native.neon:
        return _join_on_neon(packer, packer.native.neon, old, pixel.channels)
    if _is_grey(*sources[:-1]):
        return _join_grey(lanes, pixel.channels[0], pixel.channels[-1])
    if sum(source is not channel for source, channel in zip(sources, pixel.channels, strict=True)) < _LEAST_SAVED:
        return None
    if lanes.width * I16.bits >= BLOCK_BITS and any(source.type in _LIMITS for source in sources):
        return _interleave_shorts(packer, sources)
    register_bits = min(packer.native.widest(lanes.target), lanes.width * I32.bits)
    return _pack_ints(packer._replace(register_bits=register_bits), sources)


def _is_grey(red: Value, green: Value, blue: Value) -> bool:
    return red is green is blue and red.type is I32 and not isinstance(red, Int)


def _join_grey(lanes: Lanes, grey: Value, alpha: Value) -> Value:
    """One shuffle repeats a byte three times, and takes the fourth from zeros."""
    body, count = lanes.body, CHANNELS * lanes.width
    octets = body.cast(Op.BITCAST, lanes.vector(grey), types.vector(I8, count))
    indices = [count if n % CHANNELS == CHANNELS - 1 else n - n % CHANNELS for n in range(count)]
    colours = body.cast(Op.BITCAST, body.shuffle(octets, indices, zero(octets.type)), lanes.wide(I32))
    return body.op(Op.OR, colours, body.op(Op.SHL, lanes.vector(alpha), I32.bits - I8.bits))


def _join_on_neon(packer: _Packer, neon: Neon, pixel: Instruction, channels: list[Value]) -> Value | None:
    """Channels that were computed in 8 or 16 bits become planes, and the others stay in their lanes."""
    lanes, narrow = packer.lanes, [_unextended(channel) for channel in channels]
    computed = [c for c in narrow if not isinstance(c, Int) and not plane_of(lanes, c)]
    in_few_bits = [c for c in computed if c.type in _LIMITS or in_bytes(lanes, c)]
    if lanes.width >= FEWEST_LANES and 2 * len(in_few_bits) > len(computed):
        is_stored = all(user.op is Op.STORE for user in lanes.users[pixel])
        return join_planes(lanes, [_plane(packer, channel) for channel in narrow], is_stored=is_stored)
    is_in_place = [isinstance(c, Int) or byte_of(c)[1] == position for position, c in enumerate(channels)]
    return join_top_bytes(lanes, neon, channels) if any(map(unclamped, channels)) or not all(is_in_place) else None


def _plane(packer: _Packer, channel: Value) -> Value:
    lanes = packer.lanes
    if octets := in_bytes(lanes, channel):
        return octets
    if inner := unclamped(channel):
        return packer.narrow(packer.shorts(inner))
    word, position = byte_of(channel)
    return lanes.body.resize(lanes.vector(channel if position else word), I8)


def _pack_ints(packer: _Packer, sources: list[Value]) -> Value:
    """Three packs leave each block as r r r r g g g g b b b b a a a a, and a shuffle sorts that by pixel."""
    body, count = packer.lanes.body, packer.register_bits // I8.bits
    block = BLOCK_BITS // I8.bits
    starts = (start + pixel for start in range(0, count, block) for pixel in range(CHANNELS))
    by_pixel = [start + channel * CHANNELS for start in starts for channel in range(CHANNELS)]
    ints = (body.resize(packer.lanes.vector(source), I32, signed=source.type is I16) for source in sources)
    channels = map(packer.registers, ints)
    pixels = []
    for red, green, blue, alpha in zip(*channels, strict=True):
        octets = packer.pack(packer.pack(red, green), packer.pack(blue, alpha))
        pixels.append(body.cast(Op.BITCAST, body.shuffle(octets, by_pixel), red.type))
    return concatenate(body, pixels)


def _interleave_shorts(packer: _Packer, sources: list[Value]) -> Value:
    lanes, body = packer.lanes, packer.lanes.body
    by_turns = packer.order(I16)
    channels = [[body.shuffle(part, by_turns) for part in packer.registers(packer.shorts(s))] for s in sources]
    pixels: list[Value] = []
    for red, green, blue, alpha in zip(*channels, strict=True):
        red_green, blue_alpha = interleave(body, packer.pack(red, blue), packer.pack(green, alpha))
        pixels += interleave(body, red_green, blue_alpha)
    return body.shuffle(concatenate(body, pixels), range(lanes.width))


def _unextended(channel: Value) -> Value:
    """A channel that was computed in 8 or 16 bits, as it was before it was extended."""
    if isinstance(channel, Instruction) and channel.op is Op.ZEXT and channel.source.type.scalar in _LIMITS:
        return channel.source
    return channel


def interleave(builder: Builder, low: Value, high: Value) -> list[Value]:
    """Joins lanes in pairs, each as a lane of twice the size: first those of each block's first half, then the rest."""
    count, bits = low.type.count, low.type.element.bits
    block, joined = BLOCK_BITS // bits, types.vector(types.integer(2 * bits), count // 2)
    halves = ([lane for lane in range(count) if (lane % block >= block // 2) == second] for second in (False, True))
    shuffles = (builder.shuffle(low, [lane + side for lane in half for side in (0, count)], high) for half in halves)
    return [builder.cast(Op.BITCAST, shuffle, joined) for shuffle in shuffles]


class _Packer(NamedTuple):
    lanes: Lanes
    native: Native
    register_bits: int

    def shorts(self, source: Value) -> Value:
        lanes = self.lanes
        if isinstance(source, Int):
            return constant(lanes.wide(I16), source.value)
        can_truncate = not self.native.truncates_slowly and lanes.ranges.fits(source, *_LIMITS[I16])
        if source.type.scalar in _LIMITS or can_truncate:
            return lanes.body.resize(lanes.vector(source), I16)
        return self.narrow(lanes.vector(source))

    def narrow(self, vector: Value) -> Value:
        """Halves the size of the lanes, and keeps their order."""
        body, registers = self.lanes.body, self.registers(vector)
        pairs = zip(registers[::2], registers[1::2] or registers, strict=True)
        packs = [self.pack(first, second) for first, second in pairs]
        by_turns = self.order(packs[0].type.element)
        in_order = [body.shuffle(pack, [by_turns.index(lane) for lane in range(len(by_turns))]) for pack in packs]
        return body.shuffle(concatenate(body, in_order), range(vector.type.count))

    def registers(self, vector: Value) -> list[Value]:
        """A vector that does not fill one register is padded."""
        body, count = self.lanes.body, self.register_bits // vector.type.element.bits
        if vector.type.count < count:
            return [body.shuffle(vector, [n if n < vector.type.count else 0 for n in range(count)])]
        return list(pieces(body, vector, count))

    def order(self, narrow: types.Type) -> list[int]:
        """For each lane of a pack, the lane of its two operands that it comes from."""
        count, run = self.register_bits // narrow.bits, BLOCK_BITS // narrow.bits // 2
        starts = (start + side for start in range(0, count // 2, run) for side in (0, count // 2))
        return [start + lane for start in starts for lane in range(run)]

    def pack(self, first: Value, second: Value) -> Value:
        return self.native.pack(self.lanes.body, first, second)
