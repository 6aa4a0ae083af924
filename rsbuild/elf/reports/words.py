"""Turns findings into words that are safe to show, whatever the names in the checked files hold."""

from __future__ import annotations

import contextlib
import re

import pycxxfilt

from rsbuild.elf.rules import Fault

_MAX_MANGLED = 1024  # the demangler recurses, and back-references can double its output again and again
_MAX_BACK_REFERENCES = 20
_BACK_REFERENCE = re.compile(r"[ST][0-9A-Z]*_")


def printable(text: str) -> str:
    """Spells out line breaks, escape sequences, direction overrides and undecodable bytes."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def demangle(name: str) -> str:
    if (
        name.startswith("_Z")
        and len(name) <= _MAX_MANGLED
        and len(_BACK_REFERENCE.findall(name)) <= _MAX_BACK_REFERENCES
    ):
        with contextlib.suppress(ValueError):
            return pycxxfilt.demangle(name) or name
    return name


def describe(fault: Fault, limit: int | None = None) -> list[str]:
    """The fact with up to `limit` of its symbols, then the lines of its diff."""
    names = [demangle(name) for name in fault.symbols[:limit]]
    if more := len(fault.symbols) - len(names):
        names.append(f"and {more} more")
    return [printable(line) for line in (f"{fault.fact}: {', '.join(names)}" if names else fault.fact, *fault.diff)]
