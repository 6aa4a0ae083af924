"""Rows: the one kind of loop that widening knows.

A *cell* function `NAME.cell(x, ...)` does the work of one cell or work-item. Its *row* function
`NAME.row(x1, x2, ...)` calls it for each x from x1 up to x2, passing the other arguments on unchanged.

Widening knows some arguments by name: `cellsN.SIZE` is where cell 0 of an input or output would be, `stepN` is the
size of its cells when SIZE is 0, `accumulator` is a reduction's, and `scratchN` is a work-group's memory.
"""

from __future__ import annotations

import enum
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass

from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.types import I32, VOID
from rsbuild.compiler.ir.values import Argument

_ORDER = "rsbuild-cell"  # the attribute that marks a cell function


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
    cell = module.add(Function(f"{name}.cell", VOID, [Argument(I32, "x"), *parameters], "internal"))
    cell.attributes = Attributes("alwaysinline", "nounwind").with_text(_ORDER, order.value)
    start, stop, *rest = arguments = [Argument(I32, "x1"), Argument(I32, "x2"), *map(copy, parameters)]
    loop = module.add(Function(f"{name}.row", VOID, arguments, "internal"))
    loop.attributes = Attributes("nounwind")
    builder = Builder(module, loop)
    with builder.loop(start, stop) as x:
        builder.call(cell, [x, *rest])
    builder.ret()
    return Row(name, cell, loop, order)


def find_rows(module: Module) -> Iterator[Row]:
    for function in module.definitions():
        for order in Order:
            if function.attributes.value(_ORDER) == order.value:
                name = function.name.removesuffix(".cell")
                yield Row(name, function, module.functions[f"{name}.row"], order)
