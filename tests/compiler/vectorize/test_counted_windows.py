"""A loop whose ends both move with x is right where those ends wrap."""

import numpy as np
import pytest

from tests.support.scripts import load

SOURCE = """
int first;
int count;
int RS_KERNEL rounds(int in, uint x) {
    for (int i = x + first, end = i + count; i < end; i++) in = in * 3 + i;
    return in;
}
int RS_KERNEL unsigned_rounds(int in, uint x) {
    for (uint i = x + first, end = i + count; i < end; i++) in = in * 3 + i;
    return in;
}
"""
CELLS = 96


@pytest.mark.parametrize("target", ["x86_64", "arm64"])
def test_ends_that_wrap(target, tmp_path):
    script = load(tmp_path, SOURCE, target)
    assert "scalar" not in script.library.with_name("script.vectorization.txt").read_text()
    for kernel, type, top in (("rounds", np.int32, 2**31 - 1), ("unsigned_rounds", np.uint32, -1)):
        for first in range(top - 50, top - 32):
            script.vars.update(first=first, count=5)
            start = (np.arange(CELLS) + first).astype(type)
            expected, runs = np.ones(CELLS, type), start < start + type(5)
            for round in range(5):
                expected = np.where(runs, expected * type(3) + start + type(round), expected)
            np.testing.assert_array_equal(script.foreach(kernel, np.ones(CELLS, np.int32)).view(type), expected)
