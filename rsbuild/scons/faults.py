"""Puts what can go wrong while a build is declared into rsbuild's own words."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rsbuild.errors import InputError, from_system
from rsbuild.wording import from_here

# SCons raises a plain TypeError with this text when it makes a node for a path that holds the other kind of thing.
_WRONG_KIND = re.compile(r"(File|Directory) (.*) found where \w+ expected\.", re.DOTALL)


@contextmanager
def as_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise from_system(error) from None
    except TypeError as error:
        if not (match := _WRONG_KIND.fullmatch(str(error))):
            raise
        found, needed = ("file", "folder") if match[1] == "File" else ("folder", "file")
        message = f"this is a {found}, where the build needs a {needed}"
        raise InputError(message, "move it away, or name another place", from_here(Path(match[2]))) from None
