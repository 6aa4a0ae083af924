"""Rewrites bitcode in the LLVM 2.x encoding (API 11 to 13) into the oldest encoding that LLVM still reads.

Three things changed in LLVM 3.0: some record codes; struct names moved into the type table; and a type has to follow
those it uses, unless it is a named struct. Sorting the types renumbers them wherever they are mentioned.
"""

from __future__ import annotations

import enum
from collections.abc import Iterator
from itertools import chain, cycle
from typing import NamedTuple

from rsbuild.compiler.ir.tokens import unsupported
from rsbuild.frontend.bitcode.bitstream import Reader, StreamBlock, StreamRecord, Writer, damaged
from rsbuild.frontend.bitcode.codes import BlockId, ConstantCode, FunctionCode, MetadataCode, ModuleCode
from rsbuild.frontend.bitcode.legacy_types import OldTypes

_NEW_CODES: dict[int, dict[int, int]] = {
    BlockId.FUNCTION: {FunctionCode.OLD_CALL: FunctionCode.CALL, FunctionCode.OLD_DEBUG_LOC: FunctionCode.DEBUG_LOC},
    BlockId.METADATA: {
        MetadataCode.OLD_NODE: MetadataCode.NODE,
        MetadataCode.OLD_FN_NODE: MetadataCode.FN_NODE,
        MetadataCode.OLD_NAMED_NODE: MetadataCode.NAMED_NODE,
    },
    BlockId.METADATA_ATTACHMENT: {MetadataCode.OLD_ATTACHMENT: MetadataCode.ATTACHMENT},
}


class _Operand(enum.Enum):
    TYPE = enum.auto()
    VALUE = enum.auto()  # its type follows it, but only if the value is not yet defined
    OTHER = enum.auto()


_TYPE, _VALUE, _OTHER = _Operand.TYPE, _Operand.VALUE, _Operand.OTHER


class _Operands(NamedTuple):
    """What the numbers of a record are: those with which it starts, and those that repeat to its end."""

    first: tuple[_Operand, ...] = ()
    repeated: tuple[_Operand, ...] = (_OTHER,)


# The records that mention types, by block and code.
_OPERANDS: dict[int, dict[int, _Operands]] = {
    BlockId.MODULE: dict.fromkeys((ModuleCode.GLOBALVAR, ModuleCode.FUNCTION, ModuleCode.ALIAS), _Operands((_TYPE,))),
    BlockId.CONSTANTS: {
        ConstantCode.SETTYPE: _Operands((_TYPE,)),
        ConstantCode.CE_CAST: _Operands((_OTHER, _TYPE)),
        ConstantCode.CE_GEP: _Operands(repeated=(_TYPE, _OTHER)),
        ConstantCode.CE_INBOUNDS_GEP: _Operands(repeated=(_TYPE, _OTHER)),
        ConstantCode.CE_EXTRACTELT: _Operands((_TYPE, _OTHER, _TYPE)),
        ConstantCode.CE_CMP: _Operands((_TYPE,)),
        ConstantCode.CE_SHUFVEC_EX: _Operands((_TYPE,)),
        ConstantCode.BLOCKADDRESS: _Operands((_TYPE,)),
    },
    BlockId.METADATA: dict.fromkeys((MetadataCode.NODE, MetadataCode.FN_NODE), _Operands(repeated=(_TYPE, _OTHER))),
    BlockId.FUNCTION: {
        FunctionCode.BINOP: _Operands((_VALUE,)),
        FunctionCode.CAST: _Operands((_VALUE, _TYPE)),
        FunctionCode.GEP: _Operands(repeated=(_VALUE,)),
        FunctionCode.INBOUNDS_GEP: _Operands(repeated=(_VALUE,)),
        FunctionCode.SELECT: _Operands((_VALUE,)),
        FunctionCode.VSELECT: _Operands((_VALUE, _OTHER, _VALUE)),
        FunctionCode.EXTRACTELT: _Operands((_VALUE,)),
        FunctionCode.INSERTELT: _Operands((_VALUE,)),
        FunctionCode.SHUFFLEVEC: _Operands((_VALUE, _OTHER, _VALUE)),
        FunctionCode.CMP: _Operands((_VALUE,)),
        FunctionCode.CMP2: _Operands((_VALUE,)),
        FunctionCode.RET: _Operands((_VALUE,)),
        FunctionCode.SWITCH: _Operands((_TYPE,)),
        FunctionCode.INDIRECTBR: _Operands((_TYPE,)),
        FunctionCode.PHI: _Operands((_TYPE,)),
        FunctionCode.ALLOCA: _Operands((_TYPE, _TYPE)),
        FunctionCode.LOAD: _Operands((_VALUE,)),
        FunctionCode.STORE: _Operands((_VALUE,)),
        FunctionCode.VAARG: _Operands((_TYPE, _OTHER, _TYPE)),
        FunctionCode.EXTRACTVAL: _Operands((_VALUE,)),
        FunctionCode.INSERTVAL: _Operands((_VALUE, _VALUE)),
        FunctionCode.CALL: _Operands((_OTHER, _OTHER, _VALUE)),
    },
}
_WITHOUT_RESULT = frozenset({
    FunctionCode.DECLAREBLOCKS, FunctionCode.RET, FunctionCode.BR, FunctionCode.SWITCH, FunctionCode.UNREACHABLE,
    FunctionCode.STORE, FunctionCode.INDIRECTBR, FunctionCode.DEBUG_LOC, FunctionCode.DEBUG_LOC_AGAIN,
})  # fmt: skip
_IS_DECLARATION = 2  # the position of this field in a function's record
_CALLEE = 2  # and of this one in a call's


def upgrade(bitcode: bytes) -> bytes:
    """Bitcode in any later encoding comes back as it is."""
    reader = Reader(bitcode)
    blocks: dict[int, StreamBlock] = {}
    for entry in reader.entries(reader.module()):
        if isinstance(entry, StreamBlock):
            if entry.id == BlockId.TYPE:
                return bitcode
            blocks[entry.id] = entry
    if BlockId.OLD_TYPE not in blocks:
        return bitcode
    names = reader.records(blocks[BlockId.OLD_TYPE_SYMTAB]) if BlockId.OLD_TYPE_SYMTAB in blocks else ()
    try:
        upgrader = _Upgrader(reader, OldTypes(reader.records(blocks[BlockId.OLD_TYPE]), names))
        upgrader.copy(reader.module())
    except (LookupError, ValueError):
        raise damaged("a record refers to a type or value that does not exist") from None
    return bytes(upgrader.writer.data)


class _Upgrader:
    def __init__(self, reader: Reader, types: OldTypes) -> None:
        self.writer = Writer()
        self._reader, self._types = reader, types
        self._values: list[int | None] = []  # the old type of each value so far; unknown for most instructions
        self._bodies: list[int] = []  # the types of the functions whose bodies are still to come
        self._constant_type: int | None = None

    def copy(self, block: StreamBlock) -> None:
        if block.id == BlockId.OLD_TYPE:
            self._types.write(self.writer)
        elif block.id == BlockId.FUNCTION:
            outer = len(self._values)
            self._values += self._types.signature(self._bodies.pop(0))[1]
            self._copy_entries(block)
            del self._values[outer:]
        elif block.id != BlockId.OLD_TYPE_SYMTAB:
            self._copy_entries(block)

    def _copy_entries(self, block: StreamBlock) -> None:
        new_codes, kinds = _NEW_CODES.get(block.id, {}), _OPERANDS.get(block.id, {})
        with self.writer.block(block.id):
            for entry in self._reader.entries(block):
                if isinstance(entry, StreamBlock):
                    self.copy(entry)
                    continue
                record = StreamRecord(new_codes.get(entry.code, entry.code), entry.operands)
                renumbered = self._renumber(record.operands, kinds.get(record.code, _Operands()))
                self.writer.record(record.code, list(renumbered))
                self._count_value(block.id, record)

    def _renumber(self, operands: list[int], kinds: _Operands) -> Iterator[int]:
        rest = iter(operands)
        for kind, operand in zip(chain(kinds.first, cycle(kinds.repeated)), rest, strict=False):
            yield self._types.new_id(operand) if kind is _TYPE else operand
            if kind is _VALUE and operand >= len(self._values):
                yield self._types.new_id(next(rest, -1))

    def _count_value(self, block: int, record: StreamRecord) -> None:
        """Values are numbered in the order that they appear, so one with a higher number is not yet defined."""
        code, operands = record
        if block == BlockId.MODULE and code in _OPERANDS[BlockId.MODULE]:
            self._values.append(operands[0])
            if code == ModuleCode.FUNCTION and not operands[_IS_DECLARATION]:
                self._bodies.append(operands[0])
        elif block == BlockId.CONSTANTS and code == ConstantCode.SETTYPE:
            self._constant_type = operands[0]
        elif block == BlockId.CONSTANTS:
            self._values.append(self._constant_type)
        elif block == BlockId.FUNCTION and self._has_result(record):
            self._values.append(None)

    def _has_result(self, instruction: StreamRecord) -> bool:
        if instruction.code != FunctionCode.CALL:
            return instruction.code not in _WITHOUT_RESULT
        if (type := self._values[instruction.operands[_CALLEE]]) is None:
            raise unsupported("a call through a function pointer")
        return not self._types.is_void(self._types.signature(type)[0])
