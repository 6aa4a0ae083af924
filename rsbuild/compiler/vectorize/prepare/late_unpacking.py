"""Unpacks a pixel after the paths meet, where the other paths give zero, as at the border of a picture.

    before                                  after
    c = inside ? (float4)texel / 255 : 0    c = (float4)(inside ? texel : 0) / 255

A pixel takes a quarter of the registers and of the blends. Each step makes +0 of 0, so no path sees a change.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Constant, Value, number_of, zero

_UNPACKING_CASTS = (Op.ZEXT, Op.UITOFP, Op.SITOFP)
_FEWEST_CHANNELS = 2
_LARGEST_FACTOR = 1e30


def unpack_after_choosing(module: Module, function: Function) -> None:
    if not any(phi.type.is_float for block in function.blocks for phi in block.phis):
        return
    flow = Flow(function)
    replacements: dict[Value, Value] = {}
    for block in flow.order:
        phis = [phi for phi in block.phis if phi.type.is_float]
        loop = flow.loop_of.get(block)
        if not phis or (loop and loop.header is block) or any(flow.loop_of.get(b) is not loop for b in phis[0].blocks):
            continue
        replacements |= _unpack_after(module, function, block, phis)
    if replacements:
        function.substitute(replacements)
        remove_unused(function)


def _unpack_after(module: Module, function: Function, block: Block, phis: list[Instruction]) -> dict[Value, Value]:
    channels: defaultdict[tuple[Value, Block], dict[Instruction, list[Instruction]]] = defaultdict(dict)
    for phi in phis:
        found = [(value, source) for value, source in phi.incoming if not _is_plus_zero(value)]
        if len(found) == 1 and (steps := _unpacking(found[0][0])):
            channels[steps[0].source, found[0][1]][phi] = steps
    replacements: dict[Value, Value] = {}
    for (pixel, source), group in channels.items():
        if (
            sum(phi.type.lanes for phi in group) < _FEWEST_CHANNELS
            or pixel.type.lanes * pixel.type.scalar.bits > I32.bits
        ):
            continue
        choices = [pixel if way is source else zero(pixel.type) for way in phis[0].blocks]
        block.instructions.insert(0, chosen := Instruction(Op.PHI, pixel.type, choices, blocks=phis[0].blocks))
        with inserting(module, function, block, block.instructions[len(block.phis)]) as builder:
            replacements |= {phi: _repeat(builder, steps, chosen) for phi, steps in group.items()}
    return replacements


def _is_plus_zero(value: Value) -> bool:
    return isinstance(value, Constant) and (number := number_of(value)) == 0 and math.copysign(1, number) > 0


def _unpacking(value: Value) -> list[Instruction]:
    """The steps that lead from a loaded pixel to this value, if each keeps zero."""
    steps: list[Instruction] = []
    while isinstance(value, Instruction) and value.op is not Op.LOAD:
        number = number_of(value.right) if value.op in (Op.AND, Op.LSHR, Op.FMUL, Op.FDIV) else None
        if value.op not in _UNPACKING_CASTS and not 0 < (number or 0) < _LARGEST_FACTOR:
            return []
        steps.insert(0, value)
        value = value.source
    return steps if isinstance(value, Instruction) and value.type.is_int else []


def _repeat(builder: Builder, steps: Sequence[Instruction], value: Value) -> Value:
    for step in steps:
        value = builder.emit(step.copy([value, *step.operands[1:]]))
    return value
