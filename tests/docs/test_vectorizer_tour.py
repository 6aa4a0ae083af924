"""The tour's kernel is widened as the page says, and is right in each of the page's arrangements of its buffers."""

import numpy as np
import pytest

import rsbuild
from tests.docs.pages import blocks
from tests.support.scripts import write_script

PAGE = "docs/vectorizer-tour.md"
CELLS = 256


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    (source,) = blocks(PAGE, "c")
    return rsbuild.load(write_script(tmp_path_factory.mktemp("tour") / "slopes.rs", source), "x86_64")


def test_the_report(script):
    assert script.library.with_name("slopes.vectorization.txt").read_text() in blocks(PAGE, "text")


@pytest.mark.parametrize("ahead", [CELLS, 1, 2, 0])
def test_rises_may_overlap_heights(script, ahead):
    random = np.random.default_rng(ahead)
    memory = random.integers(0, 1000, 2 * CELLS, np.int32)
    expected, cells = memory.copy(), np.zeros(CELLS, np.int32)
    for x in range(CELLS):  # each input lies near its height, so that a chain of rises cannot overflow
        height = expected[min(x + 1, CELLS - 1)]
        cells[x] = height - random.integers(-2, 9)
        if height > cells[x]:
            expected[ahead + x] = (height - cells[x]) * 100 // 7
    script.vars.update(heights=memory, rises=memory[ahead:], last=CELLS - 1)
    script.foreach("climb", cells)
    np.testing.assert_array_equal(memory, expected)
