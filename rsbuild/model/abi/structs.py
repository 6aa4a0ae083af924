"""A C struct, declared in Python so that its offsets, its bytes and its C text all come from one list.

Every member is aligned to its own size. No member is wider than a pointer, so that holds on each of our targets.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rsbuild.model.alignment import round_up

_CODES = {"bool": "?", "uint32_t": "I", "float": "f"}  # as the `struct` module has them
_WORDS = ("size_t", "uintptr_t")
_WORD_CODES = {32: "I", 64: "Q"}


@dataclass(frozen=True)
class Members:
    """One or more members of one type, as in `uint32_t width, height;`."""

    type: str | Struct  # as C spells it; a function pointer has {} for its name
    names: str  # separated by spaces
    note: str = ""
    count: int = 0  # if each is an array
    at: int | None = None  # the first one's offset, if RenderScript has private bytes before it
    heading: str = ""  # says something of this and the following members

    def code(self, bits: int) -> str:
        assert isinstance(self.type, str)
        return _WORD_CODES[bits] if "*" in self.type or self.type in _WORDS else _CODES[self.type]


@dataclass(frozen=True)
class Arrangement:
    offsets: Mapping[str, int]
    gaps: Mapping[str, int]  # the bytes that precede each member that has `at`
    size: int
    alignment: int
    format: str  # for the `struct` module


class Struct:
    def __init__(self, name: str, *members: Members, note: str = "") -> None:
        self.name, self.members, self.note = name, members, note
        self._arrangements: dict[int, Arrangement] = {}

    def arrangement(self, bits: int) -> Arrangement:
        if bits not in self._arrangements:
            self._arrangements[bits] = self._arrange(bits)
        return self._arrangements[bits]

    def offsets(self, bits: int) -> Mapping[str, int]:
        return self.arrangement(bits).offsets

    def size(self, bits: int) -> int:
        return self.arrangement(bits).size

    def row(self, **values: Any) -> list[Any]:
        """The values in the order of memory, with arrays and inner structs spread out. What is left out is 0.

        An array's value is a sequence, which may be short, and an inner struct's is one of its own rows.
        """
        if unknown := values.keys() - self._widths.keys():
            raise TypeError(f"{self.name} has no {', '.join(unknown)}")
        row: list[Any] = []
        for name, width in self._widths.items():
            if width is None:
                row.append(values.get(name, 0))
            else:
                given = values.get(name, ())
                assert len(given) <= width
                row += [*given, *[0] * (width - len(given))]
        return row

    def pack(self, bits: int, /, **values: Any) -> bytes:
        return self.pack_row(bits, self.row(**values))

    def pack_row(self, bits: int, row: list[Any]) -> bytes:
        return struct.pack(f"<{self.arrangement(bits).format}", *row)

    def unpack(self, bits: int, data: bytes) -> dict[str, Any]:
        """For a struct of single numbers and pointers."""
        return dict(zip(self._widths, struct.unpack(f"<{self.arrangement(bits).format}", data), strict=True))

    def each_member(self) -> Iterator[tuple[str, Members]]:
        return ((name, members) for members in self.members for name in members.names.split())

    @cached_property
    def _widths(self) -> dict[str, int | None]:
        """How many values each array or inner struct spreads into; None for a member that is one value."""
        return {
            name: len(members.type.row()) * (members.count or 1)
            if isinstance(members.type, Struct)
            else members.count or None
            for name, members in self.each_member()
        }

    def _arrange(self, bits: int) -> Arrangement:
        offsets, gaps, end, widest, format = {}, {}, 0, 1, ""
        for name, members in self.each_member():
            if isinstance(members.type, Struct):
                inner = members.type.arrangement(bits)
                code, size, alignment = inner.format, inner.size, inner.alignment
            else:
                code = members.code(bits)
                size = alignment = struct.calcsize(f"<{code}")
            offsets[name] = round_up(end, alignment)
            if members.at is not None and name == members.names.split()[0]:
                offsets[name], gaps[name] = members.at, members.at - end
            format += "x" * (offsets[name] - end) + code * (members.count or 1)
            end, widest = offsets[name] + size * (members.count or 1), max(widest, alignment)
        return Arrangement(offsets, gaps, round_up(end, widest), widest, format + "x" * (-end % widest))
