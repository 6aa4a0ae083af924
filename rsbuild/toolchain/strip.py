"""Drops a linked library's symbol table and debug information, which saves running the linker twice.

It reads only what our own linker has just written. pyelftools would take half as long over that as the linker did.
"""

from __future__ import annotations

import struct
from typing import NamedTuple

from rsbuild.model.alignment import round_up

_TABLE_ALIGNMENT = 8
_EI_CLASS = 4
_SHF_ALLOC = 2
_SHT_ARM_ATTRIBUTES = 0x70000003
# By ELF class, which is 1 for 32 bits and 2 for 64. The fields of the header that do not matter here stay as bytes.
_HEADERS = {1: struct.Struct("<32sI12sHH"), 2: struct.Struct("<40sQ12sHH")}
_SECTIONS = {1: struct.Struct("<IIIIII16s"), 2: struct.Struct("<IIQQQQ24s")}


class _Section(NamedTuple):
    sh_name: int
    sh_type: int
    sh_flags: int
    sh_addr: int
    sh_offset: int
    sh_size: int
    rest: bytes


def strip(image: bytes) -> bytes:
    """lld puts the sections that are not loaded last, so all that is loaded keeps its index and its offset."""
    header, entry = _HEADERS[image[_EI_CLASS]], _SECTIONS[image[_EI_CLASS]]
    start, e_shoff, middle, e_shnum, e_shstrndx = header.unpack_from(image)
    table = image[e_shoff : e_shoff + e_shnum * entry.size]
    null, *sections = map(_Section._make, entry.iter_unpack(table))
    loaded = [section for section in sections if section.sh_flags & _SHF_ALLOC]
    unloaded = sections[len(loaded) :]
    attributes = [section for section in unloaded if section.sh_type == _SHT_ARM_ATTRIBUTES]
    section_names = [null, *sections][e_shstrndx]

    stripped, kept = image[: unloaded[0].sh_offset], [null, *loaded]
    for section in (*attributes, section_names):
        kept.append(section._replace(sh_offset=len(stripped)))
        stripped += image[section.sh_offset : section.sh_offset + section.sh_size]

    stripped = stripped.ljust(round_up(len(stripped), _TABLE_ALIGNMENT), b"\0")
    new_header = header.pack(start, len(stripped), middle, len(kept), len(kept) - 1)
    return b"".join([new_header, stripped[header.size :], *(entry.pack(*section) for section in kept)])
