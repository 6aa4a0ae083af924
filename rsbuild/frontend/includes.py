"""Finds the headers that a source file may include, without running the preprocessor.

It follows every #include, whatever #if stands round it, so it may find too many. It cannot silently find too few:
the compiler sees only the files that were found, so a missed header is an error and never a stale library.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rsbuild.frontend.kinds import source_bytes

_SPLICE = re.compile(r"\\[ \t]*\n")
_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|("(?:[^"\\\n]|\\.)*"?|\'(?:[^\'\\\n]|\\.)*\'?)', re.DOTALL)
_NAME = r'"([^"\n\0]+)"|<([^<>\n\0]+)>'
_INCLUDE = re.compile(rf"(?:^[ \t]*#[ \t]*(?:include|import)|__has_include)(_next)?\b[ \t(]*(?:{_NAME})?", re.MULTILINE)
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define\b.*", re.MULTILINE)
_HEADER_SUFFIXES = (".rsh", ".h")


class IncludedFile(NamedTuple):
    folder: int  # 0 is the script's own, and the rest count those of `include=`
    name: str  # its path from that folder, with forward slashes


class _Directives(NamedTuple):
    names: tuple[str, ...]
    names_in_macros: tuple[str, ...]
    is_computed: bool  # an #include takes its name from a macro
    looks_further: bool  # it has an #include_next


def find_headers(
    source: Path,
    include: Sequence[Path] = (),
    defines: Sequence[str] = (),
    exists: Callable[[Path], bool] = os.path.isfile,
) -> dict[IncludedFile, Path]:
    """A name is looked for beside the file that includes it, then beside the script, then in `include`."""
    folders, script = [source.parent, *include], IncludedFile(0, source.name)
    found = {script: source}
    in_macros, computed = {name for define in defines for name in _names_in(define)}, []
    pending = [script]

    def follow(includer: IncludedFile, name: str, every_match: bool) -> None:
        beside = IncludedFile(includer.folder, posixpath.join(posixpath.dirname(includer.name), name))
        for folder, spelled in (beside, *(IncludedFile(number, name) for number in range(len(folders)))):
            if exists(path := folders[folder] / spelled):
                if (header := IncludedFile(folder, posixpath.normpath(spelled))) not in found:
                    found[header] = path
                    pending.append(header)
                if not every_match:
                    return

    while pending:
        includer = pending.pop()
        directives = _parse(source_bytes(found[includer]))
        in_macros.update(directives.names_in_macros)
        computed += [includer] if directives.is_computed else []
        for name in directives.names:
            follow(includer, name, directives.looks_further)
        if not pending and computed:  # any macro might name the file, or paste its name together
            names = sorted({*in_macros, *(name for folder in folders for name in _headers_in(folder))})
            for includer in computed:
                for name in names:
                    follow(includer, name, every_match=False)
    del found[script]
    return dict(sorted(found.items()))


def _headers_in(folder: Path) -> Iterator[str]:
    return (path.name for path in folder.glob("*") if path.suffix in _HEADER_SUFFIXES)


def _names_in(text: str) -> list[str]:
    return [quoted or bracketed for quoted, bracketed in re.findall(_NAME, text)]


@lru_cache(maxsize=256)
def _parse(content: bytes) -> _Directives:
    text = content.decode("utf-8-sig", errors="surrogateescape").replace("\r\n", "\n").replace("\r", "\n")
    code = _COMMENT_OR_STRING.sub(lambda found: found[1] or " ", _SPLICE.sub("", text))
    includes = _INCLUDE.findall(code)
    return _Directives(
        tuple(quoted or bracketed for _, quoted, bracketed in includes if quoted or bracketed),
        tuple(name for line in _DEFINE.findall(code) for name in _names_in(line)),
        any(not quoted and not bracketed for _, quoted, bracketed in includes),
        any(further for further, _, _ in includes),
    )
