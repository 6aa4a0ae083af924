"""The functions that cells run, and versions of them that nothing else runs.

Some changes are right only while a launch is under way. A helper that both a kernel and an invokable function call must
then exist twice:

    before                                  after
    k.cell -> k -> helper <- invokable      k.cell -> k.SUFFIX -> helper.SUFFIX         helper <- invokable

Whichever version ends up with no caller is deleted by the optimiser.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import partial

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.graph import reverse_postorder
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op

_VISIBILITIES = ("hidden", "protected")  # which an internal function may not have


def calls_in(functions: Iterable[Function]) -> Iterator[Instruction]:
    return (call for function in functions for call in function.find(Op.CALL))


def definitions_called_by(module: Module, caller: Function) -> list[Function]:
    """One for each direct call."""
    called = (module.functions.get(call.callee) for call in calls_in([caller]))
    return [callee for callee in called if callee and callee.is_defined]


def run_by(module: Module, cell: Function) -> list[Function]:
    """The cell function, and all the definitions that it reaches by direct calls."""
    return reverse_postorder(cell, partial(definitions_called_by, module))


def run_by_any(module: Module, cells: Iterable[Function]) -> list[Function]:
    """The same for several cells, with each function once."""
    return list(dict.fromkeys(function for cell in cells for function in run_by(module, cell)))


def leading_to(functions: Iterable[Function], wanted: Collection[str]) -> list[Function]:
    """Those of the functions that call one of the wanted symbols, directly or by way of one another."""
    callees = {function: {call.callee for call in calls_in([function])} for function in functions}
    names = set(wanted)
    while fresh := {f.name for f, called in callees.items() if f.name not in names and not names.isdisjoint(called)}:
        names |= fresh
    return [function for function in callees if function.name in names]


def reserve_for_cells(
    module: Module, functions: Collection[Function], cells: Collection[Function], suffix: str
) -> None:
    """Renames the functions that are not cells, and leaves copies under their old names for all other callers.

    Afterwards only `functions` call one another. It is the copies that go without debug information, so that a fault in
    a kernel can still be traced to its line.
    """
    helpers = {function.name: function for function in functions if function not in cells}
    for name, helper in helpers.items():
        module.add(helper.clone(name)).variadic = helper.variadic
        helper.name, helper.linkage = f"{name}.{suffix}", "internal"
        helper.qualifiers = [word for word in helper.qualifiers if word not in _VISIBILITIES]
        module.add(helper)
    for call in calls_in(functions):
        if call.callee in helpers:
            call.operands = [*call.arguments, helpers[call.callee].symbol]
