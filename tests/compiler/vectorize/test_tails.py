"""The last chunk of a row may do some cells again, but never those whose input has been overwritten."""

import numpy as np
import pytest

from tests.support.scripts import load

SOURCE = """
int *from, *to;
int last;
int RS_KERNEL cells(int in) { return in * 3 + 1; }
void RS_KERNEL pointers(int in, uint x) { to[x] = from[x] * 3 + in; }
void RS_KERNEL updates(int in, uint x) { to[x] = to[x] * 3 + in; }
int RS_KERNEL window(int in, uint x) { return from[min((int)x + 2, last)] * 3 + in; }
"""


@pytest.mark.parametrize("target", ["host", "arm64"])
def test_every_length_in_place_and_not(target, tmp_path):
    script = load(tmp_path, SOURCE, target, threads=1)
    assert "scalar" not in script.library.with_name("script.vectorization.txt").read_text()
    for length in range(16, 50):
        numbers, ones = np.arange(length, dtype=np.int32), np.ones(length, np.int32)
        for in_place in (False, True):
            source = numbers.copy()
            out = source if in_place else np.zeros_like(source)
            script.foreach("cells", source, out=out)
            np.testing.assert_array_equal(out, numbers * 3 + 1)
            source[:] = numbers
            script.vars.update({"from": source, "to": out, "last": length - 1})
            script.foreach("pointers", ones)
            script.foreach("updates", ones)
            np.testing.assert_array_equal(out, numbers * 9 + 4)
            source[:] = numbers
            script.foreach("window", ones, out=out)
            np.testing.assert_array_equal(out, np.minimum(numbers + 2, length - 1) * 3 + 1)
