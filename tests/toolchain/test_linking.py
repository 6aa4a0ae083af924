import io
import shutil
import subprocess
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from rsbuild.api.cache import built_library
from rsbuild.errors import InputError
from rsbuild.model.configuration import Configuration, unstripped_path
from rsbuild.model.flavor import SUPPORT
from rsbuild.toolchain import linker, zig
from rsbuild.toolchain.target_files import bundled_targets, find_target
from tests.support.places import FIXTURES
from tests.support.sysroots import sysroot_folder

every_target = pytest.mark.parametrize("target", bundled_targets(), ids=lambda target: target.name)


def build(name, target):
    source = FIXTURES / "conformance" / f"bc{target.bits}" / f"{name}.bc"
    return built_library(source, Configuration(target))[0]


def elf(path):
    return ELFFile(io.BytesIO(path.read_bytes()))


def link_c(code, target, folder, **keywords):
    (folder / "a.c").write_text(code)
    zig.compile_c(folder / "a.c", folder / "a.o", target, ["-fvisibility=default"])
    sysroot = sysroot_folder(target, SUPPORT, folder)
    return linker.link([folder / "a.o"], target, SUPPORT, soname="a.so", sysroot=sysroot, **keywords)


@every_target
def test_stripping_keeps_all_that_is_loaded(tmp_path, target):
    library = build("debug_info", target)
    stripped, full = elf(library), elf(unstripped_path(library))
    assert {".symtab", ".debug_line"} <= {section.name for section in full.iter_sections()}
    kept = [s for s in full.iter_sections() if s["sh_flags"] & 2 or s.name in ("", ".ARM.attributes", ".shstrtab")]
    assert [(s.name, s.data()) for s in stripped.iter_sections()] == [(s.name, s.data()) for s in kept]
    assert [s.header for s in stripped.iter_segments()] == [s.header for s in full.iter_segments()]
    assert {".note.gnu.build-id", ".hash", ".gnu.hash"} <= {section.name for section in kept}
    assert {segment["p_align"] for segment in stripped.iter_segments("PT_LOAD")} == {16384}
    [relro] = stripped.iter_segments("PT_GNU_RELRO")
    assert (relro["p_vaddr"] + relro["p_memsz"]) % 16384 == 0


@pytest.mark.skipif(not shutil.which("strip"), reason="needs binutils")
def test_zero_initialised_data_stays_inside_the_file_after_strip(tmp_path):
    library = Path(shutil.copy(build("zero_data", find_target("x86_64")), tmp_path))
    for _ in range(2):
        ends = [segment["p_offset"] + segment["p_filesz"] for segment in elf(library).iter_segments("PT_LOAD")]
        assert max(ends) < library.stat().st_size
        subprocess.run(["strip", library], check=True)


@pytest.mark.parametrize("script", ["struct_copy", "int64_math", "half_math"])
@pytest.mark.parametrize("name", ["armv7", "x86"])
def test_helpers_are_neither_imported_nor_exported(tmp_path, script, name):
    symbols = elf(build(script, find_target(name))).get_section_by_name(".dynsym").iter_symbols()
    assert [symbol.name for symbol in symbols if symbol.name.startswith("__")] == []


@pytest.mark.parametrize("function", ["teapot", "exp10f", "getrandom"])  # the last came with Android 9
def test_an_import_that_old_android_lacks_is_an_error(tmp_path, function):
    with pytest.raises(InputError, match=f"nothing defines {function}"):
        link_c(f"void {function}(void); void f(void) {{ {function}(); }}", find_target("arm64"), tmp_path)


def test_compiler_rt_replaces_our_helpers_except_the_half_conversions(tmp_path):
    target, archive = find_target("x86"), tmp_path / "libcompiler_rt.a"
    for name in ("__udivdi3", "__extendhfsf2"):
        (tmp_path / "m.c").write_text(f'const char *{name}(void) {{ return "their {name}"; }}')
        zig.compile_c(tmp_path / "m.c", tmp_path / f"{name}.o", target, ["-fvisibility=default"])
        zig.run("ar", ["rcs", archive, tmp_path / f"{name}.o"]).require_success()
    code = "float f(unsigned long long a, long long b, _Float16 h) { return a / b + b % (long long)a + h; }"
    image = link_c(code, target, tmp_path, compiler_rt=archive)
    assert b"their __udivdi3" in image and b"their __extendhfsf2" not in image
    assert [symbol.name for symbol in ELFFile(io.BytesIO(image)).get_section_by_name(".dynsym").iter_symbols()] == [
        "",
        "f",
    ]
