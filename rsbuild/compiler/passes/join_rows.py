"""Tells our own runtime which kernels may be given several rows as one long row.

That saves what each row spends on checks, on its last few cells and on adding up its totals and histograms. It changes
nothing if the rows lie end to end, which the runtime checks, and if a cell cannot tell where it is. `NAME.expand` says
so by returning 1. Android's runtimes ignore the result.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Value, i32
from rsbuild.compiler.passes.rows import Purpose, Role, find_rows
from rsbuild.compiler.vectorize.memory import constant_factor


def allow_joined_rows(module: Module) -> None:
    for row in find_rows(module):
        expand = module.functions.get(f"{row.name}.expand")
        if expand and _ignores_its_place(row.cell, Layout(module)):
            for block in expand.blocks:
                if block.terminator.op is Op.RET:
                    block.terminator.operands = [i32(1)]


def _ignores_its_place(cell: Function, layout: Layout) -> bool:
    """Whether x only finds the cell's inputs and output, and nothing else is used that differs from row to row."""
    users, (x, *others) = cell.users(), cell.arguments
    unknown = (parameter for parameter in others if Purpose.of(parameter).role not in (Role.CELLS, Role.ACCUMULATOR))
    if any(not user.op.is_debug for parameter in unknown for user in users[parameter]):
        return False
    return _only_finds_cells(x, 1, users, layout)


def _only_finds_cells(value: Value, times: int, users: Mapping[Value, Sequence[Instruction]], layout: Layout) -> bool:
    """`value` is x times a constant."""

    def is_harmless(user: Instruction) -> bool:
        if user.op is Op.GETELEMENTPTR:
            return len(user.subscripts) == 1 and Purpose.of(user.base).cell_size == times * layout.size(user.element)
        factor = 1 if user.op is Op.ZEXT else constant_factor(user) if user.type is layout.index else None
        return user.op.is_debug or (factor is not None and _only_finds_cells(user, times * factor, users, layout))

    return all(map(is_harmless, users[value]))
