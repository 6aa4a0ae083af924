"""Each pattern that widening promises, against NumPy, with the report's word that it was widened."""

import numpy as np
import pytest

import rsbuild
from rsbuild import Allocation
from tests.support.places import VECTOR_TARGETS
from tests.support.scripts import write_script

W, H = 267, 2
SOURCE = """
rs_allocation picture;
rs_allocation unset;
int *numbers;
int *bins;
int width;
int enabled;
int total;
int order;

int RS_KERNEL clamped(uint x, uint y) {
    int sum = 0;
    for (int d = -enabled; d <= enabled; d++) sum += rsGetElementAt_int(picture, clamp((int)x + d, 0, width - 1), y);
    return sum;
}
int RS_KERNEL mirrored(uint x, uint y) {
    return rsGetElementAt_int(picture, width - 1 - x, y) + rsGetElementAt_int(picture, x / 2, y) * 3;
}
int RS_KERNEL guarded(int in, uint x, uint y) {
    int at = y * width + x + 5;
    return (in & 1) && at < 2 * width ? numbers[at] : -1;
}
int RS_KERNEL optional(int in, uint x, uint y) {
    return enabled > 99 ? rsGetElementAt_int(unset, x, y) : in + 1;
}
int RS_KERNEL divide(int in, uint x) {
    return in % 7 ? (int)(x * 1000003) / (in % 7) : 0;
}
int RS_KERNEL collatz(int in) {
    int steps = 0;
    for (uint n = (in & 63) + 1; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
    return steps;
}
int RS_KERNEL running(int in, uint x, uint y) {
    return in + (x ? rsGetElementAt_int(picture, x - 1, y) : 0);
}
int RS_KERNEL numbered(int in) {
    float v = in & 255;
    return (int)sqrt(sqrt(v * v * v * v + 0.5f)) + order++;
}
void RS_KERNEL histogram(int in) {
    if (in & 1) rsAtomicInc(&bins[(in >> 1) & enabled]);
    total += in & 15;
}
void sparse(const int *in, int *out) {
    if (*in & 1) *out = *in * 3;
}
uchar4 RS_KERNEL saturate(int in) {
    return (uchar4){clamp(in, 0, 255), clamp(in * 3, 0, 255), clamp(200 - in, 0, 255), 255};
}
int RS_KERNEL chatty(int in) {
    rsDebug("cell", in);
    return in;
}
int RS_KERNEL wary(int in) {
    if (total == 0) {
        rsDebug("nothing to divide by", 0);
        return 0;
    }
    return in * in + in / 3 + width / total + rsGetElementAt_int(unset, 0);
}
int RS_KERNEL watchful(int in) {
    if (in > 590) {
        rsDebug("large", in);
        enabled += total;
    }
    total += in & 3;
    return in * in + in / 3 + enabled;
}
"""


@pytest.fixture(scope="module", params=VECTOR_TARGETS)
def path_and_target(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("widening") / "patterns.rs"
    return write_script(path, SOURCE), request.param


@pytest.fixture(scope="module")
def script(path_and_target):
    return rsbuild.load(*path_and_target, threads=1)


@pytest.fixture
def cells(script):
    values = np.random.default_rng(5).integers(-300, 600, (H, W), np.int32)
    script.vars.update(picture=Allocation(values, 2), numbers=values.reshape(-1), width=W, enabled=3, total=0, order=0)
    return values


def report(script):
    lines = script.library.with_name("patterns.vectorization.txt").read_text().splitlines()
    return dict(line.split(": ", 1) for line in lines if not line.startswith(" "))


def run(script, kernel, *inputs, out=None):
    assert "cells at a time" in report(script)[kernel]
    return script.foreach(kernel, *inputs, out=np.full((H, W), -7, np.int32) if out is None else out)


def test_clamped_reads_are_right_at_both_edges(script, cells):
    padded = np.pad(cells, ((0, 0), (3, 3)), "edge")
    assert np.array_equal(run(script, "clamped"), sum(padded[:, d : d + W] for d in range(7)))


def test_mirrored_and_halved_coordinates(script, cells):
    assert np.array_equal(run(script, "mirrored"), cells[:, ::-1] + cells[:, np.arange(W) // 2] * 3)


def test_an_inactive_lane_reads_nothing_past_the_end(script, cells):
    ahead = np.append(cells.reshape(-1)[5:], [-1] * 5).reshape(H, W)
    assert np.array_equal(run(script, "guarded", cells), np.where(cells & 1, ahead, -1))


def test_an_allocation_that_is_never_used_may_be_null(script, cells):
    assert np.array_equal(run(script, "optional", cells), cells + 1)


def test_an_inactive_lane_does_not_divide_by_zero(script, cells):
    divisor = np.fmod(cells, 7)
    quotient = np.trunc(np.arange(W) * 1000003 / np.where(divisor, divisor, 1))
    assert np.array_equal(run(script, "divide", cells), np.where(divisor, quotient, 0))


def test_loops_of_different_lengths(script, cells):
    def steps(n):
        return 0 if n == 1 else 1 + steps(3 * n + 1 if n & 1 else n // 2)

    assert np.array_equal(run(script, "collatz", cells), np.vectorize(steps)((cells & 63) + 1))


def test_a_kernel_sees_what_its_neighbour_has_just_written(script, cells):
    out = np.zeros_like(cells)
    script.vars["picture"] = Allocation(out, 2)
    assert np.array_equal(run(script, "running", cells, out=out), np.cumsum(cells, axis=1))


def test_a_counter_keeps_its_order(script, cells):
    out = script.foreach("numbered", cells)
    assert np.array_equal(out, (cells & 255) + np.arange(H * W).reshape(H, W))


@pytest.mark.parametrize("mask", [15, 255, 511])
def test_histograms_and_totals(script, cells, mask):
    bins = np.zeros(mask + 1, np.int32)
    script.vars.update(bins=bins, enabled=mask)
    assert "cells at a time" in report(script)["histogram"]
    script.foreach("histogram", cells)
    assert np.array_equal(bins, np.bincount((cells[cells & 1 == 1] >> 1) & mask, minlength=mask + 1))
    assert script.vars["total"] == (cells & 15).sum()


def test_an_inactive_lane_writes_nothing(script, cells):
    assert np.array_equal(run(script, "sparse", cells), np.where(cells & 1, cells * 3, -7))


def test_a_launch_in_place_changes_each_cell_once(script, cells):
    want = np.where(cells & 1, cells * 3, cells)
    assert np.array_equal(run(script, "sparse", cells, out=cells), want)


def test_clamped_channels_saturate(script, cells):
    want = np.stack([cells, cells * 3, 200 - cells, np.full_like(cells, 255)], axis=-1).clip(0, 255)
    assert np.array_equal(run(script, "saturate", cells, out=np.zeros((H, W, 4), np.uint8)), want)


def test_a_rare_call_costs_only_its_neighbours_their_speed(script, cells):
    flat = cells.reshape(-1)
    total_before = np.cumsum(flat & 3) - (flat & 3)
    enabled = 3 + np.cumsum(np.where(flat > 590, total_before, 0))
    assert enabled[-1] > 3
    assert np.array_equal(run(script, "watchful", cells).reshape(-1), flat * flat + np.trunc(flat / 3) + enabled)


def test_what_an_error_path_guards_is_not_run_ahead_of_it(script, cells):
    assert not run(script, "wary", cells).any()


def test_the_report_names_what_prevents_widening(script):
    assert report(script)["chatty"].startswith("scalar, because it calls rsDebug(const char*, int) (patterns.rs:")
