"""A reduction's flags, and its sums of whole floats in an int, are those of a plain loop."""

import numpy as np
import pytest

from tests.support.scripts import load

SOURCE = """
int start;
#pragma rs reduce(tally) initializer(begin) accumulator(add) combiner(join)
typedef struct Tally { int seen; int count; } Tally;
static void begin(Tally *t) { t->seen = 0; t->count = start; }
static void add(Tally *t, int in) {
    if (in == 9) t->seen = 3;
    t->count += in > 4 ? 3.0f : 0.0f;
}
static void join(Tally *t, const Tally *other) { t->seen |= other->seen; t->count += other->count; }
"""


@pytest.mark.parametrize("target", ["x86_64", "arm64"])
def test_flag_and_count(target, tmp_path):
    script = load(tmp_path, SOURCE, target)
    assert "cells at a time" in script.library.with_name("script.vectorization.txt").read_text()
    for start in (0, 2**24 - 901, 2**24 - 100, 2**24 + 1, -(2**24) - 51):  # a float rounds from 2**24 up
        for where in (None, 0, 150, 299):
            numbers = np.random.default_rng(1).integers(0, 9, 300, "i4")
            numbers[where or 0] = 0 if where is None else 9
            script.vars["start"] = count = start
            for number in numbers:
                count = int(np.float32(count) + np.float32(3 * (number > 4)))
            assert script.reduce("tally", numbers).item() == (0 if where is None else 3, count)
