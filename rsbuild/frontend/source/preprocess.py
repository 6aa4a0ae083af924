"""Runs C's preprocessor over a script, and replaces the paths in its output with names that are the same everywhere."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rsbuild.frontend.source import library
from rsbuild.frontend.source.clang import run_preprocessor
from rsbuild.frontend.source.diagnostics import preprocessor_error
from rsbuild.frontend.source.plain_text import preprocess_if_plain
from rsbuild.frontend.source.unit import MARKER, quoted, unquoted
from rsbuild.toolchain.zig import Outcome

# The predefined macros that tell a 32-bit machine from a 64-bit one.
_MACHINE_MACRO = re.compile(
    r"\b_\w*(?:LP64|LP32|arm|ARM|aarch|AARCH|SPIR|SIZE|LONG|PTR|POINTER|INT\w*64|INTMAX|LDBL)\w*"
)
_REPRODUCIBLE = ("-source-date-epoch", "0", "-w", "-D__FILE__=__FILE_NAME__")
_ENTERING = "1"  # the flag of a line marker at the start of an included file


@dataclass(frozen=True)
class Preprocessed:
    text: str  # one character for each byte, with line markers
    files: dict[str, Path]  # by the names that the markers use
    depends_on_word_size: bool  # if not, the text serves both
    depends_on_api: bool


def preprocess(path: Path, include: Sequence[Path], defines: Sequence[str], api: int, bits: int) -> Preprocessed:
    macros, written = library.macros(api, bits), path.read_bytes().decode("latin-1")
    if not defines and (text := preprocess_if_plain(written, macros)):
        files = {path.name: path.absolute()}
        return Preprocessed(f"# 1 {quoted(path.name)}\n{text}", files, False, "RS_VERSION" in written)
    run, definitions = partial(run_preprocessor, bits=bits), [f"{name}={value}" for name, value in macros.items()]
    return preprocess_with(run, definitions, [library.HEADER_FOLDER], path, include, defines)


def preprocess_with(
    run: Callable[[Sequence[str]], Outcome],
    macros: Sequence[str],
    headers: Sequence[Path],
    path: Path,
    include: Sequence[Path],
    defines: Sequence[str],
) -> Preprocessed:
    """The first three are a language's own: how to run clang, what it predefines, and the folders of its headers."""
    script = path.absolute()
    folders = [script.parent, *(folder.absolute() for folder in include), *headers]
    arguments = [*_REPRODUCIBLE, *(f"-D{macro}" for macro in (*macros, *defines))]
    outcome = run([*arguments, *(f"-I{folder}" for folder in folders), str(script)])
    names = _Names(folders, script)
    text = MARKER.sub(names.rename, outcome.output.decode("latin-1"))
    if outcome.status:
        raise preprocessor_error(outcome.messages, names.files)
    written = " ".join([*defines, *(file.read_text(encoding="latin-1") for file in names.files.values())])
    return Preprocessed(text, names.files, bool(_MACHINE_MACRO.search(written)), "RS_VERSION" in written)


class _Names:
    """Names each file by its way from the first folder that holds it."""

    def __init__(self, folders: Sequence[Path], script: Path) -> None:
        self._folders = folders
        self.files = {script.name: script}
        self._names = {str(script): script.name}

    def rename(self, marker: re.Match[str]) -> str:
        spelt = unquoted(marker["file"])
        if spelt not in self._names and marker["flags"].split()[:1] == [_ENTERING] and not spelt.startswith("<"):
            self._names[spelt] = name = self._unused_name(Path(spelt))
            self.files[name] = Path(spelt)
        return f"# {marker['line']} {quoted(self._names.get(spelt, spelt))}"

    def _unused_name(self, path: Path) -> str:
        ways = (path.relative_to(folder).as_posix() for folder in self._folders if path.is_relative_to(folder))
        name = os.path.normpath(next(ways, path.name)).replace(os.sep, "/")
        while name in self.files and not self.files[name].samefile(path):
            name = f"./{name}"  # another folder has a header of that name
        return name
