"""The two ways to fail: a mistake that the user can mend, and a bug in rsbuild."""

from __future__ import annotations

import os
from collections.abc import Callable


class Error(Exception):
    """Names the place, the fact and the way out. The place may be filled in by a caller that knows it."""

    label = "error"
    exit_status = 2  # the command could not do its job; 1 says that it did, and found fault

    def __init__(self, message: str, note: str = "", place: str | os.PathLike[str] = "") -> None:
        super().__init__(message)
        self.message = message
        self.note = note
        self.place = os.fspath(place)

    def rename_files(self, rename: Callable[[str], str]) -> None:
        """For a caller that gave copies of the user's files to the code that failed."""
        self.message, self.note, self.place = map(rename, (self.message, self.note, self.place))
        self.args = (self.message,)

    def __str__(self) -> str:
        text = f"{self.place or 'rsbuild'}: {self.label}: {self.message}"
        return f"{text}\n  note: {self.note}" if self.note else text


class InputError(Error):
    """Something is wrong with what the user gave us."""


def from_system(error: OSError) -> InputError:
    """For a failure of the operating system that no caller had better words for."""
    place = os.fsdecode(error.filename) if isinstance(error.filename, str | bytes | os.PathLike) else ""
    fact = "cannot use this path" if place else "cannot read or write"
    return InputError(f"{fact}: {error.strerror or error}", place=place)


class InternalError(Error):
    """Something is wrong with rsbuild, or with a tool that it ships."""

    label = "internal error"
