"""Kernels whose work-items are rearranged, merged or skipped, or read ahead, give the answers of plain loops."""

import itertools
import operator

import numpy as np
import pytest

from tests.support.scripts import load_opencl

SOURCE = """
#define ROWS(T) kernel void rows_##T(global const T *a, global T *total, int first, int n, int pitch) { \\
    int i = get_global_id(0); \\
    for (int j = first; j < n; j++) total[i] += a[i * pitch + j] * (j + 1); \\
}
ROWS(int)
ROWS(long)
ROWS(float)

// The total is kept in the very row that is being read.
kernel void into_own_row(global int *a, int n, int place) {
    int i = get_global_id(0);
    global int *total = a + place + i;
    for (int j = 0; j < n; j++) *total += a[i * n + j];
}

kernel void by_columns(global int *out, int depth) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    int at = ((x - get_global_offset(0)) * depth + z) * get_global_size(1) + y - get_global_offset(1);
    out[at] = x + 32 * y + 1024 * (get_local_id(0) + 8 * get_group_id(1) + 64 * get_num_groups(depth & 1));
}

kernel __attribute__((reqd_work_group_size(2, 8, 1))) void tall(global int *a, int n) {
    local int tile[2][8];
    global int *own = a + get_global_id(0) * n + get_global_id(1);
    tile[get_local_id(0)][get_local_id(1)] = *own;
    barrier(CLK_LOCAL_MEM_FENCE);
    *own = tile[1 - get_local_id(0)][get_local_id(1)];
}

kernel void own_id(global int *out) {
    int i = get_group_id(0) * get_local_size(0) + get_local_id(0);
    out[i] = i + 1000 * get_global_id(0);
}

kernel void cut_to_words(global long *out, long far) {
    size_t id = get_global_id(0);
    int i = id + far, j = id * 3 + far + 5;
    out[id] = 8L * i + (long)(j - 1) + (long)(uint)(id + far);
}

kernel void first_few(global int *out, int below, int only) {
    int l = get_local_id(0);
    if (l < below) out[get_global_id(0)] += 1;
    if (l == only) out[get_global_id(0)] += 2;
}

// Each comparison is alone in its kernel, so that no other one makes the chunk fall back.
#define SIDE(NAME, T, OP) kernel void NAME##_##T(global int *out, T start, T bound) { \\
    T i = get_global_id(0); \\
    if (start + i OP bound) out[i] = 1; \\
}
#define SIDES(T) SIDE(lt, T, <) SIDE(le, T, <=) SIDE(gt, T, >) SIDE(ge, T, >=)
SIDES(int)
SIDES(uint)

kernel void where_odd(global const int *flags, global const float *in, global float *out) {
    int i = get_global_id(0);
    if (flags[i] & 1) out[i] = in[i] + 1;
}
"""


@pytest.fixture(scope="module", params=["armv7-neon", "arm64", "host"])
def script(request, tmp_path_factory):
    return load_opencl(tmp_path_factory.mktemp("rows"), SOURCE, request.param)


@pytest.mark.parametrize(("type", "dtype"), [("int", np.int32), ("long", np.int64), ("float", np.float32)])
def test_rows_of_a_matrix(script, type, dtype):
    """Under emulation, to read past the last row's end is a fault."""
    for first, n in [(0, 1), (0, 3), (0, 4), (1, 34), (5, 2), (0, 71)]:
        a, total = np.random.default_rng(n).integers(0, 99, (64, n)).astype(dtype), np.ones(64, dtype)
        script.launch(f"rows_{type}", 64, 4, a, total, first, n, n)
        np.testing.assert_array_equal(total, 1 + a[:, first:] @ np.arange(first + 1, n + 1))


def test_a_write_to_the_row_is_seen(script):
    """Each total lies in the first row, so only that of work-item 0 is free of races."""
    a = np.zeros((32, 40), np.int32)
    a[0, :8] = 1
    script.launch("into_own_row", 32, 32, a, 40, 8)
    assert a[0, 8] == 16  # eight ones, and then their own total


@pytest.mark.parametrize(("size", "group"), [((6, 20, 2), (3, 5, 1)), ((2, 32, 3), (1, 16, 3)), ((5, 1, 1), (5, 1, 1))])
def test_exchanged_axes_answer_as_before(script, size, group):
    width, height, depth = size
    out = np.zeros((width, depth, height), np.int32)
    script.launch("by_columns", size, group, out, depth, offset=(3, 7, 0))
    x, _, y = np.indices(out.shape)
    groups = size[depth & 1] // group[depth & 1]
    expected = x + 3 + 32 * (y + 7) + 1024 * (x % group[0] + 8 * (y // group[1]) + 64 * groups)
    np.testing.assert_array_equal(out, expected)


def test_exchanged_axes_with_a_required_size(script):
    a = np.arange(4 * 24, dtype=np.int32).reshape(4, 24)
    expected = a[[1, 0, 3, 2]]
    script.launch("tall", (4, 24), None, a, 24)
    np.testing.assert_array_equal(a, expected)


def test_a_worked_out_id_leaves_out_the_offset(script):
    out, ids = np.zeros(60, np.int32), np.arange(60)
    script.launch("own_id", 60, 3, out, offset=5)
    np.testing.assert_array_equal(out, ids + 1000 * (ids + 5))


def test_ids_that_are_cut_to_words_wrap(script):
    for far in (0, -20, 2**31 - 21, 2**32 - 9):
        out, ids = np.zeros(64, np.int64), np.arange(64)
        script.launch("cut_to_words", 64, 64, out, far)
        i, j = (value.astype(np.int32).astype(np.int64) for value in (ids + far, ids * 3 + far + 4))
        np.testing.assert_array_equal(out, 8 * i + j + i % 2**32)


def test_only_idle_items_are_skipped(script):
    ids = np.arange(80) % 40
    for below, only in itertools.product([-(2**31), -1, 0, 1, 17, 40, 2**31 - 1], [-1, 0, 20, 39, 2**31 - 1]):
        out = np.zeros(80, np.int32)
        script.launch("first_few", 80, 40, out, below, only)
        np.testing.assert_array_equal(out, (ids < below) + 2 * (ids == only))


@pytest.mark.parametrize(("type", "dtype"), [("int", np.int32), ("uint", np.uint32)])
@pytest.mark.parametrize("order", ["lt", "le", "gt", "ge"])
def test_a_bound_at_either_end_of_a_chunk(script, order, type, dtype):
    for start, place in itertools.product([0, 2**31 - 40, 2**32 - 40], [-1, 0, 1, 30, 31, 32, 33, 40, 63, 64]):
        out, values = np.zeros(64, np.int32), (start + np.arange(64)).astype(dtype)
        bound = np.int64(start + place).astype(dtype)
        script.launch(f"{order}_{type}", 64, 64, out, values[0], bound)
        np.testing.assert_array_equal(out, getattr(operator, order)(values, bound))


def test_inactive_lanes_keep_their_bytes(script):
    flags, out = np.random.default_rng(1).integers(0, 2, 64, np.int32), np.full(64, -1, np.float32)
    script.launch("where_odd", 64, 16, flags, np.arange(64, dtype=np.float32), out)
    np.testing.assert_array_equal(out, np.where(flags, np.arange(1, 65), -1))
