"""LLVM's bitstream container: nested blocks of records, each record a code and a list of integers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.codes import BlockId

MAGIC = b"BC\xc0\xde"

_END_BLOCK, _ENTER_SUBBLOCK, _DEFINE_ABBREV, _UNABBREV_RECORD, _FIRST_ABBREV = range(5)
_LITERAL, _FIXED, _VBR, _ARRAY, _CHAR6, _BLOB = range(6)
_SETBID = 1
_CHAR6_ALPHABET = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
_TOP_LEVEL_WIDTH = 2
_WIDEST_FIELD_BYTES = 5  # that 32 bits can straddle

_Abbreviation: TypeAlias = list[tuple[int, int]]  # each operand's encoding, with its width or literal value


def damaged(fact: str) -> InputError:
    return InputError(f"the bitcode is damaged: {fact}", "compile the script again, or restore the file")


class StreamRecord(NamedTuple):
    code: int
    operands: list[int]


class StreamBlock(NamedTuple):
    """Where a block's entries lie, in bits. They are decoded only when asked for."""

    id: int
    width: int
    start: int
    end: int


class _Cursor:
    __slots__ = ("at", "data", "end")

    def __init__(self, data: bytes, at: int, end: int) -> None:
        self.data, self.at, self.end = data, at, end

    def fixed(self, width: int) -> int:
        at = self.at
        self.at += width
        if self.at > self.end:
            raise damaged("it ends in the middle of a block")
        byte = at >> 3
        window = int.from_bytes(self.data[byte : byte + _WIDEST_FIELD_BYTES], "little")
        return (window >> (at & 7)) & ((1 << width) - 1)

    def vbr(self, width: int) -> int:
        """A number in chunks of `width` bits, lowest first. The top bit of a chunk says that another follows."""
        more = 1 << (width - 1)
        value = self.fixed(width)
        if value < more:
            return value
        value -= more
        for shift in range(width - 1, 70, width - 1):
            chunk = self.fixed(width)
            value |= (chunk & (more - 1)) << shift
            if chunk < more:
                return value
        raise damaged("a number has more than 64 bits")

    def align(self) -> None:
        self.at += -self.at % 32

    def scalar(self, encoding: int, argument: int) -> int:
        if encoding == _LITERAL:
            return argument
        if encoding == _CHAR6:
            return _CHAR6_ALPHABET[self.fixed(6)]
        return self.fixed(argument) if encoding == _FIXED else self.vbr(argument)

    def subblock(self) -> StreamBlock:
        id, width = self.vbr(8), self.vbr(4)
        self.align()
        length = self.fixed(32) * 32
        if self.at + length > self.end:
            raise damaged("it ends in the middle of a block")
        if not 2 <= width <= 32:
            raise damaged("a block's header is invalid")
        self.at += length
        return StreamBlock(id, width, self.at - length, self.at)

    def abbreviation(self) -> _Abbreviation:
        operands = []
        for _ in range(self.vbr(5)):
            if self.fixed(1):
                operands.append((_LITERAL, self.vbr(8)))
                continue
            encoding = self.fixed(3)
            width = self.vbr(5) if encoding in (_FIXED, _VBR) else 6
            if not _FIXED <= encoding <= _BLOB or width > 32 or (encoding, width) == (_VBR, 1):
                raise damaged("an abbreviation is invalid")
            operands.append((encoding, width) if width else (_LITERAL, 0))
        encodings = [encoding for encoding, _ in operands]
        if _ARRAY in encodings[-2:-1] and encodings[-1] in (_FIXED, _VBR, _CHAR6):
            del encodings[-2:]
        if not encodings or encodings[0] == _BLOB or _ARRAY in encodings:
            raise damaged("an abbreviation is invalid")
        return operands

    def abbreviated(self, abbreviation: _Abbreviation) -> StreamRecord:
        values = []
        for encoding, argument in abbreviation:
            if encoding == _ARRAY:
                element, width = abbreviation[-1]
                values += [self.scalar(element, width) for _ in range(self.vbr(6))]
                break
            if encoding == _BLOB:
                length = self.vbr(6)
                self.align()
                values += [self.fixed(8) for _ in range(length)]
                self.align()
            else:
                values.append(self.scalar(encoding, argument))
        return StreamRecord(values.pop(0), values)


class Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._info: StreamBlock | None = None  # the BLOCKINFO block, whose abbreviations other blocks share
        self._shared: defaultdict[int, list[_Abbreviation]] | None = None

    def module(self) -> StreamBlock:
        cursor = _Cursor(self._data, 8 * len(MAGIC), 8 * len(self._data))
        while cursor.fixed(_TOP_LEVEL_WIDTH) == _ENTER_SUBBLOCK:
            if (block := cursor.subblock()).id == BlockId.MODULE:
                return block
            if block.id == BlockId.BLOCKINFO:
                self._info = self._info or block
        raise damaged("it holds no module")

    def entries(self, block: StreamBlock) -> Iterator[StreamRecord | StreamBlock]:
        """The records and inner blocks of `block`, in order."""
        if self._info and self._shared is None:
            self._shared = self._read_info(self._info)
        abbreviations = list(self._shared[block.id]) if self._shared else []
        for entry in self._decode(block, abbreviations):
            if isinstance(entry, list):
                abbreviations.append(entry)
            elif isinstance(entry, StreamBlock) and entry.id == BlockId.BLOCKINFO:
                self._info = self._info or entry
            else:
                yield entry

    def records(self, block: StreamBlock) -> Iterator[StreamRecord]:
        return (entry for entry in self.entries(block) if isinstance(entry, StreamRecord))

    def _read_info(self, block: StreamBlock) -> defaultdict[int, list[_Abbreviation]]:
        shared = defaultdict(list)
        subject: int = BlockId.BLOCKINFO
        for entry in self._decode(block, []):
            if isinstance(entry, list):
                shared[subject].append(entry)
            elif isinstance(entry, StreamRecord) and entry.code == _SETBID and entry.operands:
                subject = entry.operands[0]
        return shared

    def _decode(
        self, block: StreamBlock, known: list[_Abbreviation]
    ) -> Iterator[StreamRecord | StreamBlock | _Abbreviation]:
        cursor = _Cursor(self._data, block.start, block.end)
        while (kind := cursor.fixed(block.width)) != _END_BLOCK:
            if kind == _UNABBREV_RECORD:
                yield StreamRecord(cursor.vbr(6), [cursor.vbr(6) for _ in range(cursor.vbr(6))])
            elif kind == _ENTER_SUBBLOCK:
                yield cursor.subblock()
            elif kind == _DEFINE_ABBREV:
                yield cursor.abbreviation()
            elif kind - _FIRST_ABBREV < len(known):
                yield cursor.abbreviated(known[kind - _FIRST_ABBREV])
            else:
                raise damaged("a record uses an abbreviation that is not defined")


class Writer:
    """Writes blocks and records with no abbreviations."""

    def __init__(self) -> None:
        self.data = bytearray(MAGIC)
        self._pending = self._pending_bits = 0

    @contextmanager
    def block(self, id: int) -> Iterator[None]:
        self._fixed(_ENTER_SUBBLOCK, _TOP_LEVEL_WIDTH)
        self._vbr(id, 8)
        self._vbr(_TOP_LEVEL_WIDTH, 4)
        self._align()
        self._fixed(0, 32)
        start = len(self.data)
        yield
        self._fixed(_END_BLOCK, _TOP_LEVEL_WIDTH)
        self._align()
        self.data[start - 4 : start] = ((len(self.data) - start) // 4).to_bytes(4, "little")

    def record(self, code: int, operands: Sequence[int]) -> None:
        self._fixed(_UNABBREV_RECORD, _TOP_LEVEL_WIDTH)
        for value in (code, len(operands), *operands):
            self._vbr(value, 6)

    def _fixed(self, value: int, width: int) -> None:
        self._pending |= value << self._pending_bits
        self._pending_bits += width
        if self._pending_bits >= 32:
            self.data += (self._pending & 0xFFFFFFFF).to_bytes(4, "little")
            self._pending >>= 32
            self._pending_bits -= 32

    def _vbr(self, value: int, width: int) -> None:
        more = 1 << (width - 1)
        while value >= more:
            self._fixed((value & (more - 1)) | more, width)
            value >>= width - 1
        self._fixed(value, width)

    def _align(self) -> None:
        self._fixed(0, -self._pending_bits % 32)
