"""The text that clang is given, and the way back from a place in it to the author's own line.

A unit is the library's declarations, then the preprocessed script, then the code that we generate. Every place is an
offset into that text, whether it comes from the syntax tree, a rule or one of clang's messages.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from rsbuild.frontend.source.tokens import restore, split_tokens

MARKER = re.compile(r'^# (?P<line>\d+) (?P<file>"(?:[^"\\\n]|\\.)*")(?P<flags>.*)', re.MULTILINE)
_UNPRINTABLE = re.compile(rb'[^ -~]|["\\]')
_OURS = '\n# 1 "<rsbuild>"\n'
_COMMENT = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|/\*.*?\*/|//.*""")


class SourcePosition(NamedTuple):
    path: Path
    name: str  # the same on every machine
    line: int
    column: int
    text: str  # the line, as the author wrote it


class Edit(NamedTuple):
    """Replaces a part of a unit's text."""

    start: int
    end: int
    text: str


def quoted(name: str) -> str:
    """A file's name as a line marker spells it."""
    spelt = _UNPRINTABLE.sub(lambda found: b"\\%03o" % found[0][0], os.fsencode(name))
    return f'"{spelt.decode()}"'


def unquoted(literal: str) -> str:
    return os.fsdecode(literal[1:-1].encode("latin-1").decode("unicode_escape").encode("latin-1"))


class TranslationUnit:
    def __init__(self, prelude: str, script: str, files: Mapping[str, Path], generated: str = "") -> None:
        self.script, self.files = script, files
        self.text = f"{_OURS}{prelude}\n{script}{_OURS}{generated}"
        self.start = len(_OURS) + len(prelude) + 1  # of the script
        self.end = self.start + len(script)

    def offset(self, line: int, column: int) -> int:
        """Of a place that clang names. Both count from 1."""
        return sum(len(text) + 1 for text in self.text.split("\n")[: line - 1]) + column - 1

    def edited(self, edits: Iterable[Edit]) -> str:
        """The script's text with these edits, which must not overlap. Those at one place keep their order.

        No line moves.
        """
        parts, position = [], self.start
        for start, end, text in sorted(edits, key=lambda edit: (edit.start, edit.end)):
            parts += [self.text[position:start], text + "\n" * self.text.count("\n", start, end)]
            position = end
        return "".join(parts) + self.text[position : self.end]

    def locate(self, at: int) -> SourcePosition | None:
        """None for a place in our own code. This is slow, and meant for messages."""
        markers = list(MARKER.finditer(self.text, self.start, self.end))
        marker = next((marker for marker in reversed(markers) if marker.end() < at), None)
        if not marker or at > self.end:
            return None
        name = unquoted(marker["file"])
        number = int(marker["line"]) + self.text.count("\n", marker.end() + 1, at)
        line_start = self.text.rfind("\n", 0, at) + 1
        ours = self.text[line_start : self.text.index("\n", at)]
        if name not in self.files:  # the script has a #line of its own
            return SourcePosition(Path(name), name, number, at - line_start + 1, restore(ours))
        lines = self.files[name].read_bytes().splitlines()
        theirs = lines[number - 1].decode("utf-8-sig", errors="replace") if 0 < number <= len(lines) else ""
        return SourcePosition(self.files[name], name, number, _matching_column(ours, at - line_start, theirs), theirs)


def _matching_column(ours: str, position: int, theirs: str) -> int:
    """The preprocessor squeezes spaces and expands macros, so this lines up the tokens of the two lines.

    A token that the author's line lacks came from a macro. It gets the column of the last name before it that the
    preprocessor has replaced, or else that at which the lines begin to differ.
    """
    uncommented = _COMMENT.sub(lambda found: found[1] or " " * len(found[0]), theirs)
    our_tokens, their_tokens = split_tokens(ours), split_tokens(uncommented)
    index = next((n for n, token in enumerate(our_tokens) if token.end() > position), len(our_tokens))
    words = [restore(token[0]) for token in our_tokens], [token[0] for token in their_tokens]
    for kind, our_start, our_end, their_start, _ in SequenceMatcher(None, *words, autojunk=False).get_opcodes():
        if our_start <= index < our_end and their_tokens:
            if kind == "equal":
                return their_tokens[their_start + index - our_start].start() + 1
            nearby = their_tokens[: their_start + 1]
            macros = [token for token in nearby if token[0].isidentifier() and token[0] not in words[0]]
            return (macros or nearby)[-1].start() + 1
    return len(uncommented.rstrip()) + 1
