"""Contexts, scripts, messages and groups in the Java API. Each case is a method of scripts/Main.java."""

import re
from pathlib import Path

import pytest

from tests.support.jvm import build_java, run_java

FOLDER = Path(__file__).with_name("scripts")
PROGRAM = (FOLDER / "Main.java").read_text()
MEMORY = "memoryComesBackWithoutDestroy"
CASES = [name for name in re.findall(r"^    static void (\w+)\(\)", PROGRAM, re.M) if name != MEMORY]


def outcomes(names, **options):
    output = run_java(build_java({"steps.rs": FOLDER / "steps.rs"}), PROGRAM, args=names, **options)
    return dict(line.partition(" ")[::2] for line in output.splitlines())


@pytest.fixture(scope="module")
def results():
    return outcomes(CASES, jvm=["-Xcheck:jni"])


@pytest.mark.parametrize("case", CASES)
def test_case(case, results):
    assert results[case] == "ok"


def test_memory_comes_back_without_destroy():
    results = outcomes([MEMORY])
    assert results[MEMORY] == "ok"
    assert int(results["peak"]) < 256 * 1024  # in KiB
