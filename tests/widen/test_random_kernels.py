"""A quick sample of the long comparison that `differential.py` runs."""

import pytest
from differential import BATCH, VECTOR_TARGETS, compare


@pytest.mark.parametrize("target", VECTOR_TARGETS)
def test_vector_and_scalar_code_agree(target, tmp_path):
    first = BATCH * VECTOR_TARGETS.index(target)
    failures, vectorised = compare(range(first, first + BATCH), target, tmp_path)
    assert not failures, "\n".join(failures)
    assert vectorised >= BATCH // 2
