"""The files that the source step reads besides the script: how they are named, and how the compiler is shown them.

Their roles hold no real folder, so keys and manifests are the same in every checkout.
"""

from __future__ import annotations

import os
from pathlib import Path, PurePosixPath

from rsbuild.build.graph import SOURCE, Subject
from rsbuild.build.inputs import Inputs
from rsbuild.errors import InputError
from rsbuild.frontend.includes import IncludedFile, find_headers
from rsbuild.frontend.kinds import SourceContext
from rsbuild.model.source_options import SourceOptions

_HEADER, _BITCODE = "header", "bitcode"


def scan(subject: Subject) -> dict[str, Path]:
    """By roles such as "header 0/common.rsh", which has the number of the folder that it was found in."""
    context = subject.context
    headers = find_headers(subject.source, context.include, context.options.defines)
    files = {f"{_HEADER} {folder}/{name}": path for (folder, name), path in headers.items()}
    return files | {f"{_BITCODE} {number}/{path.name}": path for number, path in enumerate(context.bitcode)}


def lay_out(files: Inputs, options: SourceOptions) -> tuple[Path, SourceContext]:
    """Copies of the script and its headers, placed so that each #include finds what it would have found."""
    headers = {IncludedFile(0, files.real_path(SOURCE).name): SOURCE}
    for role in files.roles():
        kind, _, place = role.partition(" ")
        if kind == _HEADER:
            number, _, name = place.partition("/")
            headers[IncludedFile(int(number), name)] = role
    # A name may climb out of its folder with `..`, so each folder's copy lies that deep in one of its own.
    depth = max(PurePosixPath(header.name).parts.count("..") for header in headers)
    count = 1 + max(header.folder for header in headers)
    mirrors = [Path(files.scratch, str(number), *["-"] * depth) for number in range(count)]
    copies: dict[str, Path] = {}  # by real file
    for (folder, name), role in headers.items():
        real = files.real_path(role)
        if Path(name).is_absolute():  # the compiler reads the file itself
            if real.read_bytes() != files[role]:
                raise InputError("this file changed during the build", "build again", real)
            continue
        mirrors[folder].mkdir(parents=True, exist_ok=True)
        copy = Path(os.path.normpath(mirrors[folder] / name))
        copy.parent.mkdir(parents=True, exist_ok=True)
        first = copies.setdefault(os.path.realpath(real), copy)
        if first == copy:
            copy.write_bytes(files[role])
        else:
            copy.hardlink_to(first)  # `#pragma once` goes by the file's identity
        files.stands_for(copy.parent, real.parent)
    bitcode = tuple(files.on_disk(role) for role in files.roles() if role.startswith(f"{_BITCODE} "))
    return mirrors[0] / files.real_path(SOURCE).name, SourceContext(options, tuple(mirrors[1:]), bitcode)
