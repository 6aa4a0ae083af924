"""Keeps an index that strays from a fixed array from changing anything but the value that it reads."""

from __future__ import annotations

from dataclasses import replace

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.extents import position, variable_type
from rsbuild.compiler.ir.intrinsics import Intrinsic, is_reserved
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Global, Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import origins
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import Aggregate, Argument, Int, Symbol, Value, zero
from rsbuild.model.script import ScriptInfo

_OPENCL_BUFFER, _OPENCL_LOCAL = types.pointer(1), types.pointer(3)
_COPY_SIZE = 2  # its position among memcpy's arguments
_STRING_LITERAL = ".str"  # how Clang's names for these begin; nothing else tells one from an array's initial value


def pad_arrays(module: Module) -> None:
    """Gives arrays a spare element, so that an index which is one too high reads zero and overwrites nothing."""
    layout = Layout(module)
    unpadded = {g.symbol: layout.size(g.type) for g in module.globals.values() if _needs_padding(g)}
    for symbol in unpadded:
        _pad_global(module.globals[symbol.name], layout)
    for function in module.definitions():
        for instruction in function.find(Op.ALLOCA):
            if instruction.element.kind == "array":
                element, count = _flattened(instruction.element)
                instruction.element = types.array(element, count + 1)
        for copy in (i for i in function.find(Op.CALL) if is_initialisation(module, i)):
            slot, table, size, _ = copy.arguments
            assert isinstance(slot, Instruction) and isinstance(table, Symbol) and isinstance(size, Int)
            room = min(layout.size(slot.element), layout.size(module.globals[table.name].type))
            if size.value == unpadded.get(table) and slot.element.kind == "array":
                copy.operands[_COPY_SIZE] = Int(size.type, room)  # the spare element comes along


def is_initialisation(module: Module, copy: Instruction) -> bool:
    """Whether this fills a local variable from a constant, as for `int edges[] = {10, 20}`."""
    if copy.intrinsic is not Intrinsic.MEMCPY:
        return False
    slot, table, size, _ = copy.arguments
    is_constant = isinstance(table, Symbol) and table.name in module.globals and module.globals[table.name].constant
    return is_constant and isinstance(slot, Instruction) and slot.op is Op.ALLOCA and isinstance(size, Int)


def _needs_padding(variable: Global) -> bool:
    is_special = (
        variable.address is _OPENCL_LOCAL or variable.name.startswith(_STRING_LITERAL) or is_reserved(variable.name)
    )
    return variable.type.kind == "array" and variable.initializer is not None and not is_special


def hide_padding(module: Module, info: ScriptInfo) -> None:
    """Exports each padded array through an alias of its own size, which callers rely on. No optimiser may follow."""
    layout = Layout(module)
    for exported in info.variables:
        variable = module.globals[exported.name]
        if 0 < exported.type.size < layout.size(variable.type):
            storage = replace(variable, name=f".rs.padded.{variable.name}", linkage="private", qualifiers=[])
            del module.globals[variable.name]
            module.globals[storage.name] = storage
            own_type = types.array(types.I8, exported.type.size)
            module.other.append(f"{variable.symbol.ref} = dso_local alias {own_type}, {storage.symbol!r}")


def _pad_global(variable: Global, layout: Layout) -> None:
    assert variable.initializer
    spare = zero(types.array(types.I8, layout.size(_flattened(variable.type)[0])))
    variable.align = variable.align or layout.alignment(variable.type)
    variable.type = types.struct([variable.type, spare.type], packed=True)
    variable.initializer = Aggregate(variable.type, [variable.initializer, spare])


def _flattened(type: Type) -> tuple[Type, int]:
    """The elements of an array of arrays, and how many there are in all."""
    if type.kind != "array":
        return type, 1
    element, count = _flattened(type.element)
    return element, count * type.count


def freeze_stray_reads(module: Module) -> None:
    """LLVM folds a read outside an array to poison, and deletes the branches that depend on it, unless it is frozen."""
    layout = Layout(module)

    def may_stray(load: Instruction) -> bool:
        address = load.address
        from_builtin = all(isinstance(origin, Instruction) and origin.op is Op.CALL for origin in origins(address))
        if address.type is _OPENCL_BUFFER or from_builtin:  # LLVM knows no size for these
            return False
        place = position(address, layout)
        if place.terms or (isinstance(place.base, Instruction) and place.base.op in (Op.PHI, Op.SELECT)):
            return True
        variable = variable_type(place.base, module)
        return bool(variable and not 0 <= place.offset <= layout.size(variable) - layout.stored_size(load.type))

    def rule(builder: Builder, old: Instruction) -> Value:
        if (old.type.is_int or old.type.is_float) and may_stray(old):
            return builder.unary(Op.FREEZE, builder.emit(old.copy(old.operands)))
        return builder.emit(old)

    for function in module.definitions():
        rewrite(module, function, rule, only=function.find(Op.LOAD))


def thaw_updates(module: Module) -> None:
    """Drops the freeze from the read in `counts[i]++`, which keeps x86 from making one instruction of the update.

    No optimiser may follow. Memory behind a parameter is unknown to the code generator, so it gives a real number.
    """
    for function in (f for f in module.definitions() if "alwaysinline" not in f.attributes):
        stores = function.find(Op.STORE) if function.may_mention(" = freeze i") else []
        reads: dict[Value, Value] = {each: each.source for store in stores for each in _frozen_reads_of_cell(store)}
        if reads:
            function.substitute(reads)


def _frozen_reads_of_cell(store: Instruction) -> list[Instruction]:
    update = store.operands[0]
    if not isinstance(update, Instruction) or update.op not in (Op.ADD, Op.SUB) or update.type.is_vector:
        return []
    if not all(isinstance(origin, Argument) for origin in origins(store.address)):
        return []
    frozen = (value for value in update.operands if isinstance(value, Instruction) and value.op is Op.FREEZE)
    return [value for value in frozen if _reads(value.source, store.address)]


def _reads(value: Value, address: Value) -> bool:
    return isinstance(value, Instruction) and value.op is Op.LOAD and value.address is address
