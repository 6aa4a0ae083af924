"""Files that rsbuild writes. SCons would trust them, and their copies in a CacheDir, unseen; we do not."""

from __future__ import annotations

import contextlib
import hashlib
import os
from pathlib import Path

import SCons.Action
import SCons.CacheDir
import SCons.Warnings
from SCons.Node.FS import File

from rsbuild.errors import Error
from rsbuild.files import write_whole
from rsbuild.toolchain.fingerprint import sha1

_ENTRY_FORMAT = b"rsbuild cache entry 1\n"
_SEAL_SIZE = len(_ENTRY_FORMAT) + hashlib.sha1(usedforsecurity=False).digest_size


class Output(File):  # type: ignore[misc]
    __slots__ = ()

    def get_max_drift_csig(self) -> None:
        """SCons does not read again an old file whose timestamp is unchanged. SCons 4.8 takes "" for a signature."""

    def get_stored_implicit(self) -> None:
        """The scanner must run even with --implicit-cache, since it is what reads the SHA-1s."""

    def is_up_to_date(self) -> bool:
        """A build that is killed leaves new files with old records, and would pass if the inputs went back."""
        return bool(super().is_up_to_date()) and self._is_intact()

    def explain(self) -> str | None:
        if self.exists() and not self.changed() and not self._is_intact():
            return f"rebuilding `{self}' because it is not the file that the last build wrote\n"
        return super().explain()  # type: ignore[no-any-return]

    def _is_intact(self) -> bool:
        return not self.exists() or getattr(self.get_stored_info().ninfo, "csig", None) == self.get_csig()

    def get_cachedir_bsig(self) -> str:
        """Unlike SCons' key, this holds no folder and no bytecode, so it is the same in every checkout."""
        return sha1("\0".join([self.attributes.job.step, self.name, *(child.get_csig() for child in self.children())]))

    def retrieve_from_cache(self) -> bool:
        cache = self.get_build_env().get_CacheDir()
        if self.nocache or not cache.is_enabled():
            return False
        entry = Path(cache.cachepath(self)[1])
        content = _unseal(entry)
        cache.requests += 1
        if content is None:
            cache.CacheDebug("CacheRetrieve(%s):  %s not in cache\n", self, entry)
            return False
        cache.hits += 1
        cache.CacheDebug("CacheRetrieve(%s):  retrieving from %s\n", self, entry)
        if SCons.Action.execute_actions:
            try:
                write_whole(Path(self.get_abspath()), content)
            except Error:
                return False  # the step runs, and says what is wrong with the disk
            with contextlib.suppress(OSError):
                os.utime(entry)  # for whoever prunes the cache by age
        if SCons.Action.print_actions:
            print(f"Retrieved `{self}' from cache\n", end="")
        return True

    def push_to_cache(self) -> None:
        """Writers may race: each renames a whole entry into place, over a corrupt one too."""
        cache = self.get_build_env().get_CacheDir()
        if self.nocache or not cache.is_enabled() or cache.is_readonly() or not SCons.Action.execute_actions:
            return
        entry = Path(cache.cachepath(self)[1])
        cache.CacheDebug("CachePush(%s):  pushing to %s\n", self, entry)
        try:
            content = Path(self.get_abspath()).read_bytes()
            entry.parent.mkdir(parents=True, exist_ok=True)
            write_whole(entry, _seal(entry, content) + content)
        except (OSError, Error) as error:
            SCons.Warnings.warn(SCons.Warnings.CacheWriteErrorWarning, f"cannot copy {self} to the cache: {error}")

    def visited(self) -> None:
        if SCons.CacheDir.cache_force and self.exists() and self.executor is not None:
            self.push_to_cache()  # ahead of SCons, whose entry would have no seal
        super().visited()


def _seal(entry: Path, content: bytes) -> bytes:
    return _ENTRY_FORMAT + hashlib.sha1(entry.name.encode() + content, usedforsecurity=False).digest()


def _unseal(entry: Path) -> bytes | None:
    try:
        data = entry.read_bytes()
    except OSError:
        return None
    return data[_SEAL_SIZE:] if data[:_SEAL_SIZE] == _seal(entry, data[_SEAL_SIZE:]) else None
