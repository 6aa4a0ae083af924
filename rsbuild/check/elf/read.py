"""Reads a library the way the loader does: through its segments, trusting no offset or size.

pyelftools decodes the ELF header and the build attributes, and names the numbers. Its `ELFFile` is not used, because it
gives up on section tables that Android accepts. Tables are unpacked in bulk, which is many times as fast.
"""

from __future__ import annotations

import contextlib
import dataclasses
import io
import itertools
import struct
from collections.abc import Iterator
from functools import cache
from typing import IO, Any

from elftools.common.exceptions import ELFError
from elftools.elf import enums
from elftools.elf.sections import ARMAttribute
from elftools.elf.structs import ELFStructs

from rsbuild.check.elf.library import Header, Library, Relocation, Section, Segment
from rsbuild.check.elf.symbols import ENTRY_BYTES, DynamicSymbol, SymbolTable, string_at

MAGIC = b"\x7fELF"
MAX_TABLE_BYTES = 128 << 20
MAX_SYMBOLS = 2_000_000
MAX_DYNAMIC_TAGS = 4096
MAX_VERSIONS = 256
MAX_SCRIPT_INFO_BYTES = 4 << 20

_VER_FLG_BASE = 1  # marks the version definition that only names the file
_TAGS = {number: name for name, number in enums.ENUM_D_TAG_COMMON.items()}
_SEGMENT_TYPES = {number: name for name, number in enums.ENUM_P_TYPE_BASE.items()}
_SECTION_TYPES = {number: name for name, number in enums.ENUM_SH_TYPE_BASE.items()}
_ARM_SECTION_TYPES = {number: name for name, number in enums.ENUM_SH_TYPE_ARM.items()}
# By word size, the fields of `Segment` and `Section`. With 32 bits, `p_flags` comes after `p_memsz`.
_SEGMENT = {32: struct.Struct("<III4xIIII"), 64: struct.Struct("<IIQQ8xQQQ")}
_SECTION = {32: struct.Struct("<4xI8xIII12x"), 64: struct.Struct("<4xI16xQQI20x")}


class Malformed(Exception):
    """The file cannot be read any further. `rule` is the rule that it breaks."""

    def __init__(self, rule: str, fact: str) -> None:
        super().__init__(fact)
        self.rule = rule


def read_library(stream: IO[bytes], size: int) -> Library:
    return _Reader(stream, size).library()


def read_with_relocations(content: bytes) -> tuple[Library, list[Relocation]]:
    """For a loader, which needs each relocation where a check needs only their kinds."""
    reader = _Reader(io.BytesIO(content), len(content))
    return reader.library(), list(reader.each_relocation())


@cache
def _structs(bits: int) -> ELFStructs:
    structs = ELFStructs(little_endian=True, elfclass=bits)
    structs.create_basic_structs()
    structs.create_advanced_structs("ET_DYN", None, "ELFOSABI_SYSV")
    return structs


class _Reader:
    def __init__(self, stream: IO[bytes], size: int) -> None:
        self.stream = stream
        self.size = size
        header = self._header()
        self.wide = header.bits == 64
        self.word, self.word_code = (8, "Q") if self.wide else (4, "I")
        self.result = Library(size, header, self._segments(header))
        self.strings, self.last_nul, self.name_bytes = b"", -1, 0

    def library(self) -> Library:
        """Reads far parts first and in file order, since a step back in a compressed stream starts it afresh."""
        library = self.result
        tags = list(self._dynamic_tags())
        library.dynamic = dynamic = dict(tags)
        library.sections = self._sections(library.header)
        library.arm_attributes = self._arm_attributes()
        for tag in ("DT_STRTAB", "DT_STRSZ", "DT_SYMTAB"):
            if tag not in dynamic:
                raise Malformed("dynamic-table", f"has no {tag}")
        self.strings = self._at(dynamic["DT_STRTAB"], dynamic["DT_STRSZ"], "string table")
        self.last_nul = self.strings.rfind(0)
        library.needed = [self._string(value) for tag, value in tags if tag == "DT_NEEDED"]
        library.soname = self._string(dynamic["DT_SONAME"]) if "DT_SONAME" in dynamic else ""
        library.hash_tables = [
            tag for tag in ("DT_HASH", "DT_GNU_HASH") if tag in dynamic and self._words(dynamic[tag], 1)[0]
        ]
        if "DT_GNU_HASH" in library.hash_tables:
            self._check_gnu_hash(dynamic["DT_GNU_HASH"])
        library.symbols = self._symbols()
        relocations = self._relocations()
        library.relocation_types = {type for type, _ in relocations}
        library.imports = self._imports({symbol for _, symbol in relocations})
        library.script_text = self._script_text()
        return library

    def _bytes(self, offset: int, size: int, what: str, rule: str = "dynamic-table") -> bytes:
        if offset + size > self.size:
            raise Malformed(rule, f"its {what} ends at byte {offset + size}, but the file has {self.size}")
        if size > MAX_TABLE_BYTES:
            raise Malformed(rule, f"its {what} takes {size} bytes, and the limit is {MAX_TABLE_BYTES}")
        self.stream.seek(offset)
        data = self.stream.read(size)
        if len(data) < size:
            raise Malformed(rule, f"the file stops inside its {what}")
        return data

    def _segment_at(self, address: int, what: str) -> Segment:
        for segment in self.result.loads:
            if segment.p_vaddr <= address < segment.p_vaddr + segment.p_filesz:
                return segment
        raise Malformed("dynamic-table", f"its {what} at {address:#x} lies in no loadable segment")

    def _at(self, address: int, size: int, what: str) -> bytes:
        segment = self._segment_at(address, what)
        if address + size > segment.p_vaddr + segment.p_filesz:
            raise Malformed("dynamic-table", f"its {what} at {address:#x} runs past the end of its segment")
        return self._bytes(segment.p_offset + address - segment.p_vaddr, size, what)

    def _up_to(self, address: int, size: int, what: str) -> bytes:
        segment = self._segment_at(address, what)
        return self._at(address, min(size, segment.p_vaddr + segment.p_filesz - address), what)

    def _words(self, address: int, count: int) -> tuple[int, ...]:
        return struct.unpack(f"<{count}I", self._at(address, 4 * count, "hash table"))

    def _string(self, offset: int) -> str:
        self._check_names([offset])
        return string_at(self.strings, offset)

    def _check_names(self, offsets: list[int]) -> None:
        """Names may overlap, so their total can dwarf the table."""
        if (last := max(offsets, default=0)) > self.last_nul:
            raise Malformed("dynamic-table", f"the name at offset {last} lies outside its string table")
        for start in range(0, len(offsets), 256):
            batch = offsets[start : start + 256]
            self.name_bytes += sum(map(self.strings.index, itertools.repeat(0), batch)) - sum(batch)
            if self.name_bytes > MAX_TABLE_BYTES:
                raise Malformed("dynamic-table", f"its names take more than the limit of {MAX_TABLE_BYTES} bytes")

    def _records(self, layout: struct.Struct, offset: int, count: int, what: str, rule: str) -> Iterator[Any]:
        return layout.iter_unpack(self._bytes(offset, count * layout.size, what, rule))

    def _header(self) -> Header:
        ident = self._bytes(0, min(self.size, 6), "ELF header", "elf-header")
        if len(ident) < 6 or not ident.startswith(MAGIC):
            raise Malformed("elf-header", f"is not an ELF file: it starts with {ident!r}" if ident else "is empty")
        if ident[4] not in (1, 2):
            raise Malformed("elf-header", f"has the unknown ELF class {ident[4]}")
        if ident[5] != 1:
            raise Malformed("elf-header", "is not little-endian")
        bits = 32 * ident[4]
        layout = _structs(bits).Elf_Ehdr
        record = layout.parse(self._bytes(0, layout.sizeof(), "ELF header", "elf-header"))
        return Header(bits, *(record[field.name] for field in dataclasses.fields(Header)[1:]))

    def _segments(self, header: Header) -> list[Segment]:
        layout = _SEGMENT[header.bits]
        if not 0 < header.e_phnum * layout.size <= 65536:
            raise Malformed("segments", f"has {header.e_phnum} program headers")
        if not header.e_phoff or header.e_phoff % (header.bits // 8):
            raise Malformed("segments", f"its program headers are at the invalid offset {header.e_phoff}")
        records = self._records(layout, header.e_phoff, header.e_phnum, "program header table", "segments")
        segments = []
        for p_type, *fields in records:
            if header.bits == 32:
                *places, p_flags, p_align = fields
                fields = [p_flags, *places, p_align]
            segments.append(Segment(_SEGMENT_TYPES.get(p_type, p_type), *fields))
        ends = [segment.file_end for segment in segments if segment.p_type == "PT_LOAD"]
        if not ends:
            raise Malformed("segments", "has no loadable segment")
        if max(ends) > self.size:
            raise Malformed("segments", f"a segment ends at byte {max(ends)}, but the file has {self.size}")
        return segments

    def _sections(self, header: Header) -> list[Section]:
        if not header.e_shoff or header.e_shoff % (header.bits // 8):
            return []
        try:
            records = self._records(_SECTION[header.bits], header.e_shoff, header.e_shnum, "section table", "")
        except Malformed:
            return []
        types = _ARM_SECTION_TYPES if header.e_machine == "EM_ARM" else _SECTION_TYPES
        return [Section(types.get(sh_type, sh_type), *fields) for sh_type, *fields in records]

    def _dynamic_tags(self) -> Iterator[tuple[str | int, int]]:
        segments = self.result.segments_of("PT_DYNAMIC")
        if not segments:
            raise Malformed("dynamic-table", "has no PT_DYNAMIC segment")
        entry = struct.Struct("<QQ" if self.wide else "<II")
        table = self._up_to(segments[0].p_vaddr, MAX_DYNAMIC_TAGS * entry.size, "dynamic table")
        for tag, value in entry.iter_unpack(table[: len(table) - len(table) % entry.size]):
            if not tag:
                return
            yield _TAGS.get(tag, tag), value
        raise Malformed("dynamic-table", "its dynamic table has no end")

    def _symbol_count(self, entry_size: int) -> int:
        dynamic = self.result.dynamic
        if "DT_HASH" in self.result.hash_tables:
            return self._words(dynamic["DT_HASH"], 2)[1]
        # A GNU table need not cover the imports, so the section has its say too.
        counts = [s.sh_size // entry_size for s in self.result.sections if s.sh_type == "SHT_DYNSYM"]
        if "DT_GNU_HASH" in self.result.hash_tables:
            counts.append(self._gnu_hash_count(dynamic["DT_GNU_HASH"]))
        return max(counts, default=0)

    def _check_gnu_hash(self, address: int) -> None:
        bucket_count, _, mask_words = self._words(address, 3)
        if mask_words & (mask_words - 1) or bucket_count > MAX_SYMBOLS:
            raise Malformed("hash-table", f"its GNU hash table has {bucket_count} buckets and {mask_words} mask words")

    def _gnu_hash_count(self, address: int) -> int:
        bucket_count, first, mask_words = self._words(address, 3)
        buckets = address + 16 + mask_words * (8 if self.wide else 4)
        last = max(self._words(buckets, bucket_count))
        if last < first:
            return first
        chain = self._up_to(buckets + 4 * (bucket_count + last - first), 1 << 16, "hash table")
        return last + 1 + next((index for index, low_byte in enumerate(chain[::4]) if low_byte & 1), 0)

    def _symbols(self) -> SymbolTable:
        dynamic, bits = self.result.dynamic, self.result.header.bits
        count = self._symbol_count(ENTRY_BYTES[bits])
        if count > MAX_SYMBOLS:
            raise Malformed("dynamic-table", f"has {count} dynamic symbols, and the limit is {MAX_SYMBOLS}")
        table = SymbolTable(
            bits, self._at(dynamic["DT_SYMTAB"], count * ENTRY_BYTES[bits], "symbol table"), self.strings
        )
        self._check_names([name for name, _ in table.rows()])
        if "DT_VERSYM" not in dynamic:
            return table
        indices = self._at(dynamic["DT_VERSYM"], 2 * count, "version table")
        try:
            defined, needed = self._defined_versions(), self._needed_versions()
        except struct.error:
            raise Malformed("dynamic-table", "its version table runs past the end of its segment") from None
        self.result.defined_versions = set(defined.values())
        return dataclasses.replace(table, version_indices=indices, versions=defined | needed)

    def _imports(self, relocated: set[int]) -> list[DynamicSymbol]:
        """The loader looks up only what a relocation names. In packed tables and on MIPS, all count."""
        library = self.result
        opaque = library.header.e_machine == "EM_MIPS" or library.dynamic.keys() & {"DT_ANDROID_REL", "DT_ANDROID_RELA"}
        undefined = [index for index, (name, section) in enumerate(library.symbols.rows()) if not section and name]
        wanted = (library.symbols[index] for index in undefined if opaque or index in relocated)
        return [symbol for symbol in wanted if symbol.binding == "GLOBAL"]

    def _version_table(self, tag: str) -> tuple[bytes, int]:
        """With the number of its entries."""
        dynamic = self.result.dynamic
        if tag not in dynamic:
            return b"", 0
        return self._up_to(dynamic[tag], 1 << 16, "version table"), min(dynamic.get(f"{tag}NUM", 0), MAX_VERSIONS)

    def _defined_versions(self) -> dict[int, str]:
        table, count = self._version_table("DT_VERDEF")
        names = {}
        definition = 0
        for _ in range(count):
            vd_flags, vd_ndx, vd_aux, vd_next = struct.unpack_from("<2xHH6xII", table, definition)
            [vda_name] = struct.unpack_from("<I", table, definition + vd_aux)
            if not vd_flags & _VER_FLG_BASE:
                names[vd_ndx] = self._string(vda_name)
            definition += vd_next
        return names

    def _needed_versions(self) -> dict[int, str]:
        """Also notes the files that are asked for them."""
        table, count = self._version_table("DT_VERNEED")
        names = {}
        need = 0
        for _ in range(count):
            vn_cnt, vn_file, vn_aux, vn_next = struct.unpack_from("<2xHIII", table, need)
            self.result.version_files.append(self._string(vn_file))
            aux = need + vn_aux
            for _ in range(min(vn_cnt, MAX_VERSIONS)):
                vna_other, vna_name, vna_next = struct.unpack_from("<6xHII", table, aux)
                names[vna_other] = self._string(vna_name)
                aux += vna_next
            need += vn_next
        return names

    def _relocation_tables(self) -> Iterator[tuple[bytes, int]]:
        """Those that are not packed, each with the words in one of its entries: 3 if there is an addend, or else 2."""
        dynamic = self.result.dynamic
        plt_words = 3 if _TAGS.get(dynamic.get("DT_PLTREL", 0)) == "DT_RELA" else 2
        for tag, size_tag, words in (
            ("DT_REL", "DT_RELSZ", 2),
            ("DT_RELA", "DT_RELASZ", 3),
            ("DT_JMPREL", "DT_PLTRELSZ", plt_words),
        ):
            stride = words * self.word
            if tag in dynamic and (count := dynamic.get(size_tag, 0) // stride):
                yield self._at(dynamic[tag], count * stride, "relocation table"), words

    def _relocations(self) -> set[tuple[int, int]]:
        """The distinct pairs of type and symbol index."""
        infos: set[tuple[int]] = set()
        for table, words in self._relocation_tables():
            only_r_info = f"<{self.word}x{self.word_code}{(words - 2) * self.word}x"
            infos.update(struct.iter_unpack(only_r_info, table))
        return {self._type_and_symbol(r_info) for (r_info,) in infos}

    def each_relocation(self) -> Iterator[Relocation]:
        symbols, signed_word = list(self.result.symbols), self.word_code.lower()
        for table, words in self._relocation_tables():
            entry = f"<2{self.word_code}{signed_word * (words - 2)}"
            for r_offset, r_info, *r_addend in struct.iter_unpack(entry, table):
                r_type, index = self._type_and_symbol(r_info)
                if index >= len(symbols):
                    raise Malformed("dynamic-table", f"a relocation names symbol {index} of {len(symbols)}")
                yield Relocation(r_offset, r_type, symbols[index], r_addend[0] if r_addend else None)

    def _type_and_symbol(self, r_info: int) -> tuple[int, int]:
        index, r_type = divmod(r_info, 2**32 if self.wide else 2**8)
        return r_type, index

    def _arm_attributes(self) -> dict[str, int]:
        """The numeric attributes of the whole file, as far as they can be read: the loader ignores them."""
        found: dict[str, int] = {}
        section = next((s for s in self.result.sections if s.sh_type == "SHT_ARM_ATTRIBUTES"), None)
        with contextlib.suppress(Malformed, ELFError, UnicodeError, RecursionError):
            data = self._bytes(section.sh_offset, min(section.sh_size, 4096), "attributes") if section else b""
            if data[:1] == b"A" and data[5:11] == b"aeabi\0":
                stream = io.BytesIO(data[11 : 1 + int.from_bytes(data[1:5], "little")])
                while True:  # until the stream's end raises
                    attribute = ARMAttribute(_structs(self.result.header.bits), stream)
                    if isinstance(attribute.value, int):
                        found[attribute.tag] = attribute.value
        return found

    def _script_text(self) -> str | None:
        symbol = self.result.exports.get(".rs.info") if b".rs.info\0" in self.strings else None
        if symbol is None:
            return None
        data = self._up_to(symbol.address, MAX_SCRIPT_INFO_BYTES, ".rs.info")
        return data.partition(b"\0")[0].decode(errors="backslashreplace")
