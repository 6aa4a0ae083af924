"""Writes outputs so that nobody ever sees half of one."""

from __future__ import annotations

import os
from pathlib import Path

from rsbuild.errors import InputError


def write_whole(path: Path, content: bytes | str) -> None:
    """Afterwards `path` holds all of `content`, or what it held before. Text is UTF-8 with \\n on every host."""
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise InputError(f"cannot write this file: {error.strerror}", place=path) from None
