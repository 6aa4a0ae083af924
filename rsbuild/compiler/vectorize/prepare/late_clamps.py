"""Moves the clamps that come before each channel's last gain and lift to after the pixel is put together.

    before                                          after
    %c = clamp(%v, 0.0, 255.0)                      %r = byte(%v * %gain + %lift)
    %r = byte(%c * %gain + %lift)                   %p = %r | %g << 8 | ...
    %p = %r | %g << 8 | ...                         each byte of %p is clamped between those that 0.0 and 255.0 give

Two instructions on the pixel then do the work of two on each channel. The steps after the clamp either never give less
for more, or never more, so what lay beyond a limit now ends beyond that limit's byte. That needs the steps to stay
finite between the limits, which the row checks. Beyond them they may overflow, but only give NaN if they multiply by 0,
and the two limits' bytes are then the same. A NaN in %v is first replaced, which `emit/bounds.py` usually shows idle.
"""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
from typing import NamedTuple

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import FLOAT, I8, I32
from rsbuild.compiler.ir.values import Value, i32, number_of
from rsbuild.compiler.vectorize.dataflow import varying_values
from rsbuild.compiler.vectorize.memory import sources
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, CHANNELS, Pixel, find_pixels, join_channels, unclamped
from rsbuild.compiler.vectorize.prepare.ranges import Ranges, extreme
from rsbuild.compiler.vectorize.prepare.scalarize import inputs

_ARITHMETIC = (Op.FADD, Op.FSUB, Op.FMUL, Intrinsic.FMA)
_LEAST_CHANNELS = 3  # whose clamps must move for it to pay
_FOUR_BYTES = types.vector(I8, CHANNELS)


class _Way(NamedTuple):
    """A channel, as `clamp(fptosi.sat(steps(clamp(source, limits))), 0, 255)`."""

    source: Value
    limits: list[Value]  # the first is what a NaN becomes
    clamp: Instruction
    steps: list[Instruction]

    def run(self, builder: Builder, value: Value) -> Value:
        copies: dict[Value, Value] = {self.clamp: value}
        for step in self.steps:
            copies[step] = builder.emit(step.copy_with(copies))
        return copies[self.steps[-1]]


def clamp_pixels_late(module: Module, function: Function) -> None:
    """It reads the form in which `clamp_as_integers` leaves a channel."""
    conversions = [call for call in function.find(Op.CALL) if call.intrinsic is Intrinsic.FPTOSI_SAT]
    if len(conversions) < _LEAST_CHANNELS or not any(map(extreme, function.find(Op.SELECT, Op.CALL))):
        return
    varying, users = varying_values(function), function.users()
    ways = {cast: way for cast in conversions if (way := _way_to(cast, varying)) and len(users[way.clamp]) == 1}
    pixels = find_pixels(function, Ranges(function)) if len(ways) >= _LEAST_CHANNELS else []
    chosen: dict[Value, tuple[Pixel, list[_Way | None]]] = {}
    for pixel in pixels:
        found = [ways.get(cast) if isinstance(cast := unclamped(c), Instruction) else None for c in pixel.channels]
        if sum(way is not None for way in found) >= _LEAST_CHANNELS:
            chosen[pixel.joints[0]] = pixel, found
    rewrite(module, function, lambda builder, old: _clamped_late(builder, *chosen[old]), Numbering, only=chosen)
    if chosen:
        remove_unused(function)


def _way_to(cast: Instruction, varying: Container[Value]) -> _Way | None:
    value, steps = cast.source, list[Instruction]()
    while isinstance(value, Instruction) and value.operation in _ARITHMETIC:
        moving = [operand for operand in inputs(value) if operand in varying]
        if len(moving) != 1:
            return None
        steps.insert(0, value)
        value = moving[0]
    outer = extreme(value)
    inner = outer and extreme(outer.value)
    if not steps or not outer or not inner or inner.kind == outer.kind or value.type is not FLOAT:
        return None
    low, high = (inner.limit, outer.limit) if inner.kind == "max" else (outer.limit, inner.limit)
    if not isinstance(value, Instruction) or not -math.inf < _number(low) < _number(high) < math.inf:
        return None
    return _Way(inner.value, [inner.limit, outer.limit], value, steps) if _is_likely_bounded(inner.value) else None


def _number(value: Value) -> float:
    number = number_of(value)
    return math.nan if number is None else number


def _is_likely_bounded(value: Value) -> bool:
    """Whether the row is likely to know its size. Otherwise to mend it would cost more than the clamps."""
    floats = (step for step in sources([value]) if isinstance(step, Instruction) and step.type is FLOAT)
    return not any(step.op in (Op.PHI, Op.FDIV, Op.BITCAST) for step in floats)


def _clamped_late(builder: Builder, pixel: Pixel, ways: Sequence[_Way | None]) -> Value:
    channels = list(pixel.channels)
    least, greatest = (list[Value]([i32(limit)] * CHANNELS) for limit in (0, BYTE_MAX))
    for position, way in enumerate(ways):
        if way:
            ends = [way.run(builder, limit) for limit in way.limits]
            for end in ends:  # infinity or NaN times zero is NaN
                is_finite = builder.compare(Predicate.OEQ, builder.op(Op.FMUL, end, 0), 0)
                builder.expect(is_finite)
            first, second = (_to_byte(builder, end) for end in ends)
            least[position] = builder.apply(Intrinsic.SMIN, first, second)
            greatest[position] = builder.apply(Intrinsic.SMAX, first, second)
            number = builder.select(builder.compare(Predicate.UNO, way.source, 0), way.limits[0], way.source)
            channels[position] = _to_byte(builder, way.run(builder, number))
    words = (join_channels(builder, each) for each in (channels, least, greatest))
    octets, lows, highs = (builder.cast(Op.BITCAST, word, _FOUR_BYTES) for word in words)
    clamped = builder.apply(Intrinsic.UMIN, builder.apply(Intrinsic.UMAX, octets, lows), highs)
    return builder.cast(Op.BITCAST, clamped, I32)


def _to_byte(builder: Builder, real: Value) -> Value:
    whole = builder.intrinsic(Intrinsic.FPTOSI_SAT, I32, [real], [I32, FLOAT])
    return builder.apply(Intrinsic.SMIN, builder.apply(Intrinsic.SMAX, whole, i32(0)), i32(BYTE_MAX))
