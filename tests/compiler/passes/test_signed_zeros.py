"""A choice between a float and zero keeps the sign that the script's comparison gives it."""

import numpy as np
import pytest

from tests.support.scripts import load

# What each gives for an `r` of -0.0: whether that is negative.
CHOICES = {
    "r < 0.0f ? r : 0.0f": False,
    "r > 0.0f ? r : 0.0f": False,
    "r < 0.0f ? 0.0f : r": True,
    "!(r >= 0.0f) ? 0.0f : r": True,
    "!(r <= 0.0f) ? 0.0f : r": True,
    "-r > 0.0f ? -r : -0.0f": True,
}
MINUS_ZEROS = ("(in - 1) * gain", "(float)-in * 1e-30f * 1e-30f")  # the second has bounds that the compiler knows


@pytest.mark.parametrize(("target", "vectorize"), [("arm64", False), ("arm64", True), ("x86_64", True)])
def test_a_tie_between_zeros_follows_the_script(target, vectorize, tmp_path):
    cases = [(value, choice) for value in MINUS_ZEROS for choice in CHOICES]
    kernels = (f"float RS_KERNEL k{n}(uchar in) {{ float r = {r}; return {c}; }}" for n, (r, c) in enumerate(cases))
    script = load(tmp_path, "\n".join(["float gain = -1;", *kernels]), target, vectorize=vectorize)
    for number, (value, choice) in enumerate(cases):
        result = script.foreach(f"k{number}", np.ones(64, "u1"))
        assert result.tobytes() == np.full(64, -0.0 if CHOICES[choice] else 0.0, "f4").tobytes(), (value, choice)
