"""Our own runtime runs a rotation in tiles, unless the order of the rows could show."""

import numpy as np
import pytest

from rsbuild import Allocation
from tests.support.scripts import load

SOURCE = """
rs_allocation from;
rs_allocation to;
int RS_KERNEL turn(int in, uint x, uint y) { return rsGetElementAt_int(from, y, x) * 3 + in; }
void RS_KERNEL store(int in, uint x, uint y) { rsSetElementAt_int(to, rsGetElementAt_int(from, y, x) + 1, x, y); }
"""
SIDE, ROWS = 203, 40


@pytest.fixture(scope="module", params=["x86_64", "armv7-neon"])
def script(request, tmp_path_factory):
    return load(tmp_path_factory.mktemp("tiles"), SOURCE, request.param, threads=1)


def square(seed):
    return np.random.default_rng(seed).integers(0, 999, (SIDE + 2, SIDE), "i4")


def turned(source, cells, out, rows=(0, ROWS), columns=(0, SIDE)):
    for y in range(*rows):
        for x in range(*columns):
            out[y, x] = (int(source[x, y]) * 3 + int(cells[y, x]) + 2**31) % 2**32 - 2**31


@pytest.mark.parametrize("ranges", [{"y": (0, ROWS), "x": (0, SIDE)}, {"y": (3, 30), "x": (5, 200)}])
def test_each_cell_of_the_range_is_visited_once(script, ranges):
    script.vars["from"] = source = square(1)
    cells, wanted = square(2), square(2)
    turned(source, wanted, wanted, ranges["y"], ranges["x"])
    script.foreach("turn", cells, out=cells, **ranges)
    np.testing.assert_array_equal(cells, wanted)


def test_an_output_that_is_also_read_keeps_its_order(script):
    script.vars["from"] = out = square(1)
    turned(wanted := square(1), square(2), wanted)
    script.foreach("turn", square(2), out=out, y=(0, ROWS))
    np.testing.assert_array_equal(out, wanted)


def test_an_input_that_meets_the_output_askew_keeps_its_order(script):
    def views(buffer):
        flat = buffer.reshape(-1)
        return flat[50 : 50 + SIDE**2].reshape(SIDE, SIDE), flat[SIDE : SIDE + SIDE**2].reshape(SIDE, SIDE)

    script.vars["from"] = source = square(1)
    turned(source, *views(wanted := square(2)))
    cells, out = views(found := square(2))
    script.foreach("turn", Allocation(cells, 2), out=Allocation(out, 2), y=(0, ROWS))
    np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize("in_place", [False, True])
def test_writes_through_a_handle(script, in_place):
    source, expected_source = square(1), square(1)
    found, wanted = (source, expected_source) if in_place else (square(2), square(2))
    for y, x in np.ndindex(ROWS, SIDE):
        wanted[y, x] = expected_source[x, y] + 1
    script.vars.update({"from": source, "to": found})
    script.foreach("store", square(3), y=(0, ROWS))
    np.testing.assert_array_equal(found, wanted)


def test_tiled_rows_are_cut_into_pieces(script):
    """Each piece prepares itself anew, which shows in the instructions. Four rows are too few for tiles."""
    script.vars["from"] = square(1)
    counts = {}
    for rows in (3, 4, ROWS):
        with script.counting() as count:
            script.foreach("turn", square(2), y=(0, rows))
        counts[rows] = count.instructions
    assert counts[ROWS] - counts[4] > 1.1 * (ROWS - 4) * (counts[4] - counts[3])


CHOICES = """
rs_allocation from;
int turn;
int RS_KERNEL by_switch(uint x, uint y) {
    switch (turn) {
    case 0: return rsGetElementAt_int(from, x, y);
    case 1: return rsGetElementAt_int(from, y, x);
    default: return rsGetElementAt_int(from, rsAllocationGetDimX(from) - 1 - x, y);
    }
}
int RS_KERNEL by_place(uint x, uint y) { return rsGetElementAt_int(from, turn ? y : x, turn ? x : y); }
int RS_KERNEL by_step(uint x, uint y) { return rsGetElementAt_int(from, y + x * (1 - turn), x * turn); }
"""


def test_only_the_settings_that_turn_the_picture_are_tiled(tmp_path):
    """The range keeps `by_step` inside the picture."""
    script, source = load(tmp_path, CHOICES, "arm64", threads=1), square(1)

    def instructions(kernel, rows):
        with script.counting() as count:
            script.foreach(kernel, out=np.zeros_like(source), x=(0, 193), y=(0, rows))
        return count.instructions

    for kernel, turn in [(kernel, turn) for kernel in ("by_switch", "by_place", "by_step") for turn in (0, 1)]:
        script.vars.update({"from": source, "turn": turn})
        instructions(kernel, 1)
        three, four, many = (instructions(kernel, rows) for rows in (3, 4, 11))
        is_cut = many - four > 1.5 * (11 - 4) * (four - three)
        assert is_cut == bool(turn), kernel
