"""Recognises the integer arithmetic that takes a pixel of four bytes apart, or puts one together.

    pixel >> 8 & 255                        the field of 8 bits that starts at bit 8
    r | g << 8 | b << 16 | 0xff000000       the channels r, g, b and 255

All targets are little-endian.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I8, I32
from rsbuild.compiler.ir.values import Int, Value, i32, number_of
from rsbuild.compiler.vectorize.prepare.ranges import Ranges

CHANNELS = 4
BYTE_MAX = 255
_ALPHA_SHIFT = 24
_RESIZINGS = (Op.TRUNC, Op.ZEXT, Op.SEXT)


class BitField(NamedTuple):
    """`word >> start & (2**bits - 1)`"""

    word: Value
    start: int
    bits: int


class Pixel(NamedTuple):
    channels: list[Value]  # each is from 0 to 255
    joints: list[Instruction]  # the shifts and `or`s, of which the first is the pixel itself


def applied(value: Value, operation: Operation) -> tuple[Value, int] | None:
    """If a value is `operation(operand, constant)`, with one constant for all its channels, returns those two."""
    if not isinstance(value, Instruction) or value.operation is not operation:
        return None
    number = number_of(value.right)
    return None if number is None else (value.left, int(number))


def field_of(value: Value) -> BitField | None:
    if value.type is not I32:
        return None
    if (shifted := applied(value, Op.LSHR)) and 0 <= shifted[1] < I32.bits:
        return BitField(*shifted, I32.bits - shifted[1])
    masked = applied(value, Op.AND)
    if not masked or masked[1] <= 0 or (masked[1] + 1).bit_count() != 1:
        return None
    word, start, bits = field_of(masked[0]) or BitField(masked[0], 0, I32.bits)
    return BitField(word, start, min(bits, masked[1].bit_length()))


def byte_of(value: Value) -> tuple[Value, int]:
    """The integer from which casts, shifts and masks take a value's lowest byte, and the byte's place in that."""
    position = 0
    while isinstance(value, Instruction) and value.type.kind == "int":
        shifted, masked = applied(value, Op.LSHR) or applied(value, Op.ASHR), applied(value, Op.AND)
        if shifted and shifted[1] % I8.bits == 0 and 0 <= shifted[1] < value.type.bits - I8.bits * position:
            position += shifted[1] // I8.bits
        elif masked and masked[1] >> I8.bits * position & BYTE_MAX == BYTE_MAX:
            pass
        elif value.op not in _RESIZINGS or not I8.bits * (position + 1) <= value.source.type.bits <= I32.bits:
            break
        value = value.source
    return value, position


def pixel_of(value: Instruction, ranges: Ranges, joining: Container[Op] = (Op.OR,)) -> Pixel | None:
    """Nothing unless the value is an `or` of four terms, each of which supplies one byte of its own."""
    if value.op not in joining or value.type is not I32:
        return None
    if not any(isinstance(term, Instruction) and term.op in joining for term in value.operands):
        return None  # two terms are too few
    channels: dict[int, Value] = {}
    terms: list[Value] = [value]
    joints = []
    while terms:
        term = terms.pop()
        if isinstance(term, Instruction) and term.op in joining and not ranges.fits(term, 0, BYTE_MAX):
            joints.append(term)
            terms += term.operands
            continue
        channel, shift = (term, _ALPHA_SHIFT) if term == i32(0) else _unshifted(term, ranges)
        position, stray_bits = divmod(shift, I8.bits)
        is_free_byte = not stray_bits and 0 <= position < CHANNELS and position not in channels
        if not is_free_byte or not ranges.fits(channel, 0, BYTE_MAX):
            return None
        channels[position] = channel
        if isinstance(term, Instruction) and shift:
            joints.append(term)
    return Pixel([channels[n] for n in range(CHANNELS)], joints) if len(channels) == CHANNELS else None


def find_pixels(function: Function, ranges: Ranges) -> list[Pixel]:
    return [pixel for instruction in function.find(Op.OR) if (pixel := pixel_of(instruction, ranges))]


def join_channels(builder: Builder, channels: Sequence[Value]) -> Value:
    """Writes a pixel in the form that `pixel_of` reads. Channels that are missing at the end are 0."""
    padded = [*channels, *[i32(0)] * (CHANNELS - len(channels))]
    terms = (builder.op(Op.SHL, channel, n * I8.bits) if n else channel for n, channel in enumerate(padded))
    return builder.combine(Op.OR, terms)


def _unshifted(term: Value, ranges: Ranges) -> tuple[Value, int]:
    """Reads a term as `value << shift`. So the constant 0xff000000 is 255 << 24."""
    if ranges.fits(term, 0, BYTE_MAX):
        return term, 0
    value, shift = applied(term, Op.SHL) or (term, 0)
    while isinstance(value, Int) and value.unsigned and not value.unsigned & BYTE_MAX:
        value, shift = i32(value.unsigned >> I8.bits), shift + I8.bits
    return value, shift


def unclamped(channel: Value) -> Value | None:
    """The signed v of `clamp(v, 0, 255)`, in any of the forms that LLVM gives it."""
    for outer, inner in (
        (Intrinsic.SMIN, Intrinsic.SMAX),
        (Intrinsic.UMIN, Intrinsic.SMAX),
        (Intrinsic.SMAX, Intrinsic.SMIN),
    ):
        last = applied(channel, outer)
        first = applied(last[0], inner) if last else None
        if last and first:
            limits = (0, BYTE_MAX) if outer is Intrinsic.SMAX else (BYTE_MAX, 0)
            return first[0] if (last[1], first[1]) == limits else None
    return None
