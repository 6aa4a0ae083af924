"""Merges widened rows into their group function: a work-group's rows are too short to repay a call each."""

from __future__ import annotations

from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.passes.rows import GROUP_FUNCTION, MAIN_ROW, is_part_of_row

_SHORT_SCALAR_ROW = 100  # instructions


def inline_rows(module: Module) -> None:
    """Marks them for LLVM's inliner. A scalar loop that they fall back on stays out of line, unless it is short."""
    pending = [function for function in module.definitions() if GROUP_FUNCTION in function.attributes]
    while pending:
        caller = pending.pop()
        for name in {instruction.callee for instruction in caller.instructions()}:
            row = module.functions.get(name)
            if row and _is_worth_inlining(row) and _features(row) == _features(caller):
                row.attributes = row.attributes.plus("alwaysinline")
                pending.append(row)


def _is_worth_inlining(row: Function) -> bool:
    return MAIN_ROW in row.attributes or (is_part_of_row(row) and row.size <= _SHORT_SCALAR_ROW)


def _features(function: Function) -> str:
    return function.attributes.value("target-features")
