"""The Java API's data classes. The cases are the public methods of the classes in `data`, and share one JVM."""

import re
from pathlib import Path

import pytest

from tests.support.jvm import build_java, run_java

FOLDER = Path(__file__).with_name("data")
CLASSES = [FOLDER / f"{name}.java" for name in ("Values", "Copies", "Pictures")]
CASES = [
    f"{path.stem}.{name}" for path in CLASSES for name in re.findall(r"public static void (\w+)", path.read_text())
]


@pytest.fixture(scope="module")
def outcomes():
    names = [path.stem for path in CLASSES]
    printed = run_java(build_java(), FOLDER / "Cases.java", args=names, jvm=["-Xcheck:jni"], others=CLASSES)
    assert "WARNING" not in printed
    return dict(line.split(" ", 1) for line in printed.splitlines())


@pytest.mark.parametrize("case", CASES)
def test_case(case, outcomes):
    assert outcomes[case] == "passed"
