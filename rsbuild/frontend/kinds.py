"""Tells source from bitcode, and says what goes with a source file when it is compiled."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from rsbuild.errors import InputError
from rsbuild.model import limits
from rsbuild.model.source_options import SourceOptions
from rsbuild.wording import suggestion

SOURCE_SUFFIXES = (".rs", ".fs", ".cl")
INPUT_KINDS = ("any", "source", "bitcode")  # which files count as scripts


@dataclass(frozen=True)
class SourceContext:
    options: SourceOptions = field(default_factory=SourceOptions)
    include: tuple[Path, ...] = ()
    bitcode: tuple[Path, ...] = ()  # of the same script; the app's Java may have been generated with it


def is_source(path: Path) -> bool:
    return path.name.lower().endswith(SOURCE_SUFFIXES)


def check_input_kind(kind: str) -> str:
    if kind not in INPUT_KINDS:
        raise InputError(f"unknown kind of input {kind!r}", suggestion(kind, INPUT_KINDS))
    return kind


def check_include_folders(folders: tuple[Path, ...]) -> tuple[Path, ...]:
    for folder in folders:
        if not folder.is_dir():
            raise InputError("there is no such folder", "include names the folders that hold headers", folder)
    return folders


def source_bytes(path: Path) -> bytes:
    """For a look ahead of the compiler. That refuses a file which is too long or cannot be read, and says why."""
    try:
        with path.open("rb") as file:
            return file.read(limits.SOURCE_BYTES)
    except OSError:
        return b""
