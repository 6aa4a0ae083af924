"""What a pointer points into."""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import BULK_MEMORY
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Expression, Value


def derived_from(value: Value) -> list[Value]:
    """The pointers that `value` offsets or chooses between; none if it is an origin."""
    if isinstance(value, Instruction | Expression):
        if value.op in (Op.GETELEMENTPTR, Op.BITCAST, Op.ADDRSPACECAST, Op.FREEZE):
            return [value.operands[0]]
        if value.op in (Op.PHI, Op.SELECT):
            return list(value.operands[value.op is Op.SELECT :])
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
    if instruction.op in (Op.LOAD, Op.ATOMICRMW, Op.CMPXCHG):
        return instruction.operands[:1]
    if instruction.op is Op.STORE:
        return instruction.operands[1:]
    if instruction.intrinsic in BULK_MEMORY:
        return [operand for operand in instruction.arguments if operand.type.is_pointer]
    return []
