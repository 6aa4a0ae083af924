"""Tells our own runtime which kernels may be given several rows as one long row.

That saves what each row spends on checks, on its last few cells and on adding up its totals and histograms. It changes
nothing if the rows lie end to end, which the runtime checks, and if a cell cannot tell where it is. `NAME.expand` says
so by returning `MAY_JOIN`. Android's runtimes ignore the result.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Value, i32
from rsbuild.compiler.passes.rows import Purpose, Role, find_rows
from rsbuild.compiler.vectorize.memory import constant_factor
from rsbuild.model.abi.numbers import RowAnswer


def allow_joined_rows(module: Module) -> None:
    for row in find_rows(module):
        expand = module.functions.get(f"{row.name}.expand")
        if expand and _ignores_its_place(row.cell, Layout(module)):
            for block in expand.blocks:
                if block.terminator.op is Op.RET:
                    block.terminator.operands = [i32(RowAnswer.MAY_JOIN)]


def _ignores_its_place(cell: Function, layout: Layout) -> bool:
    """Whether nothing that differs from row to row is used, but to find the cell's own inputs and output."""
    users, (x, *others) = cell.users(), cell.arguments
    cell_addresses: set[Instruction] = set()
    multiples: list[tuple[Value, int]] = [(x, 1)]  # of x
    while multiples:
        value, times = multiples.pop()
        for user in users[value]:
            factor = 1 if user.op is Op.ZEXT else constant_factor(user)
            if user.op is Op.GETELEMENTPTR and len(user.subscripts) == 1:
                if Purpose.of(user.base).cell_size != times * layout.size(user.element):
                    return False
                cell_addresses.add(user)
            elif factor is not None and user.type is layout.index:
                multiples.append((user, times * factor))
            elif not user.op.is_debug:
                return False
    changing = (parameter for parameter in others if Purpose.of(parameter).role is not Role.ACCUMULATOR)
    return all(user in cell_addresses or user.op.is_debug for parameter in changing for user in users[parameter])
