"""A work-item sees its own writes, even through another argument for the same buffer."""

import numpy as np
import pytest

from tests.support.places import VECTOR_TARGETS
from tests.support.scripts import load_opencl

# The call of printf, after a write, leaves only the plan that makes all writes at the end of a chunk.
SOURCE = """
kernel void reread(global int *written, global int *read, global int *out) {
    size_t i = get_global_id(0);
    written[i] = 5;
    int v = read[i];
    if (v == 12345) printf("rare");
    for (int n = 0; n < 6; n++) v = (v * v + 3) ^ v >> 3;
    out[i] = v;
}
"""


@pytest.mark.parametrize("target", VECTOR_TARGETS)
def test_a_read_does_not_overtake_a_write(target, tmp_path):
    both, out = np.zeros((2, 64), np.int32)
    load_opencl(tmp_path, SOURCE, target).launch("reread", 64, 64, both, both, out)
    expected = np.full(64, 5, np.int32)
    for _ in range(6):
        expected = (expected * expected + 3) ^ expected >> 3
    np.testing.assert_array_equal(out, expected)
