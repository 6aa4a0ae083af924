"""Runs the manual's commands and code as a reader would, a page at a time, in a folder with the files that they name.

The SConstructs and the target file are run by tests/building.
"""

import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import rsbuild
from rsbuild.cli import main
from tests.docs.pages import PAGES, blocks
from tests.support.hosts import needs_posix
from tests.support.places import EXAMPLES, FIXTURES, KERNELS, ROOT

pytestmark = needs_posix
# Installing is left to CI, and the front ends are not ours.
FOREIGN = ("python3 -m venv", "pip ", "clang ")
OWN_TESTS = ("README.md", "docs/commands.md", "docs/opencl.md")
SEPIA = EXAMPLES / "scripts" / "sepia_fade.rs"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("docs", "examples", "tests", "SConstruct", "site_scons"):
        (tmp_path / name).symlink_to(ROOT / name)
    for size in ("bc32", "bc64"):
        (tmp_path / "bitcode" / size).mkdir(parents=True)
        shutil.copy(KERNELS / size / "sepia_fade.bc", f"bitcode/{size}")
    shutil.copytree("bitcode", "scripts")
    Path("app/src/main/rs").mkdir(parents=True)
    for name in ("scripts", "app/src/main/rs"):
        shutil.copy(SEPIA, name)
    return tmp_path


def add_packages(folder):
    libraries = {abi: rsbuild.load(SEPIA, abi).library for abi in ("arm64-v8a", "x86_64")}
    for name, prefix in (("app.apk", "lib"), ("app-release.aab", "base/lib"), ("libs/filters.aar", "jni")):
        (folder / name).parent.mkdir(exist_ok=True)
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as package:
            for abi, library in libraries.items():
                package.write(library, f"{prefix}/{abi}/{library.name}")
    shutil.unpack_archive("libs/filters.aar", "build", "zip")
    shutil.copytree("build/jni", "jniLibs")


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    steps = [step.strip().removeprefix(".venv/bin/") for line in lines for step in line.split("&&")]
    return [step for step in steps if not step.startswith((*FOREIGN, ". .venv", "pytest")) and _can_run(step)]


def _can_run(step):
    return " aar " not in step or shutil.which("javac")


def run(line):
    """SCons can run only once in a process."""
    program, *words = shlex.split(line, comments=True)
    if program == "rsbuild" and words[0] != "build" and "*.aar" not in line:
        return main(words)
    python = shlex.quote(sys.executable)
    script = f'rsbuild() {{ {python} -m rsbuild "$@"; }}; scons() {{ {python} -m SCons "$@"; }}; {line}'
    return subprocess.run(["sh", "-c", script], env={**os.environ, "PYTHONPATH": str(ROOT)}, check=False).returncode


def check_c(page, header, declarations, include, position=0):
    snippet = blocks(page, "c")[position]
    body = snippet.replace(f'#include "{header}"', "")
    source = f'#include <stdio.h>\n#include "{header}"\nvoid snippet({declarations}) {{\n{body}}}\n'
    flags = ["-std=c99", "-Wall", "-Werror", f"-I{include}", "-xc", "-c", "-", "-o", "snippet.o"]
    subprocess.run([sys.executable, "-m", "ziglang", "cc", *flags], input=source, text=True, check=True)


def run_commands(page):
    for line in commands(page):
        assert run(line) == 0, line


def test_readme(folder):
    add_packages(folder)
    run_commands("README.md")
    assert len([*folder.glob("build/armv7-neon/librs.*.so")]) == 4
    assert len([*folder.glob("out/jniLibs/*/libsepia_fade.so")]) == 4


def test_commands(folder):
    shutil.copytree(FIXTURES / "opencl" / "bc64", folder / "bc64")
    a, b = np.random.default_rng(0).random((2, 32, 32), np.float32)
    np.save("a.npy", a)
    np.save("b.npy", b)
    run_commands("docs/commands.md")
    np.testing.assert_allclose(np.load("product.npy"), a @ b, rtol=1e-5)
    np.testing.assert_allclose(np.int16(Image.open("after.png")), Image.open("docs/after.png"), atol=1)
    assert all(np.asarray(Image.open(name))[..., :3].std() > 20 for name in ("blurred.png", "julia.png"))


def test_opencl(folder):
    shutil.copy(FIXTURES / "opencl" / "classics.cl", folder / "scan.cl")
    run_commands("docs/opencl.md")
    check_c("docs/opencl.md", "scan.h", "int32_t *data, int32_t *result", "build/include")
    data, result = np.ones(4096, np.int32), np.zeros(4096, np.int32)
    exec(*blocks("docs/opencl.md", "python"), {"rsbuild": rsbuild, "data": data, "result": result})
    np.testing.assert_array_equal(result, np.tile(np.arange(1, 257), 16))


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page) and page not in OWN_TESTS])
def test_other_pages(folder, page):
    add_packages(folder)
    run_commands(page)


@pytest.mark.parametrize("block", [block for page in PAGES for block in blocks(page, "console")], ids=lambda b: b[2:18])
def test_the_output_that_is_shown(capsys, block):
    line, _, output = block.removeprefix("$ ").partition("\n")
    assert (run(line), capsys.readouterr().out) == (0, output)


def test_c_api():
    declarations = "void *pixels, uint32_t width, uint32_t height, size_t stride"
    check_c("docs/c-api.md", "sepia_fade.h", declarations, rsbuild.load(SEPIA).library.parent)
    declarations = "chroma_script *script, uint32_t width, uint32_t height, void *y, void *u, void *v, "
    declarations += "size_t y_row_stride, size_t uv_row_stride, size_t uv_pixel_stride, rsbuild_status status"
    include = rsbuild.load(FIXTURES / "faults" / "chroma.rs").library.parent
    check_c("docs/c-api.md", "chroma.h", declarations, include, position=1)


def test_python_api():
    exec(*blocks("docs/python-api.md", "python"), {})
