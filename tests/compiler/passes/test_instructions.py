"""The instructions that the last passes choose for code that is not widened, and its results against NumPy."""

import itertools

import numpy as np
import pytest

from tests.support.scripts import load

HEADER = """
typedef short Shorts __attribute__((ext_vector_type(16), aligned(2)));
typedef int Ints __attribute__((ext_vector_type(16)));
#define INTS(v) __builtin_convertvector(v, Ints)
#define MOST __builtin_elementwise_max
short *lefts, *rights, *results;
"""
FUNCTION = """
void {name}(int count) {{
    #pragma nounroll
    for (int n = 0; n < count; n++) {{
        Shorts a = ((Shorts *)lefts)[n], b = ((Shorts *)rights)[n];
        ((Shorts *)results)[n] = __builtin_convertvector({expression}, Shorts);
    }}
}}
"""
# In C, and in NumPy. Only the first suits the instruction of every target.
PRODUCTS = {
    "(INTS(a) * INTS(MOST(b, (Shorts)-32767)) + 16384) >> 15": lambda a, b: (a * b.clip(-32767) + 16384) >> 15,
    "(INTS(a) * INTS(b) + 16384) >> 15": lambda a, b: (a * b + 16384) >> 15,
    "(INTS(a) * (INTS(b) & 0xffff) + 16384) >> 15": lambda a, b: (a * (b & 0xFFFF) + 16384) >> 15,
    "(INTS(a) * INTS(b >> 1) + 128) >> 8": lambda a, b: (a * (b >> 1) + 128) >> 8,
    "(INTS(a) * INTS(b >> 8) + 128) >> 8": lambda a, b: (a * (b >> 8) + 128) >> 8,
    "(INTS(a) * INTS(b >> 9) + 128) >> 8": lambda a, b: (a * (b >> 9) + 128) >> 8,
    "(INTS(a) * -77 + 128) >> 8": lambda a, b: (a * -77 + 128) >> 8,
    "(INTS(a) * -256 + 127) >> 8": lambda a, b: (a * -256 + 127) >> 8,
    "(INTS(a) * 300 + 128) >> 8": lambda a, b: (a * 300 + 128) >> 8,
    "(INTS(a) + 32) >> 6": lambda a, b: (a + 32) >> 6,
}
EDGES = (-32768, -32767, -16384, -1, 0, 1, 16384, 32767)
VECTORS = 100


def _prepared(folder, target, expressions):
    functions = (FUNCTION.format(name=f"f{n}", expression=text) for n, text in enumerate(expressions))
    script = load(folder, HEADER + "".join(functions), target)  # in full precision, which 32-bit ARM does without NEON
    pairs = np.random.default_rng(1).integers(-(2**15), 2**15, (16 * VECTORS, 2), dtype=np.int16)
    pairs[: len(EDGES) ** 2] = list(itertools.product(EDGES, repeat=2))
    lefts, rights = pairs.T.copy()
    results = np.zeros_like(lefts)
    script.vars.update(lefts=lefts, rights=rights, results=results)
    return script, lefts.astype(int), rights.astype(int), results


def test_products_are_right_at_the_ends_of_the_range(tmp_path, target):
    script, lefts, rights, results = _prepared(tmp_path, target, PRODUCTS)
    for n, (text, model) in enumerate(PRODUCTS.items()):
        script.invoke(f"f{n}", VECTORS)
        np.testing.assert_array_equal(results, model(lefts, rights).astype(np.int16), text)


@pytest.mark.parametrize(("target", "most"), [("x86_64", 18), ("arm64", 18), ("armv7-neon", 22)])
def test_rounded_products_take_few_instructions_with_integer_vectors(tmp_path, target, most):
    script, *_ = _prepared(tmp_path, target, list(PRODUCTS)[:1])
    with script.counting() as count:
        script.invoke("f0", VECTORS)
    assert count.instructions / VECTORS < most


COUNTING = """
uchar *values;
int *bins;

static __attribute__((noinline)) void countInto(int *counts, const uchar *from, int count) {
    #pragma nounroll
    for (; count; count--) counts[*from++]++;
}

void tally(int count) { countInto(bins, values, count); }
"""


def test_thawed_updates_of_a_counter_take_one_instruction(tmp_path):
    script = load(tmp_path, COUNTING, "x86_64")
    values, bins = np.random.default_rng(1).integers(0, 256, 1000, np.uint8), np.zeros(256, np.int32)
    script.vars.update(values=values, bins=bins)
    with script.counting() as count:
        script.invoke("tally", len(values))
    np.testing.assert_array_equal(bins, np.bincount(values, minlength=256))
    assert count.instructions / len(values) < 6  # a load, the update, and three for the loop


SCALING = """
typedef uchar Bytes __attribute__((ext_vector_type(16), aligned(1)));
typedef ushort Words __attribute__((ext_vector_type(16)));
typedef uint Uints __attribute__((ext_vector_type(16)));
#define TO __builtin_convertvector
uchar *lefts, *rights;

static inline void scale(int count, uint factor) {
    Bytes *a = (Bytes *)lefts, *b = (Bytes *)rights;
    #pragma nounroll
    for (; count; count--, a++, b++) {
        *a = TO(TO(TO(*a, Words) * TO(*b, Words) + (ushort)128, Uints) * factor >> 16, Bytes);
    }
}

void fitting(int count) { scale(count, 257); }
void wrapping(int count) { scale(count, 300); }
"""


@pytest.mark.parametrize(("function", "factor", "most"), [("fitting", 257, 16), ("wrapping", 300, 21)])
def test_packed_quotients_are_right_and_need_no_mask(tmp_path, function, factor, most):
    script = load(tmp_path, SCALING, "x86_64")
    lefts, rights = (values.ravel() for values in np.indices((256, 256), np.uint8))
    expected = ((lefts.astype(int) * rights + 128) * factor >> 16).astype(np.uint8)
    script.vars.update(lefts=lefts, rights=rights)
    with script.counting() as count:
        script.invoke(function, len(lefts) // 16)
    np.testing.assert_array_equal(lefts, expected)
    assert count.instructions / (len(lefts) // 16) < most


EXTREMES = """
float *values, low, high;
void bound(int count) {
    float least = low, most = high;
    #pragma nounroll
    for (int n = 0; n < count; n++) least = fmin(least, values[n]);
    #pragma nounroll
    for (int n = 0; n < count; n++) most = fmax(most, values[n]);
    low = least;
    high = most;
}
"""


@pytest.mark.parametrize("target", ["x86_64", "x86", "armv7-neon"])
def test_split_extremes_pass_over_nan(tmp_path, target):
    script = load(tmp_path, EXTREMES, target)
    values = np.random.default_rng(1).normal(size=200).astype(np.float32)
    values[::3] = np.nan
    script.vars.update(values=values, low=np.nan, high=np.nan)
    script.invoke("bound", len(values))
    assert (script.vars["low"], script.vars["high"]) == (np.nanmin(values), np.nanmax(values))


def test_split_extremes_take_no_branch_on_the_data(tmp_path):
    script = load(tmp_path, EXTREMES, "x86_64")
    rising, counts = np.arange(200, dtype=np.float32), set()
    for values in (rising, np.full_like(rising, 0.5)):  # a new maximum in every round, or in none
        script.vars.update(values=values, low=0, high=1)
        with script.counting() as count:
            script.invoke("bound", len(values))
        counts.add(count.instructions)
    assert len(counts) == 1
