"""Finds the variables whose address gets away, so that a pointer from anywhere may reach them."""

from __future__ import annotations

from collections.abc import Iterable

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import BULK_MEMORY
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import derived_from, origins
from rsbuild.compiler.ir.values import Aggregate, Expression, Value
from rsbuild.model.mangling import prototype_of

_HANDLE_FUNCTIONS = ("rsSetObject", "rsClearObject", "rsIsObject")  # they take a handle's address, and do not keep it


def escaped(module: Module) -> set[Value]:
    """The origins of the pointers that are stored, passed to a function or turned into numbers."""
    escaping: list[Value] = [g.initializer for g in module.globals.values() if g.initializer]
    operands: set[Value] = set()
    for function in module.definitions():
        for instruction in function.instructions():
            operands.update(instruction.operands)
            escaping += _handed_on(instruction)
    # A constant may reach an address by way of a number, even in an operand that is not handed on.
    constants = (operand for operand in operands if isinstance(operand, Expression))
    escaping += (origin for each in constants for origin in origins(each) if isinstance(origin, Expression))
    found: set[Value] = set()
    while escaping:
        value = escaping.pop()
        if isinstance(value, (Aggregate, Expression)):
            escaping += value.elements if isinstance(value, Aggregate) else value.operands
        elif value.type.is_pointer:
            found.update(origins(value))
    return found


def _handed_on(instruction: Instruction) -> Iterable[Value]:
    """The operands that an instruction may put where `origins` cannot follow them."""
    op = instruction.op
    if op.is_access:
        return () if op is Op.LOAD else [instruction.stored_value]
    if op is Op.ICMP or op.is_debug or instruction.intrinsic in BULK_MEMORY:
        return ()
    if op is Op.CALL and (prototype := prototype_of(instruction.callee)) and prototype.name in _HANDLE_FUNCTIONS:
        return ()
    is_followed = instruction.type.kind == "pointer" and derived_from(instruction)
    return () if is_followed else instruction.operands
