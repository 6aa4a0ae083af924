"""Finds the scripts in a file or folder. Every build runs this, even one with nothing to do, so it needs no LLVM."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import SUFFIXES, Payload, open_payloads, script_name, suffix_of
from rsbuild.frontend.kinds import SOURCE_SUFFIXES, is_source, source_bytes
from rsbuild.frontend.source.reading import other_language

WORD_SIZES = (32, 64)
STEPS_MARKER = ".rsbuild-tools.json"  # in the folder of any build's intermediate files, which are not sources
_CLASS = re.compile(r"ScriptC_(.+)\.java")
_RENAME_ONE = "rename one, or point src= at a folder with only one of them, such as one build variant's"
_LOOKED_FOR = {
    "any": ("script", "rsbuild looks for .rs, .fs, .cl, .bc, .ll and *BitCode.java files"),
    "source": ("source", "with input=source, rsbuild looks for .rs, .fs and .cl files"),
    "bitcode": ("bitcode", "with input=bitcode, rsbuild looks for .bc, .ll and *BitCode.java files"),
}


class ScriptFiles(dict[int, Path]):
    """A script's file for each word size that it has. Source serves both."""

    bitcode: tuple[Path, ...] = ()  # what was found of the same script, besides its source
    has_class: bool = False  # its ScriptC_NAME.java was found too, so the app has that class already


def find_scripts(
    src: Path, skip: Iterable[Path] = (), kind: str = "any", *, may_be_empty: bool = False
) -> dict[str, ScriptFiles]:
    """The scripts in order of name. `kind` is one of INPUT_KINDS.

    Hidden entries and the folders in `skip` are not searched. A file that cannot be read is listed for both word
    sizes, so that reading it fails that script alone.
    """
    if not src.exists():
        raise InputError("there is no such file or folder", "src= names a script, or a folder that holds some", src)
    files: defaultdict[str, list[Path]] = defaultdict(list)
    seen = {_identity(folder) for folder in skip if folder.is_dir()}
    is_folder, with_class = src.is_dir(), set()
    for path in _search(src, seen | {_identity(src)}) if is_folder else [src]:
        if is_folder and (found := _CLASS.fullmatch(path.name)) and not suffix_of(path.name):
            with_class.add(found[1].lower())
            continue
        if kind not in ("any", "source" if is_source(path) else "bitcode"):
            continue
        if path.exists() and not path.is_file():  # SCons would wait for ever to hash a pipe
            raise InputError("this is not a regular file", "move it away, or save its content to a file", path)
        # Rust has the suffix .rs too, and shaders have .fs.
        if not (is_folder and is_source(path) and other_language(source_bytes(path))):
            files[script_name(path)].append(path)
    if not files and not (may_be_empty and is_folder):
        what, advice = _LOOKED_FOR[kind]
        raise InputError(
            f"this folder holds no {what}" if is_folder else f"input={kind} leaves this file out", advice, src
        )
    scripts = {name: _choose(name, paths) for name, paths in sorted(files.items())}
    for name in with_class & scripts.keys():
        scripts[name].has_class = kind == "any"
    return scripts


def find_bitcode_of(folder: Path, name: str) -> ScriptFiles:
    """The files of one script, which may be none, whatever is amiss with the folder's other scripts."""
    paths = _search(folder, {_identity(folder)})
    return _choose(name, [path for path in paths if script_name(path) == name and suffix_of(path.name)])


def is_opencl(path: Path) -> bool:
    """False for bitcode that cannot be read, which fails later with the reason."""
    if is_source(path):
        return path.suffix.lower() == ".cl"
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
        if "steps" in folders and Path(parent, "steps", STEPS_MARKER).exists():
            folders[:] = [name for name in folders if name != "java"]  # an output folder's classes are not the app's
        if STEPS_MARKER in names:
            folders.clear()
            continue
        visible = sorted(name for name in folders if name[0] != ".")
        folders.clear()
        for name in visible:
            if (identity := _identity(Path(parent, name))) not in seen:
                seen.add(identity)
                folders.append(name)
        yield from (Path(parent, name) for name in sorted(names) if name[0] != "." and _may_be_script(name))


def _may_be_script(name: str) -> bool:
    return bool(suffix_of(name)) or name.lower().endswith(SOURCE_SUFFIXES) or bool(_CLASS.fullmatch(name))


def _choose(name: str, paths: list[Path]) -> ScriptFiles:
    """Among files that must all be the same script, its source if there is any."""
    sources = [path for path in paths if is_source(path)]
    if not sources:
        return ScriptFiles(_choose_bitcode(name, paths))
    first, *others = sources
    if other := next((path for path in others if source_bytes(path) != source_bytes(first)), None):
        raise InputError(f"two different scripts are named {name!r}:\n    {first}\n    {other}", _RENAME_ONE)
    files = ScriptFiles(dict.fromkeys(WORD_SIZES, first))
    if not is_opencl(first):  # which has no slots
        files.bitcode = tuple(path for path in paths if not is_source(path))
    return files


def _choose_bitcode(name: str, paths: list[Path]) -> dict[int, Path]:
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
                    _RENAME_ONE,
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
