"""The idiom that cuts a word into both its halves at once, where several fields of 16 bits or fewer are taken from it.

    (short)w;  (short)(w >> 16);  (short)(w >> 10)      ->      low;  high;  low >> 10 | high << 6

x86 cuts lanes down by masking and packing, for each field anew. One shuffle of each register sorts its low halves
from its high ones, and two more gather those of two registers. Bitwise operations work on each half by itself.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I16, I32
from rsbuild.compiler.ir.values import Value, zero
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.vectors import concatenate, pieces
from rsbuild.compiler.vectorize.native import BLOCK_BITS, native_of
from rsbuild.compiler.vectorize.prepare.pixels import applied

_BITWISE = (Op.AND, Op.OR, Op.XOR)
_WORDS = BLOCK_BITS // I32.bits  # in a block


def cut_from_halves(lanes: Lanes, cut: Instruction) -> Value | None:
    native = native_of(lanes.target)
    if not _is_cut(cut) or not native or not native.shuffle.is_in(lanes.target) or lanes.width < 2 * _WORDS:
        return None
    word, start = applied(cut.source, Op.LSHR) or (cut.source, 0)
    if not 0 <= start < I32.bits or not _is_worth_halving(lanes, word):
        return None
    body, (low, high) = lanes.body, _halves(lanes, word, min(native.widest(lanes.target), lanes.width * I16.bits))
    if start >= I16.bits:
        return body.op(Op.LSHR, high, start - I16.bits)
    return body.op(Op.OR, body.op(Op.LSHR, low, start), body.op(Op.SHL, high, I16.bits - start)) if start else low


def _is_cut(instruction: Instruction) -> bool:
    return instruction.op is Op.TRUNC and instruction.type is I16 and instruction.source.type is I32


def _is_worth_halving(lanes: Lanes, word: Value) -> bool:
    """Whether two fields are cut from it, or from what a bitwise operation makes of it."""

    def cuts(value: Value, through: tuple[Op, ...]) -> int:
        users = lanes.users[value]
        return sum(map(_is_cut, users)) + sum(cuts(user, through[1:]) for user in users if user.op in through)

    return lanes.shapes.of(word) is None and cuts(word, (Op.XOR, Op.LSHR)) >= 2


def _halves(lanes: Lanes, word: Value, register_bits: int) -> tuple[Value, Value]:
    body = lanes.body
    if isinstance(word, Instruction) and word.op in _BITWISE:
        for short, other in (word.operands, word.operands[::-1]):
            if isinstance(short, Instruction) and short.op is Op.ZEXT and short.source.type is I16:
                low, high = _halves(lanes, other, register_bits)
                return body.op(word.op, low, lanes.vector(short.source)), body.op(word.op, high, zero(high.type))

    count = register_bits // I16.bits
    blocks = range(0, count, 2 * _WORDS)
    by_half = [block + 2 * n + half for block in blocks for half in (0, 1) for n in range(_WORDS)]
    shorts = body.cast(Op.BITCAST, lanes.vector(word), lanes.wide(types.vector(I16, 2)))
    parted = [lanes.fenced(body.shuffle(register, by_half)) for register in pieces(body, shorts, count)]

    def gathered(start: int) -> Value:
        indices = [side + block + start + n for side in (0, count) for block in blocks for n in range(_WORDS)]
        return concatenate(body, [body.shuffle(a, indices, b) for a, b in zip(parted[::2], parted[1::2], strict=True)])

    return gathered(0), gathered(_WORDS)
