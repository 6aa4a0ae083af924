"""LLVM's demangler, held to names that cannot overwhelm it."""

from __future__ import annotations

import contextlib
import re

import pycxxfilt

_MAX_MANGLED = 1024  # the demangler recurses, and back-references can double its output again and again
_MAX_BACK_REFERENCES = 20
_BACK_REFERENCE = re.compile(r"[ST][0-9A-Z]*_")


def demangle(name: str) -> str:
    """The C++ declaration that a symbol stands for, or else the symbol."""
    if (
        name.startswith("_Z")
        and len(name) <= _MAX_MANGLED
        and len(_BACK_REFERENCE.findall(name)) <= _MAX_BACK_REFERENCES
    ):
        with contextlib.suppress(ValueError):
            return pycxxfilt.demangle(name) or name
    return name
