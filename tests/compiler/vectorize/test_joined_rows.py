"""Our own runtime gives a kernel several rows as one, if they lie end to end and no cell can tell."""

import numpy as np
import pytest

import rsbuild
from rsbuild import Allocation
from tests.support.places import FIXTURES
from tests.support.scripts import write_script

SOURCE = """
int counts[256];
int RS_KERNEL count(uchar in, uint x, uint y) { rsAtomicInc(&counts[in]); return in * 3; }
int RS_KERNEL column(uchar in, uint x) { return in + x; }
int RS_KERNEL row(uchar in, uint y) { return in + y; }
int RS_KERNEL slab(uchar in, uint z) { return in + z; }
void onward(const uchar *in, int *out, uint x) { *out = in[-(long)x]; }
"""
SHAPE = (3, 40, 21)


@pytest.fixture(scope="module", params=["x86_64", "armv7-neon"])
def script(request, tmp_path_factory):
    return rsbuild.load(write_script(tmp_path_factory.mktemp("rows") / "k.rs", SOURCE), request.param, threads=1)


def cells(width=SHAPE[-1]):
    return np.random.default_rng(1).integers(0, 256, (*SHAPE[:2], width), "u1")[..., : SHAPE[-1]]


@pytest.mark.parametrize("ranges", [{}, {"y": (3, 31)}, {"x": (2, 20)}, {"x": (0, 20), "z": (1, 3)}])
@pytest.mark.parametrize("width", [SHAPE[-1], 32])
def test_each_cell_of_the_range_is_visited_once(script, ranges, width):
    source, out, wanted = cells(width), np.full(SHAPE, -1, "i4"), np.full(SHAPE, -1, "i4")
    chosen = tuple(slice(*ranges.get(axis, (None,))) for axis in "zyx")
    wanted[chosen] = source[chosen].astype("i4") * 3
    script.vars["counts"] = np.zeros(256, "i4")
    script.foreach("count", Allocation(source, 3), out=Allocation(out, 3), **ranges)
    np.testing.assert_array_equal(out, wanted)
    np.testing.assert_array_equal(script.vars["counts"], np.bincount(source[chosen].ravel(), minlength=256))


def test_a_cell_that_asks_where_it_is_gets_the_true_answer(script):
    source, (z, y, x) = cells(), np.indices(SHAPE)
    answers = {"column": source + x, "row": source + y, "slab": source + z, "onward": source[..., :1] + 0 * x}
    for kernel, wanted in answers.items():
        script.foreach(kernel, Allocation(source, 3), out=Allocation(out := np.zeros(SHAPE, "i4"), 3))
        np.testing.assert_array_equal(out, wanted)


def test_a_library_that_gives_no_answer_gets_one_row_at_a_time():
    """Like the SDK's, this library's NAME.expand returns nothing. Rows cost alike only if they stay apart."""
    release = FIXTURES / "release-0.1.0"
    script = rsbuild.load(release / "src/one.ll", "x86", library=release / "out/jniLibs/x86/librs.one.so")
    counts = []
    for rows in (1, 8):
        numbers = np.arange(1, 1 + rows * 5, dtype="i4").reshape(rows, 5)
        with script.counting() as count:
            np.testing.assert_array_equal(script.foreach("scale", numbers), numbers * 2)
        counts.append(count.instructions)
    assert counts[1] == 8 * counts[0]
