"""A quick sample of the long comparison that `differential.py` runs, and checks that it can fail."""

from dataclasses import replace

import pytest

from tests.support.c_model.native import SLOPPINESS
from tests.support.hosts import needs_linux
from tests.support.places import VECTOR_TARGETS
from tests.support.random_kernels import differential, judging
from tests.support.random_kernels.generator import random_kernel
from tests.support.random_kernels.judging import Setting, Trial
from tests.support.random_kernels.kernel import Kernel
from tests.support.random_kernels.shrinking import shrink

pytestmark = needs_linux  # where the model is built

KERNELS = 20
LEVELS = dict(zip(VECTOR_TARGETS, (2, None, 1, None, 0), strict=True))
SETTING = Setting(2, relaxed=False, guard="end")


@pytest.mark.parametrize("target", VECTOR_TARGETS)
def test_built_code_agrees_with_the_model(target, tmp_path):
    first = KERNELS * VECTOR_TARGETS.index(target)
    setting = replace(SETTING, level=LEVELS[target], relaxed=target in ("armv7-neon", "x86_64"))
    trial = Trial([random_kernel(first + n) for n in range(KERNELS)], setting, tmp_path)
    assert trial.failures(target) == {}
    assert trial.tally["vectorised"] >= KERNELS // 2
    assert any(trial.tally[f"with {kind}"] for kind in SLOPPINESS)


def test_a_run_resumes_from_its_journal(tmp_path, monkeypatch, capsys):
    compared = []

    def compare(seeds, targets, shrinking):
        compared.append(seeds)
        return ["FAILED"] * (0 in seeds), {"kernels": len(seeds), "failures": int(0 in seeds)}

    monkeypatch.setattr(differential, "compare", compare)
    for count in ("25", "60"):
        monkeypatch.setattr("sys.argv", ["differential", "0", count, "--journal", str(tmp_path / "journal")])
        assert differential.main()
    assert compared == [range(25), range(25, 50), range(50, 60)]
    assert capsys.readouterr().out.endswith("60 kernels, 1 failures\n")


def test_a_wrong_result_is_found_and_cut_down(tmp_path, monkeypatch):
    unsigned = judging.MACROS.replace("(int)(a) / (int)(b)", "(uint)(a) / (uint)(b)")
    monkeypatch.setattr(judging, "MACROS", unsigned)  # as a faulty compiler might
    body = "{ int a = in; if (knob < 9) { counter++; a = int_div(a, 2); } return a; }"
    kernel = Kernel(0, "kernel", {"in": "int"}, "int", body)
    failure = Trial([kernel], SETTING, tmp_path).failures("host")[0]
    smallest, _ = shrink(kernel, failure, SETTING, "host")
    assert "".join(smallest.body.split()) == "{inta=in;{a=int_div(a,2);}returna;}"
