"""A shared library as Android's loader sees it. Field names are those of the ELF specification."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from rsbuild.check.elf.symbols import DynamicSymbol, SymbolTable
from rsbuild.check.slots import BadInfo, Slots, parse_slots

PF_X, PF_W, PF_R = 1, 2, 4


@dataclass(frozen=True)
class Header:
    bits: int
    e_type: str | int  # here and below, a number is a value that has no name
    e_machine: str | int
    e_version: str | int
    e_flags: int
    e_phoff: int
    e_phnum: int
    e_shoff: int
    e_shentsize: int
    e_shnum: int
    e_shstrndx: int


class Segment(NamedTuple):
    p_type: str | int
    p_flags: int
    p_offset: int
    p_vaddr: int
    p_filesz: int
    p_memsz: int
    p_align: int

    @property
    def file_end(self) -> int:
        return self.p_offset + self.p_filesz

    @property
    def end(self) -> int:
        return self.p_vaddr + self.p_memsz


class Relocation(NamedTuple):
    r_offset: int
    r_type: int
    symbol: DynamicSymbol
    r_addend: int | None  # None if it is stored in place


class Section(NamedTuple):
    sh_type: str | int
    sh_offset: int
    sh_size: int
    sh_link: int


@dataclass
class Library:
    size: int
    header: Header
    segments: list[Segment]
    sections: list[Section] = field(default_factory=list)  # empty if the table is absent or outside the file
    dynamic: dict[str | int, int] = field(default_factory=dict)
    soname: str = ""
    needed: list[str] = field(default_factory=list)
    version_files: list[str] = field(default_factory=list)  # the SONAMEs from which it asks for symbol versions
    defined_versions: set[str] = field(default_factory=set)
    hash_tables: list[str] = field(default_factory=list)  # the tags of those that are usable
    symbols: SymbolTable = field(default_factory=SymbolTable)
    imports: list[DynamicSymbol] = field(default_factory=list)  # those without which it does not load
    relocation_types: set[int] = field(default_factory=set)
    arm_attributes: dict[str, int] = field(default_factory=dict)
    script_text: str | None = None  # the contents of the symbol .rs.info

    def segments_of(self, p_type: str) -> list[Segment]:
        return [segment for segment in self.segments if segment.p_type == p_type]

    @cached_property
    def loads(self) -> list[Segment]:
        return self.segments_of("PT_LOAD")

    @cached_property
    def exports(self) -> dict[str, DynamicSymbol]:
        return {symbol.name: symbol for symbol in self.symbols if symbol.is_export}

    def defines(self, name: str, version: str) -> bool:
        """Whether an import binds to it. A version that it does not know is met by a symbol without a version."""
        if not version:
            return (name, None) in self._definitions
        return (name, version if version in self.defined_versions else "") in self._definitions

    @cached_property
    def _definitions(self) -> set[tuple[str, str | None]]:
        """Names with their versions. None stands for an import that asks for no version."""
        exports = [symbol for symbol in self.symbols if symbol.is_export]
        defaults = {(symbol.name, None) for symbol in exports if not symbol.is_hidden_version}
        return {*defaults, *((symbol.name, symbol.version) for symbol in exports)}

    @cached_property
    def slots(self) -> Slots | None:
        """None if this is no script, or its `.rs.info` cannot be read."""
        try:
            return parse_slots(self.script_text or "")
        except BadInfo:
            return None
