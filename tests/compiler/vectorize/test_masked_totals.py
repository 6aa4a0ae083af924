"""Totals whose input is masked once are right for the inputs that the mask hides, and for any factor."""

import numpy as np
import pytest

from tests.support.scripts import load

SOURCE = """
double unit;
typedef struct Stats { double sum, squares; float least, most; long count; } Stats;
#pragma rs reduce(measure) initializer(start) accumulator(add) combiner(merge)
static void start(Stats *s) { *s = (Stats){0, 0, 1e30f, -1e30f, 1L << 40}; }
static void add(Stats *s, float v) {
    if (!(v > 2 && v < 99)) return;
    double m = v * unit;
    s->sum += m;
    s->squares += m * m;
    if (v < s->least) s->least = v;
    if (v > s->most) s->most = v;
    s->count++;
}
static void merge(Stats *s, const Stats *t) {
    s->sum += t->sum;
    s->squares += t->squares;
    s->least = fmin(s->least, t->least);
    s->most = fmax(s->most, t->most);
    s->count += t->count - (1L << 40);
}
"""


@pytest.mark.parametrize("target", ["host", "arm64"])
def test_hidden_inputs_and_wild_factors(target, tmp_path):
    script = load(tmp_path, SOURCE, target, threads=1)
    assert "scalar" not in script.library.with_name("script.vectorization.txt").read_text()
    cells = np.random.default_rng(1).choice(np.float32([3, 7, 50, 1, -4, np.nan, np.inf, -np.inf]), 203)
    kept = cells[(cells > 2) & (cells < 99)].astype(float)
    for unit in (0.5, -2, np.inf):
        script.vars["unit"] = unit
        expected = (kept * unit).sum(), ((kept * unit) ** 2).sum(), 3, 50, 2**40 + len(kept)
        assert script.reduce("measure", cells).item() == expected
