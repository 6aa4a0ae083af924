"""The type table of LLVM 2.x, in which any type may refer to a later one, and how to write it for LLVM 3."""

from __future__ import annotations

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from rsbuild.frontend.bitcode.bitstream import StreamRecord, Writer, damaged
from rsbuild.frontend.bitcode.codes import BlockId, TypeCode

# Which numbers of a type's record are other types.
_REFERENCES: dict[int, slice] = {
    TypeCode.POINTER: slice(0, 1),  # before the address space
    TypeCode.FUNCTION_OLD: slice(2, None),  # after the marks for `...` and for attributes
    TypeCode.OLD_STRUCT: slice(1, None),  # after the mark for a packed one
    TypeCode.ARRAY: slice(1, 2),  # after the count
    TypeCode.VECTOR: slice(1, 2),
}


class OldTypes:
    def __init__(self, records: Iterable[StreamRecord], names: Iterable[StreamRecord]) -> None:
        self._records = dict(enumerate(record for record in records if record.code != TypeCode.NUMENTRY))
        self._names = {
            id: name for _, (id, *name) in names if self._records[id].code in (TypeCode.OLD_STRUCT, TypeCode.OPAQUE)
        }
        self._new_ids = {old: new for new, old in enumerate(self._order())}

    def new_id(self, id: int) -> int:
        return self._new_ids[id]

    def is_void(self, id: int) -> bool:
        return self._records[id].code == TypeCode.VOID

    def signature(self, pointer: int) -> tuple[int, list[int]]:
        """The result and parameters of the function that a pointer type points at."""
        result, *parameters = self._uses(self._uses(pointer)[0])
        return result, parameters

    def write(self, writer: Writer) -> None:
        with writer.block(BlockId.TYPE):
            writer.record(TypeCode.NUMENTRY, [len(self._new_ids)])
            for id in self._new_ids:
                code, operands = self._records[id].code, list(self._records[id].operands)
                if code in _REFERENCES:
                    operands[_REFERENCES[code]] = map(self.new_id, self._uses(id))
                if name := self._names.get(id):
                    writer.record(TypeCode.STRUCT_NAME, name)
                if code == TypeCode.OLD_STRUCT:
                    code = TypeCode.STRUCT_NAMED if id in self._names else TypeCode.STRUCT_ANON
                writer.record(code, [0] if code == TypeCode.OPAQUE else operands)

    def _uses(self, id: int) -> list[int]:
        code, operands = self._records[id]
        return operands[_REFERENCES.get(code, slice(0))]

    def _order(self) -> list[int]:
        """Only a pointer to a named struct may come before its target, so each cycle gets one, with an empty name."""
        while True:
            needs = {
                id: [used for used in self._uses(id) if record.code != TypeCode.POINTER or used not in self._names]
                for id, record in self._records.items()
            }
            try:
                return list(TopologicalSorter(needs).static_order())
            except CycleError as error:
                structs = {
                    id for id in error.args[1] if self._records[id].code == TypeCode.OLD_STRUCT
                } - self._names.keys()
                if not structs:
                    raise damaged("a type contains itself") from None
                self._names |= {id: [] for id in structs}
