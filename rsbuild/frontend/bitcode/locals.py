"""Lets the analyses see through the local variables of unoptimised code.

    %slot = alloca ptr
    store ptr %in, ptr %slot         becomes        %cell = load float, ptr %in
    %copy = load ptr, ptr %slot
    %cell = load float, ptr %copy

The result is only looked at, and never compiled.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Constant, Value


def see_through_locals(module: Module) -> Module:
    for function in module.definitions():
        function.substitute(_loads_with_one_source(function))
    return module


def _loads_with_one_source(function: Function) -> dict[Value, Value]:
    """For each local that is only loaded and stored whole, and is given one value besides its initial zero."""
    users = function.users()
    found: dict[Value, Value] = {}
    removed = set()
    for local in (instruction for instruction in function.instructions() if instruction.op is Op.ALLOCA):
        accesses = [user for user in users[local] if user.op.is_access and user.address is local]
        stores = [access for access in accesses if access.op is Op.STORE]
        loads = [access for access in accesses if access.op is Op.LOAD]
        if len(stores) == 2 and isinstance(stores[0].stored_value, Constant) and stores[0].metadata.get("!annotation"):
            stores = stores[1:]  # clang marks the zero that it gives every local
        if len(accesses) != len(users[local]) or len(stores) != 1:
            continue
        value = stores[0].stored_value
        if all(load.type is value.type for load in loads) and all(_source(value, found) is not load for load in loads):
            found |= dict.fromkeys(loads, value)
            removed |= {*accesses}
    function.remove(removed.__contains__)
    return found


def _source(value: Value, found: dict[Value, Value]) -> Value:
    while value in found:
        value = found[value]
    return value
