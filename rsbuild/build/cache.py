"""The folder in which builds share results, with SCons or without. An entry holds all the outputs of one task."""

from __future__ import annotations

import contextlib
import io
import json
import os
from collections.abc import Iterator
from pathlib import Path

import filelock

from rsbuild.build.fingerprint import sha1
from rsbuild.build.graph import Contents
from rsbuild.errors import Error
from rsbuild.files import write_whole

ENTRIES = "[0-9A-F]" * 2 + "/" + "[0-9a-f]" * 40 + "*"  # a pattern for the entries and their locks


class Cache:
    """An entry is a seal, a line with the size of each output, and the outputs. A damaged one counts as none."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, key: str) -> Path:
        return self._folder / key[:2].upper() / key

    def get(self, key: str) -> Contents | None:
        try:
            seal, _, body = self.path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        if seal != _seal(key, body):
            return None
        with contextlib.suppress(OSError):
            os.utime(self.path(key))  # for whoever prunes the cache by age
        stream = io.BytesIO(body)
        return {role: stream.read(size) for role, size in json.loads(stream.readline()).items()}

    def put(self, key: str, contents: Contents) -> None:
        """Writers may race: each renames a whole entry into place. A cache that cannot be written to is only read."""
        sizes = json.dumps({role: len(content) for role, content in contents.items()})
        body = b"".join([sizes.encode(), b"\n", *contents.values()])
        with contextlib.suppress(OSError, Error):
            self.path(key).parent.mkdir(parents=True, exist_ok=True)
            write_whole(self.path(key), _seal(key, body) + b"\n" + body)

    @contextlib.contextmanager
    def reserved(self, key: str) -> Iterator[None]:
        """Waits for anyone else who is making this entry. It only saves work, so a read-only cache does without."""
        with contextlib.ExitStack() as held:
            with contextlib.suppress(OSError):
                self.path(key).parent.mkdir(parents=True, exist_ok=True)
                held.enter_context(filelock.FileLock(self.path(key).with_suffix(".lock")))
            yield


def _seal(key: str, body: bytes) -> bytes:
    return f"rsbuild cache entry 2 {sha1(key.encode() + body)}".encode()
