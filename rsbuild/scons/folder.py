"""An output folder. One build at a time has it, and that build replaces and deletes only what rsbuild wrote."""

from __future__ import annotations

import atexit
import contextlib
import itertools
import os
import sys
from functools import cache
from pathlib import Path

import filelock
from SCons.Node.FS import Dir
from SCons.Script import GetOption

from rsbuild.build.fingerprint import Tools, changed_tool, file_sha1, sha1
from rsbuild.errors import Error, InputError
from rsbuild.files import write_output, write_whole
from rsbuild.frontend.discovery import STEPS_MARKER
from rsbuild.frontend.kinds import is_source
from rsbuild.scons.files import BuildFile
from rsbuild.scons.ledger import Ledger
from rsbuild.scons.migration import adopt_jni_libs, adopt_outputs, was_built_by_scons
from rsbuild.scons.reading import remember
from rsbuild.toolchain import pool
from rsbuild.wording import from_here

_ALWAYS_NEEDED = ("rsbuild.build.steps", "rsbuild.compiler.lower", "rsbuild.check.gate")  # by a worker, for any script


class OutputFolder:
    def __init__(self, out: Dir) -> None:
        self._out = out
        self.ledger = Ledger(Path(out.get_abspath()))
        self._dry_run = any(map(GetOption, ("no_exec", "question", "help")))
        self._cleaning = bool(GetOption("clean"))
        self.tools = Tools(self.ledger.steps / STEPS_MARKER, read_only=self._dry_run or self._cleaning)
        self._sources: dict[str, set[Path]] = {}  # of each script of this build
        self._unnoted: set[str] = set()
        self._declared: list[BuildFile] = []
        self.is_writable = not self._dry_run and (not self._cleaning or self.ledger.steps.is_dir())
        self._is_open = self._expects_work = False

    def declare_script(self, name: str, source: Path, *, vectorize: bool) -> None:
        self._sources.setdefault(name, set()).add(source)
        self._unnoted.add(name)
        if not self._expects_work and self._is_newer_than_ledger(source):
            self._expects_work = True
            reader = "rsbuild.frontend.pairing" if is_source(source) else "rsbuild.frontend.bitcode.read"
            pool.warm_up(reader, *_ALWAYS_NEEDED, *(["rsbuild.compiler.vectorize.widen"] if vectorize else []))

    def _is_newer_than_ledger(self, source: Path) -> bool:
        """Only a hint: timestamps decide nothing else."""
        if self._dry_run or self._cleaning:
            return False
        try:
            return source.stat().st_mtime > self.ledger.journal.stat().st_mtime
        except OSError:
            return True

    def declare(self, files: list[BuildFile]) -> None:
        if self._cleaning:
            self._declared += files

    def settle(self) -> None:
        """Call it after declaring steps. It takes the folder, and deletes what is left of removed scripts."""
        if not self._is_open:
            self._is_open = True
            self._open()
        if self.is_writable:
            for script in self._unnoted:
                self.ledger.note_sources(script, self._sources[script])
            self._unnoted.clear()
            for path in self.ledger.orphans(self._sources):
                self.remove(path)
        for file in self._declared:
            file.node.set_noclean(file.node.islink() or not self.owns(file))
        self._declared.clear()

    def adopt_jni_libs(self, folder: Dir, listing: BuildFile) -> None:
        if self.is_writable:
            adopt_jni_libs(self.ledger, folder, Path(listing.absolute), scripts={})

    def owns(self, file: BuildFile) -> bool:
        return file.is_named_by_user or self.ledger.owns(Path(file.absolute)) or was_built_by_scons(file.node)

    def key_of(self, file: BuildFile) -> str:
        """The key of the job that wrote the file. It is empty unless the file is still as that job wrote it."""
        entry = self.ledger.entry(file.absolute)
        return entry.key if entry and entry.sha1s[0] == file.sha1() else ""

    def write(self, file: BuildFile, content: bytes, key: str) -> None:
        digest, write = sha1(content), write_whole
        if os.path.lexists(file.absolute):
            path = Path(file.absolute)
            if not self.owns(file) and not (path.is_file() and file_sha1(path) == digest):
                self._make_way(file)
            write = write_output if path.is_symlink() else write_whole
        self.ledger.record(file.absolute, digest, key, file.script, file.revision() if file.revision else None)
        write(file.path, content)
        remember(file.absolute, digest)

    def write_unlisted(self, name: str, content: bytes) -> None:
        """Writes a file that SCons has no node for, unless it is right already, so that javac and Gradle skip it."""
        path, digest = self.ledger.out / name, sha1(content)
        is_right = path.is_file() and file_sha1(path) == digest
        if os.path.lexists(path) and not is_right and not self.ledger.owns(path):
            raise InputError("rsbuild did not write this file, and will not replace it", "move it away", path)
        self.ledger.record(path, digest)
        if not is_right:
            path.parent.mkdir(parents=True, exist_ok=True)
            (write_output if path.is_symlink() else write_whole)(path, content)
        remember(path, digest)

    def remove(self, path: Path) -> None:
        if self.ledger.remove(path) and not GetOption("silent"):
            print(f"Removed {from_here(path)}\n", end="")

    def _make_way(self, file: BuildFile) -> None:
        """An output that was edited or damaged is set aside. Where users keep files too, they must decide."""
        path = Path(file.absolute)
        if not self.ledger.entry(path) or file.among_users_files:
            note = "move it away, rename the script, or build into another folder"
            raise InputError("rsbuild did not write this file, and will not replace it", note, file.path)
        names = (path.with_name(f"{path.name}.edited-{number}") for number in itertools.count(1))
        kept = path.rename(next(name for name in names if not os.path.lexists(name)))
        sys.stderr.write(f"{file}: warning: this file has changed since rsbuild wrote it, and is kept as {kept.name}\n")

    def _open(self) -> None:
        if not self.is_writable:
            self.ledger.read()
            return
        lock = self._lock()
        atexit.register(self._close, lock)  # by then SCons has saved its records
        self.ledger.read()
        if not self.ledger.journal.exists():
            adopt_outputs(self.ledger, self._out)

    def _lock(self) -> filelock.BaseFileLock:
        """The system releases the lock when its process ends, however it ends."""
        lock = filelock.FileLock(self.ledger.steps / ".lock")
        try:
            self.ledger.steps.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except filelock.Timeout:
                print(f"Waiting for another build, which is using {self._out}", file=sys.stderr, flush=True)
                lock.acquire()
        except OSError as error:
            raise InputError(f"cannot write to this folder: {error.strerror}", place=str(self._out)) from None
        return lock

    def _close(self, lock: filelock.BaseFileLock) -> None:
        if changed_tool():
            self.ledger.distrust_keys()
        with contextlib.suppress(Error, OSError):  # an untidy journal says the same
            self.ledger.tidy(cleaned=self._cleaning)
        lock.release()


@cache
def output_folder(out: Dir) -> OutputFolder:
    return OutputFolder(out)
