"""Makes a `DataType` of a C type, with the sizes and offsets that clang gives it on one word size.

The syntax tree has no layouts, so we ask: each `sizeof` and `offsetof` becomes an element of an array in the generated
code, and the answers are read from the module. A script is therefore described twice. The first time only collects
the questions, and its result is dropped.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.values import Int
from rsbuild.frontend.bitcode.datatypes import UNKNOWN
from rsbuild.frontend.source import ctypes as c
from rsbuild.frontend.source.entries import type_code
from rsbuild.frontend.source.tokens import rewrite_tokens
from rsbuild.model.script import C_SCALARS, DataType, Parameter

_ANSWERS = "__rs_answers"


def place_of_type(type: c.CType) -> str:
    """A C expression that has this type. It is never evaluated."""
    return f"(*({type_code(type)} *)0)"


class Layouts:
    def __init__(self, spell_member: Callable[[str], str] = rewrite_tokens) -> None:
        self._spell_member = spell_member  # as the unit has it
        self._answers: dict[str, int] = {}
        self.structs: dict[c.RecordBody, DataType] = {}  # all that have been described, inner ones first

    @property
    def code(self) -> str:
        return f"int {_ANSWERS}[] = {{{', '.join(['0', *self._answers])}}};\n"

    def read_answers(self, module: Module) -> None:
        """Takes the array out of the module again."""
        array = module.globals.pop(_ANSWERS).initializer
        assert array
        for position, question in enumerate(self._answers, 1):
            answer = array.lane(position)
            self._answers[question] = answer.value if isinstance(answer, Int) else 0
        self.structs.clear()

    def size_of(self, place: str) -> int:
        return self._answers.setdefault(f"sizeof({place})", 1)

    def offset_of(self, place: str, field: str) -> int:
        return self._answers.setdefault(f"__builtin_offsetof(__typeof__({place}), {field})", 1)

    def describe(self, type: c.CType, place: str) -> DataType:
        """`place` is a C expression of that type."""
        if isinstance(type, c.Void | c.FunctionType) or not _is_complete(type):
            return UNKNOWN
        size = self.size_of(place)
        match type:
            case c.Scalar(word_sized=""):
                return DataType(C_SCALARS[type.name], size) if type.name in C_SCALARS else _opaque(size)
            case c.Scalar():
                sign = C_SCALARS[type.name][0]
                return DataType(f"{sign}{8 * size}", size, word_sized=True)
            case c.Enum():
                return DataType(f"i{8 * size}", size)
            case c.Vector():
                return DataType(C_SCALARS[type.element.name], size, type.lanes)
            case c.Handle() | c.Matrix():
                return DataType(type.name, size)
            case c.PointerTo():
                pointee = self.describe(type.target, f"(*{place})")
                return DataType("pointer", size, name=_name_of(type.target), pointee=pointee)
            case c.Array():
                element = self.describe(type.element, f"{place}[0]")
                count = size // (element.size or 1) * (element.count or 1)
                return replace(element, size=size, count=count) if element.size else _opaque(size)
            case c.Record() if _is_plain(type):
                return self._struct(type, place, size)
        return _opaque(size)

    def _struct(self, record: c.Record, place: str, size: int) -> DataType:
        if record.body not in self.structs:
            fields = []
            for field in record.fields:
                member = self._spell_member(field.name)
                type = self.describe(field.type, f"{place}.{member}")
                fields.append(Parameter(field.name, type, self.offset_of(place, member)))
            self.structs[record.body] = DataType("struct", size, name=record.name, fields=tuple(fields))
        return self.structs[record.body]


def _opaque(size: int) -> DataType:
    """For what only an old kernel's pointers may point at, such as a union."""
    return DataType("struct", size, exact=False)


def _is_complete(type: c.CType) -> bool:
    return type.is_complete if isinstance(type, c.Record) else not (isinstance(type, c.Array) and type.length is None)


def _is_plain(record: c.Record) -> bool:
    """Whether each field has a name and bytes of its own, and none leads on to other memory."""

    def is_pointer(type: c.CType) -> bool:
        return is_pointer(type.element) if isinstance(type, c.Array) else isinstance(type, c.PointerTo)

    return not record.is_union and all(f.name and not f.is_bit_field and not is_pointer(f.type) for f in record.fields)


def _name_of(type: c.CType) -> str:
    """What a pointer is said to point at: `float4`, or a struct's name."""
    match type:
        case c.Scalar() | c.Handle() | c.Matrix() | c.Record():
            return type.name
        case c.Vector():
            return f"{type.element.name}{type.lanes}"
    return "int" if isinstance(type, c.Enum) else "void"
