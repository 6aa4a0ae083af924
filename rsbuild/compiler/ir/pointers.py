"""What a pointer points into."""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import BULK_MEMORY
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Expression, Value


def derived_from(value: Value) -> list[Value]:
    """The pointers that `value` offsets or chooses between; none if it is an origin."""
    if isinstance(value, (Instruction, Expression)):
        if value.op is Op.GETELEMENTPTR:
            return [value.base]
        if value.op in (Op.BITCAST, Op.ADDRSPACECAST, Op.FREEZE):
            return [value.source]
    if isinstance(value, Instruction) and value.op in (Op.PHI, Op.SELECT):
        return value.choices
    return []


def origins(address: Value) -> list[Value]:
    """The globals, locals, arguments, loads and calls that an address can be based on."""
    found, seen, pending = [], {address}, [address]
    while pending:
        sources = derived_from(value := pending.pop())
        if not sources:
            found.append(value)
        for source in sources:
            if source not in seen:
                seen.add(source)
                pending.append(source)
    return found


def is_local(origin: Value) -> bool:
    return isinstance(origin, Instruction) and origin.op is Op.ALLOCA


def accessed(instruction: Instruction) -> list[Value]:
    """The addresses that an instruction reads or writes, if it is a plain memory operation."""
    if instruction.op.is_access:
        return [instruction.address]
    if instruction.intrinsic in BULK_MEMORY:
        return [operand for operand in instruction.arguments if operand.type.is_pointer]
    return []
