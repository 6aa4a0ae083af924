"""Gives a step private copies of its inputs, so that it reads exactly the bytes whose hashes name its result.

Hashing a file before and after the step would not do: an editor or `git checkout` can swap it and swap it back.
"""

from __future__ import annotations

import contextlib
import dataclasses
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from rsbuild.build.fingerprint import file_sha1
from rsbuild.errors import Error, InputError
from rsbuild.model.configuration import Configuration


class Snapshot:
    """A scratch folder that mirrors each real folder. Files keep their names, and neighbours stay neighbours."""

    def __init__(self, scratch: Path, expected: Callable[[Path], str] | None) -> None:
        self._scratch, self._expected = scratch, expected
        self._mirrors: dict[Path, Path] = {}

    def folder(self, real: Path) -> Path:
        if real not in self._mirrors:
            self._mirrors[real] = self._scratch / f"{len(self._mirrors)}.mirror"
            self._mirrors[real].mkdir()
        return self._mirrors[real]

    def path(self, real: Path) -> Path:
        """Where the step reads or writes in place of `real`."""
        return self.folder(real.parent) / real.name

    def take(self, real: Path) -> Path:
        return self._copy(real, self.path(real))

    def configuration(self, config: Configuration) -> Configuration:
        """The same configuration, with a copy of its `runtime=` files."""
        if not config.runtime:
            return config
        runtime = self.folder(config.runtime)
        folder = runtime / config.target.runtime_folder
        folder.mkdir(parents=True, exist_ok=True)
        for file in filter(None, vars(config.runtime_files).values()):
            self._copy(file, folder / file.name)
        return dataclasses.replace(config, runtime=runtime)

    def real_names(self, text: str) -> str:
        """A message about the copies, as one about the user's files."""
        for real, mirror in self._mirrors.items():
            prefix = "" if real == Path() else f"{real}{os.sep}"
            text = text.replace(f"{mirror}{os.sep}", prefix).replace(str(mirror), str(real))
        return text

    def _copy(self, real: Path, copy: Path) -> Path:
        try:
            if not stat.S_ISREG(real.stat().st_mode):
                raise InputError("this is not a regular file", "save its content to a file", real)
            original = real.open("rb")
        except OSError as error:
            raise InputError(f"cannot read the file: {error.strerror}", place=real) from None
        try:
            with original, copy.open("wb") as stream:
                shutil.copyfileobj(original, stream)
        except OSError as error:
            raise InputError(f"cannot write this file: {error.strerror}", place=self._scratch) from None
        if self._expected and file_sha1(copy) != self._expected(real):
            raise changed_during_build(real)
        return copy


@contextlib.contextmanager
def snapshot(expected: Callable[[Path], str] | None = None, within: Path | None = None) -> Iterator[Snapshot]:
    """`expected` gives the SHA-1 that a file must still have. Errors leave here with the real files' names."""
    with tempfile.TemporaryDirectory(prefix="rsbuild-", dir=within) as scratch:
        copies = Snapshot(Path(scratch).absolute(), expected)
        try:
            yield copies
        except Error as error:
            error.message, error.note, error.place = map(copies.real_names, (error.message, error.note, error.place))
            error.args = (error.message,)
            raise


def changed_during_build(path: Path) -> InputError:
    return InputError("this file changed during the build", "build again", path)
