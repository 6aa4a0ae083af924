"""Collects the conditions that the vector code relies on, and emits the branches that give up when one fails.

    stage    when it is checked          if it fails
    ROW      once, before the loop       the fallback does the rest of the row
    CHUNK    at the top of each chunk    the chunk is replayed
    BODY     where it is asked for       the chunk is replayed

A replay is only right while the chunk has changed no shared memory. The first two stages come before any store, and the
plan asks for nothing in the body after one.
"""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.numbering import split_constant
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.values import (
    TRUE,
    Int,
    Value,
)
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.model.abi import MAX_ALLOCATION_BYTES

LARGEST_X = MAX_ALLOCATION_BYTES  # of any lane; `row` leaves anything beyond to the fallback
SAFE_OFFSET = 2**31 - 1 - LARGEST_X  # this much can be added to any x without a signed overflow


class Guards:
    def __init__(self, lanes: Lanes, x: Value, fallback: Function) -> None:
        """`x` is that of the chunk's lane 0, and `fallback` the row that takes the cells which fail."""
        self._lanes, self.x, self.fallback = lanes, x, fallback
        self.failed = Block("failed")  # where a chunk goes to be replayed
        self.given_up: Block | None = None  # where one goes that is to be replayed whole
        self.can_fail = False  # whether anything leads there
        self.can_fail_late = False  # after some of the body's work
        self._early: dict[Stage, list[Value]] = {Stage.ROW: [], Stage.CHUNK: []}

    def require(self, condition: Value, stage: Stage) -> None:
        """Goes on only if a flag, which was computed at this stage, is true."""
        builder = self._lanes.builders[stage]
        if condition == TRUE or not builder.first_time(condition):
            return
        self.can_fail |= stage > Stage.ROW
        if stage is Stage.BODY:
            self.can_fail_late = True
            self._branch(builder, condition)
        else:
            self._early[stage].append(condition)

    def require_finite(self, floats: Sequence[Value]) -> None:
        """Of values that are known before the loop. Infinity or NaN times zero is NaN."""
        row = self._lanes.row
        for value in map(self._lanes.scalar, floats):
            self.require(row.compare(Predicate.OEQ, row.op(Op.FMUL, value, 0), 0), Stage.ROW)

    def forbid(self, condition: Value, mask: Mask) -> None:
        """Goes on only if no active lane meets a condition. It is frozen, as an inactive lane may hold poison."""
        lanes, body = self._lanes, self._lanes.body
        offenders = lanes.both(mask, body.unary(Op.FREEZE, condition))
        self.require(body.op(Op.XOR, lanes.any(offenders), 1), Stage.BODY)

    def give_up_chunk(self, condition: Value) -> None:
        """If a flag is true, leaves all the chunk's cells to the fallback, since one a cell later would fail too."""
        body, passed = self._lanes.body, Block()
        self.given_up = self.given_up or Block("given_up")
        body.branch(condition, self.given_up, passed, likely=False)
        body.enter(passed)

    def end_row_stage(self, passed: Block, failed: Block) -> None:
        row = self._lanes.row
        if conditions := self._early[Stage.ROW]:
            row.branch(row.combine(Op.AND, conditions), passed, failed, likely=True)
        else:
            row.jump(passed)

    def end_chunk_stage(self, passed: Block) -> None:
        builder = self._lanes.builders[Stage.CHUNK]
        for condition in self._tightest(self._early[Stage.CHUNK]):
            self._branch(builder, condition)
        builder.jump(passed)

    def _branch(self, builder: Builder, condition: Value) -> None:
        """Of `a or b`, `a` is the usual case, so `b` is tested only if it fails. That lets the same chunks pass."""
        passed = Block()
        if isinstance(condition, Instruction) and condition.op is Op.OR:
            builder.branch(condition.left, passed, unusual := Block(), likely=True)
            builder.enter(unusual)
            condition = condition.right
        builder.branch(condition, passed, self.failed, likely=True)
        builder.enter(passed)

    def _tightest(self, conditions: list[Value]) -> list[Value]:
        """Drops the conditions that others imply. Of a stencil's `x + 1 <= w` and `x + 2 <= w`, one is enough."""
        kept: dict[object, tuple[int, Value]] = {}
        for condition in conditions:
            family, strictness = self._rank(condition)
            if family not in kept or strictness > kept[family][0]:
                kept[family] = strictness, condition
        return [condition for _, condition in kept.values()]

    def _rank(self, condition: Value) -> tuple[object, int]:
        """Returns a condition's family and its strictness. Within a family, the strictest implies the others.

        As `x + k` cannot overflow, `x + k <= limit` is `x <= limit - k`, which is stricter the larger k is. Constant
        limits can be compared too, so they all make one family. For `>=` it is the other way round.
        """
        if not isinstance(condition, Instruction) or condition.predicate not in (Predicate.SLE, Predicate.SGE):
            return condition, 0
        moving, limit = condition.operands
        base, offset = split_constant(moving)
        if base is not self.x or abs(offset) > SAFE_OFFSET:
            return condition, 0
        sign = 1 if condition.predicate is Predicate.SLE else -1
        if isinstance(limit, Int):
            return condition.predicate, sign * (offset - limit.value)
        return (condition.predicate, limit), sign * offset
