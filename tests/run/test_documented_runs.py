"""The commands and snippets of the pages on running scripts."""

import re
import shlex

import numpy as np
import pytest
from PIL import Image
from places import ROOT

from rsbuild.cli import main


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("docs", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)


def test_run_commands_work_and_make_the_picture_shown():
    page = (ROOT / "docs" / "run-and-verify.md").read_text().replace("\\\n", "")
    assert [main(shlex.split(line)) for line in re.findall(r"^rsbuild (run .*)", page, re.M)] == [0, 0, 0]
    np.testing.assert_allclose(np.int16(Image.open("after.png")), Image.open("docs/after.png"), atol=1)


def test_python_snippet_works():
    (snippet,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python-api.md").read_text(), re.S)
    exec(snippet, {})
