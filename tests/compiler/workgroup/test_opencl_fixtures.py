"""The classic and the awkward kernels, on every target, against NumPy."""

import numpy as np
import pytest

import rsbuild
from tests.support.places import FIXTURES, TARGETS

BITCODE = FIXTURES / "opencl" / "bc64"
BUILDS = [(target, vectorize) for target in TARGETS for vectorize in (True, False)]
GROUP_SIZES = (1, 2, 7, 16, 37, 64, 256)
GROUPS = 5
L = np.arange(64)
ROOTS = np.ceil(np.sqrt(L)).astype(int)
EDGES = {
    "private_array": L * ((63 - L) & 7),
    "early_return": np.where(L < 40, 39 - L, 5),
    "load_between_barriers": np.full(64, 509),
    "local_in_constant": np.where(L & 1, 66, 70),
    "divergent_loop": 100 * ROOTS + ROOTS[::-1],
    "swapped_values": 1321 + L,
    "loop_on_shared_flag": np.full(64, 6),
}


@pytest.fixture(scope="module", params=BUILDS, ids=lambda build: f"{build[0]}-{'vector' if build[1] else 'scalar'}")
def build(request):
    return request.param


@pytest.fixture(scope="module")
def classics(build):
    return rsbuild.load(BITCODE / "classics.bc", build[0], vectorize=build[1])


def whole_floats(*shape):
    """Small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(shape).integers(-64, 64, shape).astype(np.float32)


def test_add(classics):
    for size in GROUP_SIZES:
        a, b, total = whole_floats(3, GROUPS * size)
        classics.launch("add", a.shape, (size,), a, b, total)
        np.testing.assert_array_equal(total, a + b)


def test_group_sum(classics):
    for size in (1, 2, 8, 16, 64, 256):
        data, totals = whole_floats(GROUPS, size), np.zeros(GROUPS, np.float32)
        classics.launch("group_sum", (data.size,), (size,), data, totals)
        np.testing.assert_array_equal(totals, data.sum(axis=1))


def test_scan(classics):
    for size in GROUP_SIZES:
        data = whole_floats(GROUPS, size).astype(np.int32)
        classics.launch("scan", (data.size,), (size,), data, sums := np.zeros_like(data))
        np.testing.assert_array_equal(sums, data.cumsum(axis=1))


def test_matmul(classics):
    for side in (16, 48):
        a, b, product = whole_floats(3, side, side)
        classics.launch("matmul", (side, side), (16, 16), a, b, product, side)
        np.testing.assert_array_equal(product, a @ b)


def test_transpose(classics):
    for side in (16, 48):
        matrix, result = whole_floats(2, side, side)
        classics.launch("transpose", (side, side), (16, 16), matrix, result, side)
        np.testing.assert_array_equal(result, matrix.T)


def test_smooth(classics):
    for size in GROUP_SIZES:
        for steps in (0, 3):
            data = whole_floats(GROUPS, size)
            classics.launch("smooth", (data.size,), (size,), data, result := np.zeros_like(data), steps)
            expected = data.copy()
            for _ in range(steps):
                expected[:, 1:-1] = expected[:, :-2] / 4 + expected[:, 1:-1] / 2 + expected[:, 2:] / 4
            expected[3] = data[3]
            np.testing.assert_array_equal(result, expected)


def test_edges(build):
    edges = rsbuild.load(BITCODE / "edges.bc", build[0], vectorize=build[1])
    assert {kernel.name for kernel in edges.info.group_kernels} == set(EDGES)
    for name, expected in EDGES.items():
        edges.launch(name, (64,), (64,), out := np.full(65, 5, np.int32))
        np.testing.assert_array_equal(out, [*expected, 5], name)
    for size in (1, 9, 33):  # the kernels whose answers do not rest on 64
        edges.launch("swapped_values", (size,), (size,), out := np.full(65, 5, np.int32))
        np.testing.assert_array_equal(out[:size], 1321 + L[:size])
        edges.launch("loop_on_shared_flag", (size,), (size,), out)
        np.testing.assert_array_equal(out[:size], (size - 1).bit_length())


def test_work_items_run_in_vectors():
    def instructions(vectorize):
        script = rsbuild.load(BITCODE / "classics.bc", "arm64", vectorize=vectorize)
        with script.counting() as count:
            script.launch("matmul", (32, 32), (16, 16), *whole_floats(3, 32, 32), 32)
        return count.instructions

    assert instructions(vectorize=True) * 2 < instructions(vectorize=False)
