"""Holds one build to one view of each file: what the file had when the build first read it, or wrote it."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path

from SCons.Node.FS import get_default_fs

from rsbuild.build.fingerprint import file_sha1, sha1
from rsbuild.build.inputs import Input, read_input
from rsbuild.errors import InputError

_sha1s: dict[str, str] = {}  # by absolute path


def first_sha1(path: str | Path) -> str:
    name = _absolute(path)
    return _sha1s.get(name) or _sha1s.setdefault(name, file_sha1(name))


def read_unchanged(path: Path) -> Input:
    expected, file = first_sha1(path), read_input(path)
    if sha1(file.content) != expected:
        raise changed_during_build(path)
    return file


def remember(path: str | Path, digest: str) -> None:
    """This build has written the file."""
    _sha1s[_absolute(path)] = digest


@cache
def _absolute(path: str | Path) -> str:
    return os.path.join(_top(), path)  # noqa: PTH118 - pathlib would take a tenth of a build with nothing to do


@cache
def _top() -> str:
    return str(get_default_fs().Top.get_abspath())


def forget(path: Path) -> None:
    """Another builder writes the file, and may have done so since it was read."""
    _sha1s.pop(_absolute(path), None)


def forget_files() -> None:
    """Another build starts in the same process."""
    _sha1s.clear()


def changed_during_build(path: Path) -> InputError:
    return InputError("this file changed during the build", "build again", path)
