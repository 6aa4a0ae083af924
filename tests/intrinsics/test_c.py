"""The intrinsics' header and library, from real builds. Python's results, which other tests check, are the answers."""

import os
from pathlib import Path

import numpy as np
import pytest

import rsbuild
from rsbuild import intrinsics
from rsbuild.toolchain import zig
from tests.docs.pages import blocks
from tests.support.c_programs import STRICT, cc, execute, link_flags
from tests.support.projects import ENVIRONMENT, Project

CALLS = Path(__file__).with_name("calls.c")
PICTURE = np.random.default_rng(2).integers(0, 256, (10, 24, 4), np.uint8)
STANDALONE = ("flavor=standalone", "target=host")


def results():
    """In the order of calls.c."""
    matrix = np.array([[0.5, 0.25, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]])
    spans, block = {"x": (3, 20), "y": (1, 9)}, PICTURE.ravel()
    yield (out := intrinsics.blur(PICTURE, 3.5))
    yield intrinsics.convolve(PICTURE, [[0, -1, 0], [-1, 5, -1], [0, -1, 0]], out=out, **spans)
    yield intrinsics.blend(PICTURE, out, "dst_atop", out=out)
    yield intrinsics.resize(PICTURE, out=out[:5, :7]).base
    yield intrinsics.color_matrix(PICTURE, matrix, (0.25, 0, 0, 0))
    yield intrinsics.color_matrix(PICTURE, matrix[0], dtype=np.float32)
    for layout in ("nv21", "i420"):
        yield intrinsics.yuv_to_rgb(rsbuild.Frame.from_buffer(block[:360], 24, 10, layout))
    yield intrinsics.lut(PICTURE, np.resize(block, (4, 256)))
    yield intrinsics.lut3d(PICTURE, block[:240].reshape(3, 4, 5, 4))
    yield intrinsics.histogram(PICTURE, **spans)
    yield intrinsics.histogram(PICTURE, (0.25, 0.5, 0.25))


@pytest.fixture
def project(tmp_path, library_cache):
    return Project(tmp_path)


def build(project, *arguments, **keywords):
    cache = Path(os.environ["RSBUILD_CACHE"], "builds")
    return project.run("rsbuild", "build", f"cache={cache}", *arguments, **keywords)


def run_c(project, source, library, *flags):
    program, libraries = project.folder / "program", link_flags(project.out / "host" / library)
    cc(
        *STRICT,
        "-pedantic",
        "-pthread",
        f"-I{project.out}/include",
        *flags,
        source,
        "-xnone",
        *libraries,
        "-o",
        program,
    )
    return execute(program, input=PICTURE.tobytes())


def test_the_intrinsics_alone_and_the_manuals_blur(project):
    build(project, *STANDALONE, "intrinsics=yes")
    assert list(project.files("*.so")) == ["host/librsbuild_intrinsics.so"]
    expected = b"".join(result.tobytes() for result in results())
    assert run_c(project, CALLS, "librsbuild_intrinsics.so", "-std=c99") == expected

    header = ["-fsyntax-only", "-ffreestanding", "-nostdinc", "-isystem", zig.executable().parent / "lib" / "include"]
    for language in ("-xc", "-xc++"):
        user = project.write("user.c", '#include "rsbuild_intrinsics.h"\n')
        flags = [*STRICT, "-pedantic", "--target=armv7a-linux-androideabi", f"-I{project.out}/include", language]
        execute(zig.executable(), "clang", *header, *flags, user)

    include, _, body = blocks("docs/intrinsics.md", "c")[0].partition("\n")
    main = f"""#include <stdio.h>\n{include}
int main(void) {{
    uint32_t pixels[240], width = 24, height = 10, stride = 96;
    if (!fread(pixels, sizeof pixels, 1, stdin)) return 1;
    {body}
    return status || !fwrite(pixels, sizeof pixels, 1, stdout);
}}\n"""
    blurred = run_c(project, project.write("manual.c", main), "librsbuild_intrinsics.so")
    assert blurred == intrinsics.blur(PICTURE, 12).tobytes()


def test_a_bundle_has_them_only_if_asked(project):
    bundled = (*STANDALONE, "src=src", "bundle=effects")
    build(project.add("a"), *bundled)
    assert b"rsbuild_intrinsics" not in (project.out / "host" / "libeffects.so").read_bytes()
    build(project, *bundled, "intrinsics=yes")
    assert list(project.files("*.so")) == ["host/libeffects.so"]
    assert run_c(project, CALLS, "libeffects.so") == b"".join(result.tobytes() for result in results())


@pytest.mark.parametrize("src", ["src=", "src=src"])
def test_there_may_be_no_script(project, src):
    assert "rsbuild_intrinsics.h" in build(project, *STANDALONE, src, "intrinsics=yes", "-n").out
    assert "error" in build(project, *STANDALONE, src, "intrinsics=no", "-n", ok=False).err


def test_an_sconstruct_can_ask_for_them(project):
    project.write("SConstruct", f'{ENVIRONMENT}env.RsLibrary([], RS_FLAVOR="standalone", RS_INTRINSICS=True)')
    assert "librsbuild_intrinsics.so" in project.scons("-n").out


def test_a_java_build_can_leave_them_out(project):
    planned = build(project, "flavor=java", "target=host", "src=src", "intrinsics=no", "-n").out
    assert "librsbuild.so" in planned and "rsbuild_intrinsics" not in planned


def test_what_cannot_be_built_is_explained(project):
    assert "add flavor=standalone" in build(project, "intrinsics=yes", ok=False).err
    project.add("rsbuild_intrinsics")
    assert "rename the script" in build(project, *STANDALONE, "src=src", "intrinsics=yes", ok=False).err
