"""Each rule is tripped, alone, by a real library or package that is broken in that one way."""

import re
from dataclasses import dataclass

import pytest

from rsbuild.check.rules.catalog import RULES
from tests.support.checked_libraries import (
    ABIS,
    ARM,
    ARM64,
    PAGES_4K,
    SOURCE,
    X64,
    X86,
    Editor,
    Report,
    archive,
    bitcode,
    built,
    calling,
    defining,
    library,
    manifest,
    put,
    script_source,
)
from tests.support.places import ROOT

SCRIPT = "librs.object_lifetime.so"
BOTH_RUNTIMES = ("librsbuild.so", "librsjni_androidx.so", "libRSSupport.so")
TEXTREL = 'int x = 1; __asm__(".text; .long x");'


@dataclass
class Case:
    rule: str
    make: object
    name: str = "libx.so"
    trips: str = ""  # options under which the rule applies
    passes: str = ""  # and the nearest under which it does not
    severity: str = ""  # if it is not the rule's own


def edit(abi=ARM64):
    return Editor(library(abi))


def handle():
    """The name of one of the script's object variables."""
    slot = int(re.search(rb"objectSlotCount: \d+\n(\d+)", built())[1])
    return built().partition(b"exportVarCount")[2].split(b"\n")[1 + slot].decode()


def apk(members, settings="extracted.axml", **keywords):
    return archive({"AndroidManifest.xml": manifest(settings), **members}, **keywords)


def in_place(source=SOURCE, **keywords):
    return apk({"lib/arm64-v8a/libx.so": library(ARM64, source)}, "in_place.axml", **keywords)


def pair(source, other):
    return apk({"lib/arm64-v8a/libx.so": library(ARM64, source), "lib/x86_64/libx.so": library(X64, other)})


def uneven(source):
    return apk({"lib/x86_64/libx.so": library(X64, source), "lib/arm64-v8a/liby.so": library(ARM64, source)})


def last_segment_ends_with_file():
    editor = edit()
    start = list(editor.elf.iter_segments("PT_LOAD"))[-1]["p_offset"]
    return editor.segment("PT_LOAD", -1, p_filesz=len(editor.data) - start, p_memsz=len(editor.data) - start)


def data_in_relro_s_large_page():
    """As older linkers lay it out: the data starts on the next 4 KB page."""
    editor = Editor(library(ld=f"{PAGES_4K} -z separate-loadable-segments"))
    return [editor.segment("PT_LOAD", n, p_align=16384) for n, _ in enumerate(editor.elf.iter_segments("PT_LOAD"))][-1]


def versioned_memcpy():
    libc = library(ARM, defining("__aeabi_memcpy"), name="libc.so", versions="LIBC_N { global: *; };")
    return library(ARM, calling("__aeabi_memcpy"), needs=(libc,))


def renamed_dependency():
    """As patchelf once left it: DT_NEEDED has the new name, and the version requirement the old one."""
    old = library(ARM64, defining("f"), name="libold.so", versions="V1 { global: *; };")
    editor = Editor(library(ARM64, calling("f"), needs=(old, "libc.so")).replace(b"\0f\0", b"\0_\0"))
    libc = list(editor.elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED"))[-1]
    editor.symbol("_", st_info={"bind": "STB_WEAK"})
    return editor.tag("DT_NEEDED", d_val=libc["d_val"])


def cycle():
    return apk({f"lib/x86_64/lib{a}.so": library(X64, needs=(f"lib{b}.so",)) for a, b in ("xy", "yx")})


def with_bloom_words(count):
    editor = edit()
    editor.data[editor.elf.get_section_by_name(".gnu.hash")["sh_offset"] + 8] = count
    return bytes(editor.data)


def with_runtime(source, *exports):
    script = library(ARM64, source)
    runtime = library(ARM64, defining("rsScriptForEach", *exports), name="libRSSupport.so")
    return apk({"lib/arm64-v8a/librs.x.so": script, "lib/arm64-v8a/libRSSupport.so": runtime})


def device(level):
    return {"trips": f"--min-sdk {level - 1}", "passes": f"--min-sdk {level}"}


def target(level):
    return {"trips": f"--target-sdk {level}", "passes": f"--target-sdk {level - 1}"}


OLD = "--target-sdk 21"
WARNS = {"severity": "warning"}
CASES = [
    Case("export-missing", lambda: Editor(built()).symbol(handle(), st_name=0), SCRIPT),
    Case("export-missing", library, "librs.x.so"),
    Case("export-leaked", lambda: library(ARM64, script_source(extra=defining("helper")))),
    Case("export-type", lambda: Editor(built()).symbol(handle(), st_info={"type": "STT_FUNC"}), SCRIPT),
    Case("export-size", lambda: Editor(built()).symbol(handle(), st_size=8), SCRIPT),
    Case("export-binding", lambda: Editor(built()).symbol(handle(), st_info={"bind": "STB_WEAK"}), SCRIPT),
    Case("export-binding", lambda: Editor(built()).symbol(handle(), st_info={"bind": "STB_LOCAL"}), SCRIPT),
    Case("export-visibility", lambda: Editor(built()).symbol(handle(), st_other={"visibility": "STV_HIDDEN"}), SCRIPT),
    Case("export-leaked", lambda: library(ARM, script_source(extra=defining("__aeabi_uidiv"))), **WARNS),
    Case("export-unwinder", lambda: library(ARM, defining("_Unwind_Resume"))),
    Case("two-runtimes", lambda: apk({f"lib/x86_64/{n}": library(X64) for n in BOTH_RUNTIMES}), "a.apk"),
    Case("script-info", lambda: library(ARM64, script_source()).replace(b"exportFuncCount", b"exportFunkCount")),
    Case("script-runtime", lambda: with_runtime(script_source(reduce=""), "rsScriptReduce"), "a.apk"),
    Case("script-runtime", lambda: with_runtime(script_source()), "a.apk"),
    Case("abi-interface", lambda: pair(script_source(("a", "b")), script_source(("b", "a"))), "a.apk"),
    Case("abi-interface", lambda: pair(defining("Java_A_f", "Java_A_g"), defining("Java_A_f")), "a.apk", **WARNS),
    Case("abi-exports", lambda: pair(defining("f", "g"), defining("f", "_Z1hl")), "a.apk"),
    Case("import-missing", lambda: library(ARM64, calling("no_such_function"), needs=("libc.so",))),
    Case("import-missing", lambda: library(ARM64, calling("sinf"), needs=("libc.so",))),
    Case("import-missing", lambda: library(X86, calling("__register_atfork"), needs=("libc.so",)), **device(23)),
    Case("import-missing", versioned_memcpy, **device(24)),
    Case("import-private", lambda: library(ARM, calling("__aeabi_idiv"), needs=("libc.so",))),
    Case("import-private", lambda: library(ARM, calling("_Unwind_Resume"), needs=("libc.so",)), **device(30)),
    Case("import-private", lambda: library(ARM, calling("glBeginQueryEXT"), needs=("libGLESv3.so",))),
    Case("import-unknown", lambda: library(ARM64, calling("rsContextCreate"), needs=("libRSSupport.so",))),
    Case("needed-outside-ndk", lambda: library(ARM64, calling("ucnv_open_60"), needs=("libicuuc.so",))),
    Case("needed-outside-ndk", lambda: library(needs=("libicui18n.so", "libRS.so"))),
    Case("needed-version", renamed_dependency),
    Case("needed-cycle", cycle, "a.apk", **device(23)),
    Case("needed-missing", lambda: library(needs=("libc++_shared.so",))),
    Case("needed-missing", lambda: library(needs=("libvulkan.so",)), **device(24)),
    Case("needed-private", lambda: library(needs=("libcutils.so",)), **target(24)),
    Case("needed-path", lambda: library(X86, needs=("/build/libm.so",)), **target(23)),
    Case("needed-path", lambda: library(needs=("C:\\ci\\libm.so",)), trips=OLD),
    Case("elf-header", lambda: b"#!" + library()[2:]),
    Case("elf-header", lambda: b""),
    Case("elf-header", lambda: edit().header(e_ident={"EI_DATA": "ELFDATA2MSB"})),
    Case("elf-header", lambda: edit().header(e_type="ET_EXEC")),
    Case("elf-header", lambda: edit().header(e_version="EV_NONE")),
    Case("elf-header", lambda: edit().header(e_machine="EM_PPC64")),
    Case("elf-header", lambda: edit(ARM).header(e_machine="EM_QDSP6"), "arm64-v8a/libx.so", **WARNS),
    Case("elf-header", lambda: library(ARM), "arm64-v8a/libx.so"),
    Case("elf-header", lambda: library(X64), "arm64-v8a/libx.so"),
    Case("segments", lambda: edit().header(e_phnum=1)),
    Case("segments", lambda: edit().segment("PT_LOAD", -1, p_filesz=1 << 20, p_memsz=1 << 20)),
    Case("segments", lambda: edit(X86).segment("PT_LOAD", -1, p_offset=lambda offset: offset + 4)),
    Case("segment-at-end", last_segment_ends_with_file, **device(24)),
    Case("dynamic-table", lambda: edit().segment("PT_DYNAMIC", p_type="PT_NULL")),
    Case("dynamic-table", lambda: edit().tag("DT_SYMTAB", d_val=1 << 30)),
    Case("dynamic-table", lambda: edit().tag("DT_SYMENT", d_val=16)),
    Case("hash-table", lambda: Editor(library(ld="--hash-style=sysv")).tag("DT_HASH", d_tag="DT_DEBUG")),
    Case("hash-table", lambda: with_bloom_words(3)),
    Case("gnu-hash-only", lambda: library(ld="--hash-style=gnu"), **device(23)),
    Case("relocation-format", lambda: library(ld="-z rel")),
    Case("relocation-format", lambda: library(X86, ld="-z rela")),
    Case("relocation-type", lambda: edit().relocation(r_info=1024)),  # R_AARCH64_COPY
    Case("relocation-type", lambda: edit(X64).relocation(r_info=37), **device(22)),  # R_X86_64_IRELATIVE
    Case("text-relocations", lambda: library(X86, TEXTREL, ld="-z notext"), **target(23)),
    Case("text-relocations", lambda: edit().tag("DT_FLAGS", d_val=4), trips=OLD),
    Case("soname", lambda: library(name=""), **target(23)),
    Case("soname-mismatch", lambda: library(name="libx.so.1")),
    Case("soname-mismatch", lambda: library(name="build/libx.so")),
    Case("soname-mismatch", lambda: library(name="libc.so")),
    Case("section-headers", lambda: edit().header(e_shnum=0, e_shoff=0), trips=OLD),
    Case("section-headers", lambda: edit().header(e_shoff=1 << 20)),
    Case("section-headers", lambda: edit().section(".dynamic", sh_link=0)),
    Case("section-headers", lambda: edit().section(".dynamic", sh_type="SHT_PROGBITS")),
    Case("section-fields", lambda: edit().header(e_shentsize=0), **target(26)),
    Case("section-fields", lambda: edit().header(e_shstrndx=0), **target(26)),
    Case("section-fields", lambda: edit().section(".dynamic", sh_size=16), **target(26)),
    Case("writable-code", lambda: edit().segment("PT_LOAD", -1, p_flags=7), **target(26)),
    Case("symbol-versions", lambda: library(versions="V1 { global: *; };"), **device(23)),
    Case("packed-relocations", lambda: library(ld="--pack-dyn-relocs=android"), **device(23)),
    Case("runpath", lambda: library(ld="-rpath $ORIGIN/more"), **device(24)),
    Case("android-relr", lambda: library(ld="-Bsymbolic --pack-dyn-relocs=relr --use-android-relr-tags"), **device(28)),
    Case("elf-tls", lambda: library(X64, "__thread int t = 1;", cc="-fno-emulated-tls"), **device(29)),
    Case("relr", lambda: library(ld="-Bsymbolic --pack-dyn-relocs=relr"), **device(30)),
    Case("relro", lambda: edit(X86).segment("PT_GNU_RELRO", p_memsz=4)),
    Case("relro", lambda: Editor(library(X86, "")).segment("PT_GNU_RELRO", p_memsz=1 << 20)),
    Case("relro-missing", lambda: library(ld="-z norelro")),
    Case("executable-stack", lambda: library(ld="-z execstack")),
    Case("executable-stack", lambda: library(ld="-z nognustack")),
    Case("arm-attributes", lambda: library(ARM, cc="--target=armv7a-linux-gnueabihf"), **WARNS),
    Case("arm-attributes", lambda: library(ARM, script_source(), cc="--target=armv7a-linux-gnueabihf")),
    Case("arm-attributes", lambda: library(ARM, script_source(), cc="-march=armv8-a")),
    Case("arm-attributes", lambda: library(ARM, script_source(), cc="-mfpu=neon-vfpv4")),
    Case("page-size-16k", lambda: library(ld=PAGES_4K), **target(35)),
    Case("page-size-16k", lambda: edit(X64).segment("PT_LOAD", -1, p_align=4096), **target(35)),
    Case("relro-16k", data_in_relro_s_large_page, **target(35)),
    Case("missing-64-bit", lambda: apk({f"lib/{abi}/libx.so": library(abi) for abi in (ARM, ARM64, X86)}), "a.apk"),
    Case("bitcode-32-bit", lambda: apk({"res/raw/a.bc": bitcode("atomics", 32).read_bytes()}), "a.apk"),
    Case("bitcode-32-bit", lambda: apk({"lib/arm64-v8a/libx.so": library(), "assets/notes.bc": "text"}), "a.apk"),
    Case("bitcode-32-bit", lambda: archive({"res/raw/a.bc": bitcode("atomics", 64).read_bytes()}), "a.aar"),
    Case("archive", lambda: in_place(align=16384).replace(b"counter", b"Counter"), "a.apk"),
    Case("library-name", lambda: apk({"lib/x86_64/x.so": library(X64)}), "a.apk"),
    Case("library-name", lambda: apk({"lib/x86_64/libx.so.1": library(X64)}), "a.apk"),
    Case("library-name", lambda: archive({"jni/x86_64/libx.so.1": library(X64)}), "a.aar"),
    Case("library-name", lambda: archive({"jni/x86_64/x.so": library(X64)}), "a.aar", **WARNS),
    Case("abi-folders", lambda: uneven(SOURCE), "a.apk", **WARNS),
    Case("abi-folders", lambda: uneven(script_source()), "a.apk"),
    Case("zip-alignment", in_place, "a.apk"),
    Case("zip-alignment", lambda: in_place(align=16384, shift=4), "a.apk", trips=OLD),
    Case("zip-alignment-16k", lambda: in_place(align=16384, shift=4096), "a.apk", **target(35)),
    Case("script-unextracted", lambda: in_place(script_source(), align=16384), "a.apk"),
]  # fmt: skip


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.rule)
def test_rule(case, tmp_path):
    path = put(tmp_path / case.name, case.make())
    report = Report(path, *case.trips.split())
    assert report.rules == {case.rule}
    severity = case.severity or RULES[case.rule].severity
    assert {finding["severity"] for finding in report.findings} == {severity}
    assert report.status == (severity == "error")
    if case.passes:
        assert Report(path, *case.passes.split()).clean


def test_every_rule_has_a_case():
    assert {case.rule for case in CASES} == RULES.keys() - {"baseline"}  # which has a file of tests to itself


def test_every_rule_is_documented():
    page = (ROOT / "docs" / "checks.md").read_text("utf-8")
    rows = re.findall(r"^\| `([a-z0-9-]+)` \| (.+?) \| (error|warning|note) \| (.+) \|$", page, re.M)
    assert sorted(rows) == sorted((r.id, r.demand, r.severity, r.api_range) for r in RULES.values())


@pytest.mark.parametrize("abi", ABIS)
def test_unbroken_libraries_are_clean(abi, tmp_path):
    imports = library(abi, SOURCE + calling("malloc", "sinf", "dlopen"), needs=("libm.so", "libc.so", "libdl.so"))
    assert Report(put(tmp_path / "libx.so", imports), put(tmp_path / SCRIPT, built(abi))).clean


@pytest.mark.parametrize(
    ("abi", "source", "options"),
    [
        (ARM, SOURCE, {"ld": PAGES_4K}),
        (ARM64, "__attribute__((weak)) void maybe(void); void *where = maybe;", {}),
        (ARM, '__asm__(".globl named_by_no_relocation");', {}),
        (ARM, calling("__aeabi_atexit"), {"needs": ("libc.so",)}),
        (ARM, script_source(extra=defining("_edata", "_end", "__bss_start")), {}),
    ],
)
def test_what_the_loader_accepts(abi, source, options, tmp_path):
    assert Report(put(tmp_path / "libx.so", library(abi, source, **options))).clean


def test_no_64_bit_device_is_older_than_21(tmp_path):
    def report(abi):
        return Report(
            put(tmp_path / "libx.so", library(abi, calling("epoll_create1"), needs=("libc.so",))), "--min-sdk", 19
        )

    assert report(ARM64).clean
    assert report(ARM).symbols == {("import-missing", "epoll_create1")}


def test_newer_instructions_only_warn_where_code_may_be_chosen_at_run_time(tmp_path):
    report = Report(put(tmp_path / "libx.so", library(ARM, cc="-march=armv8-a")))
    assert (report.status, report.rules) == (0, {"arm-attributes"})
