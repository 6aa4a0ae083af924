"""What has gone wrong for RenderScript's users, each reduced to an input and its right result.

Other reports are tested with their subjects:

- a linker that cannot start: building/test_rebuilds.py
- zero-initialised data after `strip`: building/test_linking.py
- the same bytes from two folders at two times: building/test_sharing.py
- `struct { int; long; }`, separate instances, and handles on every ABI: the conformance cases struct_long,
  struct_unpadded, instances and object_lifetime, in run/test_fixture_suites.py
"""

import os
import subprocess
import sys

import capstone
import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import rsbuild
from rsbuild.check.files import read_file
from rsbuild.toolchain import zig
from tests.support.checked_libraries import (
    ABIS,
    ARM,
    ARM64,
    PAGES_4K,
    X64,
    X86,
    Report,
    archive,
    bitcode,
    built,
    defining,
    library,
    manifest,
    put,
    run,
)
from tests.support.places import FIXTURES, KERNELS, ROOT


def build(folder, *arguments):
    """Runs a build in which no other program can be found."""
    environment = {**os.environ, "PATH": "", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "rsbuild", "build", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


def apk(path, members):
    return put(path / "app.apk", archive({"AndroidManifest.xml": manifest("extracted.axml"), **members}))


def test_the_runtime_is_blamed_for_16_kb_and_only_on_64_bit(tmp_path):
    members = {}
    for abi in ABIS:
        script = put(tmp_path / "script", built(abi))
        provided = [s.name for s in read_file(script).library.imports if s.name.startswith("_Z")]
        runtime = library(abi, defining(*provided), name="libRSSupport.so", ld=PAGES_4K)
        members |= {f"lib/{abi}/librs.object_lifetime.so": built(abi), f"lib/{abi}/libRSSupport.so": runtime}
    report = Report(apk(tmp_path, members))
    assert report.members == {("page-size-16k", f"lib/{abi}/libRSSupport.so") for abi in (ARM64, X64)}


def test_the_dependency_that_brought_a_bad_library_is_named(tmp_path):
    put(tmp_path / "gallery.aar", archive({"jni/arm64-v8a/libblur.so": library()}))
    guilty = put(tmp_path / "blur.aar", archive({"jni/arm64-v8a/libblur.so": library(ld=PAGES_4K)}))
    status, out, _ = run(tmp_path)
    assert status == 1 and f"{guilty}!/jni/arm64-v8a/libblur.so: error" in out and "gallery" not in out


def test_loader_rules_apply_to_a_library_that_is_no_script(tmp_path):
    toolkit = library(ARM64, defining("Java_Toolkit_nativeBlur"), ld=PAGES_4K)
    assert Report(put(tmp_path / "librenderscript-toolkit.so", toolkit)).rules == {"page-size-16k"}


def test_a_bare_machine_builds_jni_libs_that_need_no_gradle_support(tmp_path):
    for bits in (32, 64):
        put(tmp_path / "src" / str(bits) / "Mono.bc", bitcode("instances", bits).read_bytes())
    done = build(tmp_path, "src=src", "target=all", "jniLibs")
    assert (done.returncode, done.stderr) == (0, "")
    jni_libs = tmp_path / "build" / "jniLibs"
    files = {path.relative_to(jni_libs).as_posix() for path in jni_libs.rglob("*") if path.is_file()}
    assert files == {f"{abi}/librs.mono.so" for abi in ABIS}
    assert Report(jni_libs, "--strict").clean


def test_inputs_that_differ_only_in_case(tmp_path):
    for name in ("one/Mono.bc", "two/mono.bc"):
        put(tmp_path / "src" / name, bitcode("instances", 32).read_bytes())
    done = build(tmp_path, "src=src", "target=x86")
    assert done.returncode and "Mono.bc" in done.stderr and "differ only in case" in done.stderr


def test_another_spelling_of_the_triple_is_silent_and_another_word_size_is_not(tmp_path):
    core = tmp_path / "runtime" / "x86" / "libclcore.bc"
    core.parent.mkdir(parents=True)

    def build_with(triple):
        source = "__attribute__((overloadable)) float sin(float x) { return x; }"
        zig.run(
            "clang", [f"--target={triple}", "-O1", "-c", "-emit-llvm", "-xc", "-", "-o", core], source
        ).require_success()
        return build(tmp_path, f"src={KERNELS / 'bc32' / 'swirl_warp.bc'}", "target=x86", "runtime=runtime")

    done = build_with("armv7a-unknown-linux-androideabi21")
    assert (done.returncode, done.stderr) == (0, "")
    done = build_with("aarch64-linux-android")
    assert done.returncode and "libclcore.bc: error" in done.stderr and "32-bit" in done.stderr


def test_missing_64_bit_kernels_are_found_before_release(tmp_path):
    source = bitcode("api19_ulong", 32)
    done = build(tmp_path, f"src={source}", "target=arm64")
    assert done.returncode and "needs 64-bit bitcode" in done.stderr and "API 21" in done.stderr
    report = Report(apk(tmp_path, {"lib/arm64-v8a/libx.so": library(), "res/raw/blur.bc": source.read_bytes()}))
    assert (report.status, report.members) == (1, {("bitcode-32-bit", "res/raw/blur.bc")})


def test_a_library_missing_from_one_abi_folder(tmp_path):
    members = {f"lib/{abi}/libjni.so": library(abi, needs=("libsupport.so",)) for abi in (ARM, ARM64)}
    report = Report(apk(tmp_path, members | {"lib/armeabi-v7a/libsupport.so": library(ARM)}))
    assert (report.status, report.members) == (1, {("needed-missing", "lib/arm64-v8a/libjni.so")})


def test_an_import_that_the_runtime_lacks_fails_the_build(tmp_path):
    done = build(tmp_path, f"src={FIXTURES / 'bad' / 'unknown_import.ll'}", "target=armv7")
    assert done.returncode and "rsSummonTeapot" in done.stderr
    assert not list(tmp_path.rglob("librs.*.so"))


@pytest.mark.parametrize("target", ["armv7", "armv7-neon"])
def test_struct_copies_import_no_aeabi_function(target, flavor):
    with rsbuild.load(bitcode("struct_copy", 32), target, flavor=flavor).library.open("rb") as file:
        names = [symbol.name for symbol in ELFFile(file).get_section_by_name(".dynsym").iter_symbols()]
    assert len(names) > 1 and not [name for name in names if name.startswith("__aeabi")]


def test_a_two_input_kernel_and_its_header(tmp_path):
    source = bitcode("kernel_inputs", 64)
    assert build(tmp_path, f"src={source}", "target=arm64", "flavor=standalone").returncode == 0
    use = """#include "kernel_inputs.h"
        rsbuild_status (*two)(kernel_inputs_script *, const rsbuild_buffer *, const rsbuild_buffer *,
                              const rsbuild_buffer *, const rsbuild_range *) = kernel_inputs_foreach_two;"""
    includes = [
        "-nostdinc",
        "-isystem",
        zig.executable().parent / "lib" / "include",
        "-I",
        tmp_path / "build" / "include",
    ]
    zig.run("clang", ["-ffreestanding", *includes, "-Werror", "-fsyntax-only", "-xc", "-"], use).require_success()
    first, second = np.arange(-20, 20, dtype=np.int8), np.arange(40_000, 40_040, dtype=np.uint16)
    result = np.zeros(40, np.int32)
    rsbuild.load(source, "arm64").foreach("two", first, second, out=result)
    assert np.array_equal(result, first.astype(np.int32) * second)


X86_BASELINE = {"cmov", "fpu", "mmx", "sse1", "sse2", "sse3", "ssse3"}
BASELINES = {
    X86: (capstone.CS_ARCH_X86, capstone.CS_MODE_32, X86_BASELINE),
    X64: (capstone.CS_ARCH_X86, capstone.CS_MODE_64, X86_BASELINE | {"sse41", "sse42"}),
}
NO_EXTENSION = {"jump", "call", "ret", "int", "branch_relative", "mode32", "mode64", "not64bitmode", "novlx", "noavx"}
UNGROUPED_EXTENSIONS = {X86: {"movbe", "lzcnt", "popcnt"}, X64: {"movbe", "lzcnt"}}


def beyond_x86_baseline(code, abi):
    architecture, mode, allowed = BASELINES[abi]
    decoder = capstone.Cs(architecture, mode)
    decoder.detail = True
    distinct = {(name, size): at for at, size, name, _ in decoder.disasm_lite(code, 0)}
    assert sum(size for _, size, _, _ in decoder.disasm_lite(code, 0)) == len(code)
    instructions = [next(decoder.disasm(code[at : at + size], 0)) for (_, size), at in distinct.items()]
    instructions = [i for i in instructions if i.mnemonic != "tzcnt"]  # LLVM's `rep bsf`, which runs everywhere
    return {
        i.mnemonic
        for i in instructions
        if i.mnemonic in UNGROUPED_EXTENSIONS[abi]
        or (i.mnemonic.startswith("v") or not set(map(i.group_name, i.groups)) <= allowed | NO_EXTENSION)
    }


def code_of(source, target):
    with rsbuild.load(source, target, flavor="standalone").library.open("rb") as file:
        return ELFFile(file).get_section_by_name(".text").data()


SOURCES = [*sorted((KERNELS / "bc32").glob("*.bc")), bitcode("half_math", 32), bitcode("atomics", 32)]


@pytest.mark.parametrize("abi", BASELINES)
def test_x86_code_stays_inside_the_baseline(abi):
    assert beyond_x86_baseline(bytes.fromhex("c5f058c2 0f38f000 0f58c1"), abi) == {"vaddps", "movbe"}
    for source in SOURCES:
        assert not beyond_x86_baseline(code_of(source, abi), abi), source.name


@pytest.mark.parametrize(
    ("target", "baseline"),
    [("arm64", "armv8-a"), ("armv7", "armv7-a -mfpu=vfpv3-d16"), ("armv7-neon", "armv7-a -mfpu=neon")],
)
def test_arm_code_stays_inside_the_baseline(target, baseline):
    """What capstone reads, an assembler that knows only the baseline must accept."""
    lines = set()
    for source in SOURCES:
        lines.update(arm_instructions(rsbuild.load(source, target, flavor="standalone").library))
    triple, newer = ("aarch64", "ldadd w0, w1, [x2]") if target == "arm64" else ("armv7a", "sdiv r0, r1, r2")
    arguments = [f"--target={triple}-linux-android", *f"-march={baseline}".split(), "-c", "-xassembler", "-", "-o", "-"]
    messages = zig.run("clang", arguments, "\n".join([*lines, newer, ""])).messages.splitlines()
    refused = [
        messages[n + 1]
        for n, line in enumerate(messages)
        if "error: instruction requires" in line or "error: invalid instruction" in line
    ]
    assert len(lines) > 1000 and refused == [newer]


def arm_instructions(path):
    """Those between the mapping symbols that mark code."""
    with path.with_name(f"{path.name}.debug").open("rb") as file:
        elf = ELFFile(file)
        text = elf.get_section_by_name(".text")
        code, symbols = text.data(), elf.get_section_by_name(".symtab").iter_symbols()
        marks = sorted((s["st_value"] - text["sh_addr"], s.name[1]) for s in symbols if s.name.startswith("$"))
    decoder = capstone.Cs(capstone.CS_ARCH_ARM64 if elf.elfclass == 64 else capstone.CS_ARCH_ARM, capstone.CS_MODE_ARM)
    marks = [mark for mark in marks if 0 <= mark[0] < len(code)]
    for (start, kind), (end, _) in zip(marks, [*marks[1:], (len(code), "")], strict=True):
        if kind != "d":
            decoded = list(decoder.disasm_lite(code[start:end], 0))
            assert 4 * len(decoded) == end - start
            yield from (f"{name} {operands}" for _, _, name, operands in decoded)


def test_a_24_megapixel_picture():
    picture = np.arange(6000 * 4000, dtype=np.int32).reshape(4000, 6000)
    result = np.empty_like(picture)
    rsbuild.load(bitcode("instances", 64), "host").foreach("apply", picture, out=result)
    assert np.array_equal(result, picture + 201_100)
