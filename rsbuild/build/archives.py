"""Zip archives that are the same to the byte whenever and wherever they are made."""

from __future__ import annotations

import io
from collections.abc import Mapping
from pathlib import PurePath

from rsbuild.errors import InputError

_UNIX = 3  # the system that an entry says it was made on
_READABLE_FILE = 0o100644 << 16


def pack(files: Mapping[str, bytes | str], *, compress: bool = False) -> bytes:
    import zipfile  # a build with nothing to do does not wait for it

    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name, date_time=(1980, 2, 1, 0, 0, 0))  # in every time zone, a date that zip has
            entry.create_system, entry.external_attr = _UNIX, _READABLE_FILE
            writer.writestr(entry, content, zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED)
    return archive.getvalue()


def unpack(archive: bytes) -> dict[str, bytes]:
    import zipfile

    with zipfile.ZipFile(io.BytesIO(archive)) as reader:
        return {name: reader.read(name) for name in reader.namelist()}


def merge(archives: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files of all these archives, which are given by their names. Several may hold one file, if they agree."""
    files: dict[str, tuple[bytes, str]] = {}
    for label, archive in archives.items():
        for name, content in unpack(archive).items():
            first, owner = files.setdefault(name, (content, label))
            if first != content:
                scripts = f"{PurePath(owner).stem} and {PurePath(label).stem}"
                raise InputError(f"the scripts {scripts} would each write another {name}", "rename one, or its struct")
    return {name: content for name, (content, _) in files.items()}
