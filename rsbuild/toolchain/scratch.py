"""A worker's temporary files, which are all in one folder, so that whoever outlives the worker can delete them."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

_lasting: dict[str, Path] = {}


def new_prefix() -> Path:
    """What the path of one worker's folder starts with, and that of no other."""
    return Path(tempfile.gettempdir(), f"rsbuild-{os.urandom(8).hex()}-").absolute()


def use_folder(prefix: Path) -> None:
    """Sends all of this process's temporary files to its folder, which is made if it is not there."""
    if not tempfile.tempdir or not tempfile.tempdir.startswith(str(prefix)) or not Path(tempfile.tempdir).is_dir():
        tempfile.tempdir = tempfile.mkdtemp(prefix=prefix.name, dir=prefix.parent)


def remove_folder(prefix: Path) -> None:
    for folder in prefix.parent.glob(f"{prefix.name}*"):
        shutil.rmtree(folder, ignore_errors=True)


def lasting_folder(name: str) -> Path:
    """A folder that steps share while they follow each other closely. To make one takes longer than some steps."""
    if name not in _lasting or not _lasting[name].is_dir():
        _lasting[name] = Path(tempfile.mkdtemp())
    return _lasting[name]
