"""Where in a variable an address lies."""

from __future__ import annotations

from typing import NamedTuple

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import Expression, Symbol, Value


class Position(NamedTuple):
    """An address as its base, plus a number of bytes, plus each index times its scale."""

    base: Value
    offset: int
    terms: list[tuple[Value, int]]


def position(address: Value, layout: Layout) -> Position:
    offset, terms = 0, []
    while isinstance(address, (Instruction, Expression)) and address.op in (Op.GETELEMENTPTR, Op.BITCAST):
        if address.op is Op.BITCAST:
            address = address.source
            continue
        assert address.element
        step, indices = layout.displacement(address.element, address.subscripts)
        offset += step
        terms += indices
        address = address.base
    return Position(address, offset, terms)


def variable_type(base: Value, module: Module) -> Type | None:
    """The type of the global or local variable that starts at `base`, if it is one and has a fixed size."""
    if isinstance(base, Symbol) and (variable := module.globals.get(base.name)) and variable.initializer:
        return variable.type
    return base.element if isinstance(base, Instruction) and base.op is Op.ALLOCA and not base.operands else None
