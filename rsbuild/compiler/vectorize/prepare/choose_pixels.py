"""Puts a pixel together before the paths that chose its channels meet, so that there is one choice and not three.

    before                                  after
    %r = phi [%in.r, %skip], [%r1, %work]   %p = phi [%in, %skip], [%r1 | %g1 << 8 | ..., %work]
    %g = phi [%in.g, %skip], [%g1, %work]
    %p = %r | %g << 8 | ...

On each path the same bytes are joined as before. There they are often a constant, a pixel that was never taken apart,
or clamps that a saturating narrow does for free.
"""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.types import I8, I32
from rsbuild.compiler.ir.values import Constant, Int, Value, i32
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, Pixel, byte_of, pixel_of
from rsbuild.compiler.vectorize.prepare.ranges import Ranges

_FEWEST_CHOICES = 3
_MOST_JOINS = 2  # paths on which the pixel has to be put together


def join_before_choosing(module: Module, function: Function) -> None:
    if not any(len(block.phis) >= _FEWEST_CHOICES for block in function.blocks):
        return
    ranges, users, flow = Ranges(function), function.users(), Flow(function)
    block_of = {i: block for block in function.blocks for i in block.instructions}
    pixels = [pixel for i in function.instructions() if (pixel := pixel_of(i, ranges))]
    replacements: dict[Value, Value] = {}
    for pixel in pixels:
        phis = [c for c in pixel.channels if isinstance(c, Instruction) and c.op is Op.PHI]
        if len(phis) < _FEWEST_CHOICES or any(block_of[phi] is not block_of[phis[0]] for phi in phis):
            continue
        meeting, parts = block_of[phis[0]], [*phis, *pixel.joints[1:]]
        others = [c for c in pixel.channels if isinstance(c, Instruction) and c not in phis]
        is_private = all(user in pixel.joints for part in parts for user in users[part])
        is_known = all(block_of[c] is not meeting and flow.dominates(block_of[c], meeting) for c in others)
        is_simple = all(flow.loop_of.get(source) is flow.loop_of.get(meeting) for source in phis[0].blocks)
        if is_private and is_known and is_simple and (joined := _joined_phi(module, function, pixel, phis)):
            meeting.instructions.insert(0, joined)
            replacements[pixel.joints[0]] = joined
    if replacements:
        function.substitute(replacements)
        remove_unused(function)


def _joined_phi(module: Module, function: Function, pixel: Pixel, phis: list[Instruction]) -> Instruction | None:
    paths: dict[Block, list[Value]] = {source: list(pixel.channels) for source in phis[0].blocks}
    for position, channel in enumerate(pixel.channels):
        for value, source in channel.incoming if isinstance(channel, Instruction) and channel in phis else ():
            paths[source][position] = value
    if sum(len(_words(channels)) > 1 for channels in paths.values()) > _MOST_JOINS:
        return None
    joined = {}
    for source, channels in paths.items():
        with inserting(module, function, source, source.terminator) as builder:
            joined[source] = _join(builder, channels)
    return Instruction(Op.PHI, I32, [joined[source] for source in phis[0].blocks], blocks=phis[0].blocks)


def _words(channels: Sequence[Value]) -> set[tuple[Value, int]]:
    """The values from which the channels come, each with the number of bytes by which it has to move."""
    cuts = ((byte_of(channel), position) for position, channel in enumerate(channels))
    return {(word, position - start) for (word, start), position in cuts if not isinstance(word, Constant)}


def _join(builder: Builder, channels: Sequence[Value]) -> Value:
    words = _words(channels)
    shifts = {position * I8.bits: channel for position, channel in enumerate(channels)}
    fixed = i32(sum(channel.value << shift for shift, channel in shifts.items() if isinstance(channel, Int)))
    if not words:
        return fixed
    word, moved = next(iter(words))
    if len(words) == 1 and word.type is I32 and not moved:
        kept = sum(BYTE_MAX << shift for shift, channel in shifts.items() if not isinstance(channel, Int))
        return builder.op(Op.OR, builder.op(Op.AND, word, kept), fixed)
    return builder.combine(Op.OR, (_shifted(builder, channel, shift) for shift, channel in shifts.items()))


def _shifted(builder: Builder, channel: Value, shift: int) -> Value:
    if isinstance(channel, Int):
        return i32(channel.value << shift)
    return builder.op(Op.SHL, channel, shift) if shift else channel
