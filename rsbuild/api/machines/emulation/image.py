"""Reads what a loader needs of an ELF library."""

from __future__ import annotations

import io
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from rsbuild.errors import InputError


@dataclass(frozen=True)
class Segment:
    address: int
    size: int
    data: bytes
    flags: int  # PF_X, PF_W, PF_R


@dataclass(frozen=True)
class Relocation:
    address: int
    type: int
    symbol: str
    weak: bool
    addend: int | None  # None if it is stored in place


@dataclass(frozen=True)
class Image:
    machine: str
    segments: list[Segment]
    exports: dict[str, int]
    relocations: list[Relocation]


def read_image(path: Path) -> Image:
    try:
        return _parse(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read this library: {error.strerror}", place=path) from None
    except (ELFError, IndexError, ValueError, OverflowError) as error:
        raise InputError(f"this is not a whole ELF library: {error}", place=path) from None


@lru_cache(maxsize=32)
def _parse(content: bytes) -> Image:
    elf = ELFFile(io.BytesIO(content))
    segments = [Segment(s["p_vaddr"], s["p_memsz"], s.data(), s["p_flags"]) for s in elf.iter_segments("PT_LOAD")]
    table = elf.get_section_by_name(".dynsym")
    if not segments or not isinstance(table, SymbolTableSection):
        raise ELFError("it has no code or no dynamic symbols")
    symbols = list(table.iter_symbols())
    relocations = [
        Relocation(
            entry["r_offset"], entry["r_info_type"], (symbol := symbols[entry["r_info_sym"]]).name,
            symbol["st_info"]["bind"] == "STB_WEAK", entry["r_addend"] if entry.is_RELA() else None,
        )
        for section in elf.iter_sections()
        if isinstance(section, RelocationSection)
        for entry in section.iter_relocations()
    ]  # fmt: skip
    exports = {symbol.name: symbol["st_value"] for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF"}
    return Image(elf["e_machine"], segments, exports, relocations)
