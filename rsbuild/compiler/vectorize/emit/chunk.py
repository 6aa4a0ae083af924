"""Emits the code for one chunk, by handing each of the cell's instructions to the file that deals with its kind.

    v = in[x];                       before the loop:    g = gain; check that `in` and `out` do not overlap
    if (v > 0)               ->      in the body:        v = load <in[x] ... in[x+3]>;  mask = v > 0
        out[x] = v * gain;                               note v * g and the mask for `out`
                                     at the end:         store the noted lanes

The order keeps a replay possible. An instruction's guards come before the instruction. Deferred stores, serial
instructions and histograms all wait for the end, when no guard is left. If the plan makes stores where they stand
instead, the analysis has made sure that nothing after the first of them needs a guard in the body.
"""

from __future__ import annotations

from functools import partial

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op, Update
from rsbuild.compiler.ir.values import (
    Value,
)
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.arithmetic import widen_arithmetic
from rsbuild.compiler.vectorize.emit.bet_checks import BetChecks
from rsbuild.compiler.vectorize.emit.bounds import Bounds
from rsbuild.compiler.vectorize.emit.by_lane import each_active_lane, run_by_lane
from rsbuild.compiler.vectorize.emit.capped_adds import CappedAdds
from rsbuild.compiler.vectorize.emit.control_flow import ControlFlow
from rsbuild.compiler.vectorize.emit.counting import BinCounter
from rsbuild.compiler.vectorize.emit.curves import Curves
from rsbuild.compiler.vectorize.emit.deferred_stores import DeferredStores
from rsbuild.compiler.vectorize.emit.guards import Guards
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.emit.lines import Lines
from rsbuild.compiler.vectorize.emit.loads import Loads
from rsbuild.compiler.vectorize.emit.overlap_checks import OverlapChecks
from rsbuild.compiler.vectorize.emit.plateaus import emit_plateau, find_plateaus
from rsbuild.compiler.vectorize.emit.repeats import RepeatTable
from rsbuild.compiler.vectorize.emit.scalars import emit_scalar
from rsbuild.compiler.vectorize.emit.serial import SerialInstructions
from rsbuild.compiler.vectorize.emit.spans import Spans
from rsbuild.compiler.vectorize.emit.stores import Stores
from rsbuild.compiler.vectorize.emit.windows import find_windows
from rsbuild.compiler.vectorize.prepare.accesses import CLEARED
from rsbuild.compiler.vectorize.prepare.histograms import Histogram


class Chunk:
    def __init__(
        self, lanes: Lanes, plan: Plan, guards: Guards, spans: Spans, overlaps: OverlapChecks, bounds: Bounds | None
    ) -> None:
        target, self._bounds = lanes.target, bounds
        self._lanes, self._plan, self._shapes, self._target = lanes, plan, plan.shapes, target
        self._guards, self._overlaps, self._bets = guards, overlaps, BetChecks(lanes, plan, guards)
        self._flow = ControlFlow(lanes, plan, self._emit_block, guards if bounds else None)
        self._curves, self._lines = Curves(lanes, plan), Lines(lanes, plan)
        self._loads = Loads(lanes, plan, spans, target)
        self._stores = Stores(lanes, plan, target)
        self._deferred = DeferredStores(lanes, plan, self._stores)
        self._windows = find_windows(lanes, plan)
        self._repeats = {part: RepeatTable(lanes, part) for part in dict.fromkeys(plan.repeats.values())}
        self._plateaus = find_plateaus(plan, with_floats=not target.full_precision_features)
        self._capped = CappedAdds(lanes, plan)
        self._serial = SerialInstructions(lanes, plan)
        self._counters = {histogram.instruction: BinCounter(lanes, guards, histogram) for histogram in plan.histograms}

    def emit_early_stages(self) -> None:
        """Emits all that can be computed before the loop, or at the top of the chunk."""
        for instruction in self._plan.structure.instructions():
            if self._shapes.stage(instruction) < Stage.BODY:
                self._lanes.scalars[instruction] = emit_scalar(self._lanes, self._plan, instruction)
        self._overlaps.check_ahead()
        self._guards.require_finite(self._plan.facts.finite)
        blocks = self._lanes.row.function.blocks
        after_row, count = blocks.index(self._lanes.row.block) + 1, len(blocks)
        self._curves.make_tables(self._plan.facts.function)
        self._lines.fit()
        blocks[after_row:] = blocks[count:] + blocks[after_row:count]  # so that each value still precedes its uses

    def emit_body(self, tables: dict[Histogram, Value], mask: Mask) -> None:
        """`tables` has the private table in which each histogram is counted."""
        for counter in self._counters.values():
            counter.begin()
        self._serial.begin()
        self._capped.begin()
        self._loads.begin()
        for window in self._windows.values():
            window.forget()
        self._clear_locals()

        self._flow.emit(mask)

        self._serial.finish()
        self._capped.finish()
        self._deferred.finish()
        for histogram, table in tables.items():
            self._counters[histogram.instruction].finish(table)

    def close_histograms(self, builder: Builder, tables: dict[Histogram, Value]) -> None:
        """Emits what comes after the loop."""
        for histogram, table in tables.items():
            self._counters[histogram.instruction].count_the_rest(builder, table)
            histogram.close(builder, table, self._lanes.scalar(histogram.pointer))

    def _clear_locals(self) -> None:
        lanes = self._lanes
        for slot in self._plan.facts.lane_steps:
            if isinstance(slot, Instruction) and CLEARED in slot.flags:
                lanes.body.clear_bytes(lanes.scalar(slot), lanes.layout.size(slot.element))

    def _emit_block(self, block: Block, mask: Mask) -> None:
        """Emits all but the terminator, which belongs to the control flow."""
        self._serial.note_arrival(block, mask)
        for instruction in block.instructions[:-1]:
            self._bets.check(instruction, on_result=False)
            self._overlaps.check_access(instruction, mask)
            self._emit_instruction(instruction, mask)
            self._bets.check(instruction, on_result=True)

    def _emit_instruction(self, old: Instruction, mask: Mask) -> None:
        lanes = self._lanes
        lanes.body.stand_for(old)
        if old.update is Update.CAPPED_ADD:
            self._capped.note(old, mask)
        elif old in self._plan.serial:
            self._serial.postpone(old)
        elif old.op is Op.EXPECT:
            self._require_no_call_out(old, mask)
        elif old in self._counters:
            self._counters[old].note(mask)
        elif old.op is Op.PHI:
            results = lanes.scalars if self._shapes.of(old) else lanes.vectors
            results[old] = self._flow.value_of(old)
        elif self._shapes.of(old):
            if self._shapes.stage(old) is Stage.BODY:  # or else an early stage has it
                lanes.scalars[old] = emit_scalar(lanes, self._plan, old)
        elif result := self._emit_varying(old, mask):
            lanes.vectors[old] = result

    def _emit_varying(self, old: Instruction, mask: Mask) -> Value | None:
        if part := self._plan.repeats.get(old):
            return self._repeats[part].result(old)
        if plateau := self._plateaus.get(old):
            return emit_plateau(self._lanes, plateau, partial(self._widen, mask=mask)) if old is plateau.level else None
        access = self._plan.memory.accesses.get(old)
        if access and old.op is Op.LOAD:
            return self._loads.load(access, mask)
        if access and old.op is Op.STORE:
            stores = self._deferred if self._deferred.takes(access) else self._stores
            stores.store(access, mask)
            return None
        if old in self._windows and mask is None and not self._shapes.is_masked(self._plan.structure.block_of[old]):
            return self._windows[old].next()
        if old in self._lines.steps:
            return self._lines.emit(old, partial(self._widen, mask=mask))
        if is_pure(old):
            return self._widen(old, mask)
        return self._curves.look_up(old) if old in self._curves.tables else run_by_lane(self._lanes, old, mask)

    def _widen(self, old: Instruction, mask: Mask) -> Value:
        simpler = self._bounds and self._bounds.simplified(old)
        return simpler or widen_arithmetic(self._lanes, self._plan, self._target, old, mask)

    def _require_no_call_out(self, expect: Instruction, mask: Mask) -> None:
        lanes, plan, stays = self._lanes, self._plan, expect.condition
        if plan.sifts:
            leaves = lanes.body.unary(Op.FREEZE, lanes.body.op(Op.XOR, lanes.vector(stays), 1))
            with each_active_lane(lanes, lanes.both(mask, leaves)) as lane:
                x, *shared = map(lanes.scalar, plan.facts.function.arguments)
                cell = lanes.body.op(Op.ADD, x, lane)
                lanes.body.call(self._guards.fallback, [cell, lanes.body.op(Op.ADD, cell, 1), *shared])
        elif self._shapes.is_uniform(stays):
            can_wait = not plan.structure.is_unconditional(expect) and expect not in plan.committed
            self._guards.require(lanes.scalar(stays), Stage.BODY if can_wait else self._shapes.stage(stays))
        else:
            self._guards.forbid(lanes.body.op(Op.XOR, lanes.vector(stays), 1), mask)
