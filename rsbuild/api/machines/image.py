"""A library's file, as a machine needs it for loading."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rsbuild.check.elf.library import Library, Relocation
from rsbuild.check.elf.read import Malformed, read_with_relocations
from rsbuild.errors import InputError


class Image(NamedTuple):
    content: bytes
    library: Library
    relocations: list[Relocation]


def read_image(path: Path) -> Image:
    try:
        return _parse(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read this library: {error.strerror}", place=path) from None
    except Malformed as error:
        raise InputError(f"this is not a whole ELF library: {error}", place=path) from None


@lru_cache(maxsize=32)
def _parse(content: bytes) -> Image:
    return Image(content, *read_with_relocations(content))
