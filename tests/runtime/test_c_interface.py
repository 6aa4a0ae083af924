"""Standalone libraries, as a C programmer meets them."""

import ctypes
import re
import shutil
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import rsbuild
from rsbuild.api.cache import script_info
from rsbuild.api.machines.emulation.emulator import Emulator
from rsbuild.bindings.c import standalone
from rsbuild.errors import InputError
from rsbuild.model.script import DataType, Invokable, Parameter, Variable
from rsbuild.toolchain import zig
from rsbuild.toolchain.target_files import find_target
from tests.support.c_programs import STRICT, cc, execute, link_flags, sanitized_libraries, standalone_library
from tests.support.places import ANDROID_TARGETS, CONFORMANCE, EXAMPLES, FIXTURES, KERNELS
from tests.support.scripts import write_script

HERE = Path(__file__).parent
SEPIA = EXAMPLES / "scripts" / "sepia_fade.rs"
EXERCISED = ("instances", "invoke_args", "launch_ranges", "messages", "reduce_full", "single_source")
PICTURE = np.random.default_rng(1).integers(0, 256, (37, 101, 4), np.uint8)


def assert_sepia(actual, amount, fade):
    pixel = PICTURE / 255
    grey = pixel[..., :3] @ [0.299, 0.587, 0.114]
    toned = pixel[..., :3] + (grey[..., None] * [1.18, 0.96, 0.71] - pixel[..., :3]) * amount
    pixel[..., :3] = toned + ([0.93, 0.88, 0.78] - toned) * fade * (1 - grey[..., None])
    assert np.abs(actual - pixel.clip(0, 1) * 255).max() < 0.501


def test_example_program_gets_numpys_answer(tmp_path):
    cc(
        "-std=c99",
        *STRICT,
        EXAMPLES / "c" / "sepia.c",
        *link_flags(standalone_library(SEPIA)),
        "-o",
        tmp_path / "sepia",
    )
    output = execute(tmp_path / "sepia", 101, 37, input=PICTURE.tobytes())
    assert_sepia(np.frombuffer(output, np.uint8).reshape(PICTURE.shape), 0.8, 0.15)


@pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("cc")), reason="needs CMake and a C compiler")
def test_jni_example_builds_with_its_cmake_lines_and_runs(tmp_path):
    library, ndk = standalone_library(SEPIA), HERE / "ndk"
    shutil.copytree(library.parent, tmp_path / "jniLibs" / "here")
    shutil.copytree(library.parent, tmp_path / "include")
    cc("-shared", "-fPIC", f"-I{ndk}", ndk / "jnigraphics.c", "-o", tmp_path / "libjnigraphics.so")
    settings = {
        "RSBUILD_OUT": tmp_path, "ANDROID_ABI": "here", "CMAKE_C_FLAGS": f"-I{ndk} {' '.join(STRICT)}",
        "CMAKE_SHARED_LINKER_FLAGS": f"-L{tmp_path} -Wl,-rpath,{tmp_path}",
    }  # fmt: skip
    execute("cmake", "-S", EXAMPLES / "android", "-B", tmp_path / "build", *(f"-D{k}={v}" for k, v in settings.items()))
    execute("cmake", "--build", tmp_path / "build")

    padded = np.zeros((37, 104, 4), np.uint8)
    padded[:, :101] = PICTURE
    bitmap = struct.pack("5IP", 101, 37, padded.strides[0], 1, 0, padded.ctypes.data)
    sepia = ctypes.CDLL(str(tmp_path / "build" / "libeffects.so")).Java_com_example_photo_Effects_sepia
    sepia(b"environment", None, bitmap, ctypes.c_float(0.5))
    assert_sepia(padded[:, :101], 0.5, 0)
    assert not padded[:, 101:].any()


def test_ranges_and_camera_frames(tmp_path):
    libraries = [standalone_library(FIXTURES / "faults" / "bc64" / f"{name}.bc") for name in ("tiles", "chroma")]
    cc("-std=c99", *STRICT, HERE / "camera.c", *link_flags(*libraries), "-o", tmp_path / "camera")
    execute(tmp_path / "camera")


def check_syntax(source, *flags):
    includes = ["-ffreestanding", "-nostdinc", "-isystem", zig.executable().parent / "lib" / "include"]
    execute(zig.executable(), "clang", "-fsyntax-only", *STRICT, "-pedantic", *includes, *flags, source)


def test_jni_example_compiles_for_android():
    headers = standalone_library(SEPIA).parent
    for name in ANDROID_TARGETS:
        check_syntax(
            EXAMPLES / "android" / "effects.c",
            f"--target={find_target(name).triple}",
            f"-I{HERE / 'ndk'}",
            f"-I{headers}",
        )


@pytest.mark.parametrize("language", [("-xc", "-std=c99"), ("-xc++", "-std=c++17")], ids=["c99", "c++17"])
def test_all_headers_compile_together(tmp_path, language):
    sources = [*CONFORMANCE.glob("bc32/*.bc"), *KERNELS.glob("bc32/*.bc")]
    infos = [script_info(source, find_target("armv7"))[0] for source in sources]
    number = DataType("i32", 4)
    awkward = replace(
        infos[0],
        name="3d-blur */ #error é\\",
        variables=(Variable("a$b", number), Variable("a_b", number), Variable("s", DataType("struct", 8, name="*/"))),
        invokables=(
            Invokable("f", ".helper_f", tuple(Parameter(name, number) for name in ("new", "script", "x", "x"))),
        ),
    )
    (tmp_path / "all").write_text("".join(standalone.header_text(info) * 2 for info in (*infos, awkward)))
    (tmp_path / "user").write_text('#include "all"\n')
    check_syntax(tmp_path / "user", *language)


@pytest.mark.parametrize("name", ANDROID_TARGETS)
def test_typed_functions_take_their_arguments_on_every_abi(name):
    """Python calls by slot, so this calls the header's own functions."""
    target = find_target(name)
    machine = Emulator(target)
    lookup = machine.load(standalone_library(CONFORMANCE / f"bc{target.bits}" / "launch_ranges.bc", name))
    created, cells = machine.place(bytes(8)), np.arange(12, dtype=np.uint32)
    assert machine.call(lookup("launch_ranges_create"), [created]) == 0
    fields = machine.words([machine.share(cells), 0]) + struct.pack("<4I", 12, 0, 0, 4)
    buffer, span = machine.place(fields.ljust(64, b"\0")), machine.place(struct.pack("<6I", 2, 9, 0, 0, 0, 0))
    assert (
        machine.call(lookup("launch_ranges_foreach_words"), [*machine.read_words(created, 1), buffer, buffer, span])
        == 0
    )
    assert cells.tolist() == [6 * x + 1 if 2 <= x < 9 else x for x in range(12)]


@pytest.mark.parametrize(("script", "logs"), [("instances", False), ("messages", True)])
def test_library_exports_its_header_and_needs_only_the_system(script, logs):
    library = standalone_library(CONFORMANCE / "bc64" / f"{script}.bc", "arm64")
    with library.open("rb") as file:
        elf = ELFFile(file)
        needed = {tag.needed for tag in elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")}
        exported = {s.name for s in elf.get_section_by_name(".dynsym").iter_symbols() if s["st_shndx"] != "SHN_UNDEF"}
    assert needed - {"libc.so", "libm.so"} == ({"liblog.so"} if logs else set())
    assert exported == set(re.findall(rf"\b({script}_\w+)\(", (library.parent / f"{script}.h").read_text()))


def test_script_may_not_take_a_name_that_the_runtime_imports(tmp_path):
    with pytest.raises(InputError, match="exports 'free'"):
        rsbuild.load(write_script(tmp_path / "greedy.rs", "int free;\n"))


def test_errors_threads_instances_and_forks_from_c(tmp_path):
    libraries = [standalone_library(CONFORMANCE / "bc64" / f"{name}.bc") for name in EXERCISED]
    cc(*STRICT, "-O1", "-pthread", HERE / "exercise.c", *link_flags(*libraries), "-o", tmp_path / "exercise")
    assert execute(tmp_path / "exercise", 10, "fork", timeout=120) == b""


@pytest.mark.parametrize(("sanitizer", "cycles"), [("address,undefined", 100_000), ("thread", 100)])
def test_runtime_is_clean_under_sanitizers(tmp_path, sanitizer, cycles):
    """The address sanitizer also reports any block that is left at exit."""
    flags = sanitized_libraries([CONFORMANCE / "bc64" / f"{name}.bc" for name in EXERCISED], sanitizer, tmp_path)
    cc(HERE / "exercise.c", *flags, "-o", tmp_path / "exercise")
    assert execute(tmp_path / "exercise", cycles, timeout=300) == b""
