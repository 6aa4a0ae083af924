"""What the loader and Google Play demand of one library's headers, segments and dynamic table."""

from __future__ import annotations

from collections.abc import Iterator

from rsbuild.check.android.abis import Abi, abi_of
from rsbuild.check.elf.library import PF_W, PF_X, Header, Library, Segment
from rsbuild.check.rules.catalog import Sdk
from rsbuild.check.violation import Violation

PAGE, LARGE_PAGE = 4096, 16384
_DF_TEXTREL = 4
_DT_RELA, _DT_REL = 7, 17
_EF_ARM_ABI_FLOAT_HARD = 0x400
_IRELATIVE_API = 22
_HEXAGON = "EM_QDSP6"

_RULE_OF_TAG = {
    "DT_TEXTREL": "text-relocations",
    "DT_ANDROID_REL": "packed-relocations",
    "DT_ANDROID_RELA": "packed-relocations",
    "DT_RUNPATH": "runpath",
    "DT_ANDROID_RELR": "android-relr",
    "DT_RELR": "relr",
}


def check_header(header: Header, abi: Abi | None) -> Iterator[Violation]:
    actual = abi_of(header)
    if header.e_machine == _HEXAGON:
        yield Violation("elf-header", "is code for a Hexagon DSP, which only the DSP's loader takes", certain=False)
        return
    if actual is None:
        yield Violation(
            "elf-header", f"is {header.bits}-bit code for machine {header.e_machine}, which is no Android ABI"
        )
    elif abi and (actual.machine, actual.bits) != (abi.machine, abi.bits):
        yield Violation("elf-header", f"is built for {actual.name}, not for {abi.name}")
    if header.e_type != "ET_DYN":
        yield Violation("elf-header", f"has type {header.e_type}, not that of a shared library")
    if header.e_version != "EV_CURRENT":
        yield Violation("elf-header", f"has ELF version {header.e_version}")


def check_loading(library: Library, abi: Abi, sdk: Sdk) -> Iterator[Violation]:
    yield from _segments(library)
    yield from _pages(library)
    yield from _stack(library)
    yield from _sections(library)
    yield from _dynamic_table(library)
    yield from _relocations(library, abi, sdk)


def _segments(library: Library) -> Iterator[Violation]:
    for segment in library.loads:
        which = f"the segment at {segment.p_vaddr:#x}"
        if (segment.p_vaddr - segment.p_offset) % PAGE:
            yield Violation("segments", f"{which} has the file offset {segment.p_offset:#x}, elsewhere in its page")
        if segment.p_filesz > segment.p_memsz:
            yield Violation("segments", f"{which} is larger in the file than in memory")
        if segment.file_end == library.size:
            yield Violation("segment-at-end", f"{which} ends with the file's last byte")
        if segment.p_flags & PF_W and segment.p_flags & PF_X:
            yield Violation("writable-code", f"{which} is writable and executable")
    if library.segments_of("PT_TLS") or any(symbol.type == "TLS" for symbol in library.imports):
        yield Violation("elf-tls", "uses ELF thread-local storage")


def _alignment(segment: Segment) -> int:
    """The largest page size that the segment claims to suit, and does."""
    shift = segment.p_vaddr - segment.p_offset
    return min(segment.p_align, shift & -shift) if shift else segment.p_align


def _pages(library: Library) -> Iterator[Violation]:
    if not library.segments_of("PT_GNU_RELRO"):
        yield Violation("relro-missing", "has no PT_GNU_RELRO")
    yield from _relro(library, PAGE, "relro")
    if small := [alignment for alignment in map(_alignment, library.loads) if alignment < LARGE_PAGE]:
        count = f"{len(small)} of {len(library.loads)} loadable segments"
        yield Violation("page-size-16k", f"is aligned to {min(small)} bytes, not to 16 KB, in {count}")
    else:
        yield from _relro(library, LARGE_PAGE, "relro-16k")


def _relro(library: Library, page: int, rule: str) -> Iterator[Violation]:
    """The loader makes every page that the range touches read-only."""

    def pages(segment: Segment) -> tuple[int, int]:
        return segment.p_vaddr - segment.p_vaddr % page, segment.end + -segment.end % page

    mapped = sorted(map(pages, library.loads))
    for relro in library.segments_of("PT_GNU_RELRO"):
        start, end = pages(relro)
        rounded = f"RELRO, rounded to {start:#x}-{end:#x},"
        covered = [
            max(low, segment.p_vaddr)
            for low, high in ((start, relro.p_vaddr), (relro.end, end))
            for segment in library.loads
            if segment.p_flags & PF_W and max(low, segment.p_vaddr) < min(high, segment.end)
        ]
        if covered:
            yield Violation(rule, f"{rounded} covers writable data at {covered[0]:#x}")
        reached = start
        for low, high in mapped:
            if low <= reached:
                reached = max(reached, high)
        if reached < end:
            # The loader reserves the gaps between segments, so it can protect those.
            outside = start < mapped[0][0] or end > max(high for _, high in mapped)
            yield Violation(rule, f"{rounded} covers the unmapped page at {reached:#x}", certain=outside)


def _stack(library: Library) -> Iterator[Violation]:
    stacks = library.segments_of("PT_GNU_STACK")
    if not stacks:
        yield Violation("executable-stack", "has no PT_GNU_STACK, which by convention asks for an executable stack")
    elif any(stack.p_flags & PF_X for stack in stacks):
        yield Violation("executable-stack", "asks for an executable stack")


def _sections(library: Library) -> Iterator[Violation]:
    header, sections = library.header, library.sections
    if not sections:
        yield Violation(
            "section-headers", "its section headers are out of place" if header.e_shnum else "has no sections"
        )
        return
    if header.e_shentsize != (expected := 64 if header.bits == 64 else 40):
        yield Violation("section-fields", f"e_shentsize is {header.e_shentsize}, not {expected}")
    if not header.e_shstrndx:
        yield Violation("section-fields", "e_shstrndx is 0")
    dynamic = next((section for section in sections if section.sh_type == "SHT_DYNAMIC"), None)
    if dynamic is None:
        yield Violation("section-headers", "has no .dynamic section")
        return
    if dynamic.sh_link >= len(sections) or sections[dynamic.sh_link].sh_type != "SHT_STRTAB":
        yield Violation("section-headers", f".dynamic links to section {dynamic.sh_link}, which is no string table")
    elif any(not 0 < s.sh_offset <= library.size - s.sh_size for s in (dynamic, sections[dynamic.sh_link])):
        yield Violation("section-headers", ".dynamic or its string table lies outside the file")
    segment = library.segments_of("PT_DYNAMIC")[-1]
    if (dynamic.sh_offset, dynamic.sh_size) != (segment.p_offset, segment.p_filesz):
        yield Violation(
            "section-fields",
            f".dynamic has {dynamic.sh_size} bytes at {dynamic.sh_offset:#x}, "
            f"but PT_DYNAMIC has {segment.p_filesz} at {segment.p_offset:#x}",
        )


def _dynamic_table(library: Library) -> Iterator[Violation]:
    dynamic = library.dynamic
    for tag, rule in _RULE_OF_TAG.items():
        if tag in dynamic:
            yield Violation(rule, f"has {tag}")
    if dynamic.get("DT_FLAGS", 0) & _DF_TEXTREL and "DT_TEXTREL" not in dynamic:
        yield Violation("text-relocations", "has DF_TEXTREL")
    if not library.hash_tables:
        yield Violation("hash-table", "has no hash table")
    elif "DT_HASH" not in library.hash_tables:
        yield Violation("gnu-hash-only", "has only a GNU hash table")
    if library.defined_versions:
        yield Violation("symbol-versions", "defines symbol versions")
    word = library.header.bits // 8
    for tag, size in (("DT_SYMENT", 8 + 2 * word), ("DT_RELENT", 2 * word), ("DT_RELAENT", 3 * word)):
        if dynamic.get(tag, size) != size:
            yield Violation("dynamic-table", f"{tag} is {dynamic[tag]}, not {size}")


def _relocations(library: Library, abi: Abi, sdk: Sdk) -> Iterator[Violation]:
    if not abi.relocations:
        return
    right, wrong, plt = ("RELA", "REL", _DT_RELA) if abi.bits == 64 else ("REL", "RELA", _DT_REL)
    dynamic = library.dynamic
    if f"DT_{wrong}" in dynamic or f"DT_ANDROID_{wrong}" in dynamic or dynamic.get("DT_PLTREL", plt) != plt:
        yield Violation("relocation-format", f"has {wrong} relocations, but {abi.name} uses {right}")
    for number in sorted(library.relocation_types):
        if number not in abi.relocations:
            name = next((name for name, value in abi.relocation_names.items() if value == number), number)
            yield Violation("relocation-type", f"has relocations of type {name}")
        elif number == abi.irelative and sdk.minimum < _IRELATIVE_API:
            yield Violation("relocation-type", f"has IRELATIVE relocations, which need API {_IRELATIVE_API}")


def check_arm_attributes(library: Library, abi: Abi, is_ours: bool) -> Iterator[Violation]:
    """The loader never reads them, so they are errors only where it is known how the code is called."""
    if not abi.arm_attributes:
        return
    attributes = library.arm_attributes
    if attributes.get("TAG_ABI_VFP_ARGS") == 1 or library.header.e_flags & _EF_ARM_ABI_FLOAT_HARD:
        fact = f"passes floats in VFP registers, but {abi.name} uses core registers"
        yield Violation("arm-attributes", fact, certain=is_ours or library.script_text is not None)
    beyond = [
        f"{tag} is {attributes[tag]}"
        for tag, allowed in abi.arm_attributes.items()
        if attributes.get(tag, 0) not in allowed
    ]
    if beyond:
        # Other libraries may choose their code by the CPU that they find. Scripts never do.
        fact = f"is built for more than {abi.name} promises: {', '.join(beyond)}"
        yield Violation("arm-attributes", fact, certain=library.script_text is not None)
