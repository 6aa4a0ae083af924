"""Rewrites bitcode in the LLVM 2.x encoding (API 11 to 13) into the oldest encoding that LLVM still reads.

Three things changed in LLVM 3.0: some record codes; struct names moved into the type table; and a type has to follow
those it uses, unless it is a named struct. Sorting the types renumbers them wherever they are mentioned.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, repeat

from rsbuild.compiler.ir.tokens import unsupported
from rsbuild.frontend.bitcode import type_table as codes
from rsbuild.frontend.bitcode.bitstream import MODULE_BLOCK, Block, Reader, Record, Writer, damaged
from rsbuild.frontend.bitcode.legacy_types import OLD_TYPE_BLOCK, TYPE_NAMES_BLOCK, OldTypes

_CONSTANTS_BLOCK, _FUNCTION_BLOCK, _METADATA_BLOCK, _ATTACHMENT_BLOCK = 11, 12, 15, 16
_MODULE_ALIAS, _SET_TYPE, _CALL = 9, 1, 34

_NEW_CODES = {
    _FUNCTION_BLOCK: {22: _CALL, 32: 35},  # call, debug location
    _METADATA_BLOCK: {2: 8, 3: 9, 5: 10},  # node, function-local node, named node
    _ATTACHMENT_BLOCK: {7: 11},
}

# Where types occur in each record, by block and code. `t` is a type, `.` any other number, and `v` a value, which its
# type follows only if it is not yet defined. What comes after `*` repeats.
_OPERANDS = {
    MODULE_BLOCK: {codes.MODULE_GLOBALVAR: "t", codes.MODULE_FUNCTION: "t", _MODULE_ALIAS: "t"},
    _CONSTANTS_BLOCK: {_SET_TYPE: "t", 11: ".t", 12: "*t.", 14: "t.t", 17: "t", 19: "t", 20: "*t.", 21: "t"},
    _METADATA_BLOCK: {8: "*t.", 9: "*t."},
    _FUNCTION_BLOCK: {
        2: "v", 3: "vt", 4: "*v", 5: "v", 6: "v", 7: "v", 8: "v.v", 9: "v", 10: "v", 12: "t", 16: "t", 19: "tt",
        20: "v", 23: "t.t", 24: "v", 26: "v", 27: "vv", 28: "v", 29: "v.v", 30: "*v", 31: "t", _CALL: "..v",
    },
}  # fmt: skip
# The number of blocks, ret, br, switch, unreachable, store, indirectbr and the debug locations.
_WITHOUT_RESULT = frozenset({1, 10, 11, 12, 15, 24, 31, 33, 35})


def upgrade(bitcode: bytes) -> bytes:
    """Bitcode in any later encoding comes back as it is."""
    reader = Reader(bitcode)
    blocks: dict[int, Block] = {}
    for entry in reader.entries(reader.module()):
        if isinstance(entry, Block):
            if entry.id == codes.TYPE_BLOCK:
                return bitcode
            blocks[entry.id] = entry
    if OLD_TYPE_BLOCK not in blocks:
        return bitcode
    names = reader.records(blocks[TYPE_NAMES_BLOCK]) if TYPE_NAMES_BLOCK in blocks else ()
    try:
        rewriter = _Rewriter(reader, OldTypes(reader.records(blocks[OLD_TYPE_BLOCK]), names))
        rewriter.copy(reader.module())
    except (LookupError, ValueError):
        raise damaged("a record refers to a type or value that does not exist") from None
    return bytes(rewriter.writer.data)


class _Rewriter:
    def __init__(self, reader: Reader, types: OldTypes) -> None:
        self.writer = Writer()
        self._reader, self._types = reader, types
        self._values: list[int | None] = []  # the old type of each value so far; unknown for most instructions
        self._bodies: list[int] = []  # the types of the functions whose bodies are still to come
        self._constant_type: int | None = None

    def copy(self, block: Block) -> None:
        if block.id == OLD_TYPE_BLOCK:
            self._types.write(self.writer)
        elif block.id == _FUNCTION_BLOCK:
            outer = len(self._values)
            self._values += self._types.signature(self._bodies.pop(0))[1]
            self._copy_entries(block)
            del self._values[outer:]
        elif block.id != TYPE_NAMES_BLOCK:
            self._copy_entries(block)

    def _copy_entries(self, block: Block) -> None:
        new_codes, patterns = _NEW_CODES.get(block.id, {}), _OPERANDS.get(block.id, {})
        with self.writer.block(block.id):
            for entry in self._reader.entries(block):
                if isinstance(entry, Block):
                    self.copy(entry)
                    continue
                record = Record(new_codes.get(entry.code, entry.code), entry.operands)
                self.writer.record(record.code, list(self._renumber(record.operands, patterns.get(record.code, ""))))
                self._count_value(block.id, record)

    def _renumber(self, operands: list[int], pattern: str) -> Iterator[int]:
        once, _, repeated = pattern.partition("*")
        rest = iter(operands)
        for kind, operand in zip(chain(once, chain.from_iterable(repeat(repeated or "."))), rest, strict=False):
            yield self._types.new_id(operand) if kind == "t" else operand
            if kind == "v" and operand >= len(self._values):
                yield self._types.new_id(next(rest, -1))

    def _count_value(self, block: int, record: Record) -> None:
        code, operands = record
        if block == MODULE_BLOCK and code in _OPERANDS[MODULE_BLOCK]:
            self._values.append(operands[0])
            if code == codes.MODULE_FUNCTION and not operands[2]:
                self._bodies.append(operands[0])
        elif block == _CONSTANTS_BLOCK and code == _SET_TYPE:
            self._constant_type = operands[0]
        elif block == _CONSTANTS_BLOCK:
            self._values.append(self._constant_type)
        elif block == _FUNCTION_BLOCK and code not in _WITHOUT_RESULT and (code != _CALL or self._returns(operands[2])):
            self._values.append(None)

    def _returns(self, callee: int) -> bool:
        if (type := self._values[callee]) is None:
            raise unsupported("a call through a function pointer")
        return not self._types.is_void(self._types.signature(type)[0])
