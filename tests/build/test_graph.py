"""Both drivers come from one graph: they give the same files, share one cache, and learn of a step together."""

import json

import elftools

from rsbuild.api.cache import built_library
from rsbuild.build.staleness import stale_reasons
from rsbuild.model.configuration import Configuration
from rsbuild.model.manifest import read_manifest
from rsbuild.toolchain.target_files import find_target
from tests.support.projects import ENVIRONMENT, Project, script_text, steps


def test_scons_finds_what_python_built_and_writes_the_same_files(tmp_path, monkeypatch):
    project = Project(tmp_path).add("a", sizes=[32])
    monkeypatch.setenv("RSBUILD_CACHE", str(tmp_path / "cache"))
    library, _ = built_library(project.src / "bc32" / "a.ll", Configuration(find_target("x86")))
    assert project.build("target=x86", "cache=cache").steps == set()
    assert project.files("librs.*", project.out / "x86") == project.files("librs.*", library.parent)
    assert read_manifest(library).exports == ["scale.expand", "bias", ".rs.info"]
    assert json.loads(project.run("rsbuild", "info", str(library), "--json").out)["stale"] is False
    project.write("src/bc32/a.ll", script_text(32, factor=3))
    assert stale_reasons(library) == ["a.ll (32-bit) changed"]


def test_one_declaration_gives_a_builder_a_fingerprint_and_caching(tmp_path):
    project = Project(tmp_path).add("a", sizes=[32])
    project.env["PYTHONPATH"] += f":{tmp_path}"
    project.write(
        "extra.py",
        """
from pathlib import Path
from rsbuild.build.graph import Output
from rsbuild.build.steps import GRAPH

@GRAPH.step(
    "label",
    inputs=("record",),
    outputs=(Output("label", "{target}/{script}.txt"),),
    scan=lambda subject: {"title": Path("title.txt")},
)
def label(files, target):
    return {"label": files["title"] + f" {files.script.name} {target.abi}".encode()}
""",
    )
    calls = 'env.Replace(RS_TARGET="x86", RS_OUT="build")\nenv.RsLabel(env.RsInfo("src/bc32/a.ll"))'
    project.write("SConstruct", "import extra\n" + ENVIRONMENT + 'CacheDir("cache")\n' + calls)
    project.write("cache/config.lock", "")
    for title, announcement in [("first", "Label "), ("second", "Label "), ("first", "Retrieved `build/x86/a.txt'")]:
        project.write("title.txt", title)
        assert announcement in project.scons().out
        assert (project.out / "x86" / "a.txt").read_text() == f"{title} a x86"


def test_the_python_libraries_are_in_the_fingerprint(tmp_path):
    project = Project(tmp_path).add("a", sizes=[32])
    project.build("target=x86", "build/steps/bc32/info/a.json")
    project.write("elftools/__init__.py", f"__path__ = {list(elftools.__path__)!r}")
    assert project.build("target=x86", "build/steps/bc32/info/a.json").steps == steps("info", "bc32")
