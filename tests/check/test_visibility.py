"""Script libraries against their own `.rs.info`, their bitcode and their build."""

import io
import subprocess
import sys

import pytest
from elftools.elf.elffile import ELFFile

from rsbuild.check.elf.read import read_library
from rsbuild.check.gate import check_library
from rsbuild.errors import InputError
from tests.support.checked_libraries import (
    ABIS,
    ARM64,
    PAGES_4K,
    SOURCE,
    Editor,
    Report,
    bitcode,
    built,
    calling,
    defining,
    library,
    put,
    script_source,
)
from tests.support.places import FIXTURES

PRAGMAS = "pragmaCount: 1\nversion - 1\nisThreadable: yes\n"
EXPORTS = ["counter", "where", "next"]


@pytest.mark.parametrize("abi", ABIS)
@pytest.mark.parametrize("style", ["sysv", "gnu"])
def test_reading_agrees_with_the_section_tables(abi, style):
    data = library(
        abi, SOURCE + calling("malloc") + defining(*(f"f_{n}" for n in range(99))), ld=f"--hash-style={style}"
    )
    elf = ELFFile(io.BytesIO(data))
    expected = [
        (
            s.name,
            s["st_info"].type[4:],
            s["st_info"].bind[4:],
            s["st_size"],
            s["st_value"],
            s["st_shndx"] != "SHN_UNDEF",
        )
        for s in elf.get_section_by_name(".dynsym").iter_symbols()
    ]
    for form in (data, Editor(data).header(e_shnum=0)):
        symbols = read_library(io.BytesIO(form), len(form)).symbols
        assert [(s.name, s.type, s.binding, s.size, s.address, s.defined) for s in symbols] == expected


@pytest.mark.parametrize("reduce", ["", "exportReduceCount: 0\n"])
@pytest.mark.parametrize("tail", ["", PRAGMAS, PRAGMAS + "buildChecksum: abadcafe\nversionInfo: 1\nbcc - 3.8\n"])
def test_every_format_of_the_embedded_information(reduce, tail, tmp_path):
    source = script_source(reduce=reduce, tail=tail, extra=defining("helper", "init")).replace("int b = 1;", "")
    report = Report(put(tmp_path / "librs.x.so", library(ARM64, source)))
    assert report.symbols == {("export-leaked", "helper"), ("export-missing", "b")}
    assert [f["severity"] for f in report.findings if f["rule"] == "script-runtime"] == ([] if reduce else ["warning"])


def test_a_reduction_promises_its_functions(tmp_path):
    reduce = "exportReduceCount: 1\n1 - 4 - sum - start - add - add.combiner - . - .\n"
    report = Report(put(tmp_path / "librs.x.so", library(ARM64, script_source(reduce=reduce, extra=defining("add")))))
    missing = {("export-missing", name) for name in ("start", "add.expand", "add.combiner")}
    assert report.symbols == missing | {("export-leaked", "add")}


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"text": "exportVarCount: 9\na\n"}, "ends before"),
        ({"text": "exportVarCount: many\n"}, "should give exportVarCount"),
        ({"variables": ("v" * 499,)}, "longer than 498"),
        ({"reduce": "exportReduceCount: 1\n1 - 4 - sum\n"}, "malformed"),
        ({"reduce": "exportReduceCount: 1\n1 - 4 - sum - . - add - join - . - halt\n"}, "halter"),
    ],
)
def test_information_that_the_runtime_cannot_read(keywords, reason, tmp_path):
    [finding] = Report(put(tmp_path / "librs.x.so", library(ARM64, script_source(**keywords)))).findings
    assert finding["rule"] == "script-info" and reason in finding["message"]


def test_a_script_s_imports_are_held_to_the_runtime(tmp_path):
    source = script_source(extra=calling("_Z7rsDebugPKci", "_Z9rsgFinishv").replace("void use", "void init"))
    report = Report(put(tmp_path / "librs.x.so", library(ARM64, source, needs=("libRSSupport.so",))))
    assert report.symbols == {("import-missing", "_Z9rsgFinishv")}


def test_bitcode_knows_more_than_the_library(tmp_path):
    source, data = bitcode("reduce_full", 64), built(ARM64, "reduce_full")
    path = put(tmp_path / "librs.reduce_full.so", data)
    assert Report(path, "--bitcode", source).clean
    put(path, Editor(data).symbol("arrived", st_size=2))
    assert Report(path).clean
    assert Report(path, "--bitcode", source).symbols == {("export-size", "arrived")}
    put(path, data.replace(b" - peak - ", b" - pike - "))
    assert Report(path, "--bitcode", source).diff == ["- reduction 0 peak", "+ reduction 0 pike"]
    assert "no 64-bit bitcode" in Report(path, "--bitcode", bitcode("reduce_full", 32)).unusable


def test_bitcode_is_not_read_in_the_checking_process(tmp_path):
    path = put(tmp_path / "librs.reduce_full.so", built(ARM64, "reduce_full"))
    code = "import sys, rsbuild.cli; sys.exit(rsbuild.cli.main() or 'llvmlite' in sys.modules)"
    arguments = ["check", path, "--bitcode", bitcode("reduce_full", 64)]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, cwd=FIXTURES.parents[1])


def test_the_build_step_wants_no_more_and_no_fewer(tmp_path):
    path = put(tmp_path / "linked", library())
    check_library(path, EXPORTS, ARM64)
    with pytest.raises(
        InputError, match=r"(?s)linked: error: .*: gone\(int\) \[export-missing.*: next \[export-leaked"
    ):
        check_library(path, ["counter", "where", "_Z4gonei"], ARM64)
    with pytest.raises(InputError, match="built for arm64-v8a, not for x86_64"):
        check_library(path, EXPORTS, "x86_64")


def test_the_build_step_spares_the_host_android_s_rules(tmp_path):
    path = put(tmp_path / "linked", library(ld=PAGES_4K, needs=("libc.so.6",)))
    check_library(path, EXPORTS, "")
    with pytest.raises(InputError, match="export-leaked"):
        check_library(path, EXPORTS[1:], "")
    with pytest.raises(InputError, match=r"(?s)page-size-16k.*needed-missing"):
        check_library(path, EXPORTS, ARM64)


def test_an_output_folder(tmp_path):
    out = tmp_path / "out"
    for bits in (32, 64):
        put(tmp_path / "src" / str(bits) / "messages.bc", bitcode("messages", bits).read_bytes())
    for flavor, targets in (("support", "all,armv7,host"), ("standalone", "armv7-neon,arm64,host")):
        arguments = [f"src={tmp_path / 'src'}", f"out={out}", f"target={targets}", f"flavor={flavor}"]
        subprocess.run([sys.executable, "-m", "rsbuild", "build", *arguments], check=True, cwd=FIXTURES.parents[1])
    report = Report(out, "--min-sdk", 21, "--strict")
    assert report.clean
    assert [entry["script"] for entry in report.json["libraries"]].count(True) == 6
    assert len(report.json["libraries"]) == 9

    manifest = out / "host" / "libmessages.json"
    manifest.write_text(manifest.read_text().replace("messages_destroy", "messages_free"))
    assert Report(out / "host").symbols == {("export-leaked", "messages_destroy"), ("export-missing", "messages_free")}
