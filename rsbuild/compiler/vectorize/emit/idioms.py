"""Other ways to write an operation, which LLVM turns into better instructions on the targets that list them.

Each gives exactly the same bits, or nothing if the instruction is not its kind.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import FLOAT, I8, I16, I32, I64, Type
from rsbuild.compiler.ir.values import Int, Value, constant, i32, number_of, zero
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.masks import concatenate
from rsbuild.compiler.vectorize.prepare.ranges import Ranges, extreme

_GROUP = 4  # pixels that one pack or shuffle of 16 bytes makes


def pack_pixel(lanes: Lanes, pixel: Instruction) -> Value | None:
    """For `r | g << 8 | b << 16 | a << 24`, when most of the channels were just clamped to a byte."""
    channels = _channels(pixel) if pixel.op is Op.OR and pixel.type is I32 else {}
    unclamped = [_unclamped(channels[n]) for n in range(4)] if len(channels) == 4 else []
    if sum(value is not None for value in unclamped) < 3:
        return None
    body = lanes.body
    vectors = [lanes.vector(value or channels[n]) for n, value in enumerate(unclamped)]
    groups = []
    for start in range(0, lanes.width, _GROUP):
        wide = concatenate(body, [body.shuffle(vector, range(start, start + _GROUP)) for vector in vectors])
        for name, limit in ((Intrinsic.SMAX, 0), (Intrinsic.SMIN, 255)):
            wide = body.intrinsic(name, wide.type, [wide, constant(wide.type, limit)])
        in_order = body.shuffle(body.resize(wide, I8), [n * _GROUP + lane for lane in range(_GROUP) for n in range(4)])
        groups.append(body.cast(Op.BITCAST, in_order, types.vector(I32, _GROUP)))
    return concatenate(body, groups)


def _middle_channel(value: Value) -> tuple[Value, int] | None:
    """The pixel and the shift in `pixel >> 8 & 255` or `pixel >> 16 & 255`, which take two instructions."""
    masked = _applied(value, Op.AND) if value.type is I32 else None
    shifted = _applied(masked[0], Op.LSHR) if masked and masked[1] == 255 else None
    return shifted if shifted and shifted[1] in (8, 16) else None


def shuffle_channel(lanes: Lanes, channel: Instruction) -> Value | None:
    """One byte shuffle does the same."""
    if not (found := _middle_channel(channel)):
        return None
    body, (pixel, shift) = lanes.body, found
    words, groups = lanes.vector(pixel), []
    for start in range(0, lanes.width, _GROUP):
        octets = body.cast(Op.BITCAST, body.shuffle(words, range(start, start + _GROUP)), types.vector(I8, 4 * _GROUP))
        indices = [4 * _GROUP if n % 4 else n + shift // 8 for n in range(4 * _GROUP)]
        groups.append(
            body.cast(Op.BITCAST, body.shuffle(octets, indices, zero(octets.type)), types.vector(I32, _GROUP))
        )
    return concatenate(body, groups)


def convert_channel(lanes: Lanes, cast: Instruction) -> Value | None:
    """Converting it to a float needs no shift, if the conversion itself can scale."""
    if cast.op is not Op.SITOFP or cast.type is not FLOAT or not (found := _middle_channel(cast.operands[0])):
        return None
    body, (pixel, shift) = lanes.body, found
    channel = body.cast(Op.SITOFP, body.op(Op.AND, lanes.vector(pixel), 255 << shift), lanes.wide(FLOAT))
    return body.op(Op.FMUL, channel, 2.0**-shift)


def extend_stepwise(lanes: Lanes, cast: Instruction) -> Value | None:
    """From bytes to 32 bits or more, by instructions that only double the size of a lane."""
    source, type = cast.operands[0], lanes.wide(cast.type)
    if (
        cast.op not in (Op.ZEXT, Op.SEXT, Op.UITOFP, Op.SITOFP)
        or source.type.scalar is not I8
        or type.element.bits < 32
    ):
        return None
    signed = cast.op in (Op.SEXT, Op.SITOFP)
    words = _in_pieces(lanes, _in_pieces(lanes, lanes.vector(source), I16, signed), I32, signed)
    return lanes.body.cast(Op.SITOFP if type.is_float else cast.op, words, type)


def _in_pieces(lanes: Lanes, vector: Value, wider: Type, signed: bool) -> Value:
    """Doubles the size of each lane, 64 bits of them at a time."""
    body, count, step = lanes.body, vector.type.count, 64 // vector.type.element.bits
    halves = (
        body.shuffle(vector, [n if n < count else -1 for n in range(at, at + step)]) for at in range(0, count, step)
    )
    return body.shuffle(concatenate(body, [body.resize(half, wider, signed) for half in halves]), range(count))


def ordered_extreme(lanes: Lanes, select: Instruction) -> Value | None:
    """A float minimum or maximum is one instruction when no NaN, and no tie of two zeros, can make it differ."""
    limit = extreme(select) if select.op is Op.SELECT else None
    bound = number_of(limit[2]) if limit else None
    if not limit or bound is None or select.type.scalar is not FLOAT or not Ranges().of(limit[1]):
        return None
    operands = [lanes.vector(value) for value in limit[1:]]
    return lanes.body.intrinsic(f"{limit[0]}imum", operands[0].type, operands) if bound else None


def divide_by_multiplying(lanes: Lanes, division: Instruction) -> Value | None:
    """Signed division by a constant, with the shifts done on 32-bit lanes where LLVM would use 64."""
    found = division.type is I32 and (_applied(division, Op.SDIV) or _applied(division, Op.SREM))
    if not found or found[1] < 3 or not found[1] & found[1] - 1:
        return None
    body, dividend, divisor = lanes.body, lanes.vector(found[0]), found[1]
    factors = ((shift, (1 << 32 + shift) // divisor + 1) for shift in range(divisor.bit_length()))
    exact = [(s, m) for s, m in factors if m < 2**31 and m * divisor - (1 << 32 + s) <= 2 << s]  # Granlund, Montgomery
    if not exact:
        return None
    shift, factor = exact[0]
    pieces = (body.shuffle(dividend, range(start, start + _GROUP)) for start in range(0, lanes.width, _GROUP))
    highs = [body.resize(body.op(Op.LSHR, body.op(Op.MUL, body.resize(p, I64, True), factor), 32), I32) for p in pieces]
    high = concatenate(body, [body.emit(Instruction(Op.FREEZE, piece.type, [piece])) for piece in highs])
    quotient = body.op(Op.ADD, body.op(Op.ASHR, high, shift), body.op(Op.LSHR, dividend, 31))
    return quotient if division.op is Op.SDIV else body.op(Op.SUB, dividend, body.op(Op.MUL, quotient, divisor))


def multiply_by_lane(lanes: Lanes, product: Instruction) -> Value | None:
    """Keeps four unchanging factors in one register, where a multiplication can pick a lane for itself."""
    shapes = lanes.shapes
    fixed = [v for v in product.operands if shapes.stage(v) is Stage.ROW] if product.op is Op.FMUL else []
    if not fixed or product.type is not FLOAT:
        return None
    (other,) = (operand for operand in product.operands if operand is not fixed[0])
    bank, index = lanes.banked(lanes.scalar(fixed[0]))
    return lanes.body.op(Op.FMUL, lanes.vector(other), lanes.body.shuffle(bank, [index] * lanes.width))


def _applied(value: Value, op: Operation) -> tuple[Value, int] | None:
    """The operands of `op(v, constant)`."""
    if isinstance(value, Instruction) and value.operation == op:
        return (value.operands[0], value.operands[1].value) if isinstance(value.operands[1], Int) else None
    return None


def _channels(pixel: Instruction) -> dict[int, Value]:
    """The byte that each term of the `or` supplies; nothing unless the terms are all such."""
    channels: dict[int, Value] = {}
    terms = list(pixel.operands)
    while terms:
        term = terms.pop()
        if isinstance(term, Instruction) and term.op is Op.OR:
            terms += term.operands
            continue
        value, shift = _applied(term, Op.SHL) or (term, 0)
        if isinstance(value, Int) and value.value:
            lowest = (value.unsigned & -value.unsigned).bit_length() - 1 & ~7
            value, shift = i32(value.unsigned >> lowest), shift + lowest
        if shift % 8 or shift // 8 in channels or not 0 <= shift < 32 or not Ranges().fits(value, 0, 255):
            return {}
        channels[shift // 8] = value
    return channels


def _unclamped(channel: Value) -> Value | None:
    """The v of `clamp(v, 0, 255)`, in either order."""
    if (masked := _applied(channel, Op.AND)) and masked[1] == 255:
        channel = masked[0]
    for outer, inner in (
        (Intrinsic.SMIN, Intrinsic.SMAX),
        (Intrinsic.UMIN, Intrinsic.SMAX),
        (Intrinsic.SMAX, Intrinsic.SMIN),
    ):
        if (first := _applied(channel, outer)) and (second := _applied(first[0], inner)):
            low, high = (first[1], second[1]) if outer is Intrinsic.SMAX else (second[1], first[1])
            return second[0] if (low, high) == (0, 255) else None
    return None


IDIOMS = {
    "saturating-pack": pack_pixel,
    "byte-shuffle": shuffle_channel,
    "scaled-conversion": convert_channel,
    "stepwise-extension": extend_stepwise,
    "ordered-extreme": ordered_extreme,
    "lane-factor": multiply_by_lane,
    "narrow-division": divide_by_multiplying,
}
