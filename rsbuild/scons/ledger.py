"""The record of which files rsbuild wrote for one output folder. No other file is ever replaced or deleted.

It is a journal with one JSON object a line. A file is listed before it is written, so that a build that is killed
leaves nothing unlisted, and the journal is tidied when the build ends.
"""

from __future__ import annotations

import contextlib
import json
import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from rsbuild.build.fingerprint import file_sha1
from rsbuild.errors import InputError
from rsbuild.files import write_whole


@dataclass(frozen=True)
class Entry:
    sha1s: list[str]  # of the file's content, and of what it replaced, in case the build died before the rename
    key: str = ""  # of the job that wrote it; empty if that is not known
    script: str = ""  # empty for a file that serves every script
    revision: dict[str, Any] | None = None  # for a copy in jniLibs, what it was built from


class Ledger:
    """Takes and gives absolute paths. It stores them relative to `out`, so that a project can move."""

    def __init__(self, out: Path) -> None:
        self.out, self.steps = out, out / "steps"
        self._prefix = f"{out}{os.sep}"
        self.journal = self.steps / ".written.jsonl"
        self._files: dict[str, Entry] = {}
        self._sources: dict[str, list[str]] = {}  # by script
        self._lock = threading.Lock()
        self._changed = False
        self._appender: BinaryIO | None = None

    def read(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            for line in self.journal.read_bytes().splitlines():
                with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):  # a line cut short
                    self._apply(json.loads(line))

    def entry(self, path: str | Path) -> Entry | None:
        return self._files.get(self.relative(path))

    def entries(self) -> dict[Path, Entry]:
        return {self.absolute(name): entry for name, entry in self._files.copy().items()}

    def owns(self, path: Path) -> bool:
        """Whether the file is as rsbuild wrote it. Whatever stands at the name of an intermediate file is ours."""
        if path.is_relative_to(self.steps) and not path.is_symlink():
            return True
        entry = self.entry(path)
        return entry is not None and path.is_file() and file_sha1(path) in entry.sha1s

    def record(
        self, path: str | Path, digest: str, key: str = "", script: str = "", revision: dict[str, Any] | None = None
    ) -> None:
        earlier = self.entry(path)
        sha1s = [digest]
        if earlier and (present := file_sha1(path)) != digest and present in earlier.sha1s:
            sha1s.append(present)
        if (entry := Entry(sha1s, key, script, revision)) != earlier:
            self._append({"file": self.relative(path), **vars(entry)})

    def remove(self, path: Path) -> bool:
        """Deletes the file if it is ours, and says whether it did. A link never is: rsbuild makes none."""
        if removable := path.is_file() and not path.is_symlink() and self.owns(path):
            path.unlink(missing_ok=True)
            self._changed = True
        return removable

    def note_sources(self, script: str, sources: Iterable[Path]) -> None:
        names = sorted(map(self.relative, sources))
        if not set(names) <= set(self._sources.get(script, ())):
            self._append({"script": script, "sources": names})

    def orphans(self, wanted: Iterable[str]) -> list[Path]:
        """The files of each script that is not wanted now and whose sources no longer exist."""
        removed = {
            script
            for script in self._sources.keys() - wanted
            if not any(self.absolute(source).exists() for source in self._sources[script])
        }
        return [self.absolute(name) for name, entry in self._files.items() if entry.script in removed]

    def distrust_keys(self) -> None:
        """Every job must run again."""
        self._files = {name: replace(entry, key="") for name, entry in self._files.items()}
        self._changed = True

    def tidy(self, *, cleaned: bool) -> None:
        """Closes the journal, and rewrites it without the lines that are outdated."""
        if self._appender:
            self._appender.close()
        if not (self._changed or cleaned):
            return
        files = {name: entry for name, entry in self._files.items() if os.path.exists(self._located(name))}  # noqa: PTH110
        scripts = {entry.script for entry in files.values()}
        lines = [{"file": name, **vars(entry)} for name, entry in sorted(files.items())]
        lines += [{"script": name, "sources": paths} for name, paths in self._sources.items() if name in scripts]
        if lines:
            write_whole(self.journal, "".join(f"{json.dumps(line)}\n" for line in lines))
        else:
            self.journal.unlink(missing_ok=True)

    def relative(self, path: str | Path) -> str:
        if (text := str(path)).startswith(self._prefix):
            return text.removeprefix(self._prefix)
        try:
            return os.path.relpath(path, self.out)
        except ValueError:  # it is on another drive
            return str(path)

    def absolute(self, name: str) -> Path:
        return Path(self._located(name))

    def _located(self, name: str) -> str:
        return os.path.normpath(os.path.join(self._prefix, name))  # noqa: PTH118 - pathlib is slow, and there are many

    def _apply(self, line: dict[str, Any]) -> None:
        if "sources" in line:
            self._sources[line["script"]] = line["sources"]
        else:
            self._files[line["file"]] = Entry(line["sha1s"], line.get("key", ""), line["script"], line["revision"])

    def _append(self, line: dict[str, Any]) -> None:
        try:
            with self._lock:
                self._appender = self._appender or self.journal.open("ab", buffering=0)
                text = f"\n{json.dumps(line)}".encode()  # the last line may have been cut short
                while text:
                    text = text[self._appender.write(text) :]
                self._apply(line)
                self._changed = True
        except OSError as error:
            raise InputError(f"cannot write this file: {error.strerror}", place=self.journal) from None
