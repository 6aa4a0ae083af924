"""Finds the scripts in a file or folder. Every build runs this, even one with nothing to do, so it needs no LLVM."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import SUFFIXES, Payload, open_payloads, script_name, suffix_of

WORD_SIZES = (32, 64)
STEPS_MARKER = ".rsbuild-tools.json"  # in the folder of any build's intermediate files, which are not sources


def find_scripts(src: Path, skip: Iterable[Path] = ()) -> dict[str, dict[int, Path]]:
    """Each script's file for each word size that it has, in order of name.

    Hidden entries and the folders in `skip` are not searched. A file that cannot be read is listed for both word
    sizes, so that reading it fails that script alone.
    """
    if not src.exists():
        raise InputError("there is no such file or folder", "src= names bitcode, or a folder that holds some", src)
    files: defaultdict[str, list[Path]] = defaultdict(list)
    seen = {_identity(folder) for folder in skip if folder.is_dir()}
    for path in _search(src, seen | {_identity(src)}) if src.is_dir() else [src]:
        if path.exists() and not path.is_file():  # SCons would wait for ever to hash a pipe
            raise InputError("this is not a regular file", "move it away, or save its content to a file", path)
        files[script_name(path)].append(path)
    if not files:
        raise InputError(
            "this folder holds no bitcode",
            "rsbuild looks for .bc, .ll and *BitCode.java files; llvm-rs-cc makes them from .rs sources",
            src,
        )
    return {name: _choose(name, paths) for name, paths in sorted(files.items())}


def find_script(folder: Path, name: str) -> dict[int, Path]:
    """The files of one script, which may be none, whatever is amiss with the folder's other scripts."""
    return _choose(name, [path for path in _search(folder, {_identity(folder)}) if script_name(path) == name])


def is_opencl(path: Path) -> bool:
    """False for a file that cannot be read, which fails later with the reason."""
    try:
        return any(payload.dialect.language == "opencl" for payload in open_payloads(path).values())
    except InputError:
        return False


def _identity(folder: Path) -> tuple[int, int]:
    status = folder.stat()
    return status.st_dev, status.st_ino


def _search(root: Path, seen: set[tuple[int, int]]) -> Iterator[Path]:
    """Follows links to folders, but enters no folder twice."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot search this folder: {error.strerror}", place=error.filename)

    for parent, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        if STEPS_MARKER in names:
            folders.clear()
            continue
        visible = sorted(name for name in folders if name[0] != ".")
        folders.clear()
        for name in visible:
            if (identity := _identity(Path(parent, name))) not in seen:
                seen.add(identity)
                folders.append(name)
        yield from (Path(parent, name) for name in sorted(names) if name[0] != "." and suffix_of(name))


def _choose(name: str, paths: list[Path]) -> dict[int, Path]:
    """One file for each word size, among files that must all be the same script."""
    if len(paths) > 1:
        paths.sort(key=lambda path: SUFFIXES.index(suffix_of(path.name)))
        _check_case(name, paths)
    chosen: dict[int, tuple[Path, Payload]] = {}
    for path in paths:
        try:
            payloads = open_payloads(path)
        except InputError:
            return dict.fromkeys(WORD_SIZES, path)
        for bits, payload in payloads.items():
            first, first_payload = chosen.setdefault(bits, (path, payload))
            if payload.content != first_payload.content:
                raise InputError(
                    f"two different {bits}-bit scripts are named {name!r}:\n    {first}\n    {path}",
                    "rename one, or point src= at a folder with only one of them, such as one build variant's",
                )
    return {bits: path for bits, (path, _) in sorted(chosen.items())}


def _check_case(name: str, paths: list[Path]) -> None:
    spellings: dict[str, Path] = {}
    for path in paths:
        first = spellings.setdefault(path.name.lower(), path)
        if first.name != path.name:
            raise InputError(
                f"two files differ only in case, and both would be the script {name!r}:\n    {first}\n    {path}",
                "rename or remove one",
            )
