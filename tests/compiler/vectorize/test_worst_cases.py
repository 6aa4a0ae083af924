"""Inputs on which vectors cannot gain, and must not cost much more than `vectorize=no`."""

import numpy as np
import pytest

import rsbuild
from rsbuild import Allocation
from tests.support.scripts import write_script

SOURCE = """
int total;
int *seen;
static int churn(int rounds) {
    int s = rounds;
    for (int k = 0; k < rounds; k++) s = (s * 3 + (s >> 5)) & 0xffff;
    return s;
}
int RS_KERNEL placed(int in, uint x, uint y) { return in * 3 + x + y; }
int RS_KERNEL churned(int in) { return churn(in); }
void RS_KERNEL summed(int in) { total += churn(in); }
void RS_KERNEL written_first(int in, uint x) { seen[x] += 1; if (churn(in) & 1) seen[x] += 2; }
"""


def churn(rounds):
    s = rounds
    for _ in range(rounds):
        s = (s * 3 + (s >> 5)) & 0xFFFF
    return s


@pytest.fixture(scope="module", params=["x86_64", "arm64", "armv7-neon"])
def builds(request, tmp_path_factory):
    source = write_script(tmp_path_factory.mktemp("worst") / "worst.rs", SOURCE)
    return [rsbuild.load(source, request.param, threads=1, vectorize=setting) for setting in (True, False)]


def instructions(script, kernel, cells, expected):
    out = np.zeros_like(cells)
    with script.counting() as count:
        script.foreach(kernel, Allocation(cells, cells.ndim), out=Allocation(out, out.ndim))
    np.testing.assert_array_equal(out, expected)
    return count.instructions


def test_short_rows_skip_the_wide_row(builds):
    rows = 256
    cells = np.arange(rows, dtype=np.int32).reshape(rows, 1)
    wide, scalar = (instructions(script, "placed", cells, cells * 4) for script in builds)
    assert (wide - scalar) / rows <= 20, (wide - scalar) / rows


def test_stragglers_are_left_to_the_scalar_row(builds):
    cells = np.ones(512, np.int32)
    cells[37::64] = 1000
    wide, scalar = (instructions(script, "churned", cells, [churn(int(n)) for n in cells]) for script in builds)
    assert wide <= 1.15 * scalar, wide / scalar


@pytest.mark.parametrize("length", [7, 16, 37, 101])
def test_a_chunk_that_is_given_up_counts_once(builds, length):
    script = builds[0]
    for place in {0, 5, length // 2, length - 4, length - 1}:
        cells, seen = np.arange(length, dtype=np.int32) % 3, np.zeros(length, np.int32)
        cells[place] = 50
        expected = np.array([churn(int(n)) for n in cells])
        instructions(script, "churned", cells, expected)
        script.vars.update(total=0, seen=seen)
        script.foreach("summed", cells)
        script.foreach("written_first", cells)
        script.foreach("churned", cells, out=cells)
        assert script.vars["total"] == expected.sum()
        np.testing.assert_array_equal(seen, 1 + 2 * (expected & 1))
        np.testing.assert_array_equal(cells, expected)
