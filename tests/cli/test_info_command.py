"""`rsbuild info`."""

import json
import shutil
import subprocess
import sys

from rsbuild.cli import main
from tests.support.places import FIXTURES
from tests.support.script_text import CONFORMANCE, java_source, module_text


def info(capsys, *arguments):
    assert main(["info", *map(str, arguments)]) == 0
    return capsys.readouterr()


def lines(capsys, *arguments):
    return [" ".join(line.split()) for line in info(capsys, *arguments).out.splitlines()]


def test_text(capsys):
    assert {
        "triple armv7-none-linux-gnueabi (32-bit)",
        "target API 21",
        "precision full",
        "threadable yes",
        "1 history struct Pair[3]",
        "0 keep(tag: i8, p: struct of 16 bytes, n: i32, extra: i64)",
        "1 0x23 advance(struct of 16 bytes) -> struct Pair",
    } <= set(lines(capsys, CONFORMANCE / "bc32/struct_long.bc"))
    assert "0 0x19 peak(i32, x, y) -> i32x3" in lines(capsys, CONFORMANCE / "bc64/reduce_full.bc")
    assert "scan(arg0: global int *, arg1: global int *)" in lines(capsys, FIXTURES / "opencl/bc64/classics.bc")


def test_json(capsys):
    record = json.loads(info(capsys, CONFORMANCE / "bc32/api11_root.bc", "--json").out)
    assert (record["format"], record["triple"], record["target_api"]) == (1, "armv7-none-linux-gnueabi", 11)
    assert [(kernel["name"], kernel["signature"]) for kernel in record["kernels"]] == [("root", 31)]


def test_a_graphics_script_is_described_not_refused(capsys):
    assert "threadable no" in lines(capsys, FIXTURES / "bad/graphics_call.ll")


def test_bits_picks_a_module_of_generated_java(capsys, tmp_path):
    modules = {bits: (CONFORMANCE / f"bc{bits}/yuv.bc").read_bytes() for bits in ("32", "64")}
    (path := tmp_path / "yuvBitCode.java").write_text(java_source(modules), encoding="utf-8")
    assert json.loads(info(capsys, path, "--json").out)["bits"] == 64
    assert json.loads(info(capsys, path, "--json", "--bits", 32).out)["bits"] == 32


def test_control_characters_stay_text(capsys, tmp_path):
    (path := tmp_path / "a.ll").write_text(module_text(pragma=[("rs_fp_\x1b[2J", "\x07")]))
    out, err = info(capsys, path)
    assert r"rs_fp_\x1b[2J  \x07" in out
    assert "warning: unknown pragma" in err
    assert "\x1b" not in out + err


def test_an_error_is_one_message_and_no_output(capsys):
    path = FIXTURES / "bad/kernel_missing.ll"
    assert main(["info", str(path), "--json"]) == 2
    out, err = capsys.readouterr()
    assert not out
    assert err.startswith(f"{path}: error: ")


def test_a_library_is_stale_once_its_source_changes(capsys, tmp_path):
    source = shutil.copy(CONFORMANCE / "bc64/instances.bc", tmp_path / "demo.bc")
    arguments = ["build", "target=x86_64", f"src={source}", f"out={tmp_path / 'out'}"]
    subprocess.run([sys.executable, "-m", "rsbuild", *arguments], cwd=FIXTURES.parents[1], check=True)
    library = tmp_path / "out/x86_64/librs.demo.so"
    assert "status up to date" in lines(capsys, library)
    shutil.copy(CONFORMANCE / "bc64/zero_data.bc", source)
    record = json.loads(info(capsys, library.with_suffix(".json"), "--json").out)
    assert record["stale"]
    assert len(record["reasons"]) == 1
    assert {f"{sha1} {name}" for name, sha1 in record["dependencies"].items()} <= set(lines(capsys, library))
    for path in (library, library.with_suffix(".json")):
        shutil.copy(path, tmp_path)
    assert "status unknown" in lines(capsys, tmp_path / library.name)
