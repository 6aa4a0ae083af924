"""Reads libraries that are files of their own, with whatever their build has left beside them."""

from __future__ import annotations

import stat
from pathlib import Path

from rsbuild.elf.abis import ABIS, HOST
from rsbuild.elf.subject import Place, Subject
from rsbuild.errors import InputError


def read_file(path: Path) -> Subject:
    subject = Subject(Place(str(path)), path.name, path.absolute().parent.as_posix())
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError("this is not a regular file", place=path)
        with path.open("rb") as stream:
            subject.read(stream, status.st_size)
    except OSError as error:
        raise InputError(f"cannot read this file: {error.strerror}", place=path) from None
    return subject


def read_built_library(path: Path) -> Subject:
    """Also learns its ABI, from its manifest or else from its folder's name."""
    from rsbuild.manifest import read_manifest

    subject = read_file(path)
    try:
        subject.declared_abi = read_manifest(path).abi or HOST
    except InputError:
        if (folder := path.absolute().parent.name) in ABIS:
            subject.declared_abi, subject.in_abi_folder = folder, True
    return subject
