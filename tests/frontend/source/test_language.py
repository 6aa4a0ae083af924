"""The places where today's clang and llvm-rs-cc differ, run on every target."""

import numpy as np
import pytest

import rsbuild
from tests.support.places import TARGETS

SOURCE = """
#pragma version(1)
#pragma rs java_package_name(test)
#pragma rs reduce(total) accumulator(add) combiner(merge)
typedef struct Rgb { uchar r, g, b; } Rgb;
long facts[6];
int id, Class;
rs_allocation cells;

void measure() {
    long4 below = (long4){1, 5, 1, 5} < (long4)3;
    rs_matrix2x2 unset;
    facts[0] = sizeof(long) + sizeof(unsigned long int) + sizeof(1L) + sizeof("long");
    facts[1] = 1L << 40;
    facts[2] = max(-1L, 0x100000000L);
    facts[3] = below.x + 2 * below.y;
    facts[4] = unset.m[3] == 0;
    facts[5] = id + Class;
}
void __attribute__((overloadable)) put(int v) { id = v; }
inline int RS_KERNEL twice(int v) { return 2 * v; }
int __attribute((noinline, kernel)) number(uint x) { return x; }
int RS_KERNEL sum(int a, int b) { return a + b; }
Rgb RS_KERNEL swap(const Rgb in, int x) { return (Rgb){in.b, x, in.r}; }
uchar4 RS_KERNEL opaque(const uchar4 in) { in.a = 255; return in; }
static void add(int *total, Rgb in) { *total += in.b; }
static void merge(int *total, const int *other) { *total += *other; }

void launch() {
    rs_script_call_t part = {.xStart = 1, .xEnd = 3};
    rsForEach(number, cells);
    if (id < 0) goto skip;
    rsForEach(twice,
              cells, cells);
    rsForEachWithOptions(sum, &part, cells, cells, cells);
skip:;
}
"""
RGB = np.dtype([("r", "u1"), ("g", "u1"), ("b", "u1")])


@pytest.fixture(scope="module", params=TARGETS)
def script(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("language") / "language.rs"
    path.write_text(SOURCE)
    return rsbuild.load(path, request.param)


def test_long_has_64_bits_and_names_are_the_scripts_own(script):
    script.invoke("put", 3)
    script.vars["Class"] = 4
    script.invoke("measure")
    assert list(script.vars["facts"]) == [29, 2**40, 2**32, -1, 1, 7]


def test_small_structs_keep_their_size(script):
    cells = np.array([(n, 0, 2 * n) for n in range(37)], RGB)
    assert script.foreach("swap", cells, out=np.zeros(37, RGB)).tolist() == [(2 * n, n, n) for n in range(37)]
    assert script.reduce("total", cells) == 37 * 36


def test_a_lane_of_a_const_vector_can_be_written(script):
    assert script.foreach("opaque", np.ones((5, 4), "u1")).tolist() == [[1, 1, 1, 255]] * 5


def test_launches(script):
    script.vars["cells"] = cells = np.zeros(5, "i4")
    script.invoke("launch")
    assert cells.tolist() == [0, 4, 8, 6, 8]
