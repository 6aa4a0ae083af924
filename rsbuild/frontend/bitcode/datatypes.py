"""Describes IR types in a script author's terms, from whatever clues the bitcode keeps."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import replace
from functools import cached_property

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import unspell
from rsbuild.frontend.bitcode import metadata
from rsbuild.frontend.bitcode.type_table import TypeTable
from rsbuild.model import limits
from rsbuild.model.abi.numbers import OBJECT_TYPES
from rsbuild.model.alignment import round_up
from rsbuild.model.script import C_SCALARS, LANE_SIZES, MATRIX_TYPES, DataType, Parameter

UNKNOWN = DataType("i8", 0, exact=False)

_VECTOR_NAME = re.compile(r"([a-z]+)(2|3|4|8|16)?")
_STRUCT_NAME = re.compile(r"(?:struct\.|union\.)?(.*?)(?:\.\d+)*", re.DOTALL)


def named_number(name: str) -> DataType | None:
    """The scalar or vector type that C calls `name`."""
    found = _VECTOR_NAME.fullmatch(name)
    if not found or found[1] not in C_SCALARS:
        return None
    scalar, lanes = C_SCALARS[found[1]], int(found[2] or 1)
    room = 4 if lanes == 3 else lanes
    return DataType(scalar, LANE_SIZES[scalar] * room, lanes)


def is_padding(type: Type) -> bool:
    """Whether a struct's member could be the padding that front ends from version 2410 write out."""
    return type.kind == "array" and type.element is types.I8


class Describer:
    def __init__(self, module: Module, bitcode: bytes | None) -> None:
        self.module = module
        self.layout = Layout(module)
        self._bitcode = bitcode
        self._known: dict[Type, DataType] = {}

    def describe(self, type: Type, spelling: str = "") -> DataType:
        """`spelling` is the type's name in the source, where the metadata has it."""
        if type not in self._known:
            limits.check_size("a variable or cell", self.layout.size(type), limits.DATA_BYTES)
            self._known[type] = self._describe(type)
        plain = self._known[type]
        if spelling.startswith("*") and plain.scalar == "pointer":
            return replace(plain, name=spelling[1:])
        if (number := named_number(spelling)) and number.size == plain.size:
            return number
        if plain.scalar == "struct" and not plain.name and not plain.count:
            if spelling in OBJECT_TYPES + MATRIX_TYPES:
                return DataType(spelling, plain.size)
            if spelling in self.exported_structs and spelling.isidentifier() and self.is_struct(type):
                return self._struct(type, spelling)
        return plain

    def is_struct(self, type: Type) -> bool:
        return self.layout.body(type).kind == "struct"

    def pointee(self, function: Function, position: int) -> Type | None:
        """What a parameter points at, if the bitcode tells and it has a size."""
        attributes = function.arguments[position].attributes
        if stated := attributes.pointee("sret") or attributes.pointee("byval"):
            return stated
        return self._table.pointees(self._definitions[function])[position] if self._table else None

    def pointed_at(self, function: Function, position: int) -> DataType:
        """The cell behind a pointer. `void *` and `char *` look alike, so neither has a size."""
        pointee = self.pointee(function, position)
        return UNKNOWN if pointee in (None, types.I8) else self.describe(pointee)

    def passed(self, function: Function, position: int) -> DataType:
        """The value that a parameter carries, which the front end has lowered for ARM."""
        argument = function.arguments[position]
        if argument.type.is_pointer:
            return self.pointed_at(function, position)
        return self.by_value(argument.type, argument.attributes)

    def by_value(self, type: Type, attributes: Container[str]) -> DataType:
        """A value in registers. An array there stands for a struct, and an extension tells the signedness."""
        plain = self.describe(type)
        if type.kind == "array":
            return DataType("struct", plain.size, exact=False)
        if type in (types.I8, types.I16) and ("zeroext" in attributes or "signext" in attributes):
            return replace(plain, scalar=f"{'u' if 'zeroext' in attributes else 'i'}{type.bits}", exact=True)
        return plain

    def listed_struct(self, name: str) -> DataType | None:
        """An exported struct of plain numbers, from the metadata alone. Each is aligned to its own size."""
        fields, end = [], 0
        for field, spelling in self.exported_structs[name]:
            if not (number := named_number(spelling)):
                return None
            fields.append(Parameter(field, number, round_up(end, number.size)))
            end = fields[-1].offset + number.size
        alignment = max((field.type.size for field in fields), default=1)
        return DataType("struct", round_up(end, alignment), name=name, fields=tuple(fields))

    @cached_property
    def exported_structs(self) -> dict[str, list[list[str]]]:
        """The name and type name of each field, for each struct that the script shares with Java."""
        names = (name for (name,) in metadata.rows(self.module, "#rs_export_type", 1))
        return {name: metadata.rows(self.module, f"%{name}", 2) for name in names}

    @cached_property
    def _table(self) -> TypeTable | None:
        if self._bitcode is None:
            return None
        table = TypeTable(self._bitcode)
        self.layout = Layout(Module(data_layout=self.module.data_layout, structs=table.structs | self.module.structs))
        return table

    @cached_property
    def _definitions(self) -> dict[Function, int]:
        return {function: position for position, function in enumerate(self.module.definitions())}

    def _describe(self, type: Type) -> DataType:
        size = self.layout.size(type)
        if type.kind == "array":
            element = self.describe(type.element)
            return replace(element, size=size, count=type.count * (element.count or 1))
        if type.is_aggregate:
            return self._struct(type, _source_name(type))
        if type.is_pointer:
            return DataType("pointer", size, type.lanes)
        if type.is_float:
            return DataType(f"f{type.scalar.bits}", size, type.lanes)
        if type is types.I1:
            return DataType("bool", size)
        if type.is_int and type.scalar.bits in (8, 16, 32, 64):
            return DataType(f"i{type.scalar.bits}", size, type.lanes, exact=False)
        return DataType("struct", size, exact=False)

    def _struct(self, type: Type, name: str) -> DataType:
        size = self.layout.size(type)
        if name in OBJECT_TYPES + MATRIX_TYPES:
            return DataType(name, size)
        return DataType("struct", size, name=name, fields=self._fields(type, self.exported_structs.get(name, [])))

    def _fields(self, struct: Type, listed: list[list[str]]) -> tuple[Parameter, ...]:
        """Pairs the metadata's fields with the IR's members; gives nothing unless the pairing is certain."""
        members = list(zip(self.layout.body(struct).members, self.layout.offsets(struct), strict=True))
        if len(members) != len(listed):
            members = [(type, offset) for type, offset in members if not is_padding(type)]
        if len(members) != len(listed) or not all(name.isidentifier() for name, _ in listed):
            return ()
        return tuple(
            Parameter(name, self.describe(type, spelling), offset)
            for (name, spelling), (type, offset) in zip(listed, members, strict=True)
        )


def _source_name(struct: Type) -> str:
    """`Point` for `%struct.Point.12`. Early front ends call a struct that only a typedef names `anon`."""
    found = _STRUCT_NAME.fullmatch(unspell(struct.text[1:])) if struct.kind == "named" else None
    return found[1] if found and found[1].isidentifier() and found[1] != "anon" else ""
