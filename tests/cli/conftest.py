"""Runs the commands in this process."""

import pytest

from rsbuild.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Runs in an empty folder, and returns the status, the output and the errors."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: (
        main([part for word in words for part in (word.split() if isinstance(word, str) else [str(word)])]),
        *capfd.readouterr(),
    )
