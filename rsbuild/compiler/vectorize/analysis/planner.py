"""Finds the ways in which a chunk can run and still leave memory as its cells would, one after another.

The scalar row finishes each cell before it starts the next. The vector code does each instruction for all lanes
before the next instruction, and may hold writes back. For a cell that loads (L), stores (S) and loads again (M):

    scalar row      L0 S0 M0   L1 S1 M1
    IN_STEP         L0 L1   S0 S1   M0 M1       each write is made where it stands
    DEFERRED        L0 L1   M0 M1   S0 S1       the writes are kept in registers, and made at the end as vectors
    IN_TURN         L0 L1   S0 M0   S1 M1       the writes, and the reads that need them, go last, lane by lane

MIXED is IN_TURN for the objects that need it, after which the stores to all others are made as under DEFERRED.

Two accesses may change places unless they share a byte and one of them writes. So a plan must ensure three things.

1. *Between lanes*, no two such accesses change places. A stream whose lanes each keep to their own cell is safe from
   itself, as is a column (`columns.py`) and a lone write, which makes its lanes in order. Two serial accesses keep
   their order. For every other pair that may overlap, `overlaps.py` adds a run-time check. Work-items are spared this,
   as OpenCL promises them nothing about one another between two barriers.
2. *Within a lane*, no read overtakes a write that it should see, and no write overtakes another. IN_STEP moves nothing
   within a lane. The other two delay writes, so they must rule out each later access that may touch the same bytes,
   or delay it too. The run-time checks do that for accesses with different roots, but work-items have no checks, and
   for them the code alone must show it.
3. *A replay starts from untouched memory.* The others write after their last check. Under IN_STEP, all that
   follows the first write is *committed*: it may not call out, and no check may wait for a value that it computes.

Local variables need none of this, as each lane has its own. Different chunks run in order, so they need none either.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.passes.rows import Order
from rsbuild.compiler.vectorize.analysis.addresses import Stream, extent_of, find_streams
from rsbuild.compiler.vectorize.analysis.columns import Column, find_column
from rsbuild.compiler.vectorize.analysis.facts import CellFacts
from rsbuild.compiler.vectorize.analysis.overlaps import Group, OverlapPlanner, accesses_of
from rsbuild.compiler.vectorize.analysis.plan import Plan, Writing
from rsbuild.compiler.vectorize.analysis.shapes import Shapes, Stage
from rsbuild.compiler.vectorize.memory import Access, Storage, sources
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.compiler.vectorize.prepare.reserved import CannotReserve

# How to write, and whether a launch whose input is its output must pass the checks. Deferring comes first, as it
# merges stores and allows bets anywhere. But if it would send such launches to the scalar row, IN_STEP is preferred.
_ATTEMPTS = (
    (Writing.DEFERRED, True),
    (Writing.IN_STEP, True),
    (Writing.DEFERRED, False),
    (Writing.MIXED, True),
    (Writing.IN_TURN, True),
)


def make_plans(facts: CellFacts, order: Order) -> Iterator[Plan]:
    """Yields each safe plan, from the most to the least desirable. If there is none, raises the last one's Obstacle."""
    found = False
    for writing, in_place in _ATTEMPTS:
        try:
            yield _Planner(facts, order, writing, in_place).run()
            found = True
        except Obstacle:
            if writing is Writing.IN_TURN and not found:
                raise


def hold_back_updates(plan: Plan) -> None:
    """Completes a plan with the cell's histograms and its totals behind pointers, or raises CannotReserve."""
    facts = plan.facts
    if not all(map(plan.can_count, facts.histograms)):
        raise CannotReserve
    plan.histograms = list(facts.histograms)
    reservations = [*dict.fromkeys(total.reserved for total in facts.totals), *(h.reserved for h in facts.histograms)]
    OverlapPlanner(plan, set(), in_place=False).reserve([reserved for reserved in reservations if reserved])


class _Planner:
    """Tries one way of writing."""

    def __init__(self, facts: CellFacts, order: Order, writing: Writing, in_place: bool) -> None:
        self._function, self._memory, self._structure = facts.function, facts.memory, facts.structure
        self._is_checked = order is not Order.INDEPENDENT
        self._in_place = in_place
        self._after_a_write = self._structure.after({access.instruction for access in self._memory.writes})
        serial = self._find_serial(self._memory.writes) if writing is Writing.IN_TURN else set()
        if writing is Writing.MIXED:
            serial = self._find_serial(self._irregular_writes(facts))
        committed = self._after_a_write if writing is Writing.IN_STEP else set()
        shapes = Shapes(facts, committed, serial)
        self._plan = Plan(shapes, writing, find_streams(shapes), serial, committed)

    def run(self) -> Plan:
        plan = self._plan
        late_tests = (i.condition for i in plan.committed | plan.serial if i.op is Op.EXPECT)
        if any(plan.shapes.stage(test) is not Stage.ROW for test in late_tests):  # which is made before the loop
            raise Obstacle(
                "it may call out of the script after it has written to memory",
                advice="make the call before the first write",
            )
        plan.sifts = not self._is_checked and self._only_tests()
        if plan.writing is Writing.IN_STEP and self._is_checked:
            plan.columns = self._find_columns()
        group_of: dict[Access, Group] = {access: plan.streams.get(access, access) for access in self._memory.shared}
        group_of |= {access: column for column in plan.columns for access in column.accesses}
        groups = list(dict.fromkeys(group_of.values()))
        writers = [group for group in groups if group.writes]
        in_vectors = [writer for writer in writers if accesses_of(writer)[0].instruction not in plan.serial]
        if plan.writing is Writing.MIXED:
            self._require_apart_from_turns(in_vectors)
        if plan.writing is not Writing.IN_STEP:
            for writer in in_vectors:
                self._require_deferrable(writer)
        if self._is_checked:
            overlaps = OverlapPlanner(plan, self._after_a_write, in_place=self._in_place)
            for writer in writers:
                if writer in in_vectors:
                    self._require_lanes_in_order(writer)
                groups.remove(writer)  # so that each pair is looked at once
                overlaps.keep_apart(writer, groups)
        return plan

    def _only_tests(self) -> bool:
        """Whether the cell has no effect, and ends with its one `expect`. No guard can then fail after that."""
        if self._memory.writes or self._plan.facts.totals or self._structure.loops:
            return False
        work = [instruction for instruction in self._structure.instructions() if not instruction.op.is_terminator]
        return bool(work) and [instruction for instruction in work if instruction.op is Op.EXPECT] == work[-1:]

    def _find_columns(self) -> list[Column]:
        """Looks at each buffer that a loop writes to at places that change from round to round."""
        plan, memory = self._plan, self._memory
        looping = (w for w in memory.writes if self._structure.in_loop(w.instruction) and w not in plan.streams)
        origins = dict.fromkeys(write.origin for write in looping if write.origin)
        buffers = ([access for access in memory.shared if access.origin == origin] for origin in origins)
        return [column for accesses in buffers if (column := find_column(accesses, plan.shapes))]

    def _require_lanes_in_order(self, writer: Group) -> None:
        """Rule 1, for a writer against itself.

        One instruction that runs once writes its lanes in order, so where two lanes meet, the later wins, as it
        should. With a second access or a second round, lane 0 would come back after lane 1, so they must never meet.
        """
        if isinstance(writer, Column) or (isinstance(writer, Stream) and writer.lanes_are_disjoint):
            return
        first, *others = accesses_of(writer)
        if others or self._structure.in_loop(first.instruction):
            raise Obstacle("it writes to memory that other cells may use")

    # IN_TURN and MIXED

    def _irregular_writes(self, facts: CellFacts) -> list[Access]:
        """The writes to objects of which the lanes do not each keep to a cell of their own."""
        writes = self._memory.writes
        if not self._is_checked or len({write.origin for write in writes}) < 2:
            raise Obstacle("all of its writes must take turns")
        streams = find_streams(Shapes(facts, set(), set()))

        def is_regular(write: Access) -> bool:
            stream, others = streams.get(write), filter(write.shares_origin, self._memory.shared)
            is_alone = all(streams.get(other) is stream for other in others)
            return stream is not None and stream.lanes_are_disjoint and is_alone and write.instruction.op is Op.STORE

        return [write for write in writes if not is_regular(write)]

    def _require_apart_from_turns(self, writers: Sequence[Group]) -> None:
        """No deferred stream may have an access that waits for a turn, as it does if it stores a serial result."""
        serial = self._plan.serial
        deferred = (access.instruction for writer in writers for access in accesses_of(writer))
        late = [write for write in self._memory.writes if write.instruction in serial]
        overtakes = any(a.instruction not in serial and any(map(a.shares_origin, late)) for a in self._memory.shared)
        if not serial or not writers or not serial.isdisjoint(deferred) or overtakes:
            raise Obstacle("all of its writes must take turns")

    def _find_serial(self, writes: Sequence[Access]) -> set[Instruction]:
        """The accesses that must wait for their lane's turn with these writes, and all that is computed from them."""
        users = self._function.users()
        pending = [access.instruction for access in self._memory.shared if self._must_wait(access, writes)]
        serial = set(pending)
        while pending:
            instruction = pending.pop()
            self._require_can_wait(instruction)
            fresh = [user for user in users[instruction] if user not in serial]
            serial.update(fresh)
            pending += fresh
        return serial

    def _must_wait(self, access: Access, writes: Sequence[Access]) -> bool:
        """Whether an access is to an object that is written, or must be taken to be, for want of a check (rule 2)."""
        if any(map(access.shares_origin, writes)):
            return True
        is_late_and_unchecked = not self._is_checked and access.instruction in self._after_a_write
        return is_late_and_unchecked and any(self._memory.may_overlap(access, write) for write in writes)

    def _require_can_wait(self, instruction: Instruction) -> None:
        """When the turns begin, the vector code has finished: it has taken its branches and changed its locals.

        So neither may depend on a serial instruction. Nor can one be in a loop, as only one set of operands is kept.
        """
        if self._structure.in_loop(instruction):
            raise Obstacle(
                "a loop in it writes to memory that other cells may use",
                instruction,
                advice="launch one cell for each value that is written, or one for each column",
            )
        access = self._memory.accesses.get(instruction)
        is_given_pointer = instruction.op is Op.CALL and any(value.type.is_pointer for value in instruction.arguments)
        uses_local = is_given_pointer or (access is not None and access.within(Storage.PRIVATE))
        if instruction.op.is_terminator or instruction.op is Op.PHI or uses_local:
            needed = sources(instruction.operands)
            used = (access for access in self._memory.shared if access.instruction in needed)
            reads = [access.instruction for access in used if self._must_wait(access, self._memory.writes)]
            raise Obstacle(
                "what it does depends on memory that earlier cells may have changed",
                instruction,
                *reads,
                advice="keep working values in local variables, and sums in a reduction or an atomic function",
            )

    # DEFERRED

    def _require_deferrable(self, writer: Group) -> None:
        """Deferring keeps one vector for each field of a stream's cells, in which a later store replaces an earlier.

        So the fields must be the same or disjoint, no two lanes may share one, and nothing may need them meanwhile.
        """
        stores = [access for access in accesses_of(writer) if access.writes]
        has_atomics = any(store.instruction.op is not Op.STORE for store in stores)
        if not isinstance(writer, Stream) or not writer.stride or has_atomics:
            raise Obstacle("it writes to irregular places")
        if any(_share_bytes(a, b) and extent_of(a) != extent_of(b) for a, b in combinations(stores, 2)):
            raise Obstacle("it writes the same bytes in pieces of different sizes")
        is_needed = any(self._needs_stores_made(other, writer, stores) for other in self._memory.shared)
        if is_needed or not writer.lanes_are_disjoint:
            raise Obstacle("it reads what it has just written")

    def _needs_stores_made(self, other: Access, writer: Stream, stores: Sequence[Access]) -> bool:
        """Rule 2: whether delaying a stream's stores could change what another access reads or leaves behind."""
        stream = self._plan.streams.get(other)
        if stream is writer:  # as in `out->a = 1; return out->a`
            return not other.writes and self._follows_store(other, stores)
        if not self._is_checked:  # any two buffers may be the same, so only reads that come first are safe
            is_early_read = not other.writes and other.instruction not in self._after_a_write
            return not is_early_read and self._memory.may_overlap(other, stores[0])
        if other.writes:  # a check would be safe, but between two writers of one object it would often fail
            return other.shares_origin(stores[0])
        # The check will let this stream coincide with the writer, so it is held to the same rule as the writer's own.
        may_coincide = self._in_place and stream is not None and stream.stride == writer.stride
        return may_coincide and self._follows_store(other, stores)

    def _follows_store(self, load: Access, stores: Sequence[Access]) -> bool:
        """Whether the load comes after a store to the same part of a cell."""
        if load.instruction not in self._after_a_write:
            return False
        same_part = {store.instruction for store in stores if _share_bytes(store, load)}
        return load.instruction in self._structure.after(same_part)


def _share_bytes(a: Access, b: Access) -> bool:
    """Whether two accesses overlap, if their roots are at the same address."""
    first, second = extent_of(a), extent_of(b)
    return first.start < second.stop and second.start < first.stop
