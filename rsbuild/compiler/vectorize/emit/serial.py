"""Runs the serial instructions at the end of the chunk, for one lane after another.

They are the writes that may collide between lanes, the reads of what those write, and all that follows from the reads:

    i = f(in[x]);               i = f(<in[x] ... in[x+3]>);  mask = i > 0
    if (i > 0)          ->      ...
        counts[i]++;            for each lane in the mask: counts[i[lane]]++

Among themselves they run in just the scalar row's order. They may be moved past the other instructions because the plan
has made sure that none of those uses their results, or touches the memory that they write. None is in a loop, so each
runs at most once for a lane.
"""

from __future__ import annotations

from itertools import groupby
from typing import NamedTuple

from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I1, VOID
from rsbuild.compiler.ir.values import (
    TRUE,
    Value,
    zero,
)
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.emit.by_lane import Reader, lanes_in_turn, reader
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.emit.stack_variable import StackVariable

_LONGEST_UNROLLED = 256  # serial instructions, over all lanes


class _Postponed(NamedTuple):
    instruction: Instruction
    block: Block
    readers: dict[Value, Reader]  # of the operands that are not serial themselves


class SerialInstructions:
    def __init__(self, lanes: Lanes, plan: Plan) -> None:
        self._lanes, self._serial, self._structure = lanes, plan.serial, plan.structure
        self._arrivals: dict[Block, StackVariable] = {}  # the lanes that reached each block with serial instructions
        self._postponed: list[_Postponed] = []

    def begin(self) -> None:
        """Starts with no lane anywhere, which stays so for a block that is skipped."""
        lanes = self._lanes
        for block in self._structure.order:
            if not self._serial.isdisjoint(block.instructions):
                self._arrivals[block] = lanes.variable(lanes.wide(I1))
                self._arrivals[block].set(zero(lanes.wide(I1)))

    def note_arrival(self, block: Block, mask: Mask) -> None:
        if block in self._arrivals:
            self._arrivals[block].set(self._lanes.active(mask))

    def postpone(self, old: Instruction) -> None:
        readers = {operand: reader(self._lanes, operand) for operand in old.operands if operand not in self._serial}
        self._postponed.append(_Postponed(old, self._structure.block_of[old], readers))

    def _is_for_every_lane(self, postponed: _Postponed) -> bool:
        is_masked = self._lanes.shapes.is_masked(postponed.block)
        return self._structure.is_unconditional(postponed.instruction) and not is_masked

    def finish(self) -> None:
        if not self._postponed:
            return
        lanes, body = self._lanes, self._lanes.body
        masks = {block: arrival.get() for block, arrival in self._arrivals.items()}
        bits = {block: lanes.bits(mask) for block, mask in masks.items()}
        results: dict[Value, StackVariable] = {
            old: lanes.variable(old.type) for old, _, _ in self._postponed if old.type is not VOID
        }
        anywhere = body.combine(Op.OR, masks.values())
        everyone = all(map(self._is_for_every_lane, self._postponed))
        unrolled = len(self._postponed) * lanes.width <= _LONGEST_UNROLLED
        for lane in lanes_in_turn(lanes, None if everyone else anywhere, unrolled=unrolled):
            for block, group in groupby(self._postponed, key=lambda postponed: postponed.block):
                was_there = (
                    body.resize(body.op(Op.LSHR, bits[block], lane), I1) if len(masks) > 1 and not everyone else TRUE
                )
                with body.when(was_there):
                    for old, _, readers in group:
                        operands = [readers[v](lane) if v in readers else results[v].get() for v in old.operands]
                        new = body.emit(old.copy(operands))
                        if old in results:
                            results[old].set(new)
