"""Builds the widened row: the loop over chunks, and the calls to the scalar loop for whatever it leaves."""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32, VOID, Type
from rsbuild.compiler.ir.values import Argument, Value, i32
from rsbuild.compiler.passes.rows import MAIN_ROW
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.chunk import Emitter
from rsbuild.compiler.vectorize.emit.guards import Guards
from rsbuild.compiler.vectorize.emit.lanes import Lanes, StackVariable
from rsbuild.compiler.vectorize.emit.masks import split_masks
from rsbuild.compiler.vectorize.prepare.histograms import SHORTEST_ROW
from rsbuild.compiler.vectorize.prepare.reductions import Total
from rsbuild.model.abi import MAX_ALLOCATION_BYTES
from rsbuild.model.target import Target

_LONGEST_REPLAY = 64  # cells done by the scalar loop between two attempts, when bets keep being lost


class RowBuilder:
    """Alternates between runs of whole chunks and calls to `fallback`, a row that can do any cells."""

    def __init__(self, name: str, fallback: Function, plan: Plan, mask_type: Type, target: Target) -> None:
        self._fallback, self._plan, self._target = fallback, plan, target
        self._module, self._width = plan.shapes.facts.memory.module, plan.shapes.facts.width
        arguments = [Argument(argument.type, argument.name) for argument in fallback.arguments]
        self._start, self._stop, *self._shared = arguments
        self._function = Function(name, VOID, arguments, "internal")
        self._function.attributes = Attributes("nounwind").with_text(MAIN_ROW, "true")
        if target.crowded_features and self._width * mask_type.bits <= target.vector_bits:
            self._function.attributes = self._function.attributes.with_text("target-features", target.crowded_features)
        self._builder = Builder(self._module, self._function)
        self._lanes = Lanes(plan.shapes, self._function, mask_type)
        # The next cell; where the fallback is to stop; and how far it goes the next time that a bet is lost.
        self._position, self._until, self._replay = (StackVariable(self._builder, I32, mask_type) for _ in range(3))

    def build(self, totals: Sequence[Total] = (), shortest_replay: int = 1) -> Function:
        builder, attempt, fall_back, done = self._builder, Block("attempt"), Block("fall_back"), Block("done")
        self._position.set(self._start)
        self._replay.set(i32(shortest_replay))
        builder.jump(attempt)

        builder.enter(attempt)
        self._until.set(self._stop)
        last = builder.op(Op.SUB, self._stop, self._width)  # the last x at which a chunk can start
        latest = builder.op(Op.SUB, self._stop, SHORTEST_ROW) if self._plan.histograms else last
        fits = (
            builder.compare(Predicate.ULE, self._position.get(), latest),
            builder.compare(Predicate.ULE, latest, MAX_ALLOCATION_BYTES - SHORTEST_ROW),
        )
        builder.branch(builder.op(Op.AND, *fits), self._lanes.builders[Stage.ROW].block, fall_back)
        self._chunks(last, totals, shortest_replay, fall_back)

        builder.enter(fall_back)
        position, until = self._position.get(), self._until.get()
        with builder.when(builder.compare(Predicate.ULT, position, until)):
            builder.call(self._fallback, [position, until, *self._shared])
        self._position.set(until)
        builder.branch(builder.compare(Predicate.ULT, until, self._stop), attempt, done, likely=False)
        builder.enter(done)
        builder.ret()
        remove_unused(self._function)
        split_masks(self._module, self._function, self._target)
        return self._function

    def _chunks(self, last: Value, totals: Sequence[Total], shortest_replay: int, fall_back: Block) -> None:
        """A run of chunks. It leaves memory up to date, and what the fallback does is seen by the next run."""
        builder, lanes, plan, finish = self._builder, self._lanes, self._plan, Block("finish")
        guards = Guards(lanes, plan, self._start, self._stop)
        row, chunk, body = (lanes.builders[stage] for stage in Stage)
        top, rest_of_chunk = chunk.block, body.block
        for stage in (row, chunk, body):
            stage.enter(stage.block)
        x = chunk.load(I32, self._position.slot)
        lanes.scalars.update(zip(plan.shapes.facts.function.arguments, [x, *self._shared], strict=True))
        emitter = Emitter(lanes, plan, guards, self._target)
        emitter.prepare()
        kept = {total: row.local(lanes.wide(total.type)) for total in totals}
        for total, slot in kept.items():  # the chunk works on a copy, so that a lost bet leaves them as they were
            row.store(lanes.repeat(total.identity, row), slot)
            body.store(body.load(lanes.wide(total.type), slot), lanes.scalar(total.slot), 1)
        tables = {histogram: histogram.open(row) for histogram in plan.histograms}
        emitter.run(list(tables.values()))
        guards.settle(Stage.ROW, top, fall_back)
        guards.settle(Stage.CHUNK, rest_of_chunk, guards.lost)

        builder.block = body.block
        for total, slot in kept.items():
            builder.store(builder.load(lanes.wide(total.type), lanes.scalar(total.slot), 1), slot)
        self._position.set(builder.op(Op.ADD, x, self._width, "nuw", "nsw"))
        self._replay.set(i32(shortest_replay))
        builder.branch(builder.compare(Predicate.ULE, self._position.get(), last), top, finish, likely=True)

        if guards.can_lose:  # fall back as far as the next multiple of a step that doubles each time
            builder.enter(guards.lost)
            step = self._replay.get()
            multiple = builder.op(Op.ADD, builder.op(Op.OR, x, builder.op(Op.SUB, step, 1)), 1)
            self._until.set(builder.intrinsic(Intrinsic.UMIN, I32, [multiple, self._stop]))
            self._replay.set(
                builder.intrinsic(Intrinsic.UMIN, I32, [builder.op(Op.SHL, step, 1), i32(_LONGEST_REPLAY)])
            )
            builder.jump(finish)

        builder.enter(finish)
        for total, slot in kept.items():
            combined = _across_lanes(builder, total, builder.load(lanes.wide(total.type), slot))
            total.deposit(builder, combined, lanes.scalar(total.origin))
        for histogram, table in tables.items():
            histogram.close(builder, table, lanes.scalar(histogram.pointer))
        builder.jump(fall_back)


def _across_lanes(builder: Builder, total: Total, vector: Value) -> Value:
    while vector.type.count > total.type.lanes:
        half = vector.type.count // 2
        vector = total.combine(
            builder, builder.shuffle(vector, range(half)), builder.shuffle(vector, range(half, 2 * half))
        )
    return vector if total.type.is_vector else builder.extract(vector, 0)
