"""The tool in other people's SConstructs, and the checkout's own."""

import json
import re
import shutil
import subprocess

import pytest

from tests.support.places import FIXTURES, ROOT
from tests.support.projects import ENVIRONMENT, Project, script_text, steps, swap


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path).add("a")


def test_the_checkout_builds_its_examples(project):
    project.scons("-C", str(ROOT), "target=armv7-neon", f"out={project.out}", "vectorize=no")
    names = [path.stem for path in (ROOT / "examples" / "scripts").glob("*.rs")]
    endings = ("librs.{}.so", "librs.{}.so.debug", "librs.{}.json", "{}.vectorization.txt")
    expected = {ending.format(name) for name in names for ending in endings}
    assert names and {path.name for path in (project.out / "armv7-neon").glob("[!.]*")} == expected
    assert len(project.files("librs.*.so")) == len(names)
    assert all(word in project.scons("-C", str(ROOT), "-h").out for word in ("vectorize", "armv7-neon", "host"))


def test_a_build_with_nothing_to_do_never_loads_llvm(project):
    project.build("target=host")
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    run = project.build("target=host")
    assert run.steps == set() and "rsbuild.scons.project" in run.err and "llvmlite" not in run.err


def test_intermediate_files_are_never_taken_for_sources(project):
    project.build("target=x86", "src=.")
    assert project.build("target=x86", "src=.", "out=other").steps >= steps("compile", "x86")


def test_opencl_is_always_standalone(project):
    shutil.copy(
        next(path for path in sorted((FIXTURES / "opencl").rglob("*.bc")) if "64" in str(path.relative_to(FIXTURES))),
        project.src / "cl.bc",
    )
    project.build("target=arm64")
    assert {"arm64/libcl.so", "arm64/librs.a.so", "include/cl.h"} <= project.files().keys()


def documented_sconstructs():
    return re.findall(r"```python\n(# SConstruct\n.*?)```", (ROOT / "docs" / "scons.md").read_text(), re.DOTALL)


def test_the_documented_sconstruct(project):
    project.write("SConstruct", documented_sconstructs()[0])
    project.src.rename(project.folder / "bitcode")
    project.scons("jniLibs")
    assert sorted(project.files(folder=project.folder / "app/src/main/jniLibs")) == [
        "arm64-v8a/librs.a.so",
        "x86_64/librs.a.so",
    ]


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_a_library_links_into_a_program(project):
    project.write("SConstruct", documented_sconstructs()[1])
    project.write("blur.bc", (FIXTURES / "kernels" / "bc64" / "sepia_fade.bc").read_bytes())
    project.write("main.c", '#include "blur.h"\nint main(void) { return 0; }\n')
    project.scons("demo")
    function = re.findall(r"\b(blur_\w+)\(", (project.out / "include" / "blur.h").read_text())[-1]
    project.write(
        "main.c", f'#include "blur.h"\nvoid *volatile used = {function};\nint main(void) {{ return !used; }}\n'
    )
    project.scons("demo")
    subprocess.run([project.folder / "demo"], cwd="/", check=True)


@pytest.mark.parametrize("duplicate", [False, True])
def test_variant_dirs_and_command_strings(project, duplicate):
    project.write("SConstruct", f'SConscript("src/SConscript", variant_dir="build", duplicate={duplicate})')
    project.write(
        "src/SConscript",
        ENVIRONMENT
        + 'env["RSLINKCOMSTR"] = "Linking $SOURCE.file"\n'
        + 'Default(env.RsLibrary(Glob("bc32/*.ll"), RS_TARGET="x86"), env.RsLibrary(".", RS_TARGET=["armv7"]))',
    )
    before = project.files(folder=project.src)
    run = project.scons()
    assert run.steps >= steps("info", "bc32") | steps("check", "x86 armv7")
    assert run.out.count("Info ") == 1 and run.out.count("Linking a.o\n") == 2
    assert project.files(folder=project.src) == before
    assert project.scons().steps == set()
    swap(project.src / "bc32" / "a.ll", script_text(32, factor=5).encode())
    assert project.scons().steps >= steps("compile", "x86 armv7")


@pytest.mark.parametrize(
    ("target", "duplicate"), [('"small.toml"', False), ('"x86,#src/small.toml"', True), ('["small.toml"]', True)]
)
def test_target_files_are_found_as_sources_are(project, target, duplicate):
    project.write("SConstruct", f'SConscript("src/SConscript", variant_dir="build", duplicate={duplicate})')
    project.write("src/SConscript", ENVIRONMENT + f'env.RsLibrary("bc32", RS_TARGET={target})')
    project.write("src/small.toml", 'extends = "x86"\n')
    project.scons("build/steps/small/a.o")
    project.write("src/small.toml", 'extends = "armv7"\n')
    assert project.scons("build/steps/small/a.o").steps == {"compile small a"}


def test_generated_bitcode(project):
    project.write(
        "SConstruct",
        ENVIRONMENT
        + 'made = [env.Command(f"gen/bc{n}/g.ll", f"src/bc{n}/a.ll", Copy("$TARGET", "$SOURCE")) for n in (32, 64)]\n'
        + 'env.RsLibrary(made, RS_TARGET="x86,arm64", RS_OUT="build")',
    )
    project.scons()
    assert project.scons().steps == set()
    project.add("a", sizes=[64], factor=7)
    assert project.scons().steps == steps("info expand internalize", "bc64", "g") | steps(
        "compile link check", "arm64", "g"
    )


def test_each_step_alone_and_a_check_that_keeps_failing(project):
    project.write("src/leaky.ll", script_text(32, extra="define void @init() { ret void }"))
    project.write(
        "SConstruct",
        ENVIRONMENT
        + """
env.Replace(RS_TARGET="x86", RS_OUT="build")
info = env.RsInfo("a.json", "src/bc32/a.ll")
module = env.RsInternalize("small.ll", env.RsExpand("wide.ll", info))
linked = env.RsLink("linked.so", env.RsCompile("a.o", module))
env.RsCheck("good.so", linked)
other_info = env.RsInfo("src/leaky.ll")
other = env.RsLink(env.RsCompile(env.RsInternalize(env.RsExpand(other_info))))
env.RsCheck("again.so", [info, "linked.so"])
env.RsCheck("leaks.so", [info[0], other[0]])
env.RsCheck("lacks.so", [other_info[0], linked[0]])
""",
    )
    project.scons("a.json")
    assert json.loads((project.folder / "a.json").read_text())
    assert not (project.folder / "wide.ll").exists()
    project.scons("good.so", "again.so")
    assert (project.folder / "again.so").read_bytes() == (project.folder / "good.so").read_bytes()
    assert "define i32 @scale(" in (project.folder / "wide.ll").read_text()
    assert "define internal i32 @scale(" in (project.folder / "small.ll").read_text()
    assert "scale" in (project.folder / "a.vectorization.txt").read_text()
    for name in ("leaks.so", "leaks.so", "lacks.so"):
        assert "init" in project.scons(name, ok=False).err
        assert not (project.folder / name).exists()


def test_two_builds_cannot_share_a_file(project):
    calls = "".join(f'env.RsLibrary("src", RS_TARGET="x86", RS_VECTORIZE={flag})\n' for flag in (True, False))
    project.write("SConstruct", ENVIRONMENT + calls)
    assert "give each its own RS_OUT" in project.scons(ok=False).err
