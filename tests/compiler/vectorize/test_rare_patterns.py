"""Scripts that few people write, where two of widening's mechanisms meet."""

import re

import numpy as np
import pytest

import rsbuild
from tests.support.places import VECTOR_TARGETS
from tests.support.scripts import write_script

W = 267
SOURCE = """
int *bins;
uchar *pair;
int width;
int order;

static int mixed(int v) { return ((v * v + 3) * v ^ v >> 3) * (v + 7) + (v * 5 ^ v >> 1) * (v - 9); }
static _Bool descends(int v) { return v < 2 ? v : descends(v / 2) != descends(v / 3); }

void countsLast(const int *in, int *out, uint x) {
    int v = *in;
    *out += mixed(mixed(mixed(v)));
    if (v & 1) *(uchar *)out ^= v;
    rsAtomicInc(&bins[v]);
}
int RS_KERNEL countsInOrder(int in) {
    rsAtomicInc(&bins[(in + order++) & 255]);
    return mixed(mixed(in));
}
int RS_KERNEL chosenByTest(int in) {
    return mixed(mixed(in)) + pair[in > 150];
}
void asksAFunction(const int *in, int *out) {
    *out = mixed(mixed(mixed(*in))) + descends(*in & 15);
}
int RS_KERNEL leavesOrCalls(int in) {
    int v = in;
    for (int i = 0; i < width; i++) {
        v = mixed(v) + i;
        if ((v & 7) == 3) {
            if (v != 12345 + i) return v * 3 + i;
            rsDebug("unlucky", i);
        }
    }
    return 0;
}
void everyOther(const int *in, int *out, uint x) {
    int v = mixed(*out);
    *out = v + (*out < width / 2 ? (in - x)[2 * (unsigned long)x] : 0);
}
typedef struct Sums { int a, b, c, seen; } Sums;
#pragma rs reduce(indirect) accumulator(indirect_add) combiner(indirect_combine)
static void indirect_add(Sums *t, int in) {
    int *fields[3] = {&t->a, &t->b, &t->c};
    t->a += mixed(mixed(mixed(in)));
    t->seen ^= *fields[(uint)in % 3];
}
static void indirect_combine(Sums *t, const Sums *u) { t->a += u->a; t->seen ^= u->seen; }
typedef struct Record { uchar first, rest[1999]; } Record;
void large(const int *in, Record *out) { out->first = mixed(mixed(mixed(*in))); }
"""


def mixed(v):
    return ((v * v + 3) * v ^ v >> 3) * (v + 7) + (v * 5 ^ v >> 1) * (v - 9)


@pytest.fixture(scope="module", params=VECTOR_TARGETS)
def path_and_target(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("rare") / "rare.rs"
    return write_script(path, SOURCE), request.param


@pytest.fixture
def script(path_and_target):
    return rsbuild.load(*path_and_target, threads=1, guard="end")


@pytest.fixture
def cells(script):
    script.vars.update(width=W, order=0)
    return np.random.default_rng(5).integers(0, 300, W, np.int32)


def test_which_of_them_are_widened(script):
    report = script.library.with_name("rare.vectorization.txt").read_text()
    widened = re.findall(r"^(\w+): \d+ cells at a time", report, re.M)
    assert sorted(widened) == ["asksAFunction", "chosenByTest", "countsLast", "everyOther", "large"]
    assert dict(re.findall(r"(\w+): scalar, because ([^(\n]*\w)", report)) == {
        "countsInOrder": "it uses a pointer that may reach its own output",
        "leavesOrCalls": "a path through one of its loops either ends the loop or calls out of the script",
        "indirect_add": "it keeps the address of a local variable or of its accumulator",
    }


def test_a_bin_past_the_table_does_not_repeat_an_earlier_write(script, cells):
    bins, out, flips = np.zeros(300, np.int32), np.ones(W, np.int32), np.where(cells & 1, cells & 255, 0)
    script.vars["bins"] = bins
    script.foreach("countsLast", cells, out=out)
    assert np.array_equal(out, (1 + mixed(mixed(mixed(cells)))) ^ flips)
    assert np.array_equal(bins, np.bincount(cells, minlength=300))


def test_a_bin_may_depend_on_a_counter(script, cells):
    script.vars["bins"] = bins = np.zeros(256, np.int32)
    assert np.array_equal(script.foreach("countsInOrder", cells), mixed(mixed(cells)))
    assert np.array_equal(bins, np.bincount((cells + np.arange(W)) & 255, minlength=256))


def test_a_comparison_may_be_an_index(script, cells):
    script.vars["pair"] = np.array([10, 20], np.uint8)
    assert np.array_equal(script.foreach("chosenByTest", cells), mixed(mixed(cells)) + np.where(cells > 150, 20, 10))


def test_a_function_that_stays_a_call_may_return_bool(script, cells):
    def descends(v):
        return bool(v) if v < 2 else descends(v // 2) != descends(v // 3)

    want = mixed(mixed(mixed(cells))) + np.vectorize(descends)(cells & 15)
    assert np.array_equal(script.foreach("asksAFunction", cells, out=np.zeros_like(cells)), want)


def test_a_path_through_a_loop_that_either_returns_or_calls_out(script, cells):
    want, v, done = np.zeros_like(cells), cells, np.zeros(W, bool)
    for i in range(W):
        v = mixed(v) + i
        want, done = np.where(~done & (v & 7 == 3), v * 3 + i, want), done | (v & 7 == 3)
    assert np.array_equal(script.foreach("leavesOrCalls", cells), want)


def test_other_cells_of_the_input_are_not_known_to_exist(script, cells):
    x = np.arange(W, dtype=np.int32)
    want = mixed(x) + np.where(x < W // 2, cells[2 * x % W], 0)
    assert np.array_equal(script.foreach("everyOther", cells, out=x.copy()), want)


def test_an_accumulator_may_be_reached_through_a_table_of_pointers(script, cells):
    sums = np.cumsum(mixed(mixed(mixed(cells))), dtype=np.int32)
    result = script.reduce("indirect", cells, out=np.zeros(4, np.int32))
    assert result.tolist() == [sums[-1], 0, 0, np.bitwise_xor.reduce(sums[cells % 3 == 0])]


def test_one_field_of_a_large_cell(script, cells):
    out = script.foreach("large", cells, out=np.zeros((W, 2000), np.uint8))
    assert np.array_equal(out[:, 0], mixed(mixed(mixed(cells))) & 255)


def test_many_outputs_are_written_in_turn_rather_than_checked_pair_by_pair(tmp_path):
    outputs = range(40)
    source = "".join(f"rs_allocation a{n};\n" for n in outputs) + "void RS_KERNEL many(int in, uint x) {\n"
    source += "".join(f"    rsSetElementAt_int(a{n}, (in * in + {n}) * (in ^ {n}), x);\n" for n in outputs) + "}\n"
    script = rsbuild.load(write_script(tmp_path / "many.rs", source), "x86_64")
    assert (
        "40 writes of `a0`, `a1`, `a2` and others are made lane by lane"
        in script.library.with_name("many.vectorization.txt").read_text()
    )
    cells, arrays = np.arange(W, dtype=np.int32), [np.zeros(W, np.int32) for _ in outputs]
    script.vars.update({f"a{n}": arrays[n] for n in outputs})
    script.foreach("many", cells)
    assert all(np.array_equal(arrays[n], (cells * cells + n) * (cells ^ n)) for n in outputs)
