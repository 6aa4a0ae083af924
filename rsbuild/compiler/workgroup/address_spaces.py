"""Puts all of OpenCL's kinds of memory into the one address space that a CPU has."""

from __future__ import annotations

from functools import cache

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.module import Global, Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import PTR, Type
from rsbuild.compiler.ir.values import Aggregate, Constant, Expression, Symbol, zero

_LOCAL = types.pointer(3)


def local_variables(module: Module) -> list[Global]:
    return [variable for variable in module.globals.values() if variable.address is _LOCAL]


def erase_address_spaces(module: Module) -> None:
    """Events, the only opaque type that is supported, become pointers too."""
    module.structs = {name: _plain(body) for name, body in module.structs.items()}
    for variable in module.globals.values():
        variable.type, variable.address = _plain(variable.type), PTR
        variable.initializer = variable.initializer and _plain_constant(variable.initializer)
    for function in module.functions.values():  # LLVM renames the intrinsics whose types change
        function.result = _plain(function.result)
        for argument in function.arguments:
            argument.type = _plain(argument.type)
        for instruction in function.instructions():
            instruction.type, instruction.element = _plain(instruction.type), _plain(instruction.element)
            instruction.operands = [_plain_constant(o) if isinstance(o, Constant) else o for o in instruction.operands]
            if instruction.op is Op.ADDRSPACECAST:
                instruction.op = Op.BITCAST


@cache
def _plain(type: Type) -> Type:
    if type.kind in ("pointer", "target"):
        return PTR
    if type.kind == "struct":
        return types.struct(map(_plain, type.members), type.packed)
    if type.kind in ("vector", "array"):
        return (types.vector if type.is_vector else types.array)(_plain(type.element), type.count)
    return type


def _plain_constant(value: Constant) -> Constant:
    type = _plain(value.type)
    if isinstance(value, Symbol):
        return Symbol(value.name)
    if isinstance(value, Aggregate):
        return Aggregate(type, [*map(_plain_constant, value.elements)], packed=value.packed)
    if isinstance(value, Expression):
        operands = [*map(_plain_constant, value.operands)]
        if value.op is Op.ADDRSPACECAST:
            return operands[0]
        return Expression(value.op, type, operands, value.element and _plain(value.element))
    if type is value.type:
        return value
    return Constant(type, value.ref) if value.is_undefined else zero(type)
