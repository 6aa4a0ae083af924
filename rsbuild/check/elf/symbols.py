"""A dynamic symbol table. An app may hold a million symbols, so they stay packed until something asks for them."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

ENTRY_BYTES = {32: 16, 64: 24}
_ENTRY = {32: struct.Struct("<IIIBBH"), 64: struct.Struct("<IBBHQQ")}
_NAME_AND_SECTION = {32: "<I10xH", 64: "<I2xH16x"}
_TYPES = {0: "NOTYPE", 1: "OBJECT", 2: "FUNC", 3: "SECTION", 4: "FILE", 5: "COMMON", 6: "TLS", 10: "IFUNC"}
_BINDINGS = {0: "LOCAL", 1: "GLOBAL", 2: "WEAK", 10: "UNIQUE"}
_VERSYM_HIDDEN = 0x8000
_VISIBILITIES = ("DEFAULT", "INTERNAL", "HIDDEN", "PROTECTED")


class DynamicSymbol(NamedTuple):
    name: str
    type: str  # FUNC, OBJECT and so on
    binding: str
    visibility: str
    size: int
    address: int
    defined: bool
    version: str  # that an import asks for, or a definition has
    is_hidden_version: bool  # only an import that asks for this version finds it

    @property
    def is_export(self) -> bool:
        """Whether `dlsym` finds it. The loader goes by binding alone, whatever the visibility."""
        return self.defined and self.binding in ("GLOBAL", "WEAK") and bool(self.name)


def string_at(strings: bytes, offset: int) -> str:
    return strings[offset : strings.index(b"\0", offset)].decode(errors="backslashreplace")


@dataclass(frozen=True)
class SymbolTable:
    """The reader has made sure that every name lies within `strings`."""

    bits: int = 32
    entries: bytes = b""
    strings: bytes = b""
    version_indices: bytes = b""  # two bytes a symbol, or none at all
    versions: Mapping[int, str] = field(default_factory=dict)

    def __iter__(self) -> Iterator[DynamicSymbol]:
        return map(self.__getitem__, range(len(self.entries) // ENTRY_BYTES[self.bits]))

    def __getitem__(self, index: int) -> DynamicSymbol:
        row = _ENTRY[self.bits].unpack_from(self.entries, index * ENTRY_BYTES[self.bits])
        if self.bits == 64:
            st_name, st_info, st_other, st_shndx, st_value, st_size = row
        else:
            st_name, st_value, st_size, st_info, st_other, st_shndx = row
        versym = int.from_bytes(self.version_indices[2 * index : 2 * index + 2], "little")
        return DynamicSymbol(
            string_at(self.strings, st_name),
            _TYPES.get(st_info & 15, "UNKNOWN"),
            _BINDINGS.get(st_info >> 4, "UNKNOWN"),
            _VISIBILITIES[st_other & 3],
            st_size,
            st_value,
            st_shndx != 0,
            self.versions.get(versym & ~_VERSYM_HIDDEN, ""),
            bool(versym & _VERSYM_HIDDEN),
        )

    def rows(self) -> Iterator[tuple[int, int]]:
        """Each symbol's `st_name` and `st_shndx`."""
        return struct.iter_unpack(_NAME_AND_SECTION[self.bits], self.entries)

    def exports(self, name: str) -> bool:
        """Answers for one name, without unpacking the others."""
        wanted = name.encode() + b"\0"
        if wanted not in self.strings:
            return False
        named = (index for index, (offset, _) in enumerate(self.rows()) if self.strings.startswith(wanted, offset))
        return any(self[index].is_export for index in named)

    def plain_exports(self) -> set[str]:
        """Those that start with no underscore, which leaves out mangled names and the toolchain's own."""
        strings, underscore = self.strings, ord("_")
        plain = (self[index] for index, (name, _) in enumerate(self.rows()) if strings[name] != underscore)
        return {symbol.name for symbol in plain if symbol.is_export}
