"""Reads libraries that are files of their own, with whatever their build has left beside them."""

from __future__ import annotations

import stat
from pathlib import Path

from rsbuild.check.android.abis import ABIS, HOST
from rsbuild.check.subject import LibraryFile, Location
from rsbuild.errors import InputError
from rsbuild.model.manifest import read_manifest


def read_file(path: Path) -> LibraryFile:
    subject = LibraryFile(Location(str(path)), path.name, path.parent.resolve().as_posix())
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError("this is not a regular file", place=path)
        with path.open("rb") as stream:
            subject.read(stream, status.st_size)
    except OSError as error:
        raise InputError(f"cannot read this file: {error.strerror}", place=path) from None
    return subject


def read_built_library(path: Path) -> LibraryFile:
    """Also learns its exports from its manifest, and its ABI from that or from its folder."""
    subject = read_file(path)
    folder = Path(subject.folder)
    try:
        manifest = read_manifest(path)
    except InputError:
        if folder.name in ABIS:
            subject.declared_abi, subject.in_abi_folder = folder.name, True
        return subject
    subject.declared_abi, subject.in_target_folder = str(manifest.abi or HOST), True
    subject.promised = None if manifest.exports is None else frozenset(manifest.exports)
    return subject
