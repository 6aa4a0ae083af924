"""Does the cells that are left at the end of a row with one more chunk, which overlaps the last.

    cells      0 ........ 15 | 16 ........ 31 | 32 .. 40
    chunks     [     0      ] [      16      ]
                                     [      25         ]        and no scalar cells

If that chunk fails a guard, as a stencil's does at the edge, it steps back by 1, 2, 4... cells while that pays.

Some cells are then done twice. That changes nothing if their only effect is deferred stores, and if they read the same
as before. All that has been written since their first turn lies within what the new chunk writes, and its overlap
checks show that it reads none of that, once the excuse for working in place is withdrawn. Cells that the fallback has
done are never repeated, since it may have changed anything.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import FALSE, Int, Value, i32
from rsbuild.compiler.vectorize.analysis.plan import Plan, Writing
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.stack_variable import StackVariable
from rsbuild.model.target import Target

_FEWEST_CELLS = 3  # that a repeated chunk must gain, as the scalar row does fewer sooner


def can_repeat_cells(plan: Plan, target: Target) -> bool:
    """For a plan that has overlap checks, which a work-item's has not."""
    if target.bits < 64:  # it has so few ordinary registers that a tail's variables would push addresses out of them
        return False
    reads_own_writes = any(stream.writes and not access.writes for access, stream in plan.streams.items())
    keeps_count = plan.facts.totals or plan.histograms or plan.serial
    return plan.writing is Writing.DEFERRED and not keeps_count and not reads_own_writes


class Tail:
    def __init__(self, lanes: Lanes, builder: Builder, position: StackVariable, last: Value) -> None:
        """`position` is the x of the next chunk, and `last` the greatest that it may be."""
        self._lanes, self._builder, self._position, self._last = lanes, builder, position, last
        self.start = Block("run")  # of a run of chunks
        self._first = lanes.row.load(I32, position.slot)  # of the cells that the fallback has left
        self._done, self._step = (StackVariable(builder, I32, lanes.mask_type) for _ in range(2))
        self._excuse = builder.local(lanes.index_type)  # all ones, or 0 while cells are repeated
        self._is_apart: list[Value] = []  # in the whole row
        for value, slot in ((self._first, self._done.slot), (i32(1), self._step.slot)):
            lanes.row.store(value, slot)
        lanes.row.store(Int(lanes.index_type, -1), self._excuse)

    def harmless_count(self, count: int, is_apart: Value, stage: Stage) -> Value:
        """The number of distances at which an overlap check lets two streams meet."""
        index_type, builder = self._lanes.index_type, self._lanes.builders[stage]
        if stage is Stage.ROW:
            self._is_apart.append(is_apart)
            return Int(index_type, count)
        return builder.op(Op.AND, builder.load(index_type, self._excuse), count)

    def after_last_chunk(self) -> None:
        builder = self._builder
        is_first_time = builder.compare(Predicate.NE, builder.load(self._lanes.index_type, self._excuse), 0)
        self._done.set(self._position.get())
        self._try(self._last, is_first_time)

    def after_failure(self, x: Value, *, is_cheap: bool) -> None:
        """Tries again only if failures are cheap. Or else it leaves `position` at the first cell that is not done."""
        builder, step = self._builder, self._step.get()
        self._done.set(builder.apply(Intrinsic.UMAX, self._done.get(), x))
        self._step.set(builder.op(Op.SHL, step, 1))
        is_near_end = builder.compare(Predicate.SGT, x, builder.op(Op.SUB, self._last, self._lanes.width))
        self._try(builder.op(Op.SUB, x, step), is_near_end if is_cheap else FALSE)

    def _try(self, x: Value, is_wanted: Value) -> None:
        """Every x is below 2**31, so signed comparisons also notice one that has gone below 0."""
        builder, done = self._builder, self._done.get()
        gains = builder.compare(Predicate.SGE, builder.op(Op.ADD, x, self._lanes.width - _FEWEST_CELLS), done)
        conditions = [is_wanted, gains, builder.compare(Predicate.SGE, x, self._first), *self._is_apart]
        again, otherwise = Block(), Block()
        builder.branch(builder.combine(Op.AND, conditions), again, otherwise, likely=False)
        builder.enter(again)
        self._position.set(x)
        builder.store(Int(self._lanes.index_type, 0), self._excuse)
        builder.jump(self.start)
        builder.enter(otherwise)
        self._position.set(done)
