"""Arrays that a script may keep, and whether a call can use them as they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rsbuild.bitcode.uses import Uses, find_uses
from rsbuild.ir.parse import parse
from rsbuild.run.arrays import Grid
from rsbuild.run.dtypes import dtype_error, suits
from rsbuild.run.errors import ArgumentError
from rsbuild.run.frames import Frame, Plane
from rsbuild.run.machine import Array
from rsbuild.script import DataType, ScriptInfo


@dataclass
class Loan:
    name: str  # of the variable or parameter that was given it
    grid: Grid
    chroma: Sequence[Plane]
    cleared_for: set[str] = field(default_factory=set)  # the calls whose cell types it is known to suit

    @property
    def parts(self) -> list[Grid | Plane]:
        return [self.grid, *self.chroma]

    @property
    def given(self) -> Array | Frame:
        return self.grid.allocation if isinstance(self.grid.allocation, Frame) else self.grid.array


class Loans:
    """The check reads the script's code and not what it does when run, so it is the same on every machine."""

    def __init__(self, info: ScriptInfo, code: Path) -> None:
        self._info, self._code = info, code

    @cached_property
    def _uses(self) -> dict[str, Uses]:
        return find_uses(parse(self._code.read_text(encoding="utf-8")), self._info)

    def check(self, call: str, loans: Sequence[Loan]) -> None:
        for loan in loans:
            if not (use := self._uses.get(call, {}).get(loan.name)):
                continue
            array = loan.grid.array
            if use.writes and not array.flags.writeable:
                raise ArgumentError(f"{call} writes to {loan.name}, but that array is read-only", "give it a copy()")
            if call not in loan.cleared_for and use.cells:
                if not any(suits(array, cell) for cell in self._cells_of(loan.name)):
                    raise dtype_error(array, min(use.cells, key=repr), f"{loan.name}, as {call} uses it,")
                loan.cleared_for.add(call)

    def _cells_of(self, allocation: str) -> set[DataType]:
        """Those of every call: one variable may serve for floats in one, and for bytes in the next."""
        return {cell for uses in self._uses.values() if allocation in uses for cell in uses[allocation].cells}
