"""Spares most scripts a run of clang's preprocessor, which takes far longer to start than to work.

A plain script has no conditions, no headers, and no macros with arguments. All that preprocessing does to it is to drop
comments and to replace names, such as RS_KERNEL. A script with anything else, or anything odd, is left to clang.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

_LITERAL = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)+')"""
_COMMENT = re.compile(rf"({_LITERAL})|//.*|/\*[\s\S]*?(?:\*/|\Z)")
# A continued line, a raw string, an old Mac's line end, and a comment that may carry a directive over a line's end.
_JOINS_LINES = re.compile(r'\\\s*\n|R"|\r|#.*/\*|\*/.*#')
_PIECE = re.compile(
    rf"""^[ \t]*\#[ \t]*(?P<pragma>pragma[ \t]+(?:version|rs|rs_fp_\w+)\b[\w \t(),.]*)$
    | ^[ \t]*\#[ \t]*define[ \t]+(?!defined\b)(?P<macro>[A-Za-z]\w*)(?P<value>[ \t].*)?$
    | L?{_LITERAL} | \.?\d(?:[eEpP][+-]|[\w.])* | __attribute(?:__)?\b
    | (?P<odd>[\#"'\\$_@`]|%:|\b(?:linux|unix)\b)  # clang's own macros are these two, and names that start with _
    | (?P<name>\w+)""",
    re.MULTILINE | re.VERBOSE,
)
_NAME = re.compile(r"\w+")
_NOT_PRINTABLE = re.compile(r"[^ -~\t\n]")
# In characters. The patterns above may search the rest of a line from each place in it, and macros can multiply text.
_LONGEST_TEXT, _LONGEST_LINE, _LONGEST_VALUE = 100_000, 500, 120


class _NotPlain(Exception):
    pass


def preprocess_if_plain(text: str, macros: Mapping[str, str]) -> str | None:
    """No line moves. `macros` take no arguments, and do not name one another."""
    text = text.replace("\r\n", "\n")
    if len(text) > _LONGEST_TEXT or max(map(len, text.split("\n"))) > _LONGEST_LINE or _JOINS_LINES.search(text):
        return None
    try:
        code = _COMMENT.sub(_without_comment, text)
        return None if _NOT_PRINTABLE.search(code) else _Macros(macros).expand(code) + "\n"
    except _NotPlain:
        return None


class _Macros:
    """A value is expanded where it is defined. That is right as long as no name in it gets another meaning later."""

    def __init__(self, predefined: Mapping[str, str]) -> None:
        self._values = dict(predefined)
        self._relied_on = set(_NAME.findall(" ".join([*predefined, *predefined.values()])))

    def expand(self, code: str) -> str:
        return _PIECE.sub(self._replace, code)

    def _replace(self, piece: re.Match[str]) -> str:
        if piece["odd"]:
            raise _NotPlain
        if piece["pragma"]:
            return f"#{piece['pragma']}"
        if piece["macro"]:
            self._define(piece["macro"], piece["value"] or "")
            return ""
        return f" {self._values[piece[0]]} " if piece[0] in self._values else piece[0]

    def _define(self, name: str, value: str) -> None:
        self._relied_on.update(_NAME.findall(value))
        if name in self._relied_on or "#" in value:
            raise _NotPlain
        self._values[name] = self.expand(value).strip()
        if len(self._values[name]) > _LONGEST_VALUE:
            raise _NotPlain


def _without_comment(found: re.Match[str]) -> str:
    if found[0].startswith("/*") and not found[0][2:].endswith("*/"):
        raise _NotPlain
    return found[1] or " " + "\n" * found[0].count("\n")
