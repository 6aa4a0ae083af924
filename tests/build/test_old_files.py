"""What release 0.1.0 wrote still opens: target files, baselines, manifests and a whole output folder."""

import json
import shutil

import pytest

from rsbuild.model.manifest import read_manifest
from rsbuild.toolchain.target_files import find_target
from tests.support.places import FIXTURES
from tests.support.projects import Project

OLD = FIXTURES / "release-0.1.0"


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    shutil.copytree(project.out, tmp_path / "out")
    shutil.copytree(OLD, tmp_path, dirs_exist_ok=True)
    project.out = tmp_path / "out"
    return project


def test_target_files():
    wide, copied = find_target(OLD / "wide.toml"), find_target(OLD / "bundled-arm64.toml")
    assert (wide.abi, wide.features, wide.vector_bits) == ("x86", "+avx2", 256)
    assert (copied.abi, copied.bits, copied.vector_bits) == ("arm64-v8a", 64, 128)


@pytest.mark.parametrize("name", ["wide/librs.one.json", "x86/libone.json"])
def test_manifests(name):
    stored = json.loads((OLD / "out" / name).read_text())
    assert {"format": 1, **vars(read_manifest(OLD / "out" / name))} == stored | {"exports": None}


def test_info_and_check_take_the_libraries_and_the_baseline(project):
    shown = json.loads(project.run("rsbuild", "info", "out/x86/libone.so", "--json").out)
    assert (shown["rsbuild"], shown["stale"]) == ("0.1.0", True)
    project.run("rsbuild", "check", "out/wide", "--baseline", "exports.txt")


@pytest.mark.parametrize("has_records", [True, False])
def test_the_output_folder_goes_on_building(project, has_records):
    if not has_records:
        (project.out / ".sconsign.dblite").unlink()
    project.write("out/include/mine.h", "mine")
    source = project.src / "one.ll"
    source.write_text(source.read_text().replace("%v, 2", "%v, 3"))
    before = project.files("lib*one.so")
    assert not project.build("out=out", "target=wide.toml", "baseline=exports.txt", "jniLibs").err
    (project.src / "two.ll").unlink()
    assert not project.build("out=out", "target=x86", "flavor=standalone").err
    assert not project.files("*two*") and project.files("mine.h")
    assert all(project.files("lib*one.so")[name] != content for name, content in before.items())
