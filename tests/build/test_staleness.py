"""Whatever changes while a build runs, and however builds meet, no later build gives an outdated result."""

import shutil
import subprocess
import sys

import pytest

from rsbuild.build.staleness import stale_reasons
from rsbuild.toolchain.llvm import Unit
from tests.build.stress import stress
from tests.support.places import ROOT
from tests.support.projects import ENVIRONMENT, Project, script_text

# A step's line is printed after its inputs were hashed and before it runs, so this is the moment to replace one.
MEDDLING = (
    ENVIRONMENT
    + """
import shutil
def meddle(target, source, env, for_signature):
    if not for_signature:
        shutil.copy("other", ARGUMENTS["victim"])
    return "meddling"
if "step" in ARGUMENTS:
    env["MEDDLE"], env[f"RS{ARGUMENTS['step']}COMSTR"] = meddle, "$MEDDLE"
env.CacheDir("cache")
libraries = env.RsLibrary("src", RS_TARGET="x86", RS_OUT="build", RS_RUNTIME="rt")
env.RsJniLibs("build/jniLibs", libraries)
"""
)
CALLS_ABS = """declare i32 @_Z3absi(i32)
define void @init() {
  %v = call i32 @_Z3absi(i32 -7)
  store i32 %v, ptr @bias
  ret void
}"""


def core_library(value):
    text = 'target datalayout = "e-p:32:32-i64:64"\ntarget triple = "armv7-none-linux-gnueabi"\n'
    with Unit(f"{text}define i32 @_Z3absi(i32) {{ ret i32 {value} }}") as unit:
        return unit._module.as_bitcode()


def meddled_project(folder, factor):
    project = Project(folder).add("a", sizes=[32], factor=factor, extra=CALLS_ABS)
    project.write("SConstruct", MEDDLING)
    project.write("rt/x86/libclcore.bc", core_library(factor))
    return project


@pytest.fixture(scope="module")
def revisions(tmp_path_factory):
    projects = [meddled_project(tmp_path_factory.mktemp("revision"), factor) for factor in (2, 3)]
    for project in projects:
        project.scons()
    return projects


@pytest.mark.parametrize(
    ("step", "victim"),
    [
        ("INFO", "src/bc32/a.ll"),
        ("COMPILE", "rt/x86/libclcore.bc"),
        ("LINK", "build/steps/x86/a.o"),
        ("COPY", "build/x86/librs.a.so"),
    ],
)
def test_an_input_that_is_replaced_as_its_step_starts_poisons_nothing(tmp_path, revisions, step, victim):
    right, other = revisions
    project = meddled_project(tmp_path, 2)
    shutil.copy(other.folder / victim, tmp_path / "other")
    error = project.scons(f"step={step}", f"victim={victim}", ok=False).err
    assert f"{victim}: error: this file changed during the build" in error
    shutil.copy(right.folder / victim, tmp_path / victim)
    project.scons()
    assert project.files("librs.a.*") == right.files("librs.a.*")
    assert project.files(folder=tmp_path / "cache") == right.files(folder=right.folder / "cache")


def test_a_manifest_names_the_source_that_was_read(tmp_path, revisions):
    project = meddled_project(tmp_path, 2)
    shutil.copy(revisions[1].src / "bc32" / "a.ll", tmp_path / "other")
    project.scons("step=CHECK", "victim=src/bc32/a.ll")
    assert stale_reasons(project.out / "x86" / "librs.a.so") == ["a.ll (32-bit) changed"]


@pytest.fixture
def package(tmp_path):
    for name in ("rsbuild", "targets"):
        shutil.copytree(ROOT / name, tmp_path / "package" / name)
    return tmp_path / "package"


def test_nothing_is_kept_from_a_step_during_which_rsbuild_changed(tmp_path, package):
    project = meddled_project(tmp_path / "project", 2)
    project.env["PYTHONPATH"] = str(package)
    victim = package / "rsbuild" / "build" / "steps.py"
    project.write("other", victim.read_text() + "# upgraded\n")
    error = project.scons("step=INFO", f"victim={victim}", "build/steps/bc32/info/a.json", ok=False).err
    assert "steps.py: error: this file changed during the build" in error
    assert list(project.files(folder=project.folder / "cache")) == ["config"]


def test_the_python_api_caches_only_what_its_key_describes(tmp_path, package):
    project = Project(tmp_path / "project", package)
    project.env["RSBUILD_CACHE"] = str(tmp_path / "cache")
    program = f"""
from pathlib import Path
from rsbuild.api import cache
from rsbuild.toolchain.target_files import find_target
from rsbuild.toolchain import pool

source, run = Path("a.ll"), pool.run
def read(text):
    source.write_text(text)
    return cache.script_info(source, find_target("x86"))[1]
def swap_and_run(*arguments, **keywords):
    source.write_text({script_text(32, factor=99)!r})
    return run(*arguments, **keywords)

pool.run = swap_and_run
module = read({script_text(32, factor=77)!r})
assert "77" in module.read_text()

pool.run = run
with Path(cache.__file__).open("a") as file:
    file.write("# upgraded")
module = read({script_text(32, factor=55)!r})
assert "55" in module.read_text()
assert len(list(Path({str(tmp_path / "cache")!r}).glob("??/" + "?" * 40))) == 1
"""
    subprocess.run([sys.executable, "-c", program], cwd=project.folder, env=project.env, check=True)


def test_a_second_build_waits_and_says_so(tmp_path):
    project = Project(tmp_path).add("a", sizes=[32])
    project.write("SConstruct", ENVIRONMENT + 'env.RsInfo("src/bc32/a.ll", RS_TARGET="x86", RS_OUT="build")\n')
    project.write("SConstruct", (tmp_path / "SConstruct").read_text() + 'print("ready", flush=True)\ninput()')
    with project.start("SCons", "-Q", stdin=subprocess.PIPE) as first:
        assert first.stdout.readline() == "ready\n"
        with project.start("rsbuild", "build", "src=src", "target=x86") as second:
            said = second.stderr.readline()
            untouched = not project.files("a.*")
            first.communicate("\n")
            second.communicate()
    assert said == "Waiting for another build, which is using build\n" and untouched
    assert (first.returncode, second.returncode) == (0, 0) and project.files("*.so")


def test_each_build_of_an_interactive_session_sees_edits(tmp_path):
    project = Project(tmp_path).add("a", sizes=[32])
    command = "build build/steps/bc32/info/a.ll\n"
    project.write("other.ll", script_text(32, factor=77))
    arguments = ("src=src", "target=x86", "cache=cache", "--interactive")
    with project.start("rsbuild", "build", *arguments, stdin=subprocess.PIPE) as session:
        assert not session.communicate(f"{command}shell cp other.ll src/bc32/a.ll\n{command}exit\n")[1]
    assert "77" in (project.out / "steps/bc32/info/a.ll").read_text()


def test_jni_libs_never_mix_revisions(tmp_path):
    project = Project(tmp_path).add("a").add("b")
    packaged = lambda: set(project.files(folder=project.out / "jniLibs"))  # noqa: E731
    project.build("target=x86", "src=src/bc32", "jniLibs")
    project.build("target=arm64", "src=src/bc64", "jniLibs")
    assert packaged() == {f"{abi}/librs.{name}.so" for abi in ("x86", "arm64-v8a") for name in "ab"}

    project.add("a", factor=3)
    assert "arm64-v8a: warning: these libraries were out of date" in project.build("target=x86", "jniLibs").err
    assert packaged() == {"x86/librs.a.so", "x86/librs.b.so"}

    project.add("c").build("target=arm64", "jniLibs")  # x86 would lack the new script
    assert packaged() == {f"arm64-v8a/librs.{name}.so" for name in "abc"}

    project.add("b", factor=5).add("c", factor=5)
    project.build("target=arm64", "build/jniLibs/arm64-v8a/librs.b.so")  # as if it had stopped halfway
    assert packaged() == {f"arm64-v8a/librs.{name}.so" for name in "ab"}


def test_word_sizes_that_export_different_things_are_refused(tmp_path):
    project = Project(tmp_path).add("a")
    project.write("src/bc64/a.ll", script_text(64).replace("scale", "grow"))
    error = project.build("target=x86,arm64", ok=False).err
    assert "only 32-bit: kernel 1 scale\n    only 64-bit: kernel 1 grow" in error and not project.files("*.so")
    assert "export different things" in project.build("target=x86", "jniLibs", "-k", ok=False).err
    assert list(project.files("*.so")) == ["x86/librs.a.so"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_failed_baseline_keeps_libraries_out_of_jni_libs(tmp_path, order):
    project = Project(tmp_path).add("a")
    project.write("exports.txt", "rsbuild-baseline 1\n")
    calls = ['env.RsBaseline("exports.txt", libraries)\n', "env.RsJniLibs(libraries)\n"][::order]
    start = 'env.Replace(RS_TARGET="x86", RS_OUT="build")\nlibraries = env.RsLibrary("src")\n'
    project.write("SConstruct", ENVIRONMENT + start + "".join(calls))
    assert "is not in the baseline" in project.scons("-k", ok=False).err
    assert list(project.files("*.so")) == ["x86/librs.a.so"]


def test_a_removed_script_fails_the_baseline_until_it_is_updated(tmp_path):
    project = Project(tmp_path).add("a", sizes=[32]).add("b", sizes=[32])
    arguments = ("target=x86", "baseline=exports.txt")
    project.build(*arguments, "update-baseline")
    project.build(*arguments, "src=src/bc32/a.ll")  # one file says nothing about the other scripts
    (project.src / "bc32" / "b.ll").unlink()
    assert "exports.txt: error: lists librs.b.so for x86" in project.build(*arguments, ok=False).err
    project.build(*arguments, "update-baseline")
    assert "librs.b.so" not in (tmp_path / "exports.txt").read_text()
    project.build(*arguments)


def test_random_edits_and_races(tmp_path):
    stress(tmp_path, rounds=1, seed=12)
