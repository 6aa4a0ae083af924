"""Turns findings into words that are safe to show, whatever the names in the checked files hold."""

from __future__ import annotations

from rsbuild.check.violation import Violation
from rsbuild.model.demangling import demangle
from rsbuild.wording import printable


def describe(fault: Violation, limit: int | None = None) -> list[str]:
    """The fact with up to `limit` of its symbols, then the lines of its diff."""
    names = [demangle(name) for name in fault.symbols[:limit]]
    if more := len(fault.symbols) - len(names):
        names.append(f"and {more} more")
    return [printable(line) for line in (f"{fault.fact}: {', '.join(names)}" if names else fault.fact, *fault.diff)]
