"""What changes in the code that cells run: handles, random numbers and calls through pointers."""

import numpy as np
import pytest

import rsbuild
from rsbuild import Allocation
from tests.support.places import FIXTURES, TARGETS
from tests.support.scripts import write_script

SOURCE = """
rs_allocation picture;
rs_allocation kept;
int which;
int found;
static int __attribute__((noinline)) fetch(rs_allocation from, uint x) {
    rs_allocation copy = {0};
    rsSetObject(&copy, from);
    int v = rsIsObject(copy) ? rsGetElementAt_int(copy, x) : -1;
    rsClearObject(&copy);
    return v;
}
static void __attribute__((noinline)) assign(rs_allocation *to) { rsSetObject(to, picture); }
static float __attribute__((noinline)) draw() { return rsRand(1.0f); }
static int tripled(int v) { return v * 3; }
static int flipped(int v) { return v ^ 85; }
static int (*way)(int);

int RS_KERNEL borrow(int in, uint x) {
    return in * in + fetch(picture, x);
}
int RS_KERNEL keep(int in) {
    assign(&kept);
    return in;
}
float2 RS_KERNEL noise(int in) {
    return (float2){draw(), in & 1 ? draw() : draw() * 0 + draw()};
}
int RS_KERNEL indirect(int in) {
    return way(in) * in;
}
void outside() {
    way = which ? flipped : tripled;
    found = fetch(picture, 5) + (int)draw();
}
"""
CELLS = np.arange(301, dtype=np.int32)


def load(folder, target, **options):
    return rsbuild.load(write_script(folder / "s.rs", SOURCE), target, threads=1, **options)


@pytest.fixture(scope="module", params=TARGETS)
def script(request, tmp_path_factory):
    return load(tmp_path_factory.mktemp("cells"), request.param)


def test_a_borrowed_handle_may_be_null_or_not(script):
    script.vars["picture"] = None
    np.testing.assert_array_equal(script.foreach("borrow", CELLS), CELLS**2 - 1)
    script.vars["picture"] = Allocation(CELLS * 7, 1)
    np.testing.assert_array_equal(script.foreach("borrow", CELLS), CELLS**2 + CELLS * 7)


@pytest.mark.parametrize("which", [0, 1])
def test_helpers_still_serve_other_callers(script, which):
    script.vars.update(picture=Allocation(CELLS * 7, 1), which=which)
    script.invoke("outside")
    assert script.vars["found"] == 35
    np.testing.assert_array_equal(script.foreach("indirect", CELLS), (CELLS ^ 85 if which else CELLS * 3) * CELLS)


@pytest.mark.parametrize(("folder", "target"), [("bc64", "arm64"), ("bc32", "x86")])
def test_the_counts_that_llvm_rs_cc_adds_are_dropped(folder, target):
    script = rsbuild.load(FIXTURES / "faults" / folder / "helper.bc", target)
    assert "scalar" not in script.library.with_name("helper.vectorization.txt").read_text()
    cells, other = np.random.default_rng(0).integers(0, 256, (2, 3, 50, 4), np.uint8)
    script.vars["other"] = other
    np.testing.assert_array_equal(script.foreach("viaHelper", cells), cells // 2 + other // 2)


def test_a_kernel_that_keeps_a_handle_still_counts_it(tmp_path):
    report = load(tmp_path, "arm64").library.with_name("s.vectorization.txt").read_text()
    assert "keep: scalar" in report
    assert [name for name in ("borrow", "noise", "indirect") if f"{name}: scalar" in report] == []


@pytest.mark.parametrize("target", TARGETS)
def test_random_numbers_do_not_depend_on_target_or_width(target, tmp_path):
    cells = np.tile(CELLS, (3, 1))
    expected = load(tmp_path, "host", vectorize=False).foreach("noise", cells)
    np.testing.assert_array_equal(load(tmp_path, target).foreach("noise", cells), expected)


def test_random_numbers_are_unrelated(tmp_path):
    script, cells = load(tmp_path, "host"), np.ones((200, 500), np.int32)
    first, again = script.foreach("noise", cells), script.foreach("noise", cells)
    a = first[..., 0]
    pairs = [
        (a, first[..., 1]),
        (a, again[..., 0]),
        (a[1:], a[:-1]),
        (a[:, 1:], a[:, :-1]),
        (a[:, 1:], first[:, :-1, 1]),
    ]
    for left, right in pairs:
        counts = np.histogram2d(left.ravel(), right.ravel(), 10, [(0, 1), (0, 1)])[0]
        assert ((counts - counts.mean()) ** 2 / counts.mean()).sum() < 160  # chi-squared, with 99 degrees of freedom
