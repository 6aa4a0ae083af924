"""What pointer parameters point at. LLVM forgets this as it reads, but the bitcode's own type table has it."""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import spell
from rsbuild.frontend.bitcode.bitstream import Reader, StreamRecord
from rsbuild.frontend.bitcode.codes import BlockId, ModuleCode, TypeCode

_UNSIZED = types.keyword("opaque")
_FLOATS: dict[int, Type] = {TypeCode.HALF: types.HALF, TypeCode.FLOAT: types.FLOAT, TypeCode.DOUBLE: types.DOUBLE}


class TypeTable:
    """Read only from bitcode that LLVM has accepted. A pointee's structs are in `structs`."""

    def __init__(self, bitcode: bytes) -> None:
        self.structs: dict[Type, Type] = {}
        self._types: list[Type] = []
        self._records: list[StreamRecord] = []
        self._definitions: list[int] = []  # the type of each function that has a body, in order
        reader, name_fields = Reader(bitcode), 0
        for entry in reader.entries(reader.module()):
            if not isinstance(entry, StreamRecord):
                if entry.id == BlockId.TYPE:
                    self._read_types(list(reader.records(entry)))
            elif entry.code == ModuleCode.VERSION:
                # From version 2, a record starts with the offset and size of its name in the string table.
                name_fields = 2 if entry.operands[0] >= 2 else 0
            elif entry.code == ModuleCode.FUNCTION:
                type_id, _, is_declaration = entry.operands[name_fields : name_fields + 3]
                if not is_declaration:
                    self._definitions.append(type_id)

    def pointees(self, definition: int) -> list[Type | None]:
        """For each parameter of the module's nth defined function, what it points at, if that has a size."""
        code, operands = self._records[self._definitions[definition]]
        if code == TypeCode.POINTER:
            code, operands = self._records[operands[0]]
        # The record starts with a mark for `...`, the attributes if it is old, and the result.
        first_parameter = 3 if code == TypeCode.FUNCTION_OLD else 2
        parameters = (self._records[id] for id in operands[first_parameter:])
        found = (self._types[p.operands[0]] if p.code == TypeCode.POINTER else _UNSIZED for p in parameters)
        return [None if type is _UNSIZED else type for type in found]

    def _read_types(self, records: list[StreamRecord]) -> None:
        name = ""
        for record in records:
            if record.code == TypeCode.STRUCT_NAME:
                name = bytes(c & 0xFF for c in record.operands).decode(errors="surrogateescape")
            elif record.code != TypeCode.NUMENTRY:
                type = self._convert(*record)
                if record.code == TypeCode.STRUCT_NAMED and name and type is not _UNSIZED:
                    label = types.named("%" + spell(name))
                    type = label if self.structs.setdefault(label, type) is type else type
                if record.code in (TypeCode.STRUCT_NAMED, TypeCode.OPAQUE):
                    name = ""
                self._types.append(type)
                self._records.append(record)

    def _convert(self, code: int, operands: list[int]) -> Type:
        if code == TypeCode.INTEGER:
            return types.integer(operands[0])
        if code in (TypeCode.POINTER, TypeCode.OPAQUE_POINTER):
            return types.PTR
        if code not in (TypeCode.ARRAY, TypeCode.VECTOR, TypeCode.STRUCT_ANON, TypeCode.STRUCT_NAMED):
            return _FLOATS.get(code, _UNSIZED)
        # An array or vector has its count and then its element; a struct, whether it is packed and then its members.
        ids = operands[1:2] if code in (TypeCode.ARRAY, TypeCode.VECTOR) else operands[1:]
        members = [self._types[id] if id < len(self._types) else _UNSIZED for id in ids]
        if _UNSIZED in members:
            return _UNSIZED
        if code in (TypeCode.ARRAY, TypeCode.VECTOR):
            return (types.array if code == TypeCode.ARRAY else types.vector)(members[0], operands[0])
        return types.struct(members, packed=bool(operands[0]))
