"""Checks at run time that what one lane writes is not what another lane reads or writes.

    out[x] = in[x] + 1;

In the scalar row, cell x + 1 sees what cell x wrote. In a chunk, all lanes load before any stores. The two agree unless
a store of one lane meets an access of another, as it would here if `out` were `in + 1`. The plan lists each pair of
footprints for which the code cannot rule that out, and each pair gets a guard:

    are_disjoint(span of out, span of in)  or  in - out is a harmless distance

A harmless distance is one at which two streams with the same stride overlap only within each lane, as when a launch
works in place. The plan has worked those out. The spans leave out no byte that a lane touches, so a guard may fail for
nothing but never passes wrongly. After a failure the scalar row does the cells, and it is right whatever overlaps.

Each pair is checked as early as both its spans are known:

    before the loop        the launch's cells, whole allocations and globals, histograms
    top of the chunk       other streams, whose addresses follow from x
    at the access itself   an address that the script computes from data; the plan allows none after a store
"""

from __future__ import annotations

from collections import defaultdict

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import (
    Value,
)
from rsbuild.compiler.vectorize.analysis.addresses import Stream, spread
from rsbuild.compiler.vectorize.analysis.plan import Apart, Footprint, Plan
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.guards import Guards
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.emit.spans import Span, Spans, are_disjoint, as_integer
from rsbuild.compiler.vectorize.emit.tails import Tail
from rsbuild.compiler.vectorize.memory import Access


class OverlapChecks:
    def __init__(self, lanes: Lanes, plan: Plan, guards: Guards, spans: Spans, tail: Tail | None) -> None:
        self._lanes, self._shapes, self._guards, self._spans = lanes, plan.shapes, guards, spans
        self._columns, self._tail = plan.columns, tail
        self._ahead: list[Apart] = []
        self._at_access: defaultdict[Instruction, list[tuple[Access, Footprint]]] = defaultdict(list)
        for check in plan.checks:  # at most one side is a lone access
            if isinstance(check.first, Access):
                self._at_access[check.first.instruction].append((check.first, check.second))
            elif isinstance(check.second, Access):
                self._at_access[check.second.instruction].append((check.second, check.first))
            else:
                self._ahead.append(check)

    def check_ahead(self) -> None:
        """Emits the checks that can be made before a chunk's body begins."""
        row = self._lanes.row
        for column in self._columns:  # which is reckoned modulo 2**32
            pitch = row.resize(self._lanes.scalar(column.pitch), I32)
            self._guards.require(row.compare(Predicate.SGE, pitch, column.least_pitch), Stage.ROW)
        for check in self._ahead:
            stage = max(self._stage(check.first), self._stage(check.second))
            builder = self._lanes.builders[stage]
            first, second = self._spans.of(check.first, stage), self._spans.of(check.second, stage)
            safe = are_disjoint(builder, first, second)
            if check.harmless and first.root and second.root:
                distance = builder.op(Op.SUB, second.root, first.root)
                # Unsigned, so that a distance below the range counts as far above it.
                into_range = builder.op(Op.SUB, distance, check.harmless.start)
                count = len(check.harmless)
                limit = self._tail.harmless_count(count, safe, stage) if self._tail else count
                safe = builder.op(Op.OR, safe, builder.compare(Predicate.ULT, into_range, limit))
            self._guards.require(safe, stage)

    def _stage(self, footprint: Footprint) -> Stage:
        """The earliest stage at which a footprint's span is known."""
        if isinstance(footprint, Stream) and not footprint.cells:
            return self._shapes.stage(footprint.root)
        return Stage.ROW

    def check_access(self, instruction: Instruction, mask: Mask) -> None:
        """Emits the checks that have waited for the address of this instruction."""
        for access, other in self._at_access[instruction]:
            theirs = self._spans.of(other, Stage.CHUNK)
            if ours := self._span_of_all_lanes(access):
                self._guards.require(are_disjoint(self._lanes.body, ours, theirs), Stage.BODY)
            else:
                self._guards.forbid(self._lanes_that_touch(access, theirs), mask)

    def _span_of_all_lanes(self, access: Access) -> Span | None:
        """There is one if the address has a shape, or if its indices are known to be small, as into a table."""
        lanes = self._lanes
        if shape := self._shapes.of(access.address):
            return self._spans.around(lanes.body, lanes.scalar(access.address), min(shape), max(shape) + access.size)
        parts = spread(access.address, self._shapes)
        if parts and parts.reach is not None:
            return self._spans.around(lanes.body, lanes.base(parts), 0, parts.reach + access.size)
        return None

    def _lanes_that_touch(self, access: Access, span: Span) -> Value:
        """The opposite of `are_disjoint`, for each lane's own few bytes: address - start + (size - 1) < limit.

        It uses only the low 32 bits, to fit more lanes in a register. No object reaches 2**31 bytes, so a true overlap
        still shows. A false alarm needs a distance close to a multiple of 2**32, and only costs time.
        """
        lanes, body = self._lanes, self._lanes.body
        parts = spread(access.address, self._shapes)
        assert parts  # the plan refuses any other address
        to_last_byte = access.size - 1
        from_start = body.resize(body.op(Op.SUB, as_integer(lanes, body, lanes.base(parts)), span.start), I32)
        distances = body.splat(body.op(Op.ADD, from_start, to_last_byte), lanes.width)
        for index in parts.indices:
            steps = body.resize(lanes.vector(index.value), I32, index.signed)
            distances = body.op(Op.ADD, distances, body.op(Op.MUL, steps, index.scale))
        limit = body.op(Op.ADD, body.resize(span.length, I32), to_last_byte)
        return body.compare(Predicate.ULT, distances, body.splat(limit, lanes.width))
