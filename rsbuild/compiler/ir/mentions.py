"""Finds the functions and variables that values name."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.values import Aggregate, Expression, Symbol, Value


def symbols_in(values: Iterable[Value]) -> Iterator[str]:
    for value in values:
        if isinstance(value, Symbol):
            yield value.name
        elif isinstance(value, Aggregate | Expression):
            yield from symbols_in(value.elements if isinstance(value, Aggregate) else value.operands)


def address_taken(module: Module) -> set[str]:
    """The names of the functions that are used other than by a direct call."""
    values: list[Value] = [variable.initializer for variable in module.globals.values() if variable.initializer]
    for function in module.definitions():
        for instruction in function.instructions():
            values += instruction.arguments if instruction.callee else instruction.operands
    return {name for name in symbols_in(values) if name in module.functions}
