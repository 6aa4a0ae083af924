"""The record from which the analyses of one cell function start."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import Argument, Value
from rsbuild.compiler.vectorize.analysis.structure import Structure
from rsbuild.compiler.vectorize.memory import CellMemory
from rsbuild.compiler.vectorize.prepare.accumulators import Headroom
from rsbuild.compiler.vectorize.prepare.histograms import Histogram
from rsbuild.compiler.vectorize.prepare.modes import Mode
from rsbuild.compiler.vectorize.prepare.total import Total


@dataclass(frozen=True)
class CellFacts:
    """What is settled about a prepared cell function before any plan is tried."""

    function: Function
    structure: Structure
    memory: CellMemory
    width: int
    lane_steps: dict[Value, int]  # for each local variable, the bytes between two lanes' copies of it
    totals: Sequence[Total]
    histograms: Sequence[Histogram]
    mask_type: Type  # of the lanes in which masks are kept
    mode: Mode | None  # the one that the cell has been rewritten for
    finite: Sequence[Value]  # the floats that it has been rewritten to rely on being finite
    headrooms: Sequence[Headroom]  # the sums that it has been rewritten to rely on being small
    speculative: bool = True  # whether the row may bet that a chunk is clear of the picture's edges
    has_standby: bool = True  # whether another vector row can be built for the chunks that this one loses
    fewest_cells: int = 0  # if not 0, a chunk may reach past the row's end under a mask, when it has this many cells

    @property
    def takes_risks(self) -> bool:
        """The row for a mode has no other to stand by."""
        return self.has_standby and self.mode is None

    @property
    def x(self) -> Argument:
        return self.function.arguments[0]

    @property
    def module(self) -> Module:
        return self.memory.module

    @property
    def layout(self) -> Layout:
        return self.memory.layout
