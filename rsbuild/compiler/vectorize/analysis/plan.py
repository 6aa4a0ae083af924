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
from rsbuild.compiler.vectorize.analysis.facts import CellFacts
from rsbuild.compiler.vectorize.analysis.shapes import Shapes, Stage
from rsbuild.compiler.vectorize.analysis.structure import Structure
from rsbuild.compiler.vectorize.memory import Access, CellMemory, Storage
from rsbuild.compiler.vectorize.prepare.histograms import Histogram, MisplacedHistogram


class Writing(enum.Enum):
    """When a chunk makes its writes to shared memory."""

    DEFERRED = enum.auto()  # each stream's stores are collected, and made as one at the end
    IN_STEP = enum.auto()  # each is made for all lanes where it stands
    IN_TURN = enum.auto()  # all are made at the end, one lane after another


@dataclass(frozen=True)
class Whole:
    """All of a global variable or allocation."""

    origin: Value


Footprint: TypeAlias = Stream | Whole | Access | Histogram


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
    serial: set[Instruction]  # under IN_TURN, what waits for the end of the chunk and then runs lane by lane
    committed: set[Instruction]  # under IN_STEP, what comes after a write and so cannot ask for a replay
    checks: dict[Apart, None] = field(default_factory=dict)  # an ordered set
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

    @cached_property
    def users(self) -> defaultdict[Value, list[Instruction]]:
        """The instructions of the cell that use each value."""
        return self.facts.function.users()

    def whole(self, access: Access) -> Whole | None:
        """The object that an access stays within, if its bounds are known before the loop."""
        origin = access.origin
        if origin is None or self.shapes.stage(origin) is not Stage.ROW:
            return None
        return Whole(origin) if isinstance(origin, Symbol) or access.within(Storage.ALLOCATION) else None

    def add_histogram(self, histogram: Histogram) -> None:
        """Lets a histogram be counted apart, or raises MisplacedHistogram.

        Its real bins change only at the end of the row. That goes unnoticed if nothing else in the row touches them,
        so each access that might is checked against them, and must have bounds that hold for the whole row.
        """
        if not self._can_count(histogram):
            raise MisplacedHistogram
        for access in self.memory.shared:
            if self.memory.may_overlap(histogram.access, access):
                stream = self.streams.get(access)
                footprint = stream if stream and stream.cells else self.whole(access)
                if footprint is None:
                    raise MisplacedHistogram
                self.checks[Apart(histogram, footprint)] = None
        self.histograms.append(histogram)

    def _can_count(self, histogram: Histogram) -> bool:
        """Whether each lane has at most one addition to make, to bins that are the same all through the row."""
        count = histogram.instruction
        if self.shapes.stage(histogram.pointer) is not Stage.ROW or self.structure.in_loop(count):
            return False
        needs_late_replay = count in self.committed and histogram.may_miss
        return count not in self.serial and not needs_late_replay
