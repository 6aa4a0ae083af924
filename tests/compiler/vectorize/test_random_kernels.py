"""A quick sample of the long comparison that `differential.py` runs, and checks that it can fail."""

from dataclasses import replace

import pytest

from tests.support.places import VECTOR_TARGETS
from tests.support.random_kernels import judging
from tests.support.random_kernels.generator import Kernel, random_kernel
from tests.support.random_kernels.judging import Setting, Trial
from tests.support.random_kernels.shrinking import shrink

KERNELS = 20
SLOPPINESS = {"signed overflow", "zero divisor", "large shift", "conversion out of range"}
SAMPLES = 10  # of which each target takes the first that commits all of those
LEVELS = dict(zip(VECTOR_TARGETS, (2, None, 1, None, 0), strict=True))
SETTING = Setting(2, relaxed=False, guard="end")


@pytest.mark.parametrize("target", VECTOR_TARGETS)
def test_built_code_agrees_with_the_model(target, tmp_path):
    firsts = (KERNELS * (SAMPLES * VECTOR_TARGETS.index(target) + sample) for sample in range(SAMPLES))
    setting = replace(SETTING, level=LEVELS[target], relaxed=target in ("armv7-neon", "x86_64"))
    trials = (Trial([random_kernel(first + n) for n in range(KERNELS)], setting, tmp_path) for first in firsts)
    trial = next(trial for trial in trials if set().union(*trial.met) >= SLOPPINESS)
    assert trial.failures(target) == {}
    assert trial.vectorised >= KERNELS // 2


def test_a_wrong_result_is_found_and_cut_down(tmp_path, monkeypatch):
    unsigned = judging.MACROS.replace("(int)(a) / (int)(b)", "(uint)(a) / (uint)(b)")
    monkeypatch.setattr(judging, "MACROS", unsigned)  # as a faulty compiler might
    body = "{ int a = in; if (knob < 9) { counter++; a = int_div(a, 2); } return a; }"
    kernel = Kernel(0, "kernel", {"in": "int"}, "int", body)
    failure = Trial([kernel], SETTING, tmp_path).failures("host")[0]
    smallest, _ = shrink(kernel, failure, SETTING, "host")
    assert "".join(smallest.body.split()) == "{inta=in;{a=int_div(a,2);}returna;}"
