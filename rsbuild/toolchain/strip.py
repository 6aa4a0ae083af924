"""Drops a linked library's symbol table and debug information, which saves running the linker twice."""

from __future__ import annotations

import struct

_SHF_ALLOC = 2
_SHT_ARM_ATTRIBUTES = 0x70000003
# By EI_CLASS: the ELF header after e_ident, and a section header.
_FORMATS = {1: ("<HHIIIIIHHHHHH", "<10I"), 2: ("<HHIQQQIHHHHHH", "<IIQQQQIIQQ")}
_IDENT_SIZE = 16


def strip(image: bytes) -> bytes:
    """lld puts the sections that are not loaded last, so all that is loaded keeps its index and its offset."""
    header_format, section_format = map(struct.Struct, _FORMATS[image[4]])
    *front, e_shoff, e_flags, e_ehsize, e_phentsize, e_phnum, e_shentsize, e_shnum, e_shstrndx = (
        header_format.unpack_from(image, _IDENT_SIZE)
    )
    sections = list(section_format.iter_unpack(image[e_shoff : e_shoff + e_shnum * e_shentsize]))
    loaded = 1 + sum(bool(sh_flags & _SHF_ALLOC) for _, _, sh_flags, *_ in sections)
    attributes = [section for section in sections[loaded:] if section[1] == _SHT_ARM_ATTRIBUTES]

    stripped = bytearray(image[: sections[loaded][4]])
    kept = sections[:loaded]
    for sh_name, sh_type, sh_flags, sh_addr, sh_offset, sh_size, *rest in [*attributes, sections[e_shstrndx]]:
        kept.append((sh_name, sh_type, sh_flags, sh_addr, len(stripped), sh_size, *rest))
        stripped += image[sh_offset : sh_offset + sh_size]
    stripped += bytes(-len(stripped) % 8)
    header = (*front, len(stripped), e_flags, e_ehsize, e_phentsize, e_phnum, e_shentsize, len(kept), len(kept) - 1)
    header_format.pack_into(stripped, _IDENT_SIZE, *header)
    return bytes(stripped) + b"".join(section_format.pack(*section) for section in kept)
