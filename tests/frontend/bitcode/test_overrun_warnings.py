"""A script is warned about where it is certain to leave an array, and nowhere else."""

import pytest

from rsbuild.frontend.bitcode.read import read_script
from tests.support.places import CONFORMANCE, FIXTURES, KERNELS
from tests.support.scripts import write_bitcode


@pytest.mark.parametrize("bits", [32, 64])
def test_the_off_by_one_loops_are_named(bits):
    info, _ = read_script(FIXTURES / "faults" / f"bc{bits}" / "taps.bc")
    overrun = "reads element 9 of weights, whose elements are 0 to 8"
    assert info.warnings == (f"blur {overrun}", f"plain {overrun}")


@pytest.mark.parametrize(
    ("statement", "overrun"),
    [
        ("for (int i = 0; i < 40; i++) in += in * table[i];", None),
        ("for (int i = 39; i >= 0; i--) in += in * table[i];", None),
        ("for (int i = 0; i < 41; i += 3) in += in * table[i];", None),
        ("for (int i = 0; i < in; i++) in -= table[i];", None),
        ("for (int i = 0; i < 50 && table[i]; i++) in *= 3;", None),
        ("for (int i = 0; i < 50; i++) if (i < in) table[i] = in;", None),
        ("for (int i = 0; i < 40; i++) in += in * table[i + 1];", "reads element 40"),
        ("for (int i = 39; i >= 0; i--) in += in * table[i - 1];", "reads element -1"),
        ("for (int i = 0; i < 43; i += 3) table[i] = in *= 3;", "writes element 42"),
        ("table[40] = in;", "writes element 40"),
    ],
)
def test_only_a_certain_overrun_is_reported(statement, overrun, tmp_path):
    source = f"int table[40];\nint RS_KERNEL f(int in) {{ {statement} return in; }}"
    info, _ = read_script(write_bitcode(tmp_path / "loop.ll", source, 32, level=1, unroll=0))
    assert info.warnings == ((f"f {overrun} of table, whose elements are 0 to 39",) if overrun else ())


def test_sound_scripts_get_no_warning():
    for path in (*KERNELS.glob("bc64/*.bc"), *CONFORMANCE.glob("bc32/*.bc")):
        assert not [warning for warning in read_script(path)[0].warnings if "whose elements" in warning], path
