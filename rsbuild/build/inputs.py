"""Hands a step the bytes of its inputs, so that it reads exactly those whose hashes name its result.

Hashing a file before and after the step would not do: an editor or `git checkout` can swap it and swap it back.
"""

from __future__ import annotations

import os
import stat
import tempfile
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from rsbuild.errors import Error, InputError
from rsbuild.frontend.bitcode.container import open_payloads, suffix_of
from rsbuild.frontend.kinds import SOURCE_SUFFIXES
from rsbuild.model import limits
from rsbuild.toolchain import pool
from rsbuild.toolchain.scratch import lasting_folder

if TYPE_CHECKING:
    from rsbuild.model.script import ScriptInfo

Result = TypeVar("Result")


class Input(NamedTuple):
    path: Path  # for its name, and for messages
    content: bytes


def read_input(path: Path) -> Input:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError("this is not a regular file", "save its content to a file", path)
        if status.st_size > limits.TEXT_BYTES and suffix_of(path.name):
            open_payloads(path)  # refuses it unread, with the limit for its kind
        if path.name.lower().endswith((*SOURCE_SUFFIXES, ".rsh", ".h")):
            limits.check_size("the file", status.st_size, limits.SOURCE_BYTES)
        return Input(path, path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", place=path) from None
    except InputError as error:
        raise InputError(error.message, error.note, path) from None


class Inputs:
    """A step's inputs by role, as its function sees them in the worker."""

    def __init__(self, files: Mapping[str, Input]) -> None:
        self._files = files
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._saved: set[Path] = set()
        self._mirrors: dict[Path, Path] = {}  # by real folder
        self._real_folders: dict[Path, Path] = {}  # by mirror

    def __getitem__(self, role: str) -> bytes:
        return self._files[role].content

    def __contains__(self, role: str) -> bool:
        return role in self._files

    def roles(self) -> list[str]:
        return list(self._files)

    def real_path(self, role: str) -> Path:
        """For the file's name, and for messages. Its folder is in no key, so no output may depend on that."""
        return self._files[role].path

    @cached_property
    def script(self) -> ScriptInfo:
        from rsbuild.model.record import load_info

        return load_info(self["record"].decode())

    @property
    def scratch(self) -> Path:
        """A folder that lasts as long as the step. For a file or two, `save` is much cheaper."""
        self._scratch = self._scratch or tempfile.TemporaryDirectory()
        return Path(self._scratch.name)

    def save(self, name: str, content: bytes) -> Path:
        """A file that lasts as long as the step."""
        return self._save(lasting_folder("saved") / name, content)

    def on_disk(self, role: str) -> Path:
        """A copy, for code that takes a path. Files keep their names, and neighbours stay neighbours."""
        real, content = self._files[role]
        if real.parent not in self._mirrors:
            self._mirrors[real.parent] = lasting_folder(f"mirror{len(self._mirrors)}")
            self.stands_for(self._mirrors[real.parent], real.parent)
        return self._save(self._mirrors[real.parent] / real.name, content)

    def on_disk_if_given(self, role: str) -> Path | None:
        return self.on_disk(role) if role in self else None

    def stands_for(self, mirror: Path, real: Path) -> None:
        self._real_folders[mirror] = real

    def real_names(self, text: str) -> str:
        """A message about the copies, as one about the user's files."""
        for mirror, real in sorted(self._real_folders.items(), reverse=True):  # the innermost first
            text = text.replace(f"{mirror}{os.sep}", "" if real == Path() else f"{real}{os.sep}")
        return text

    def close(self) -> None:
        for path in self._saved:
            path.unlink(missing_ok=True)
        if self._scratch:
            self._scratch.cleanup()

    def _save(self, path: Path, content: bytes) -> Path:
        self._saved.add(path)
        path.write_bytes(content)
        return path


def call_in_worker(
    step: str,
    place: str | Path,
    function: Callable[..., Result],
    files: Mapping[str, Input],
    settings: dict[str, object],
    suspicion: pool.Suspicion | None = None,
) -> Result:
    """Returns `function(Inputs(files), **settings)`."""
    return pool.run(step, place, _call, function, files, settings, suspicion=suspicion)


def _call(function: Callable[..., Result], files: Mapping[str, Input], settings: dict[str, object]) -> Result:
    inputs = Inputs(files)
    try:
        return function(inputs, **settings)
    except Error as error:
        error.rename_files(inputs.real_names)
        raise
    finally:
        inputs.close()
