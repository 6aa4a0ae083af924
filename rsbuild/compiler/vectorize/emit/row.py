"""Builds the widened row: runs of whole chunks, and calls to a fallback row for whatever they leave.

    for (x = start; x < stop; x++)    ->    x = start
        cell(x);                            do {
                                                until = stop
                                                if (a chunk fits, and the guards for the whole row pass) {
                                                    do { chunk(x); x += WIDTH; } while (another fits)
                                                    on a failed guard: until = a little way past x
                                                    add the lanes' totals and histograms to the real ones
                                                }
                                                fallback(x, until); x = until
                                            } while (x < stop)

Each cell is done once, and in order: a chunk either completes or leaves shared memory untouched, and the fallback goes
on from the first cell that is not done. The fallback finds memory up to date, because totals and histograms are added
before it is called. It may change anything, even what the row's own guards rest on, so each attempt starts afresh.
"""

from __future__ import annotations

from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32, VOID
from rsbuild.compiler.ir.values import (
    Argument,
    Value,
    i32,
)
from rsbuild.compiler.passes.rows import MAIN_ROW, WAITS
from rsbuild.compiler.vectorize.analysis.bets import Risk
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.bounds import Bounds
from rsbuild.compiler.vectorize.emit.chunk import Chunk
from rsbuild.compiler.vectorize.emit.constants import pool_constants
from rsbuild.compiler.vectorize.emit.dealing import deal_scalars
from rsbuild.compiler.vectorize.emit.guards import LARGEST_X, Guards
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.emit.overlap_checks import OverlapChecks
from rsbuild.compiler.vectorize.emit.planes import access_as_bytes
from rsbuild.compiler.vectorize.emit.short_factors import hide_short_factors
from rsbuild.compiler.vectorize.emit.spans import Spans
from rsbuild.compiler.vectorize.emit.split_masks import split_masks
from rsbuild.compiler.vectorize.emit.stack_variable import StackVariable
from rsbuild.compiler.vectorize.emit.stages import run_in_stages
from rsbuild.compiler.vectorize.emit.tails import Tail, can_repeat_cells
from rsbuild.compiler.vectorize.emit.taps import share_taps
from rsbuild.compiler.vectorize.emit.totals import RunningTotals
from rsbuild.compiler.vectorize.prepare.histograms import SHORTEST_ROW
from rsbuild.compiler.vectorize.prepare.tabulate import SHORTEST_ROW_FOR_CURVES, curve_called, is_same_in_all_rows
from rsbuild.model.target import Target

_LONGEST_REPLAY = 64  # cells done by the fallback between two attempts, when guards keep failing
_LONGEST_REPLAY_WITH_TABLE = 1024  # as each attempt then clears and reads a histogram's table


class RowBuilder:
    def __init__(self, name: str, fallback: Function, plan: Plan, target: Target) -> None:
        """`fallback` is a row that can do any cells: the scalar row, a masked one, or that of another mode."""
        mask_type = plan.facts.mask_type
        self._fallback, self._plan, self._target = fallback, plan, target
        arguments = [Argument(argument.type, argument.name) for argument in fallback.arguments]
        self._start, self._stop, *self._shared = arguments
        self._function = Function(name, VOID, arguments, "internal")
        self._function.attributes = Attributes("nounwind").with_text(MAIN_ROW, "true")
        gathers = any(not plan.shapes.of(access.address) for access in plan.memory.shared)  # which need the registers
        if WAITS in plan.facts.function.attributes and not gathers:
            self._function.attributes = self._function.attributes.with_text(WAITS, "true")
        if target.crowded_features and plan.width * mask_type.bits <= target.vector_bits:
            self._function.attributes = self._function.attributes.with_text("target-features", target.crowded_features)
        self._builder = Builder(plan.facts.module, self._function)
        self._lanes = Lanes(plan, self._function, mask_type, target)
        self._position = StackVariable(self._builder, I32, mask_type)  # the first cell that is not done
        self._until = StackVariable(self._builder, I32, mask_type)  # where the fallback is to stop
        self._replay_step = StackVariable(self._builder, I32, mask_type)  # see `_choose_replay`

    def build(self, shortest_replay: int = 1, *, is_long: bool = False) -> Function:
        """`shortest_replay` is a power of two: the number of cells that suits the fallback.

        A row `is_long` unless it is a work-group's, or only does what another leaves. It then repays more set-up.
        """
        builder = self._builder
        attempt, fall_back, done = Block("attempt"), Block("fall_back"), Block("done")
        self._position.set(self._start)
        self._replay_step.set(i32(1 if self._may_wrap_at_start() else shortest_replay))
        builder.jump(attempt)

        builder.enter(attempt)
        self._until.set(self._stop)
        fewest = self._plan.facts.fewest_cells or self._plan.width
        last = builder.op(Op.SUB, self._stop, fewest)  # the last x at which a chunk can start
        builder.branch(self._is_worth_starting(last), self._lanes.row.block, fall_back)
        x, latch = self._run_chunks(last, shortest_replay, fall_back, is_long=is_long)

        builder.enter(fall_back)
        position, until = self._position.get(), self._until.get()
        with builder.when(builder.compare(Predicate.ULT, position, until)):
            builder.call(self._fallback, [position, until, *self._shared])
        self._position.set(until)
        builder.branch(builder.compare(Predicate.ULT, until, self._stop), attempt, done, likely=False)

        builder.enter(done)
        builder.ret()
        share_taps(self._lanes, self._plan, self._function)
        if "structured-access" in self._target.idioms:
            access_as_bytes(self._function)
        remove_unused(self._function)
        deal_scalars(self._plan.facts.module, self._function, self._target)
        split_masks(self._plan.facts.module, self._function, self._target)
        if "short-factors" in self._target.idioms:
            hide_short_factors(self._function, self._lanes.row.block)
        if is_long and run_in_stages(self._plan, self._function, x, latch, last):  # whose chains are short
            self._function.attributes = self._function.attributes.without(WAITS)
        if "constant-pool" in self._target.idioms:
            pool_constants(self._plan.facts.module, self._function, self._lanes.row.block)
        return self._function

    def _may_wrap_at_start(self) -> bool:
        """As `(x - 1) & mask` does, for one cell, which the scalar row does sooner than another row does a chunk."""
        return {shaped.risk for shaped in self._plan.shapes.shaped.values()} - {None} == {Risk.TILE}

    def _is_worth_starting(self, last: Value) -> Value:
        """Whether enough cells are left: one chunk, or more if a table has to be repaid."""
        builder = self._builder
        facts = self._plan.facts
        curves = (i for i in facts.function.instructions() if curve_called(facts.module, i))
        has_curves = not all(is_same_in_all_rows(call.arguments[1:]) for call in curves)
        shortest = SHORTEST_ROW if self._plan.histograms else SHORTEST_ROW_FOR_CURVES if has_curves else 0
        latest = builder.op(Op.SUB, self._stop, shortest) if shortest else last
        enough_left = builder.compare(Predicate.ULE, self._position.get(), latest)
        # This fails if the subtraction wrapped. It also keeps every lane's x within LARGEST_X, as guards assume.
        in_range = builder.compare(Predicate.ULE, latest, LARGEST_X - SHORTEST_ROW)
        can_start = builder.op(Op.AND, enough_left, in_range)
        if facts.mode is None:
            return can_start
        # This comes before the row's stage, which may read what exists only in this mode.
        parameters: dict[Value, Value] = dict(zip(facts.function.arguments[1:], self._shared, strict=True))
        return builder.op(Op.AND, can_start, facts.mode.test(builder, parameters))

    def _run_chunks(
        self, last: Value, shortest_replay: int, fall_back: Block, *, is_long: bool
    ) -> tuple[Instruction, Block]:
        """Returns the load of each chunk's x, and the block that ends a chunk."""
        builder, lanes, plan = self._builder, self._lanes, self._plan
        top_of_chunk, top_of_body = lanes.builders[Stage.CHUNK].block, lanes.body.block
        for stage in lanes.builders.values():
            stage.enter(stage.block)
        x = lanes.builders[Stage.CHUNK].load(I32, self._position.slot)
        lanes.scalars.update(zip(plan.facts.function.arguments, [x, *self._shared], strict=True))

        guards, spans = Guards(lanes, x, self._fallback), Spans(lanes, plan, self._start, self._stop)
        tail = Tail(lanes, builder, self._position, last) if is_long and can_repeat_cells(plan, self._target) else None
        bounds = Bounds(lanes, plan, guards, self._stop) if is_long else None
        chunk = Chunk(lanes, plan, guards, spans, OverlapChecks(lanes, plan, guards, spans, tail), bounds)
        chunk.emit_early_stages()
        for headroom in plan.facts.headrooms:  # the accumulator is the last argument
            cells = lanes.row.op(Op.SUB, self._stop, lanes.row.load(I32, self._position.slot))
            guards.require(headroom.test(lanes.row, self._shared[-1], cells), Stage.ROW)
        running = RunningTotals(lanes, plan.facts.totals)
        tables = {histogram: histogram.open(lanes.row) for histogram in plan.histograms}
        chunk.emit_body(tables, self._cells_of_row())
        guards.end_row_stage(tail.start if tail else top_of_chunk, fall_back)
        if tail:
            builder.enter(tail.start)
            builder.jump(top_of_chunk)
        guards.end_chunk_stage(top_of_body)

        ended, finish = Block("ended"), Block("finish")
        builder.block = latch = lanes.body.block
        running.keep(builder)
        self._position.set(builder.op(Op.ADD, x, plan.width, "nuw", "nsw"))
        self._replay_step.set(i32(shortest_replay))
        builder.branch(builder.compare(Predicate.ULE, self._position.get(), last), top_of_chunk, ended, likely=True)

        builder.enter(ended)
        if tail:
            tail.after_last_chunk()
        builder.jump(finish)

        if guards.can_fail:
            builder.enter(guards.failed)
            if tail:
                tail.after_failure(x, is_cheap=not guards.can_fail_late)
            self._choose_replay(self._position.get())
            builder.jump(finish)

        if guards.given_up:
            builder.enter(guards.given_up)
            if tail:
                tail.after_failure(x, is_cheap=False)
            self._until.set(builder.intrinsic(Intrinsic.UMIN, I32, [builder.op(Op.ADD, x, plan.width), self._stop]))
            builder.jump(finish)

        builder.enter(finish)
        running.deposit(builder)
        chunk.close_histograms(builder, tables)
        builder.jump(fall_back)
        assert isinstance(x, Instruction)
        return x, latch

    def _cells_of_row(self) -> Mask:
        """The lanes that lie before the row's end. The others are inactive, as if the cell began with this test."""
        lanes, facts = self._lanes, self._plan.facts
        if not facts.fewest_cells:
            return None
        left = lanes.body.op(Op.SUB, self._stop, lanes.scalar(facts.x))
        numbers = lanes.body.pack([i32(lane) for lane in range(lanes.width)])
        return lanes.body.compare(Predicate.SLT, numbers, lanes.repeat(left, lanes.body))

    def _choose_replay(self, x: Value) -> None:
        """Sends the fallback as far as the next multiple of a step, which doubles with each failure in a row.

        So a picture's edge costs a cell or two, a bet on alignment is soon won, and a hopeless row wastes few attempts.
        """
        builder = self._builder
        step = self._replay_step.get()
        next_multiple = builder.op(Op.ADD, builder.op(Op.OR, x, builder.op(Op.SUB, step, 1)), 1)
        self._until.set(builder.intrinsic(Intrinsic.UMIN, I32, [next_multiple, self._stop]))
        longest = _LONGEST_REPLAY_WITH_TABLE if self._plan.histograms else _LONGEST_REPLAY
        self._replay_step.set(builder.intrinsic(Intrinsic.UMIN, I32, [builder.op(Op.SHL, step, 1), i32(longest)]))
