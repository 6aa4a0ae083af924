"""Lets a kernel copy handles without counting references to their objects.

The front end counts each copy of a handle, even one that is passed to a helper. Those calls take a lock or an atomic
operation in every cell, and keep the kernel scalar:

    before                                  after
    rsSetObject(&local, picture);           local = picture;
    v = rsGetElementAt_int(local, x);       v = rsGetElementAt_int(local, x);
    rsClearObject(&local);                  local = null;

A count serves only to keep an object alive. Suppose that all the code which a cell runs creates no object, and sets and
clears only handles that are local variables. Then each object that it can name was reached from a global variable or
an argument, whose own reference lasts as long as the launch, and each count that the cell takes it also gives back.
So neither the taking nor the giving can be noticed. Any other kernel keeps its counts.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Predicate
from rsbuild.compiler.ir.pointers import is_local, origins
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.passes.cell_code import calls_in, leading_to, reserve_for_cells, run_by, run_by_any
from rsbuild.compiler.passes.rows import find_rows
from rsbuild.model.abi.objects import handle_size
from rsbuild.model.mangling import prototype_of

_SET, _CLEAR, _TEST = "rsSetObject", "rsClearObject", "rsIsObject"
# These make an object, or run other code that might let go of one.
_UNSAFE = ("rsCreateAllocation", "rsCreateElement", "rsCreateType", "rsForEach", "rsForEachInternal", "rsGetAllocation")


def borrow_handles(module: Module) -> None:
    imports = (function.name for function in module.functions.values() if not function.is_defined)
    names = {symbol: prototype.name for symbol in imports if (prototype := prototype_of(symbol))}
    handling = {symbol for symbol, name in names.items() if name in (_SET, _CLEAR, _TEST)}
    if not handling:
        return
    cells = [row.cell for row in find_rows(module) if _only_borrows(run_by(module, row.cell), names)]
    functions = leading_to(run_by_any(module, cells), handling)
    reserve_for_cells(module, functions, cells, "borrowing")
    layout = Layout(module)

    def rule(builder: Builder, old: Instruction) -> Value | None:
        if old.callee not in handling:
            return builder.emit(old)
        return _without_counting(builder, layout, names[old.callee], old)

    for function in functions:
        rewrite(module, function, rule)


def _only_borrows(functions: Sequence[Function], names: Mapping[str, str]) -> bool:
    """Whether these functions, of which the first is a cell, meet the conditions above."""
    calls = list(calls_in(functions))
    if any(not call.callee or names.get(call.callee) in _UNSAFE for call in calls):
        return False
    is_on_stack = _stack_test(functions[1:], calls)
    return all(is_on_stack(call.arguments[0]) for call in calls if names.get(call.callee) in (_SET, _CLEAR))


def _stack_test(helpers: Sequence[Function], calls: Sequence[Instruction]) -> Callable[[Value], bool]:
    """Makes a test of whether a pointer is always to a local variable. It may have been passed down by a caller."""
    passed: dict[Value, list[Value]] = {parameter: [] for helper in helpers for parameter in helper.arguments}
    by_name = {helper.name: helper for helper in helpers}
    for call in calls:
        if call.callee in by_name:
            for parameter, argument in zip(by_name[call.callee].arguments, call.arguments, strict=False):
                passed[parameter].append(argument)

    def is_on_stack(pointer: Value) -> bool:
        pending, seen = origins(pointer), set()
        while pending:
            origin = pending.pop()
            if origin in passed and origin not in seen:
                seen.add(origin)
                pending += (source for argument in passed[origin] for source in origins(argument))
            elif origin not in passed and not is_local(origin):
                return False
        return True

    return is_on_stack


def _without_counting(builder: Builder, layout: Layout, name: str, call: Instruction) -> Value | None:
    """A handle of one word is passed as an array of that word, and a longer one by its address."""
    size, handle = handle_size(layout.index.bits), call.arguments[-1]
    if name == _TEST:
        word = builder.load(layout.index, handle) if handle.type.is_pointer else builder.field(handle, 0)
        return builder.resize(builder.compare(Predicate.NE, word, 0), call.type)
    destination = call.arguments[0]
    if name == _CLEAR:
        builder.clear_bytes(destination, size)
    elif handle.type.is_pointer:
        builder.copy_bytes(destination, handle, size)
    else:
        builder.store(handle, destination)
    return None
