"""A plan says how a chunk makes its writes, and what it must check first. `planner.py` shows why each is safe."""

from __future__ import annotations

import enum
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.values import Symbol, Value
from rsbuild.compiler.vectorize.analysis.addresses import Stream
from rsbuild.compiler.vectorize.analysis.columns import Column
from rsbuild.compiler.vectorize.analysis.facts import CellFacts
from rsbuild.compiler.vectorize.analysis.neighbours import Neighbours, find_neighbours
from rsbuild.compiler.vectorize.analysis.repeats import Repeated, find_repeats
from rsbuild.compiler.vectorize.analysis.shapes import Shapes, Stage
from rsbuild.compiler.vectorize.analysis.structure import Structure
from rsbuild.compiler.vectorize.analysis.walks import Walk, find_walks
from rsbuild.compiler.vectorize.memory import Access, CellMemory, Storage
from rsbuild.compiler.vectorize.native import is_sse
from rsbuild.compiler.vectorize.prepare.histograms import Histogram
from rsbuild.compiler.vectorize.prepare.reserved import Reserved


class Writing(enum.Enum):
    """When a chunk makes its writes to shared memory."""

    DEFERRED = enum.auto()  # each stream's stores are collected, and made as one at the end
    IN_STEP = enum.auto()  # each is made for all lanes where it stands
    IN_TURN = enum.auto()  # all are made at the end, one lane after another
    MIXED = enum.auto()  # some are made in turn, and the others are deferred until after those


@dataclass(frozen=True)
class Whole:
    """All of a global variable or allocation."""

    origin: Value


Footprint: TypeAlias = Stream | Whole | Access | Reserved


@dataclass(frozen=True)
class Apart:
    """A run-time check that two footprints share no byte.

    Two streams also pass if the second's root, less the first's, is one of the `harmless` distances.
    """

    first: Footprint
    second: Footprint
    harmless: range = range(0)


@dataclass
class Plan:
    """All that the emitter is told about a cell."""

    shapes: Shapes
    writing: Writing
    streams: dict[Access, Stream]  # the stream of each access that has one
    serial: set[Instruction]  # under IN_TURN or MIXED, what waits for the end of the chunk and then runs lane by lane
    committed: set[Instruction]  # under IN_STEP, what comes after a write and so cannot ask for a replay
    checks: dict[Apart, None] = field(default_factory=dict)  # an ordered set
    columns: list[Column] = field(default_factory=list)  # whose pitches must be checked
    histograms: list[Histogram] = field(default_factory=list)
    sifts: bool = False  # the lanes that fail the cell's one `expect` go to the scalar row, and there is no replay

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

    @cached_property
    def users(self) -> defaultdict[Value, list[Instruction]]:
        """The instructions of the cell that use each value."""
        return self.facts.function.users()

    @cached_property
    def neighbours(self) -> dict[Access, Neighbours]:
        """The gathers that share one load for each lane."""
        return find_neighbours(self.shapes, self.serial)

    @cached_property
    def walks(self) -> dict[Access, Walk]:
        """The loads that are made for several rounds of their loop at once."""
        if is_sse(self.memory.target):  # where the queue costs as much as it saves
            return {}
        unrolled = {access.origin for access in self.neighbours}  # which leaves only a few rounds to the loop itself
        return {access: walk for access, walk in find_walks(self.shapes).items() if access.origin not in unrolled}

    @cached_property
    def repeats(self) -> dict[Instruction, Repeated]:
        """The work on pixels that is done once for each run of cells with the same coordinates."""
        return find_repeats(self.shapes, self._is_still) if self.writing is Writing.DEFERRED else {}

    def _is_still(self, read: Access) -> bool:
        """Whether every write is checked against the whole of the object that is read, if it could reach that."""
        whole = self.whole(read)
        checked = {check.first for check in self.checks if check.second == whole}
        near = [write for write in self.memory.writes if self.memory.may_overlap(read, write)]
        return bool(whole) and not read.instruction.flags and all(self.streams.get(w) in checked for w in near)

    def whole(self, access: Access) -> Whole | None:
        """The object that an access stays within, if its bounds are known before the loop."""
        origin = access.origin
        if origin is None or self.shapes.stage(origin) is not Stage.ROW:
            return None
        return Whole(origin) if isinstance(origin, Symbol) or access.within(Storage.ALLOCATION) else None

    def can_count(self, histogram: Histogram) -> bool:
        """Whether each lane has at most one addition to make, and can still be replayed if that misses the table."""
        count = histogram.instruction
        needs_late_replay = count in self.committed and histogram.may_miss
        return not (self.structure.in_loop(count) or count in self.serial or needs_late_replay)
