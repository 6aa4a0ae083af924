"""What pointer parameters point at. LLVM forgets this as it reads, but the bitcode's own type table has it."""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import spell
from rsbuild.frontend.bitcode.bitstream import Reader, Record

TYPE_BLOCK = 17
NUMENTRY, VOID, FLOAT, DOUBLE, LABEL, OPAQUE, INTEGER, POINTER, FUNCTION_OLD, HALF, ARRAY, VECTOR = range(1, 13)
STRUCT_ANON, STRUCT_NAME, STRUCT_NAMED, FUNCTION, OPAQUE_POINTER = 18, 19, 20, 21, 25
MODULE_VERSION, MODULE_GLOBALVAR, MODULE_FUNCTION = 1, 7, 8

_UNSIZED = types.keyword("opaque")
_FLOATS = {HALF: types.HALF, FLOAT: types.FLOAT, DOUBLE: types.DOUBLE}


class TypeTable:
    """Read only from bitcode that LLVM has accepted. A pointee's structs are in `structs`."""

    def __init__(self, bitcode: bytes) -> None:
        self.structs: dict[Type, Type] = {}
        self._types: list[Type] = []
        self._records: list[Record] = []
        self._definitions: list[int] = []  # the type of each function that has a body, in order
        reader, name_fields = Reader(bitcode), 0
        for entry in reader.entries(reader.module()):
            if not isinstance(entry, Record):
                if entry.id == TYPE_BLOCK:
                    self._read_types(list(reader.records(entry)))
            elif entry.code == MODULE_VERSION:
                name_fields = 2 if entry.operands[0] >= 2 else 0
            elif entry.code == MODULE_FUNCTION:
                type_id, _, is_declaration = entry.operands[name_fields : name_fields + 3]
                if not is_declaration:
                    self._definitions.append(type_id)

    def pointees(self, definition: int) -> list[Type | None]:
        """For each parameter of the module's nth defined function, what it points at, if that has a size."""
        code, operands = self._records[self._definitions[definition]]
        if code == POINTER:
            code, operands = self._records[operands[0]]
        parameters = (self._records[id] for id in operands[3 if code == FUNCTION_OLD else 2 :])
        found = (self._types[p.operands[0]] if p.code == POINTER else _UNSIZED for p in parameters)
        return [None if type is _UNSIZED else type for type in found]

    def _read_types(self, records: list[Record]) -> None:
        name = ""
        for record in records:
            if record.code == STRUCT_NAME:
                name = bytes(c & 0xFF for c in record.operands).decode(errors="surrogateescape")
            elif record.code != NUMENTRY:
                type = self._convert(*record)
                if record.code == STRUCT_NAMED and name and type is not _UNSIZED:
                    label = types.named("%" + spell(name))
                    type = label if self.structs.setdefault(label, type) is type else type
                if record.code in (STRUCT_NAMED, OPAQUE):
                    name = ""
                self._types.append(type)
                self._records.append(record)

    def _convert(self, code: int, operands: list[int]) -> Type:
        if code == INTEGER:
            return types.integer(operands[0])
        if code in (POINTER, OPAQUE_POINTER):
            return types.PTR
        if code not in (ARRAY, VECTOR, STRUCT_ANON, STRUCT_NAMED):
            return _FLOATS.get(code, _UNSIZED)
        ids = operands[1:2] if code in (ARRAY, VECTOR) else operands[1:]
        members = [self._types[id] if id < len(self._types) else _UNSIZED for id in ids]
        if _UNSIZED in members:
            return _UNSIZED
        if code in (ARRAY, VECTOR):
            return (types.array if code == ARRAY else types.vector)(members[0], operands[0])
        return types.struct(members, packed=bool(operands[0]))
