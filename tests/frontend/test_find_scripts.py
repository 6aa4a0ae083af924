"""Source discovery."""

import os
import subprocess
import sys

import pytest

from rsbuild.errors import InputError
from rsbuild.frontend.discovery import find_scripts, is_opencl
from tests.support.hosts import needs_posix
from tests.support.places import FIXTURES
from tests.support.script_text import CONFORMANCE, java_source, module_text

NARROW, WIDE, OTHER = ((CONFORMANCE / name).read_bytes() for name in ("bc32/yuv.bc", "bc64/yuv.bc", "bc32/sample.bc"))


@pytest.fixture
def find(tmp_path):
    def find(files, **options):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        found = find_scripts(tmp_path, **options)
        return {n: {b: p.relative_to(tmp_path).as_posix() for b, p in paths.items()} for n, paths in found.items()}

    return find


def test_the_triple_decides_not_the_folder(find):
    found = find({"bc64/Mono.bc": NARROW, "bc32/Mono.bc": WIDE, "text.ll": module_text(bits=64), "notes.txt": "x"})
    assert found == {"mono": {32: "bc64/Mono.bc", 64: "bc32/Mono.bc"}, "text": {64: "text.ll"}}


def test_a_gradle_build_folder(find):
    files = {"generated/source/rs/debug/app/MonoBitCode.java": java_source({"32": NARROW, "64": WIDE})}
    for folder in ("generated/res/rs/debug", "generated/res/rs/release", "intermediates/res/merged/debug"):
        files[f"{folder}/raw/mono.bc"] = NARROW
    files["generated/source/rs/debug/app/ScriptC_Mono.java"] = "class ScriptC_Mono {}"
    assert find(files) == {
        "mono": {32: "generated/res/rs/debug/raw/mono.bc", 64: "generated/source/rs/debug/app/MonoBitCode.java"}
    }


@pytest.mark.parametrize(
    "files",
    [
        {"debug/mono.bc": NARROW, "release/mono.bc": OTHER},
        {"a/mono.bc": NARROW, "b/monoBitCode.java": java_source({"32": OTHER})},
        {"a/Mono.bc": NARROW, "b/mono.bc": NARROW},
        {"a/Mono.bc": NARROW, "b/mono.bc": WIDE},
    ],
)
def test_clashes_list_both_paths(find, tmp_path, files):
    with pytest.raises(InputError) as caught:
        find(files)
    assert all(str(tmp_path / name) in caught.value.message for name in files)


@needs_posix
def test_an_unreadable_file_stands_for_its_script_alone(find, tmp_path):
    (tmp_path / "dangling.bc").symlink_to("nowhere")
    assert find({"a/hurt.bc": NARROW, "b/hurt.bc": WIDE[:99], "fine.bc": WIDE}) == {
        "dangling": {32: "dangling.bc", 64: "dangling.bc"},
        "fine": {64: "fine.bc"},
        "hurt": {32: "b/hurt.bc", 64: "b/hurt.bc"},
    }


def test_hidden_entries_and_the_output_folder_are_not_searched(find, tmp_path):
    files = {"mono.bc": NARROW, "._mono.bc": "x", ".git/other.bc": OTHER, "out/steps/mono.ll": module_text()}
    assert find(files, skip=[tmp_path / "out", tmp_path / "absent"]) == {"mono": {32: "mono.bc"}}


@needs_posix
def test_links_are_followed_but_not_in_circles(find, tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "linked").symlink_to(FIXTURES / "opencl/bc32")
    assert find({}) == {"classics": {32: "linked/classics.bc"}, "edges": {32: "linked/edges.bc"}}


def test_a_single_file():
    path = CONFORMANCE / "bc64/yuv.bc"
    assert find_scripts(path) == {"yuv": {64: path}}


def test_nothing_to_build(find, tmp_path):
    with pytest.raises(InputError, match="no such file"):
        find_scripts(tmp_path / "absent")
    with pytest.raises(InputError, match=r"no script\n.*\.rs, "):
        find({"mono.txt": "#pragma version(1)"})


@needs_posix
def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.bc")
    for src in (pipe, tmp_path):
        with pytest.raises(InputError, match=r"pipe\.bc: error: this is not a regular file"):
            find_scripts(src)


def test_language(tmp_path):
    assert is_opencl(FIXTURES / "opencl/bc32/edges.bc")
    assert not is_opencl(CONFORMANCE / "bc32/yuv.bc")
    assert not is_opencl(tmp_path / "absent.bc")


def test_discovery_and_records_need_no_llvm():
    code = "import sys, rsbuild.frontend.discovery, rsbuild.model.record; sys.exit('llvmlite' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=FIXTURES.parents[1])
