"""A build deletes what is left of removed scripts, and never a file that rsbuild did not write."""

import json
import shutil

import pytest

from tests.support.hosts import needs_posix
from tests.support.projects import ENVIRONMENT, Project

ARGUMENTS = ("target=x86", "flavor=standalone")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("built")).add("one", sizes=[32]).add("two", sizes=[32])
    project.build(*ARGUMENTS, "jniLibs")
    return project


@pytest.fixture
def project(tmp_path, built):
    project = Project(tmp_path)
    shutil.copytree(built.folder, tmp_path, dirs_exist_ok=True)
    return project


@pytest.mark.parametrize("flags", [(), ("-c",)])
def test_a_removed_script_leaves_nothing_but_what_the_user_wrote(project, flags):
    assert {"include/two.h", "x86/libtwo.so", "jniLibs/x86/libtwo.so"} < project.files("*two*").keys()
    project.write("build/x86/two.vectorization.txt", "my notes")
    (project.src / "bc32" / "two.ll").unlink()
    project.build(*ARGUMENTS, "-n")
    assert project.files("libtwo.so")
    project.build(*ARGUMENTS, *flags)
    assert project.files("*two*") == {"x86/two.vectorization.txt": b"my notes"}
    assert bool(project.files("*one*")) == (not flags)


def test_the_last_script_leaves_nothing_either(project):
    project.build(*ARGUMENTS)  # records where the sources now are
    shutil.rmtree(project.src / "bc32")
    assert "holds no script" in project.build(*ARGUMENTS, ok=False).err
    assert not project.files("*.so") and not project.files("*.h")


@needs_posix
def test_an_output_that_was_moved_and_linked_is_written_through(project):
    link, moved = project.out / "jniLibs/x86/libone.so", project.folder / "app.so"
    before = link.rename(moved).read_bytes()
    link.symlink_to(moved)
    project.add("one", sizes=[32], factor=3).build(*ARGUMENTS, "jniLibs")
    assert before != moved.read_bytes() == (project.out / "x86/libone.so").read_bytes()
    project.build(*ARGUMENTS, "-c")
    assert link.is_symlink() and moved.exists()


def test_building_one_file_spares_the_other_scripts(project):
    before = project.files("*two*")
    project.build(*ARGUMENTS, "src=src/bc32/one.ll")
    assert project.files("*two*") == before


def test_ones_own_files_are_neither_replaced_nor_cleaned(project):
    project.add("new", sizes=[32]).add("other", sizes=[32])
    theirs = ("include/new.h", "x86/libother.so.debug", "jniLibs/x86/libone.so", "include/two.h")
    for name in theirs:
        project.write(f"build/{name}", name)
    errors = project.build(*ARGUMENTS, "jniLibs", "-k", "cache=cache", ok=False).err
    for name in theirs:
        assert f"build/{name}: error: rsbuild did not write this file" in errors
    project.build(*ARGUMENTS, "-c")
    assert project.files("[!.]*") == {name: name.encode() for name in theirs}


def test_a_build_that_was_killed_still_knows_its_files(project):
    (project.out / ".sconsign.dblite").unlink()
    with (project.out / "steps" / ".written.jsonl").open("a") as journal:
        journal.write('{"file": "x86/li')
    assert not project.add("one", sizes=[32], factor=3).build(*ARGUMENTS, "jniLibs").err


def test_copies_in_the_app_outlive_the_output_folder_and_named_files_are_written(tmp_path):
    project = Project(tmp_path).add("a", sizes=[32])
    project.write("named.json", "old")
    calls = 'env.Replace(RS_TARGET="x86", RS_OUT="build")\nenv.RsInfo("named.json", "src/bc32/a.ll")\n'
    project.write("SConstruct", ENVIRONMENT + calls + 'env.RsJniLibs("app", env.RsLibrary("src"))')
    project.scons()
    shutil.rmtree(project.out)
    project.add("a", sizes=[32], factor=3).scons()
    assert (tmp_path / "app/x86/librs.a.so").read_bytes() == (project.out / "x86/librs.a.so").read_bytes()
    assert json.loads((tmp_path / "named.json").read_text())
