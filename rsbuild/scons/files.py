"""The files of a build, and what rsbuild knows of each.

SCons' nodes have no types, and are slow to make. So a build is declared with these, and a file gets its node only when
SCons has to hear of it.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from SCons.Node.FS import Dir, File, get_default_fs

from rsbuild.build.graph import Subject
from rsbuild.build.inputs import Input
from rsbuild.model.configuration import Configuration
from rsbuild.scons.reading import first_sha1, read_unchanged


class BuildFile:
    """There is one for each path: `file_of` and `file_in` find it."""

    is_output: bool = False  # one of rsbuild's jobs writes it

    # Of an output:
    script: str = ""  # empty if it serves every script
    lineage: Lineage | None = None
    library: CheckedLibrary | None = None  # if it is one, and has passed the check
    among_users_files: bool = False  # users keep files of their own in its folder
    is_named_by_user: bool = False  # so whatever is there may be replaced
    outlives_failure: bool = False  # it stays even if its job fails
    revision: Callable[[], dict[str, Any]] | None = None  # for a copy in jniLibs, what it is built from
    origin: tuple[Subject, BuildFile] | None = None  # for the source step's file, what it is compiled from

    # Of a script's source or bitcode:
    versions: dict[int, BuildFile] | None = None  # the script's file for each word size
    bitcode: tuple[Path, ...] = ()  # what was found of the script besides its source
    has_class: bool = False  # the app has its ScriptC_ class already

    def __init__(self, absolute: str, from_top: str) -> None:
        self.absolute, self._from_top = absolute, from_top
        self.name = from_top.rpartition(os.sep)[2]
        self._node: File | None = None
        self._path: Path | None = None

    def __str__(self) -> str:
        return str(self.node)

    @property
    def node(self) -> File:
        if self._node is None:
            self._node = get_default_fs().File(self.absolute)
        return self._node

    @property
    def is_generated(self) -> bool:
        """By rsbuild or by another builder."""
        return self.is_output or bool(self.node.has_builder())

    @property
    def path(self) -> Path:
        """Where its content is: from the top folder, which is the current one while jobs run."""
        if not self.is_generated and (real := self.node.srcnode().rfile()) is not self.node:
            return Path(real.get_internal_path())
        self._path = self._path or Path(self._from_top)
        return self._path

    def sha1(self) -> str:
        return first_sha1(self.absolute if self.is_output else self.path)

    def read(self) -> Input:
        return read_unchanged(self.path)

    def sibling(self, name: str) -> BuildFile:
        return _file(self.absolute.removesuffix(self.name) + name, self._from_top.removesuffix(self.name) + name)


@dataclass(frozen=True)
class Lineage:
    """What every file that is made from one script carries along."""

    subject: Subject
    source: BuildFile
    record: BuildFile

    def versions(self) -> dict[int, BuildFile]:
        """The script's bitcode for each word size that this build knows of."""
        known = {bits: file for bits, file in (self.source.versions or {}).items() if not file.is_generated}
        return known | {self.subject.bits: self.source}


@dataclass(eq=False)
class CheckedLibrary:
    """A checked library, which may be shipped."""

    file: BuildFile
    configuration: Configuration
    scripts: list[Lineage]
    is_internal: bool = False  # it is rsbuild's own, so no baseline lists it
    # Each declares what proves that a script has the same slots in both word sizes.
    comparisons: list[Callable[[], list[BuildFile]]] = field(default_factory=list)
    gates: list[BuildFile] = field(default_factory=list)  # the stamps of its baselines
    followers: list[BuildFile] = field(default_factory=list)  # what ships it

    @property
    def name(self) -> str:
        return self.file.name

    def proofs(self) -> list[BuildFile]:
        return [file for declare in self.comparisons for file in declare()]


_files: dict[str, BuildFile] = {}


def file_of(node: File) -> BuildFile:
    return _file(node.get_abspath(), node.get_internal_path())


def file_in(folder: Dir, name: str) -> BuildFile:
    """`name` has forward slashes. In it `$` and `#` are plain letters."""
    name, parent = name.replace("/", os.sep), folder.get_internal_path()
    absolute = f"{folder.get_abspath().rstrip(os.sep)}{os.sep}{name}"
    return _file(absolute, name if parent == os.curdir else f"{parent.rstrip(os.sep)}{os.sep}{name}")


def _file(absolute: str, from_top: str) -> BuildFile:
    key = os.path.normcase(absolute)
    return _files.get(key) or _files.setdefault(key, BuildFile(absolute, from_top))
