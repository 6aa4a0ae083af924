"""Spares most scripts a run of clang's preprocessor, which takes far longer to start than to work.

A plain script has no macros, conditions or headers of its own. All that preprocessing does to it is to drop comments
and to replace a few of our names, such as RS_KERNEL. A script with anything else, or anything odd, is left to clang.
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
    | {_LITERAL} | \.?\d(?:[eEpP][+-]|[\w.])* | __attribute(?:__)?\b
    | (?P<odd>[\#"'\\$_@`]|%:|\b(?:linux|unix)\b)  # clang's own macros are these two, and names that start with _
    | (?P<name>\w+)""",
    re.MULTILINE | re.VERBOSE,
)
_NOT_PRINTABLE = re.compile(r"[^ -~\t\n]")
_LONGEST_LINE = 500  # characters; the patterns above may search the rest of a line from each place in it


class _NotPlain(Exception):
    pass


def preprocess_if_plain(text: str, macros: Mapping[str, str]) -> str | None:
    """No line moves. `macros` take no arguments, and do not name one another."""

    def expanded(piece: re.Match[str]) -> str:
        if piece["odd"]:
            raise _NotPlain
        if piece["pragma"]:
            return f"#{piece['pragma']}"
        return f" {macros[piece[0]]} " if piece[0] in macros else piece[0]

    text = text.replace("\r\n", "\n")
    if max(map(len, text.split("\n"))) > _LONGEST_LINE:
        return None
    try:
        code = _COMMENT.sub(_without_comment, text)
        if _JOINS_LINES.search(text) or _NOT_PRINTABLE.search(code):
            return None
        return _PIECE.sub(expanded, code) + "\n"
    except _NotPlain:
        return None


def _without_comment(found: re.Match[str]) -> str:
    if found[0].startswith("/*") and not found[0][2:].endswith("*/"):
        raise _NotPlain
    return found[1] or " " + "\n" * found[0].count("\n")
