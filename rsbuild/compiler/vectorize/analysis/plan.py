"""Decides how N cells can run together and still leave memory as they would one after another.

Two accesses by different lanes must not overlap if either writes. What cannot be seen from the code is checked at run
time. Writes that may well collide, as a histogram's do, wait until the end and are then made one lane after another.
"""

from __future__ import annotations

import enum
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import TypeAlias

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Symbol, Value
from rsbuild.compiler.passes.rows import Order
from rsbuild.compiler.vectorize.analysis.addresses import Stream, extent_of, find_streams, spread
from rsbuild.compiler.vectorize.analysis.shapes import CellFacts, Shapes, Stage
from rsbuild.compiler.vectorize.analysis.structure import Structure
from rsbuild.compiler.vectorize.memory import Access, CellMemory, Storage
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.compiler.vectorize.prepare.histograms import Histogram, MisplacedHistogram

_FEW_STREAMS = 2  # with more in one allocation, one check of the whole allocation replaces theirs
_MOST_CHECKS = 256  # their number grows with the square of the number of places written


class Writing(enum.Enum):
    DEFERRED = enum.auto()  # each stream's stores are collected, and made as one at the end
    IN_STEP = enum.auto()  # each is made for all lanes where it stands
    IN_TURN = enum.auto()  # all are made at the end, one lane after another


# How to write, and whether a launch whose input is its output must still be widened.
_ATTEMPTS = ((Writing.DEFERRED, True), (Writing.IN_STEP, True), (Writing.DEFERRED, False), (Writing.IN_TURN, True))


@dataclass(frozen=True)
class Whole:
    """All of a global variable or allocation."""

    origin: Value


Footprint: TypeAlias = Stream | Whole | Access | Histogram


@dataclass(frozen=True)
class Apart:
    """The footprints must not overlap, unless the second stream's root is this far from the first's."""

    first: Footprint
    second: Footprint
    harmless: range = range(0)


@dataclass
class Plan:
    shapes: Shapes
    writing: Writing
    streams: dict[Access, Stream]
    serial: set[Instruction]
    committed: set[Instruction]
    checks: dict[Apart, None] = field(default_factory=dict)
    histograms: list[Histogram] = field(default_factory=list)

    @property
    def facts(self) -> CellFacts:
        return self.shapes.facts

    @property
    def width(self) -> int:
        return self.facts.width

    @property
    def structure(self) -> Structure:
        return self.facts.structure

    @property
    def memory(self) -> CellMemory:
        return self.facts.memory

    def add_histogram(self, histogram: Histogram) -> None:
        """Its bins change at the end of the row, so nothing else in the row may touch them."""
        facts, instruction = self.shapes.facts, histogram.instruction
        late = instruction in self.serial or (instruction in self.committed and histogram.may_miss)
        if late or self.shapes.stage(histogram.pointer) > Stage.ROW or facts.structure.in_loop(instruction):
            raise MisplacedHistogram
        for access in facts.memory.shared:
            if facts.memory.may_overlap(histogram.access, access):
                stream = self.streams.get(access)
                if not (footprint := stream if stream and stream.cells else self.whole(access)):
                    raise MisplacedHistogram
                self.checks[Apart(histogram, footprint)] = None
        self.histograms.append(histogram)

    def whole(self, access: Access) -> Whole | None:
        """The object that an access stays within, if its bounds are known before the loop."""
        origin = access.origin
        known = isinstance(origin, Symbol) or (origin and access.within(Storage.ALLOCATION))
        return Whole(origin) if origin and known and self.shapes.stage(origin) is Stage.ROW else None


def make_plans(facts: CellFacts, order: Order) -> Iterator[Plan]:
    """Each way that is safe, from the most to the least desirable. Raises Obstacle if there is none."""
    found = False
    for writing, in_place in _ATTEMPTS:
        try:
            yield _Planner(facts, order, writing, in_place).run()
            found = True
        except Obstacle:
            if writing is Writing.IN_TURN and not found:
                raise


class _Planner:
    def __init__(self, facts: CellFacts, order: Order, writing: Writing, in_place: bool) -> None:
        self._memory, self._structure, self._order = facts.memory, facts.structure, order
        self._in_place = in_place
        self._after_a_write = facts.structure.after({access.instruction for access in facts.memory.writes})
        serial = self._serial(facts) if writing is Writing.IN_TURN else set()
        committed = self._after_a_write if writing is Writing.IN_STEP else set()
        shapes = Shapes(facts, committed, serial)
        self._plan = Plan(shapes, writing, find_streams(shapes), serial, committed)

    def run(self) -> Plan:
        plan = self._plan
        groups = dict.fromkeys(plan.streams.get(access, access) for access in self._memory.shared)
        writers = [group for group in groups if group.writes]
        if any(instruction.op is Op.EXPECT for instruction in plan.committed | plan.serial):
            raise Obstacle("it may call out of the script after it has written to memory")
        if plan.writing is Writing.DEFERRED:
            for writer in writers:
                self._require_deferrable(writer)
        if self._order is Order.INDEPENDENT:
            return plan
        for writer in writers:
            if plan.writing is not Writing.IN_TURN:
                self._require_own_cells(writer)
            del groups[writer]
            for other in groups:
                pairs = ((a, b) for a in _accesses(writer) for b in _accesses(other) if a.writes or b.writes)
                if any(self._memory.may_overlap(a, b) and not self._both_serial(a, b) for a, b in pairs):
                    plan.checks[self._check(writer, other)] = None
            if len(plan.checks) > _MOST_CHECKS:
                raise Obstacle("it writes to too many places that may overlap")
        return plan

    def _serial(self, facts: CellFacts) -> set[Instruction]:
        """The writes, the reads of what they write, and all that is computed from those."""
        users, writes = facts.function.users(), self._memory.writes
        pending = [a.instruction for a in self._memory.shared if any(a.places.keys() & w.places.keys() for w in writes)]
        serial = set(pending)
        while pending:
            instruction = pending.pop()
            if self._structure.in_loop(instruction):
                raise Obstacle("a loop in it writes to memory that other cells may use")
            access = self._memory.accesses.get(instruction)
            private = instruction.op is Op.CALL and any(v.type.is_pointer for v in instruction.arguments)
            if (
                instruction.op.is_terminator
                or instruction.op is Op.PHI
                or private
                or (access and access.within(Storage.PRIVATE))
            ):
                raise Obstacle("what it does depends on memory that earlier cells may have changed")
            fresh = [user for user in users[instruction] if user not in serial]
            serial.update(fresh)
            pending += fresh
        return serial

    def _both_serial(self, a: Access, b: Access) -> bool:
        return self._plan.serial.issuperset((a.instruction, b.instruction))

    def _require_deferrable(self, writer: Stream | Access) -> None:
        stores = [access for access in _accesses(writer) if access.writes]
        if not isinstance(writer, Stream) or not writer.stride or any(a.instruction.op is not Op.STORE for a in stores):
            raise Obstacle("it writes to irregular places")
        for a, b in combinations(stores, 2):
            if _overlap(a, b) and extent_of(a) != extent_of(b):
                raise Obstacle("it writes the same bytes in pieces of different sizes")
        for other in self._memory.shared:
            stream = self._plan.streams.get(other)
            if stream is writer:
                conflict = not other.writes and self._follows_store(other, stores)
            elif self._order is Order.INDEPENDENT:  # nothing is checked, so nothing else may come later
                conflict = (other.writes or other.instruction in self._after_a_write) and self._memory.may_overlap(
                    other, stores[0]
                )
            elif other.writes:
                conflict = bool(other.places.keys() & stores[0].places.keys())
            else:  # in place, the input is the output
                conflict = bool(self._in_place and stream and stream.stride == writer.stride) and self._follows_store(
                    other, stores
                )
            if conflict or writer.stop - writer.start > abs(writer.stride):
                raise Obstacle("it reads what it has just written")

    def _follows_store(self, load: Access, stores: Iterable[Access]) -> bool:
        """Whether the load comes after a store to the same part of a cell."""
        if load.instruction not in self._after_a_write:
            return False
        return load.instruction in self._structure.after({s.instruction for s in stores if _overlap(s, load)})

    def _require_own_cells(self, writer: Stream | Access) -> None:
        """One instruction writes its lanes in order. Several may only do so if no two lanes meet."""
        if isinstance(writer, Stream) and writer.stop - writer.start <= abs(writer.stride or 0):
            return
        if len(_accesses(writer)) > 1 or self._structure.in_loop(_accesses(writer)[0].instruction):
            raise Obstacle("it writes to memory that other cells may use")

    def _check(self, writer: Stream | Access, other: Stream | Access) -> Apart:
        a, b = _accesses(writer)[0], _accesses(other)[0]
        same_object = bool(a.places.keys() & b.places.keys())
        if same_object and (a.within(Storage.GLOBAL, Storage.ACCUMULATOR) or Access in (type(writer), type(other))):
            raise Obstacle("it reads or writes memory that other cells may write")
        first, second = (self._footprint(group, same_object) for group in (writer, other))
        if isinstance(first, Access) and isinstance(second, Access):
            raise Obstacle("it writes through one pointer and reads through another, neither with known bounds")
        if not isinstance(first, Stream) or not isinstance(second, Stream) or not first.stride:
            return Apart(first, second)
        return Apart(first, second, self._harmless(first, second))

    def _footprint(self, group: Stream | Access, same_object: bool) -> Footprint:
        plan, access = self._plan, _accesses(group)[0]
        whole = None if same_object else plan.whole(access)
        if isinstance(group, Stream):
            neighbours = {s for a, s in plan.streams.items() if a.origin == access.origin}
            return whole if whole and (len(neighbours) > _FEW_STREAMS or not group.stride) else group
        if whole:
            return whole
        regular = plan.shapes.of(access.address) or spread(access.address, plan.shapes)
        computed_late = any(
            operand in plan.serial for operand in access.instruction.operands if operand is access.address
        )
        if access.instruction in plan.committed or computed_late or not regular:
            raise Obstacle("it uses a pointer that may reach its own output")
        return access

    def _harmless(self, writer: Stream, other: Stream) -> range:
        """The distances between two roots at which each lane's accesses stay clear of all other lanes'."""
        stride, writing = abs(writer.stride or 0), self._plan.writing
        if writer.stride != other.stride or max(s.stop - s.start for s in (writer, other)) > stride:
            return range(0)
        distances = range(writer.stop - other.start - stride, stride + writer.start - other.stop + 1)
        in_order = not any(access.writes or access.instruction in self._after_a_write for access in other.accesses)
        if writing is Writing.IN_STEP or in_order:
            return distances
        # The write is delayed past the read, which was seen to be safe only if the roots coincide.
        coincident = writing is Writing.DEFERRED and self._in_place and not other.writes
        return range(1) if coincident and 0 in distances else range(0)


def _accesses(group: Stream | Access) -> list[Access]:
    return group.accesses if isinstance(group, Stream) else [group]


def _overlap(a: Access, b: Access) -> bool:
    first, second = extent_of(a), extent_of(b)
    return first.start < second.stop and second.start < first.stop
