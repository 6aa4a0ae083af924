"""Arrays that a script may keep, and whether a call can use them as they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from rsbuild.api.arrays import Allocation, Grid, array_of, grid_of_shape
from rsbuild.api.dtypes import check_dtype, dtype_error, suits
from rsbuild.api.errors import ArgumentError
from rsbuild.api.frames import Frame, Plane, chroma_of
from rsbuild.api.machines.machine import Array
from rsbuild.frontend.bitcode.allocations import CellAccess, ScriptCode
from rsbuild.frontend.bitcode.datatypes import named_number
from rsbuild.model.script import DataType, spelling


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
    """Goes by the script's code and not by what it does when run, so every machine gives the same answer."""

    def __init__(self, code: ScriptCode) -> None:
        self._code = code

    def lend(self, name: str, type: DataType, given: Allocation | Array) -> Loan:
        """Reads an array as the variable or parameter `name` needs it."""
        array = array_of(given, name)
        pointee = named_number(type.name) if type.scalar == "pointer" else None
        if pointee:
            check_dtype(array, pointee, name)
        if isinstance(given, Allocation) and given.dimensions:
            grid = Grid(given, given.dimensions, name)
        elif array.ndim == 3 and self._is_volume(name, array):
            grid = Grid(given, 3, name)
        else:
            vectors = pointee.lanes > 1 if pointee else array.ndim == 2 and self._are_rows_vectors(name, array)
            grid = grid_of_shape(given, name, vectors=vectors)
        return Loan(name, grid, chroma_of(grid, name))

    def _is_volume(self, name: str, array: Array) -> bool:
        """Whether the script reads single numbers from it, by three coordinates and in no other way."""
        forms = {(access.cell.size, access.coordinates) for access in self._accesses_to(name) if access.cell.size}
        return forms == {(array.itemsize, 3)}

    def _are_rows_vectors(self, name: str, array: Array) -> bool:
        """Where the script shows no type for this allocation, what it does with its others decides."""
        typed = [access for access in self._accesses_to(name) if access.cell.size]
        every_use = (use for uses in self._code.uses.values() for use in uses.values())
        accesses = typed or [access for use in every_use for access in use.accesses]
        lanes = array.shape[1]
        return lanes > 1 and any(
            coordinates <= 1 and (cell.size == lanes * array.itemsize or cell.lanes == lanes) and suits(array, cell)
            for cell, coordinates in accesses
        )

    def check(self, call: str, loans: Sequence[Loan]) -> None:
        for loan in loans:
            if not (use := self._code.uses.get(call, {}).get(loan.name)):
                continue
            array = loan.grid.array
            if use.writes and not array.flags.writeable:
                raise ArgumentError(f"{call} writes to {loan.name}, but that array is read-only", "give it a copy()")
            if call not in loan.cleared_for and use.accesses:
                if not any(suits(array, access.cell) for access in self._accesses_to(loan.name)):
                    raise dtype_error(array, min(use.cells, key=repr), f"{loan.name}, as {call} uses it,")
                self._check_cell_size(call, loan, use.cells)
                loan.cleared_for.add(call)

    def _check_cell_size(self, call: str, loan: Loan, cells: set[DataType]) -> None:
        """A script that takes cells for wider ones runs past the end of each row. Stated dimensions are trusted."""
        grid = loan.grid
        if loan.chroma or (isinstance(grid.allocation, Allocation) and grid.allocation.dimensions):
            return
        typed = [cell for cell in cells if cell.size]
        sizes = [access.cell.size for access in self._accesses_to(loan.name) if access.cell.size]
        if typed and min(sizes) > grid.cell_size:
            cell = min(typed, key=lambda cell: (cell.size, cell.scalar))
            lanes = cell.size // grid.array.itemsize
            rows = "".join(f"{size}, " for size in grid.shape[:-1])
            raise ArgumentError(
                f"{call} uses {loan.name} as cells of {spelling(cell)}, but it has shape {grid.array.shape}",
                f"give it a last axis of {lanes} lanes; if its rows hold those already, use reshape({rows}-1, {lanes})",
            )

    def _accesses_to(self, name: str) -> set[CellAccess]:
        """Those of every call: one variable may serve for floats in one, and for bytes in the next."""
        return {access for use in self._code.uses_of(name) for access in use.accesses}
