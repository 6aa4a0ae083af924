"""The folder in which builds share results. Each entry is sealed with a SHA-1, so a damaged one counts as none."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from pathlib import Path

import SCons.Action
from SCons.CacheDir import CacheDir

from rsbuild.errors import Error
from rsbuild.files import write_whole

_CONFIG = {"prefix_len": 2}  # the length of the subfolders' names
_ENTRY_FORMAT = b"rsbuild cache entry 1\n"
_SEAL_SIZE = len(_ENTRY_FORMAT) + hashlib.sha1(usedforsecurity=False).digest_size


class SharedCache(CacheDir):  # type: ignore[misc]
    """SCons' own class writes a lock file in order to read `config`, and stops if it cannot, or if one was left."""

    def __init__(self, path: str | None) -> None:
        super().__init__(None)
        self.path, self.config = path, dict(_CONFIG)
        if path is None:
            return
        config = Path(path, "config")
        try:
            self.config["prefix_len"] = int(json.loads(config.read_bytes())["prefix_len"])
        except (OSError, ValueError, LookupError, TypeError):
            if self.is_enabled() and not self.is_readonly() and SCons.Action.execute_actions:
                with contextlib.suppress(OSError, Error):
                    config.parent.mkdir(parents=True, exist_ok=True)
                    write_whole(config, json.dumps(_CONFIG))


def read_entry(entry: Path) -> bytes | None:
    try:
        data = entry.read_bytes()
    except OSError:
        return None
    return data[_SEAL_SIZE:] if data[:_SEAL_SIZE] == _seal(entry, data[_SEAL_SIZE:]) else None


def renew_entry(entry: Path) -> None:
    """For whoever prunes the cache by age."""
    with contextlib.suppress(OSError):
        os.utime(entry)


def write_entry(entry: Path, content: bytes) -> None:
    """Writers may race: each renames a whole entry into place, over a damaged one too."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    write_whole(entry, _seal(entry, content) + content)


def _seal(entry: Path, content: bytes) -> bytes:
    return _ENTRY_FORMAT + hashlib.sha1(entry.name.encode() + content, usedforsecurity=False).digest()
