"""Puts what users wrote into messages."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path


def printable(text: str) -> str:
    """Spells out line breaks, escape sequences, direction overrides and undecodable bytes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The note for a mistyped name."""
    by_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_case, n=1)
    return f"did you mean {by_case[close[0]]}?" if close else f"choose from {', '.join(by_case.values())}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def from_here(path: Path) -> Path:
    """A path as it is shown: from the current folder, if it lies there."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def in_columns(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    """The lines of a table."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def placed_warning(script: Path, warning: str) -> str:
    """A warning about source names its own place, from the folder where that file was found."""
    if not (place := re.match(r"(.+?):\d+:\d+: warning: ", warning)):
        return f"{script}: warning: {warning}"
    beside = script.parent / place[1]
    return f"{beside}{warning[place.end(1) :]}" if beside.is_file() else warning
