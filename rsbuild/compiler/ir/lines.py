"""Reads from the debug information which line of the source an instruction comes from."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.values import unquote
from rsbuild.wording import printable

_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')


class SourceLine(NamedTuple):
    file: str
    line: int
    column: int
    scope: str  # the debug node of the function or block that it is in


def source_line(module: Module, instruction: Instruction) -> SourceLine | None:
    """The innermost line of the script's own. Code that we wrote has line 0, and counts as the line that called it."""
    reference = instruction.metadata.get("!dbg")
    while reference:
        location = _fields(module, reference)
        if line := int(location.get("line", 0)):
            file = _fields(module, location["scope"]).get("file")
            name = unquote(_fields(module, file)["filename"]).decode(errors="replace") if file else ""
            return SourceLine(PurePosixPath(name).name, line, int(location.get("column", 0)), location["scope"])
        reference = location.get("inlinedAt")
    return None


def cite(module: Module, instructions: Iterable[Instruction]) -> str:
    """Such as ` (blur.rs:12, 14; edges.rsh:3)`, to follow a remark; nothing without debug information."""
    lines = sorted({(found.file, found.line) for i in instructions if (found := source_line(module, i))})
    by_file = groupby(lines, key=lambda place: place[0])
    text = "; ".join(f"{file}:{', '.join(str(line) for _, line in places)}" for file, places in by_file)
    return f" ({printable(text)})" if text else ""


def _fields(module: Module, reference: str) -> dict[str, str]:
    """Of a node such as `!DILocation(line: 3, column: 9, scope: !5)`."""
    return dict(_FIELD.findall(module.metadata[reference]))
