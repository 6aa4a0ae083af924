"""Kernels with no input and no output, which only a range gives a size."""

import numpy as np
import pytest

import rsbuild
from tests.support.places import FIXTURES
from tests.support.scripts import write_script

TILES = FIXTURES / "faults" / "bc32" / "tiles.bc"
SOURCE = """
int visits[600];
void RS_KERNEL visit(uint x, uint y, uint z) { visits[(z * 2 + y) * 100 + x]++; }
void inner() {
    rs_script_call_t call = {.xStart = 98, .xEnd = 100, .yStart = 1, .yEnd = 2};
    rsForEachWithOptions(visit, &call);
}
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_script(tmp_path_factory.mktemp("ranges") / "visits.rs", SOURCE)


def test_range_alone_gives_the_cells(target):
    script = rsbuild.load(TILES, target)
    script.vars["grid"] = grid = np.full((3, 4), -1, np.int32)
    assert script.foreach("stamp", x=(0, 3), y=(0, 2)) is None
    assert grid.tolist() == [[0, 1, 2, -1], [10, 11, 12, -1], [-1] * 4]


@pytest.mark.parametrize(
    "spans",
    [
        {"x": (3, 100)},
        {"x": (0, 37), "y": (1, 2)},
        {"x": (5, 6), "z": (1, 3)},
        {"x": (1, 99), "y": (0, 2), "z": (0, 3)},
    ],
)
def test_each_cell_is_visited_once(source, spans):
    script, expected = rsbuild.load(source), np.zeros((3, 2, 100), np.int32)
    script.foreach("visit", **spans)
    expected[tuple(slice(*spans.get(axis, (0, 1))) for axis in "zyx")] = 1
    np.testing.assert_array_equal(script.vars["visits"], expected.ravel())


def test_a_script_launches_over_a_range_of_its_own(source):
    script = rsbuild.load(source)
    script.invoke("inner")
    assert np.flatnonzero(script.vars["visits"]).tolist() == [198, 199]


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ({}, "visit has no input and no output, so it needs a range"),
        ({"y": (0, 2)}, "needs a range"),
        ({"x": (0, 2.5)}, "x must be"),
        ({"x": (0, 2**32)}, "x must be"),
        ({"x": (0, 1), "y": (0, 2**16), "z": (0, 2**16)}, "more rows"),
    ],
)
def test_missing_or_impossible_range_is_refused(source, spans, message):
    with pytest.raises(rsbuild.ArgumentError, match=message):
        rsbuild.load(source).foreach("visit", **spans)
