"""RenderScript's functions on arguments that are valid but seldom seen: null pointers, and huge or tiny vectors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.compiler.builtins import precision
from tests.compiler.vectorize.test_instructions import disassemble
from tests.support.scripts import load

SOURCE = """
float4 RS_KERNEL without_pointers(float v) { return (float4){frexp(v, 0), lgamma(v, 0), fract(v, 0), v}; }
int RS_KERNEL quotient(float a, float b) { int whole; remquo(a, b, &whole); return whole; }
float RS_KERNEL size(float4 v) { return length(v); }
float RS_KERNEL apart(float4 v) { return distance(v * 0.5f, v * -0.5f); }
float4 RS_KERNEL direction(float4 v) { return normalize(v); }
"""


@pytest.fixture(
    scope="module",
    params=[("host", False), ("arm64", False), ("x86", True), ("armv7-neon", True)],
    ids=lambda choice: choice[0],
)
def script(request, tmp_path_factory):
    target, relaxed = request.param
    return load(tmp_path_factory.mktemp("rare"), SOURCE, target, relaxed=relaxed)


def test_a_second_result_may_be_declined(script):
    script.foreach("without_pointers", np.full(37, 3, np.float32), out=(out := np.zeros((37, 4), np.float32)))
    assert_allclose(out, [[0.75, np.log(2), 0, 3]] * 37, rtol=1e-6)


def test_remquo_gives_the_same_quotient_with_any_libm(script):
    x, y = np.float32([(100, 1), (-23.5, 8), (1e6, -3), (2**31 + 256, 1), (5, 2), (1, 0), (np.inf, 1)]).T.copy()
    assert_array_equal(script.foreach("quotient", x, y), [100, -3, -333333, 256, 2, 0, 0])


def test_vectors_of_any_size_have_a_length_and_a_direction(script):
    random = np.random.default_rng(0)
    scales = 2.0 ** np.arange(-120, 127)[:, None]
    vectors = np.float32(random.uniform(0.5, 1, (len(scales), 4)) * [1, -1, 1, -1] * scales)
    vectors[0] = 2.0**70, 1.2345678 * 2.0**-50, 0, 0  # the small lane must survive the scaling
    sizes = np.linalg.norm(vectors.astype(float), axis=1)
    script.foreach("direction", vectors, out=(directions := np.zeros_like(vectors)))
    assert precision.distance(directions, vectors / sizes[:, None]).max() <= 4
    assert precision.distance(script.foreach("size", vectors), sizes).max() <= 3
    assert precision.distance(script.foreach("apart", vectors), sizes).max() <= 3


def test_the_direction_of_zero_infinity_and_nan(script):
    vectors = np.float32([(0, 0, 0, 0), (-np.inf, 5, 0, 0), (np.inf, np.nan, 1, 0)])
    script.foreach("direction", vectors, out=(directions := np.ones_like(vectors)))
    assert_array_equal(directions, [(0, 0, 0, 0), (-1, 0, 0, 0), [np.nan] * 4])


def test_a_relaxed_power_of_zero_or_beyond_the_smallest_float_stays_inline(tmp_path):
    script = load(tmp_path, "float RS_KERNEL k(float a, float b) { return pow(a, b); }", "arm64", relaxed=True)
    counts = []
    for x, y, expected in [(0.5, 3, 0.125), (-0.5, 3, -0.125), (0, 2.2, 0), (0.25, 200, 0)]:
        with script.counting() as count:
            assert_array_equal(script.foreach("k", np.full(64, x, np.float32), np.full(64, y, np.float32)), expected)
        counts.append(count.instructions)
    assert len(set(counts)) == 1


def test_relaxed_rsqrt_needs_no_divider_on_arm64(tmp_path):
    """The estimate comes from a table by the top bits, and is at its worst where those change."""
    source = """
        float RS_KERNEL one(float v) { return rsqrt(v); }
        float3 RS_KERNEL three(float3 v) { return rsqrt(v); }
    """
    script = load(tmp_path, source, "arm64", relaxed=True)
    assert not any(line.startswith(("fdiv", "fsqrt")) for line in disassemble(script.library))
    steps = np.arange(0x3F800000, 0x40800000, 1 << 15, dtype=np.int32)
    numbers = (steps[:, None] + np.arange(-4, 4, dtype=np.int32)).ravel().view(np.float32)
    got = script.foreach("one", numbers)
    assert precision.distance(got, numbers.astype(float) ** -0.5).max() <= 1.5
    assert_array_equal(script.foreach("three", numbers.reshape(-1, 4))[:, :3], got.reshape(-1, 4)[:, :3])
    special = np.float32([1, 4, 0.25, 0, -0.0, np.inf, -1, np.nan] * 5)
    assert_array_equal(script.foreach("one", special), [1, 0.5, 2, np.inf, -np.inf, 0, np.nan, np.nan] * 5)


@pytest.mark.parametrize(("target", "relaxed"), [("host", False), ("host", True), ("arm64", True)])
def test_a_lane_is_not_changed_by_its_rare_neighbours(tmp_path, target, relaxed):
    cases = [case for case in precision.CASES if case.label in ("pow", "log", "log1p")]
    script = load(tmp_path, precision.source(cases), target, relaxed=relaxed)
    usual = np.random.default_rng(400001).uniform(0.1, 9, (2, 128)).astype(np.float32)
    mixed = usual.copy()
    mixed[0, ::4] = np.resize([0, -3, np.inf, np.nan, 1e-40, -1], 32)
    for case in cases:
        alone, among = (script.foreach(f"try_{case.label}", *each[: len(case.parameters)]) for each in (usual, mixed))
        assert_array_equal(alone.reshape(-1, 4)[:, 1:], among.reshape(-1, 4)[:, 1:])
