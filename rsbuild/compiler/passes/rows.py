"""Rows: the one kind of loop that widening knows.

A *cell* function `NAME.cell(x, ...)` does the work of one cell or work-item. Its *row* function
`NAME.row(x1, x2, ...)` calls it for each x from x1 up to x2, passing the other arguments on unchanged.

What widening must know about a parameter is its `Purpose`, which is written as attributes so that it survives LLVM:

    define void @invert.cell(i32 %x, ptr "rsbuild-role"="cells" "rsbuild-cell-size"="4" %input, ...)

The names of parameters are only for people who read the IR.
"""

from __future__ import annotations

import enum
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from urllib.parse import quote, unquote

from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.types import I32, VOID, Type
from rsbuild.compiler.ir.values import Argument, Value

# Marks the loops over cells that a launch normally spends its time in, which a scalar loop kept for replays is not.
MAIN_ROW = "rsbuild-main-row"
# Marks a function that runs whole work-groups, by calling rows.
GROUP_FUNCTION = "rsbuild-group"
# Marks the cell of a row that spans many work-groups, and so is long whatever their size.
MERGED_GROUPS = "rsbuild-merged-groups"
# Marks a cell, and its row, whose time goes on one long chain of floats.
WAITS = "rsbuild-waits"
_ROW = "rsbuild-row"  # pairs a cell function with its loop: both hold the row's name, with odd characters escaped
_ORDER = "rsbuild-cell"  # marks a cell function, and holds its `Order`
_ROLE, _CELL_SIZE = "rsbuild-role", "rsbuild-cell-size"


class Role(enum.Enum):
    """What a parameter of a cell function stands for."""

    OTHER = "other"  # anything of which widening knows nothing
    CELLS = "cells"  # the address at which cell 0 of an input or output would be
    STEP = "step"  # the size of an input's or output's cells, where only the runtime knows it
    Y = "y"  # the number of the row
    ACCUMULATOR = "accumulator"  # the address of a reduction's running result
    SCRATCH = "scratch"  # an address in a work-group's memory


@dataclass(frozen=True)
class Purpose:
    """All that widening is told about one parameter."""

    role: Role = Role.OTHER
    cell_size: int = 0  # in bytes, for `Role.CELLS`; 0 if it comes in a `Role.STEP` parameter

    @classmethod
    def of(cls, value: Value) -> Purpose:
        """Any value but a parameter has `Role.OTHER`."""
        if not isinstance(value, Argument) or _ROLE not in value.attributes:
            return _UNKNOWN
        return cls(Role(value.attributes.value(_ROLE)), int(value.attributes.value(_CELL_SIZE) or 0))

    def parameter(self, type: Type, name: str) -> Argument:
        """A new parameter with this purpose."""
        attributes = Attributes()
        if self.role is not Role.OTHER:
            attributes = attributes.with_text(_ROLE, self.role.value)
        if self.cell_size:
            attributes = attributes.with_text(_CELL_SIZE, str(self.cell_size))
        return Argument(type, name, attributes)


_UNKNOWN = Purpose()


class Order(enum.Enum):
    """What the cells of a row may assume of one another."""

    SEQUENTIAL = "sequential"  # each sees all that the earlier ones did
    REDUCTION = "reduction"  # likewise, but they may be added to the accumulator, the last argument, in any order
    INDEPENDENT = "independent"  # nothing, as with work-items between two barriers


@dataclass(frozen=True)
class Row:
    name: str
    cell: Function
    loop: Function
    order: Order


def add_row(module: Module, name: str, parameters: Sequence[Argument], order: Order) -> Row:
    """Defines the row function, and leaves the body of the cell function for the caller to write."""
    attributes = Attributes("nounwind").with_text(_ROW, quote(name, errors="surrogateescape"))
    cell = module.add(Function(f"{name}.cell", VOID, [Argument(I32, "x"), *parameters], "internal"))
    cell.attributes = attributes.plus("alwaysinline").with_text(_ORDER, order.value)
    start, stop, *rest = arguments = [Argument(I32, "x1"), Argument(I32, "x2"), *map(copy, parameters)]
    loop = module.add(Function(f"{name}.row", VOID, arguments, "internal"))
    loop.attributes = attributes.with_text(MAIN_ROW, "true")
    builder = Builder(module, loop)
    with builder.loop(start, stop) as x:
        builder.call(cell, [x, *rest])
    builder.ret()
    return Row(name, cell, loop, order)


def is_part_of_row(function: Function) -> bool:
    """Whether `add_row` made it."""
    return _ROW in function.attributes


def find_rows(module: Module) -> Iterator[Row]:
    marked = [function for function in module.definitions() if _ROW in function.attributes]
    loops = {function.attributes.value(_ROW): function for function in marked if _ORDER not in function.attributes}
    for cell in marked:
        if _ORDER in cell.attributes:
            key, order = cell.attributes.value(_ROW), Order(cell.attributes.value(_ORDER))
            yield Row(unquote(key, errors="surrogateescape"), cell, loops[key], order)


def keep_rows(module: Module) -> bool:
    """Has LLVM optimise each cell by itself, and assume nothing about it or its row. Returns whether there are any.

    A weak function could be replaced, so it is kept, and is neither inlined nor fitted to its callers.
    """
    rows = list(find_rows(module))
    for row in rows:
        row.cell.linkage = row.loop.linkage = "weak"
        row.cell.attributes = row.cell.attributes.without("alwaysinline")
    return bool(rows)


def release_row(module: Module, row: Row) -> None:
    """Undoes `keep_rows`, once the row is widened or known to stay scalar."""
    row.loop.linkage = "internal"
    del module.functions[row.cell.name]
