"""Turns a path from the command line into packages."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from rsbuild.check.elf.read import MAGIC
from rsbuild.check.files import read_built_library, read_file
from rsbuild.check.packages.archives import SUFFIXES, is_library_name, read_archive
from rsbuild.check.subject import LibraryFile, Location, Package
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import open_payloads
from rsbuild.frontend.discovery import STEPS_MARKER

WHAT_TO_NAME = "name a shared library, a folder, or an APK, AAB or AAR"


def open_path(path: Path) -> Iterator[Package | InputError]:
    """An input that cannot be used is yielded as an error, so that the rest is still checked."""
    try:
        yield from _folder(path) if path.is_dir() else _file(path)
    except InputError as error:
        yield error
    except OSError as error:
        yield InputError(f"cannot read this path: {error.strerror}", WHAT_TO_NAME, error.filename or path)


def _file(path: Path) -> list[Package]:
    if path.exists() and not path.is_file():
        raise InputError("this is not a regular file", WHAT_TO_NAME, path)
    with path.open("rb") as stream:
        start = stream.read(len(MAGIC))
        if start != MAGIC and not is_library_name(path.name):
            if start.startswith(b"PK") or path.suffix.lower() in SUFFIXES:
                return read_archive(stream, Location(str(path)))
            raise InputError("this is neither a library nor an archive", WHAT_TO_NAME, path)
    subject = read_built_library(path)
    return [Package(subject.place, "file", [subject], list(_needed_beside(subject, path.parent)))]


def _needed_beside(subject: LibraryFile, folder: Path) -> Iterator[LibraryFile]:
    queue, seen = [subject], {subject.name}
    for user in queue:
        for name in user.library.needed if user.library else ():
            # os.path.isfile, unlike Path's, takes any name
            if name not in seen and name == Path(name).name and os.path.isfile(folder / name):  # noqa: PTH113
                seen.add(name)
                queue.append(read_file(folder / name))
                yield queue[-1]


def _folder(root: Path) -> Iterator[Package | InputError]:
    package = Package(Location(str(root)), "folder")
    for path in _walk(root):
        if is_library_name(path.name):
            try:
                package.subjects.append(read_built_library(path))
            except InputError as error:
                yield error
        elif path.suffix.lower() in SUFFIXES:
            yield from open_path(path)
        elif path.suffix == ".bc" and _is_packaged(path):
            package.bitcode[Location(str(path))] = _bitcode_bits(path)
    yield package


def _walk(root: Path) -> Iterator[Path]:
    """Leaves out hidden entries and a build's intermediate files. Follows links, but enters no folder twice."""

    def refuse(error: OSError) -> None:
        raise error

    seen = set()
    for parent, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        if STEPS_MARKER in names or real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _is_packaged(path: Path) -> bool:
    """Elsewhere in a folder, bitcode is a source, and does not reach the app."""
    return path.parent.name == "raw" or "assets" in path.parts


def _bitcode_bits(path: Path) -> int | None:
    try:
        return max(open_payloads(path))
    except InputError:
        return None
