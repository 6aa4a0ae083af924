"""Moves a module to its target while keeping the layout of its data, which Java and C callers rely on.

x86 aligns 64-bit members differently from ARM, so every size and offset is spelled out in bytes first.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import NO_ATTRIBUTES, Attributes
from rsbuild.compiler.ir.builder import CONVENTIONS, Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import is_reserved
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I8, Type
from rsbuild.compiler.ir.values import Aggregate, Constant, Expression, Int, Value, undef, zero
from rsbuild.model.target import Target

_SOURCE_TUNING = ("ssp", "sspstrong", "sspreq", "optnone", "optsize", "minsize", "uwtable", "comdat")
_FOREIGN_CONVENTIONS = set(CONVENTIONS) - {"fastcc", "coldcc"}


def retarget(module: Module, target: Target, data_layout: str) -> None:
    explicit = _Explicit(module)
    for variable in module.globals.values():
        if variable.initializer and not is_reserved(variable.name):
            variable.align = variable.align or explicit.layout.alignment(variable.type)
            variable.initializer = explicit.initializer(variable.initializer)
            variable.type = variable.initializer.type
    for function in module.functions.values():
        foreign = [a.name for a in function.attributes if a.is_text and not a.name.startswith("rsbuild-")]
        function.attributes = function.attributes.without(*foreign, *_SOURCE_TUNING).plus("nounwind")
        function.qualifiers = [word for word in function.qualifiers if word not in _FOREIGN_CONVENTIONS]
        for argument in function.arguments:
            argument.attributes = explicit.attributes(argument.attributes)
        if function.is_defined:
            rewrite(module, function, explicit.instruction)
    flags = module.named_metadata.get("llvm.module.flags", [])
    flags[:] = [flag for flag in flags if "Dwarf Version" in module.metadata[flag] or "Debug" in module.metadata[flag]]
    module.named_metadata.pop("llvm.ident", None)
    module.triple, module.data_layout = target.triple, data_layout


def _padding(size: int) -> list[Constant]:
    return [zero(types.array(I8, size))] if size > 0 else []


def _alignment_at(align: int, offset: int) -> int:
    """What is left of an address's alignment so many bytes further on: the lowest bit that is set in either."""
    either = align | offset
    return either & -either


class _Explicit:
    """Replaces each struct with bytes, at the offsets that the bitcode's own layout gives."""

    def __init__(self, module: Module) -> None:
        self.layout = Layout(module)

    def _bytes(self, type: Type) -> Type:
        return types.array(I8, self.layout.size(type))

    def _has_struct(self, type: Type) -> bool:
        return self._has_struct(type.element) if type.kind == "array" else type.is_aggregate

    def initializer(self, value: Constant) -> Constant:
        """The same bytes, with any struct packed and its padding written out."""
        if not isinstance(value, Aggregate):
            return zero(self._bytes(value.type)) if self._has_struct(value.type) else self._address(value)
        if not self._has_struct(value.type):
            return Aggregate(
                value.type, [self._address(e) if e.type.is_pointer else self.initializer(e) for e in value.elements]
            )
        parts: list[Constant] = []
        end = 0
        for index, element in enumerate(value.elements):
            type, offset = self.layout.member(value.type, index)
            parts += [*_padding(offset - end), self.initializer(element)]
            end = offset + self.layout.size(type)
        parts += _padding(self.layout.size(value.type) - end)
        return Aggregate(types.struct((part.type for part in parts), packed=True), parts)

    def _address(self, value: Constant) -> Constant:
        if not isinstance(value, Expression):
            return value
        if value.element is None:
            return Expression(value.op, value.type, [self._address(operand) for operand in value.operands])
        offset, _ = self.layout.displacement(value.element, value.subscripts)
        return Expression(value.op, value.type, [self._address(value.base), Int(self.layout.index, offset)], I8)

    def attributes(self, attributes: Attributes) -> Attributes:
        return attributes.with_types(self._bytes)

    def instruction(self, builder: Builder, old: Instruction) -> Value | None:
        old.operands = [self._address(o) if isinstance(o, Expression) else o for o in old.operands]
        if old.op is Op.GETELEMENTPTR and not old.type.is_vector:
            return self._element_address(builder, old)
        if old.op is Op.LOAD and old.type.is_aggregate:
            return self._load(builder, old.type, old.address, old.align)
        if old.op is Op.STORE and old.stored_value.type.is_aggregate:
            self._store(builder, old.stored_value, old.address, old.align)
            return None
        if old.op is Op.BITCAST and old.type is old.source.type:
            return old.source
        if old.op is Op.ALLOCA and self._has_struct(old.element):
            old.align, old.element = old.align or self.layout.alignment(old.element), self._bytes(old.element)
        elif old.op is Op.CALL:
            old.flags = tuple(word for word in old.flags if word not in _FOREIGN_CONVENTIONS)
            old.argument_attributes = {n: self.attributes(each) for n, each in old.argument_attributes.items()}
            old.function_attributes = NO_ATTRIBUTES
        return builder.emit(old)

    def _element_address(self, builder: Builder, old: Instruction) -> Value:
        address = old.base
        offset, terms = self.layout.displacement(old.element, old.subscripts)
        steps: list[tuple[Value, Type]] = [(index, types.array(I8, scale)) for index, scale in terms]
        steps += [(Int(self.layout.index, offset), I8)] if offset else []
        for index, element in steps:  # a partial sum may leave the object, so only a lone step stays in bounds
            flags = old.flags if len(steps) == 1 else ()
            address = builder.emit(Instruction(old.op, old.type, [address, index], flags=flags, element=element))
        return address

    def _members(self, type: Type, align: int) -> list[tuple[Type, int, int]]:
        """The type, offset and known alignment of each."""
        body = self.layout.body(type)
        members = (
            self.layout.member(type, n) for n in range(body.count if body.kind == "array" else len(body.members))
        )
        return [(member, offset, _alignment_at(align, offset)) for member, offset in members]

    def _load(self, builder: Builder, type: Type, address: Value, align: int) -> Value:
        if not type.is_aggregate:
            return builder.load(type, address, align)
        value: Value = undef(type)
        for index, (member, offset, known) in enumerate(self._members(type, align)):
            value = builder.with_field(
                value, self._load(builder, member, builder.offset(address, offset), known), index
            )
        return value

    def _store(self, builder: Builder, value: Value, address: Value, align: int) -> None:
        if not value.type.is_aggregate:
            builder.store(value, address, align)
            return
        for index, (_, offset, known) in enumerate(self._members(value.type, align)):
            self._store(builder, builder.field(value, index), builder.offset(address, offset), known)
