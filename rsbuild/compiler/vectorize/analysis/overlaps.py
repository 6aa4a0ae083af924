"""Chooses the run-time checks that keep what a chunk writes clear of what its other lanes use.

The code of `out[x] = in[x] + table[v]` does not say whether the three are different buffers. If `out` were one cell
ahead of `in`, each cell would read what the last one wrote, and a vector load would read stale values. So each writer
is paired with each other group of accesses that it may overlap, and the plan gains a check for the pair:

    Apart(the stream of out, the stream of in, harmless=range(0, 1))
    Apart(the stream of out, the whole of table)

`emit/overlap_checks.py` turns each side into a range of addresses, and has the cells replayed if the two meet.
Accesses that share no byte may go in any order, so a check is safe as long as each *footprint* covers all that its
side touches. One that covers more costs only needless replays, and can often be checked less often:

    footprint                               covers                              is known
    a stream of the launch's own cells      those cells, from x1 up to x2       once for the row
    a whole global variable or allocation   all of its bytes                    once for the row
    any other stream                        its lowest lane to its highest      at the top of each chunk
    a single access                         the addresses that its lanes have   where the script computes them

A check is made as often as the more changeable of its two sides asks.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import combinations, product
from typing import TypeAlias

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Update
from rsbuild.compiler.vectorize.analysis.addresses import Stream, spread
from rsbuild.compiler.vectorize.analysis.columns import Column
from rsbuild.compiler.vectorize.analysis.plan import Apart, Footprint, Plan, Writing
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.memory import Access, Storage
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.compiler.vectorize.prepare.reserved import CannotReserve, Reserved

Group: TypeAlias = Stream | Column | Access  # accesses that are checked as one, or an access that is checked alone

_FEW_STREAMS = 2  # with more in one allocation, one check of the whole allocation replaces theirs
_MOST_CHECKS = 256  # their number grows with the square of the number of places written
_NO_DISTANCE, _SAME_ROOT = range(0), range(1)


def accesses_of(group: Group) -> list[Access]:
    return [group] if isinstance(group, Access) else group.accesses


class OverlapPlanner:
    """Adds checks to a plan. With `in_place`, the planner has made sure that deferred stores may land on an input."""

    def __init__(self, plan: Plan, after_a_write: set[Instruction], *, in_place: bool) -> None:
        self._plan, self._shapes, self._memory = plan, plan.shapes, plan.memory
        self._after_a_write, self._in_place = after_a_write, in_place

    def keep_apart(self, writer: Group, others: Iterable[Group]) -> None:
        """Adds a check for each of the others that needs one, or raises Obstacle if none can be made."""
        for other in others:
            if any(self._may_conflict(a, b) for a, b in product(accesses_of(writer), accesses_of(other))):
                self._plan.checks[self._check(writer, other)] = None
        if len(self._plan.checks) > _MOST_CHECKS:
            raise Obstacle("it writes to too many places that may overlap")

    def reserve(self, reservations: Sequence[Reserved]) -> None:
        """Adds the checks for updates that are held back, or raises CannotReserve.

        They go unnoticed as long as nothing else touches their bytes. A chunk that would do so fails its check, and
        the updates are made before it is replayed.
        """
        plan, memory = self._plan, self._memory
        groups = dict.fromkeys(plan.streams.get(access, access) for access in memory.shared)
        if any(self._shapes.stage(reserved.pointer) is not Stage.ROW for reserved in reservations):
            raise CannotReserve
        for reserved, group in product(reservations, groups):
            access = accesses_of(group)[0]
            if not memory.may_overlap(reserved.access, access):
                continue
            can_check = isinstance(group, Stream) or plan.whole(access) or self._can_check_where_it_stands(access)
            if access.shares_origin(reserved.access) or not can_check:
                raise CannotReserve
            is_cells = isinstance(group, Stream) and group.cells
            plan.checks[Apart(reserved, group if is_cells else plan.whole(access) or group)] = None
        for a, b in combinations(reservations, 2):
            if memory.may_overlap(a.access, b.access) and not (a.only_adds and b.only_adds):
                plan.checks[Apart(a, b)] = None

    def _may_conflict(self, a: Access, b: Access) -> bool:
        """Whether the order of two accesses may both matter and change. Two serial ones keep the scalar row's order."""
        both_serial = a.instruction in self._plan.serial and b.instruction in self._plan.serial
        is_capped = [access.instruction.update is Update.CAPPED_ADD for access in (a, b)]  # which take no turns
        both_serial &= is_capped[0] == is_capped[1]
        return (a.writes or b.writes) and not both_serial and self._memory.may_overlap(a, b)

    def _check(self, writer: Group, other: Group) -> Apart:
        written = accesses_of(writer)[0]  # all the accesses of a group have the same origins
        same_object = written.shares_origin(accesses_of(other)[0])
        # Two streams can keep clear of each other in one buffer, as two rows of a picture do. Any other two uses of
        # one object are probably meant to meet, and a check that keeps failing is slower than the scalar row.
        both_streams = isinstance(writer, Stream) and isinstance(other, Stream)
        if same_object and (not both_streams or written.within(Storage.GLOBAL, Storage.ACCUMULATOR)):
            raise Obstacle(
                "it reads or writes memory that other cells may write",
                written.instruction,
                accesses_of(other)[0].instruction,
                advice="read from one allocation and write to another",
            )
        first, second = self._footprint(writer, same_object), self._footprint(other, same_object)
        if isinstance(first, Access) and isinstance(second, Access):  # every lane would have to be tested against all
            raise Obstacle(
                "it writes through one pointer and reads through another, neither with known bounds",
                first.instruction,
                second.instruction,
                advice="use an rs_allocation for one of the two",
            )
        if isinstance(first, Stream) and isinstance(second, Stream):
            return Apart(first, second, self._harmless(first, second))
        return Apart(first, second)

    def _footprint(self, group: Group, same_object: bool) -> Footprint:
        """The cheapest footprint for a group. Against the same object, the whole of it would never pass."""
        access = accesses_of(group)[0]
        whole = None if same_object else self._plan.whole(access)
        if isinstance(group, Stream):
            in_object = {stream for member, stream in self._plan.streams.items() if member.origin == access.origin}
            return whole if whole and (len(in_object) > _FEW_STREAMS or not group.stride) else group
        if whole:
            return whole
        if isinstance(group, Column) or not self._can_check_where_it_stands(access):
            raise Obstacle(
                "it uses a pointer that may reach its own output",
                access.instruction,
                advice="use an rs_allocation in place of the pointer",
            )
        return access

    def _can_check_where_it_stands(self, access: Access) -> bool:
        """Whether the lanes' addresses are known while a replay is still possible, as distances from one pointer."""
        if access.instruction in self._plan.committed or access.address in self._plan.serial:
            return False
        return self._shapes.of(access.address) is not None or spread(access.address, self._shapes) is not None

    def _harmless(self, writer: Stream, other: Stream) -> range:
        """The distances from the writer's root to the other's at which two streams may overlap all the same.

        This is what lets a launch whose input is its output use the vector code. Let both streams have the stride s,
        and let d be the distance. Counting from the writer's root, lane n of each covers the bytes

            writer      from n * s + writer.start       up to n * s + writer.stop
            other       from n * s + other.start + d    up to n * s + other.stop + d

        The writer's lane n is clear of the other's lanes n + 1 and above if `writer.stop <= s + other.start + d`, and
        of its lanes n - 1 and below if `other.stop + d - s <= writer.start`. A negative stride only swaps those two.
        Between these bounds on d, a lane meets nothing but itself, which is safe if its own accesses stay in order.
        """
        if not writer.stride or writer.stride != other.stride:
            return _NO_DISTANCE
        if not (writer.lanes_are_disjoint and other.lanes_are_disjoint):
            return _NO_DISTANCE
        stride = abs(writer.stride)
        least, most = writer.stop - other.start - stride, writer.start - other.stop + stride
        only_reads_first = not other.writes and self._after_a_write.isdisjoint(a.instruction for a in other.accesses)
        if self._plan.writing is Writing.IN_STEP or only_reads_first:
            return range(least, most + 1)
        # A write is delayed past a read. The planner has seen that they are of different bytes if the roots coincide.
        may_coincide = self._plan.writing is Writing.DEFERRED and self._in_place and not other.writes
        return _SAME_ROOT if may_coincide and least <= 0 <= most else _NO_DISTANCE
