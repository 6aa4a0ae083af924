"""Each kind of dependency changes, and exactly the steps that it affects run."""

import hashlib
import shutil

import pytest

from rsbuild.build import fingerprint
from rsbuild.build.staleness import stale_reasons
from rsbuild.frontend.discovery import STEPS_MARKER
from rsbuild.model.manifest import read_manifest
from rsbuild.toolchain import zig
from rsbuild.toolchain.llvm import Unit
from rsbuild.toolchain.target_files import find_target
from tests.support.hosts import needs_posix
from tests.support.places import ROOT
from tests.support.projects import TRIPLES, Project, make_old, script_text, steps, swap
from tests.support.sysroots import sysroot_folder

FRONT = "info expand internalize"
BACK = "compile link check"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path).add("a", relaxed=True)


def core_library(value):
    """Bitcode that defines a function which no script here calls. Its size does not depend on the value."""
    text = f'target datalayout = "e-p:32:32-i64:64"\ntarget triple = "{TRIPLES[32]}"\n'
    text += f"define i32 @unused() {{ ret i32 {value} }}"
    with Unit(text) as unit:
        return unit._module.as_bitcode()


def test_sources(project):
    project.add("b")
    build = lambda *more: project.build("target=armv7,x86,arm64", *more)  # noqa: E731
    everything = steps(FRONT, "bc32 bc64", "a b") | steps(BACK, "armv7 x86 arm64", "a b")
    make_old(project.src)
    assert build().steps == everything | {"sysroot armv7", "sysroot x86", "sysroot arm64"}
    library = project.out / "x86" / "librs.a.so"
    assert stale_reasons(library) == []

    make_old(project.out)
    (project.src / "bc32" / "b.ll").touch()
    assert build().steps == set()

    swap(project.src / "bc32" / "a.ll", script_text(32, factor=3, relaxed=True).encode())
    assert stale_reasons(library) == ["a.ll (32-bit) changed"]
    assert stale_reasons(project.out / "arm64" / "librs.a.so") == []
    before = project.files()
    assert "info bc32 a" in build("-n").steps
    assert project.files() == before
    assert build().steps == steps(FRONT, "bc32") | steps(BACK, "armv7 x86")

    project.write("src/bc64/b.ll", script_text(64) + "; a comment\n")
    assert build().steps == {"info bc64 b", "check arm64 b"}  # the same code, and a new manifest


def test_runtime_libraries(project, tmp_path):
    build = lambda *more: project.build("target=armv7,armv7-neon,x86", "runtime=rt", *more)  # noqa: E731
    stub = (sysroot_folder(find_target("armv7"), "support", tmp_path) / "libRSSupport.so").read_bytes()
    support = project.write("rt/arm/libRSSupport.so", stub + b"1")
    make_old(tmp_path / "rt")
    build()
    neon = project.out / "armv7-neon" / "librs.a.so"
    assert read_manifest(neon).dependencies["arm/libRSSupport.so"] == hashlib.sha1(stub + b"1").hexdigest()

    swap(support, stub + b"2")
    assert stale_reasons(neon) == ["arm/libRSSupport.so changed"]
    run = build("--debug=explain", "--tree=prune", "--implicit-cache")
    assert run.steps == steps("link check", "armv7 armv7-neon")
    assert "because `arm/libRSSupport.so' changed" in run.out
    assert "+-arm/libRSSupport.so" in run.out

    core = project.write("rt/arm/libclcore_neon.bc", core_library(1))
    make_old(tmp_path / "rt")
    assert stale_reasons(neon) == ["arm/libclcore_neon.bc is new"]
    assert build().steps == steps("compile check", "armv7-neon")  # the object code came out the same
    swap(core, core_library(2))
    assert build().steps == steps("compile check", "armv7-neon")
    core.rename(tmp_path / "rt" / "arm" / "libclcore.bc")
    assert build().steps == steps("compile check", "armv7 armv7-neon")

    project.write("rt/x86/libcompiler_rt.a", b"!<arch>\n")
    assert build().steps == steps("link check", "x86")
    support.unlink()
    assert stale_reasons(neon) == ["arm/libRSSupport.so is gone"]
    assert build().steps == steps("link check", "armv7 armv7-neon")

    shutil.move(tmp_path / "rt", tmp_path / "moved")
    assert build("runtime=moved").steps == set()

    project.write("moved/x86/libRSSupport.so", stub)
    assert (
        "libRSSupport.so: error: cannot link with this file"
        in project.build("target=x86", "runtime=moved", ok=False).err
    )


def test_options_and_target_files(project):
    target = project.write("mine.toml", 'extends = "x86_64"\n')
    build = lambda *more: project.build("target=mine.toml,arm64", *more)  # noqa: E731
    build()
    target.write_text('extends = "x86_64"  # as it is\n')
    assert build().steps == {"check mine a"}
    target.write_text('extends = "x86_64"\nfeatures = "+avx2"\nvector_bits = 256\n')
    assert stale_reasons(project.out / "mine" / "librs.a.so") == [
        "target file mine.toml changed",
        "target mine changed",
    ]
    assert build().steps == steps(BACK, "mine") | {"sysroot mine"}
    assert build("global_tables=yes").steps == steps(BACK, "mine arm64")
    assert build("vectorize=no").steps == steps(BACK, "mine arm64")
    ran = build("vectorize=no", "flavor=standalone").steps
    assert ran == steps("link check", "mine arm64") | {
        "sysroot mine",
        "sysroot arm64",
        "info bc32 a",
        "header include a",
    }


@needs_posix
def test_tools(tmp_path):
    package = tmp_path / "package"
    for name in ("rsbuild", "targets"):
        shutil.copytree(ROOT / name, package / name)
    (package / "ziglang").mkdir()
    (package / "ziglang" / "__init__.py").touch()
    (package / "ziglang" / "lib").symlink_to(zig.executable().with_name("lib"))
    linker = package / "ziglang" / "zig"
    linker.write_text(f'#!/bin/sh\nexec "{zig.executable()}" "$@"\n')
    linker.chmod(0o755)
    project = Project(tmp_path / "project", package).add("a")
    project.build("target=x86")

    def after_editing(name):
        with (package / name).open("a") as file:
            file.write("# edited\n")
        return project.build("target=x86").steps

    everything = steps(FRONT, "bc32") | steps(BACK, "x86") | {"sysroot x86"}
    for name in ("__init__.py", "model/target.py", "a_file_that_nobody_listed.txt"):
        assert after_editing(f"rsbuild/{name}") == everything
    assert after_editing("ziglang/zig") == steps("link check", "x86") | {"sysroot x86"}

    memo = project.out / "steps" / STEPS_MARKER
    memo.write_text(memo.read_text().replace(fingerprint.Tools(memo, read_only=True).sha1s["LLVM"], "0" * 40))
    assert project.build("target=x86").steps == {"info bc32 a", "expand bc32 a"} | steps(BACK, "x86")

    linker.write_bytes(b"\x7fELF for some other machine")
    error = project.build("target=x86", "-k", ok=False).err
    assert error.count("error: cannot start") == 1 and "--force-reinstall ziglang" in error
    assert not project.files("*.so")


def test_outputs_that_were_not_written_by_the_last_build_are_not_trusted(project):
    project.build("target=x86")
    library = project.out / "x86" / "librs.a.so"
    good, records = library.read_bytes(), (project.out / ".sconsign.dblite").read_bytes()

    project.add("a", factor=3).build("target=x86")
    (project.out / ".sconsign.dblite").write_bytes(records)  # as if that build had been killed
    project.add("a", relaxed=True).build("target=x86")
    assert library.read_bytes() == good

    make_old(project.out)
    project.build("target=x86")
    swap(library, bytes(len(good)))
    assert stale_reasons(library) == ["librs.a.so changed"]
    assert project.build("target=x86").steps == {"check x86 a"}
    assert project.files("*.edited-*") == {"x86/librs.a.so.edited-1": bytes(len(good))}
    (project.out / ".sconsign.dblite").write_bytes(records[:100])
    assert project.build("target=x86").steps == set()  # the ledger still vouches for every file
    assert "compile x86 a" in project.add("a", factor=3).build("target=x86").steps
    assert library.read_bytes() != good


def test_scons_does_not_visit_what_is_up_to_date(project):
    project.add("b").build("target=x86")
    visited = project.add("a", factor=3).build("target=x86", "--debug=prepare").out
    assert "librs.a.so" in visited and "librs.b.so" not in visited
    walked = project.build("target=x86", "--tree=prune")
    assert "librs.b.so" in walked.out and walked.steps == set()

    explained = project.build("target=x86", "vectorize=no", "--debug=explain").out
    assert "rebuilding `build/steps/x86/b.o' because `options' changed" in explained
    assert project.build("target=x86", "vectorize=no", "build/steps/bc32/internalize/b.ll").steps == set()


def test_a_new_folder_does_not_read_the_tools_again(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "_INSTALLATIONS_MEMO", tmp_path / "shared.json")
    (tool := tmp_path / "tool").write_text("one")
    monkeypatch.setattr(fingerprint, "TOOLS", {"tool": lambda: [str(tool)]})
    first = fingerprint.Tools(tmp_path / "first.json").sha1s
    with monkeypatch.context() as patch:
        patch.setattr(fingerprint, "file_sha1", None)
        assert fingerprint.Tools(tmp_path / "second.json").sha1s == first
    swap(tool, b"two")
    assert fingerprint.Tools(tmp_path / "third.json").sha1s != first


def test_jni_libs_follow_the_sources_and_spare_other_files(project):
    project.add("b").add("c")
    theirs = {"x86/libtheirs.so": b"1", "x86/librs.theirs.so": b"2"}
    for name, content in theirs.items():
        project.write(f"build/jniLibs/{name}", content)
    packaged = lambda: project.files(folder=project.out / "jniLibs")  # noqa: E731
    project.build("target=x86,arm64-v8a", "jniLibs")
    assert packaged().keys() - theirs.keys() == {f"{abi}/librs.{s}.so" for abi in ("x86", "arm64-v8a") for s in "abc"}
    assert packaged()["arm64-v8a/librs.b.so"] == (project.out / "arm64" / "librs.b.so").read_bytes()

    theirs["x86/librs.c.so"] = project.write("build/jniLibs/x86/librs.c.so", b"3").read_bytes()
    for path in project.src.rglob("[bc].ll"):
        path.unlink()
    assert project.build("target=x86", "jniLibs").steps == set()
    assert packaged().keys() - theirs.keys() == {"x86/librs.a.so", "arm64-v8a/librs.a.so"}

    clash = project.build("target=armv7,armv7-neon", "jniLibs", ok=False)
    assert "armv7 and armv7-neon would both fill armeabi-v7a" in clash.err

    project.build("target=x86", "-c")
    assert packaged() == theirs


def test_dry_runs_write_nothing_and_cleaning_removes_everything(project):
    for flag in ("-n", "-h", "-c"):
        project.build("out=new", "cache=shared", flag)
    assert {path.name for path in project.folder.iterdir()} == {"src", "build"}
    project.build("target=x86", "flavor=standalone", "jniLibs")
    project.build("target=x86", "flavor=standalone", "-q")
    project.build("target=x86", "flavor=standalone", "-c")
    assert project.files().keys() - {"steps/.lock"} == {".sconsign.dblite"}


def test_a_dry_run_names_every_step_that_follows_from_an_edit(project):
    project.add("b").build("target=x86", "cache=shared")
    foretold = project.add("a", factor=3).build("target=x86", "cache=shared", "-n").steps
    assert foretold == project.build("target=x86", "cache=shared").steps >= steps("compile link", "x86")


def test_baseline(project):
    build = lambda *more, **keywords: project.build("target=x86", "baseline=exports.txt", *more, **keywords)  # noqa: E731
    assert "exports.txt" in build(ok=False).err
    build("update-baseline")
    assert "scale.expand" in (project.folder / "exports.txt").read_text()
    build()
    project.add("a", extra="define void @init() { ret void }")
    for _ in range(2):
        assert "init" in build("jniLibs", ok=False).err
    assert not (project.out / "jniLibs" / "x86" / "librs.a.so").exists()
    build("update-baseline", "jniLibs")
    build("-c")
    assert "init" in (project.folder / "exports.txt").read_text()
