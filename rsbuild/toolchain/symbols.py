"""Renames symbols in object files, so that scripts which all have an `init` can be linked into one library."""

from __future__ import annotations

import io
from collections.abc import Container, Sequence

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection


def set_apart(objects: Sequence[bytes], prefix: str, keep: Container[str]) -> list[bytes]:
    """Prefixes each global that the objects define, except those in `keep`, along with their references to it."""
    defined = {
        symbol.name
        for content in objects
        for symbol in _symbol_table(ELFFile(io.BytesIO(content))).iter_symbols()
        if symbol["st_info"]["bind"] != "STB_LOCAL" and symbol["st_shndx"] != "SHN_UNDEF"
    }
    names = {name: prefix + name for name in defined if name not in keep}
    return [_renamed(content, names) for content in objects]


def _symbol_table(elf: ELFFile) -> SymbolTableSection:
    [table] = (section for section in elf.iter_sections() if isinstance(section, SymbolTableSection))
    return table


def _renamed(content: bytes, names: dict[str, str]) -> bytes:
    """Relocations name symbols by number, so only the names change. A longer copy of their table goes at the end."""
    elf, image = ELFFile(io.BytesIO(content)), bytearray(content)
    table = _symbol_table(elf)
    string_table = elf.get_section(table["sh_link"])
    strings = bytearray(string_table.data())
    for number, symbol in enumerate(table.iter_symbols()):
        if symbol.name in names and symbol["st_info"]["bind"] != "STB_LOCAL":
            entry = table["sh_offset"] + number * table["sh_entsize"]
            image[entry : entry + 4] = len(strings).to_bytes(4, "little")  # st_name comes first in both word sizes
            strings += names[symbol.name].encode() + b"\0"
    string_table.header.sh_offset, string_table.header.sh_size = len(image), len(strings)
    place = elf["e_shoff"] + table["sh_link"] * elf["e_shentsize"]
    image[place : place + elf["e_shentsize"]] = elf.structs.Elf_Shdr.build(string_table.header)
    return bytes(image + strings)
