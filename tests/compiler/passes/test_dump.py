"""RSBUILD_DUMP shows what each pass did, and changes nothing."""

import re

import pytest

from rsbuild.compiler import lower
from rsbuild.compiler.ir.parse import parse
from rsbuild.frontend.bitcode.read import read_script
from rsbuild.model.options import Options
from rsbuild.toolchain.target_files import find_target
from tests.support.places import FIXTURES


def compiled(path):
    info, text = read_script(path, 64)
    lower.expand(module := parse(text), info)
    lower.internalize(module, info)
    return lower.lower(module, info, find_target("arm64"), Options(), None)


@pytest.mark.parametrize(("name", "divided_as"), [("dodge", "float"), ("mean", "double")])
def test_each_pass_leaves_its_ir_and_its_time(name, divided_as, tmp_path, monkeypatch):
    path = FIXTURES / "faults" / "bc64" / f"{name}.bc"
    plain = compiled(path)
    monkeypatch.setenv("RSBUILD_DUMP", str(tmp_path))
    assert compiled(path) == compiled(path) == plain  # the second dump replaces the first

    def after(one_pass):
        return min(tmp_path.glob(f"{name}/*/*-{one_pass}.ll")).read_text()

    assert "select" not in after("pad_arrays")
    assert "select" in after("define_arithmetic")
    assert re.search(rf"fdiv <\d+ x {divided_as}>", after("add_wide_row"))
    for step in (tmp_path / name).iterdir():
        timed = re.findall(r"\d\.\d\d ms  (\S+)", (step / "times.txt").read_text())
        assert timed == sorted(dump.stem for dump in step.glob("*.ll"))
