"""Emits the `deal` of `prepare/dealing.py` as two byte shuffles.

    entry = table[row]                              a byte, with two bits for each channel's place in the hand
    pattern = entry * _SPREAD & _PLACES             those three places, each in a byte of its own
    pixel = the bytes of the hand that the pattern names

Entries are stored as their difference from the first, by `xor`. So a lane's upper bytes, which are 0, look up 0 too.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I8, I32
from rsbuild.compiler.ir.values import Aggregate, Int, Value, i32
from rsbuild.compiler.vectorize.emit.vectors import concatenate, pieces
from rsbuild.compiler.vectorize.native import BLOCK_BITS, native_of
from rsbuild.compiler.vectorize.prepare.dealing import COLOURS
from rsbuild.compiler.vectorize.prepare.pixels import CHANNELS
from rsbuild.model.target import Target

_PIXELS_IN_BLOCK, _BYTES_IN_BLOCK = BLOCK_BITS // I32.bits, BLOCK_BITS // I8.bits
_PLACE_BITS = 2
_SPREAD = 1 | 1 << 6 | 1 << 12  # a factor that moves the second place up to bit 8, and the third to bit 16
_PLACES = 0x030303  # the mask that then keeps just those three
_EACH_COLOUR = 0x010101  # a factor that repeats a byte for red, green and blue
_NO_ALPHA = 0x80000000  # a place from which every target's shuffle takes 0


def deal(builder: Builder, target: Target, old: Instruction, hands: Value, rows: Value) -> Value:
    native = native_of(target)
    assert native
    count = min(hands.type.count, native.widest(target) // I32.bits)
    words, octets = types.vector(I32, count), types.vector(I8, CHANNELS * count)

    def shuffle(source: Value, pattern: Value) -> Value:
        operands = [builder.cast(Op.BITCAST, value, octets) for value in (source, pattern)]
        picked = builder.intrinsic(native.block_shuffles[count * I32.bits], octets, operands, overloads=[])
        return builder.cast(Op.BITCAST, picked, words)

    cases = [old.indices[start : start + COLOURS] for start in range(0, len(old.indices), COLOURS)]
    entries = [_packed(case, _PLACE_BITS) ^ _packed(cases[0], _PLACE_BITS) for case in cases]
    table = Aggregate(octets, [Int(I8, entries[n % _BYTES_IN_BLOCK % len(entries)]) for n in range(octets.count)])
    starts = (lane % _PIXELS_IN_BLOCK * CHANNELS * _EACH_COLOUR for lane in range(count))  # of the hands in a block
    first_patterns = Aggregate(words, [i32(start | _packed(cases[0], I8.bits) | _NO_ALPHA) for start in starts])
    pixels = []
    for hand, row in zip(pieces(builder, hands, count), pieces(builder, rows, count), strict=True):
        differences = builder.op(Op.AND, builder.op(Op.MUL, shuffle(table, row), _SPREAD), _PLACES)
        pixels.append(shuffle(hand, builder.op(Op.XOR, differences, first_patterns)))
    return concatenate(builder, pixels)


def deal_scalars(module: Module, function: Function, target: Target) -> None:
    """For those in a finished row that were the same in all lanes, or were run lane by lane."""

    def rule(builder: Builder, old: Instruction) -> Value:
        hands, rows = (builder.splat(operand, _PIXELS_IN_BLOCK) for operand in old.operands)
        return builder.extract(deal(builder, target, old, hands, rows), 0)

    rewrite(module, function, rule, only=function.find(Op.DEAL))


def _packed(places: tuple[int, ...], bits: int) -> int:
    return sum(place << channel * bits for channel, place in enumerate(places))
