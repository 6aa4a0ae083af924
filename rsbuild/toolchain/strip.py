"""Drops a linked library's symbol table and debug information, which saves running the linker twice."""

from __future__ import annotations

import io

from rsbuild.model.alignment import round_up

_TABLE_ALIGNMENT = 8


def strip(image: bytes) -> bytes:
    """lld puts the sections that are not loaded last, so all that is loaded keeps its index and its offset."""
    # Imported here, so that a build with nothing to link does not wait for them.
    from elftools.elf.constants import SH_FLAGS
    from elftools.elf.elffile import ELFFile

    elf = ELFFile(io.BytesIO(image))
    header, structs = elf.header, elf.structs
    elf.stream.seek(header.e_shoff)
    null, *sections = (structs.Elf_Shdr.parse_stream(elf.stream) for _ in range(header.e_shnum))
    loaded = [section for section in sections if section.sh_flags & SH_FLAGS.SHF_ALLOC]
    unloaded = sections[len(loaded) :]
    attributes = [section for section in unloaded if section.sh_type == "SHT_ARM_ATTRIBUTES"]
    section_names = [null, *sections][header.e_shstrndx]

    stripped = image[: unloaded[0].sh_offset]
    for section in (*attributes, section_names):
        content = image[section.sh_offset : section.sh_offset + section.sh_size]
        section.sh_offset = len(stripped)
        stripped += content

    kept = [null, *loaded, *attributes, section_names]
    header.e_shoff = round_up(len(stripped), _TABLE_ALIGNMENT)
    header.e_shnum, header.e_shstrndx = len(kept), len(kept) - 1
    body = stripped[header.e_ehsize :].ljust(header.e_shoff - header.e_ehsize, b"\0")
    return b"".join([structs.Elf_Ehdr.build(header), body, *map(structs.Elf_Shdr.build, kept)])
