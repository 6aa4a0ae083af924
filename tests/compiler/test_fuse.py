"""Relaxed scripts fuse multiplications and additions where the target can, and all cells of a row agree."""

import numpy as np
import pytest

import rsbuild
from rsbuild.toolchain.target_files import find_target
from tests.support.scripts import load

SOURCE = """
float gain;
float offset;
float4 RS_KERNEL k(float4 in) {
    return (float4){in.x * gain + offset, in.y * gain - offset, offset - in.z * gain, offset + in.w * gain};
}
"""


@pytest.mark.parametrize(("target", "relaxed"), [("arm64", True), ("arm64", False), ("x86_64", True), ("host", True)])
def test_a_product_is_rounded_unless_it_is_fused(target, relaxed, tmp_path):
    script = load(tmp_path, SOURCE, target, relaxed=relaxed)
    gain, offset = np.float32(1.1), np.float32(1.7)
    script.vars.update(gain=gain, offset=offset)
    cells = np.random.default_rng(1).uniform(1, 2, (39, 4)).astype("f4")  # the last few take the scalar loop
    is_fused = relaxed and find_target(target).fma
    products = cells.astype("f8" if is_fused else "f4") * gain  # doubles hold these products and their sums exactly
    expected = (products * [1, 1, -1, 1] + offset * np.array([1, -1, 1, 1], "f4")).astype("f4")
    out = np.zeros_like(cells)
    script.foreach("k", rsbuild.Allocation(cells, 1), out=rsbuild.Allocation(out, 1))
    np.testing.assert_array_equal(out, expected)
