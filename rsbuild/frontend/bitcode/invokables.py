"""Invokable functions, and where their arguments lie in the packet that the runtime passes."""

from __future__ import annotations

from dataclasses import replace

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import Value
from rsbuild.frontend.bitcode import metadata
from rsbuild.frontend.bitcode.datatypes import Describer, is_padding
from rsbuild.frontend.bitcode.flows import split_result
from rsbuild.model.abi.numbers import OBJECT_TYPES
from rsbuild.model.mangling import prototype_of
from rsbuild.model.script import DataType, Invokable, Parameter

_HELPER = ".helper_"
_LOWERED_HANDLE = types.array(types.I32, 1)  # on 32-bit


def read_invokables(describer: Describer) -> tuple[Invokable, ...]:
    symbols = [symbol for (symbol,) in metadata.rows(describer.module, "#rs_export_func", 1)]
    metadata.check_unique(symbols, "#rs_export_func")
    return tuple(_invokable(describer, symbol) for symbol in symbols)


def _invokable(describer: Describer, symbol: str) -> Invokable:
    metadata.check_line("an invokable's name", metadata.symbol_name(symbol, "an invokable"))
    entry = metadata.required_function(describer.module, symbol, "the invokable")
    has_packet = symbol.startswith(_HELPER)
    if [argument.type for argument in entry.arguments] != ([types.PTR] if has_packet else []):
        wanted = "one pointer, to its packet" if has_packet else f"no parameters, unless it is named {_HELPER}NAME"
        raise metadata.malformed(f"the invokable {symbol!r} must take {wanted}")
    if not has_packet:
        return Invokable(symbol, symbol)
    name = symbol.removeprefix(_HELPER)
    function = metadata.definition(describer.module, name)
    declared = [describer.pointee(function, n) or a.type for n, a in enumerate(function.arguments)] if function else []
    packet = _packet(describer, entry) or types.struct(declared)
    members = describer.layout.body(packet).members
    positions = _argument_positions(members, declared)
    if len(positions) != len(declared):
        function = None
    parameters = []
    for n, position in enumerate(positions):
        label = function.arguments[n].name.partition(".")[0] if function else ""
        type = _argument_type(describer, members[position], function, n)
        offset = describer.layout.offsets(packet)[position]
        parameters.append(Parameter(label if label.isidentifier() else f"arg{n}", type, offset))
    return Invokable(name, symbol, tuple(parameters), describer.layout.size(packet))


def _packet(describer: Describer, helper: Function) -> Type | None:
    """The struct that the helper unpacks. Without typed pointers, only the way it is indexed tells."""
    if pointee := describer.pointee(helper, 0):
        return pointee if describer.is_struct(pointee) else None
    indexed = (i.element for i in helper.users()[helper.arguments[0]] if i.op is Op.GETELEMENTPTR)
    return next((type for type in indexed if describer.is_struct(type)), None)


def _argument_positions(members: tuple[Type, ...], declared: list[Type]) -> list[int]:
    """The members that are not padding. A struct of bytes looks like padding, but the function declares it too."""
    positions: list[int] = []
    for position, member in enumerate(members):
        if not is_padding(member) or declared[len(positions) : len(positions) + 1] == [member]:
            positions.append(position)
    return positions


def _argument_type(describer: Describer, member: Type, function: Function | None, position: int) -> DataType:
    argument = function.arguments[position] if function else None
    type = describer.by_value(member, argument.attributes if argument else ())
    if member is not _LOWERED_HANDLE or describer.layout.pointer_size != 4:
        return type
    if function and (kind := _object_kind(describer.module, function, position)):
        return DataType(kind, type.size)
    could_be_struct = any(len(fields) == 1 for fields in describer.exported_structs.values())
    return type if could_be_struct else replace(type, scalar="rs_allocation")


def _object_kind(module: Module, function: Function, position: int) -> str:
    """A 32-bit handle has lost its type, so follow it to a builtin, whose mangled name has one."""
    pending: list[tuple[Function, Value]] = [(function, function.arguments[position])]
    seen, users = set(pending), {}
    while pending:
        owner, value = pending.pop()
        if owner not in users:
            users[owner] = owner.users()
        reached: list[tuple[Function, Value]] = []
        for user in users[owner][value]:
            if callee := metadata.definition(module, user.callee):
                reached += [(callee, p) for p, a in zip(callee.arguments, user.arguments, strict=False) if a is value]
            elif kind := _kind_taken_for(user, value):
                return kind
            elif user.op in (Op.EXTRACTVALUE, Op.INSERTVALUE, Op.INTTOPTR, Op.PTRTOINT, Op.LOAD, Op.PHI, Op.SELECT):
                reached.append((owner, user))
            elif user.op is Op.STORE:
                reached.append((owner, user.address))
        pending += [step for step in reached if step not in seen]
        seen.update(reached)
    return ""


def _kind_taken_for(call: Instruction, value: Value) -> str:
    """The kind of object that a builtin takes one of its arguments to be, or to point at."""
    prototype, (_, arguments) = prototype_of(call.callee), split_result(call)
    for argument, parameter in zip(arguments, prototype.parameters if prototype else (), strict=False):
        if argument is value and (kind := (parameter.pointee or parameter).name) in OBJECT_TYPES:
            return kind
    return ""
