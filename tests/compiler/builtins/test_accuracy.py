"""Every maths function stays within its bound on every target. benchmarks/accuracy.py tries far more arguments."""

from dataclasses import replace

import numpy as np
import pytest

from tests.compiler.builtins import precision
from tests.support.scripts import load

BY_LABEL = {case.label: case for case in precision.CASES}


def strays(script, cases, count):
    """Each case that exceeds its bound, with its error and arguments."""
    found = {case: precision.worst_error(script, case, precision.arguments(case, count)) for case in cases}
    bound = "relaxed" if script.info.relaxed else "full"
    return {case.label: worst for case, worst in found.items() if worst[0] > getattr(case, bound)}


@pytest.mark.parametrize("relaxed", [False, True], ids=["full", "relaxed"])
def test_floats(tmp_path, target, relaxed):
    cases = [case for case in precision.CASES if relaxed or not case.native]  # the pragma does not affect these
    vectorize = target == "armv7-neon" and relaxed  # where vectors differ from scalars: NEON flushes subnormals
    script = load(tmp_path, precision.source(cases), target, relaxed=relaxed, vectorize=vectorize)
    assert strays(script, cases, 5000 if target == "host" else 300) == {}


@pytest.mark.parametrize("target", ["armv7", "arm64", "x86", "host"])
def test_halves(tmp_path, target):
    below_one = 1 - 2.0**-11
    special = {
        "nextafter": lambda x, y: np.where(x == y, y, np.nextafter(x.astype(np.float16), y.astype(np.float16))),
        "fract_pointer": lambda x: np.where(np.isinf(x), 0, np.minimum(x - np.floor(x), below_one)),
    }
    labels = "fabs copysign rint ilogb frexp_pointer frexp_second modf_second fmin fmod fma ldexp exp log pow tanpi"
    labels += " sincos_second native_exp2 native_sin native_log nextafter fract_pointer"
    cases = [replace(case := BY_LABEL[label], answer=special.get(label, case.answer)) for label in labels.split()]
    script = load(tmp_path, precision.source(cases, "__fp16"), target, vectorize=False)
    for case in cases:
        with np.errstate(all="ignore"):
            columns = [c.astype(np.float16) if c.dtype.kind == "f" else c for c in precision.arguments(case, 200)]
        error, arguments = precision.worst_error(script, case, columns, np.float16)
        assert error <= min(case.full, 1), (case.label, arguments)


def test_full_precision_keeps_round_answers_exact(tmp_path):
    """Scripts truncate these to integers, so the last bit matters."""
    names = ("pow", "cbrt", "log10", "log2", "exp2")
    script = load(tmp_path, precision.source([BY_LABEL[name] for name in names]), "host")
    base, exponent = np.float32([(b, n) for b in range(2, 256) for n in range(25) if b**n <= 2**24]).T.copy()
    power = np.float32(base.astype(float) ** exponent)
    assert (script.foreach("try_pow", base, exponent) == power).all()
    assert (script.foreach("try_cbrt", power[exponent == 3]) == base[exponent == 3]).all()
    assert (script.foreach("try_log10", power[base == 10]) == exponent[base == 10]).all()
    assert (script.foreach("try_log2", power[base == 2]) == exponent[base == 2]).all()
    assert (script.foreach("try_exp2", exponent[base == 2]) == power[base == 2]).all()


@pytest.mark.parametrize(
    ("got", "relaxed", "error"),
    [(np.nan, True, np.inf), (-0.0, True, np.inf), (3e-45, False, 2), (0, False, 0)],
)
def test_the_judge_minds_nan_the_sign_of_zero_and_subnormals(got, relaxed, error):
    case = replace(BY_LABEL["sin"], answer=np.zeros_like)
    assert precision.errors(case, [np.float32([1])], np.float32([got]), relaxed) == error
