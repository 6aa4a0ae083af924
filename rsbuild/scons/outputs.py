"""Files that rsbuild writes. SCons would trust them, and their copies in a CacheDir, unseen; we do not."""

from __future__ import annotations

import json
from pathlib import Path

import SCons.Action
import SCons.CacheDir
import SCons.Warnings
from SCons.Node.FS import File

from rsbuild.build.fingerprint import first_sha1, sha1
from rsbuild.errors import Error
from rsbuild.scons.cache import read_entry, renew_entry, write_entry


def path_of(node: File) -> Path:
    """Where the node's content is: from the top folder, which is the current one while jobs run."""
    return Path((node if node.has_builder() else node.srcnode().rfile()).get_internal_path())


class Output(File):  # type: ignore[misc]
    __slots__ = ()

    def get_csig(self) -> str:
        """SCons records the hash that steps hold their inputs to, and not that of a later look at the file."""
        signature = self.get_ninfo().csig = first_sha1(self.get_abspath())
        return signature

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
        job = self.attributes.job
        inputs = [(source.name, first_sha1(path_of(source))) for source in self.sources]
        return sha1(json.dumps([job.step, self.name, inputs, job.dependencies()]))

    def retrieve_from_cache(self) -> bool:
        cache = self.get_build_env().get_CacheDir()
        if self.nocache or not cache.is_enabled() or self.islink():  # after a partial hit, SCons would unlink it
            return False
        entry = Path(cache.cachepath(self)[1])
        content = read_entry(entry)
        cache.requests += 1
        if content is None:
            cache.CacheDebug("CacheRetrieve(%s):  %s not in cache\n", self, entry)
            return False
        cache.hits += 1
        cache.CacheDebug("CacheRetrieve(%s):  retrieving from %s\n", self, entry)
        if SCons.Action.execute_actions:
            try:
                self.attributes.folder.write(self, content)
            except (Error, OSError):
                return False  # the step runs, and says what is wrong
            renew_entry(entry)
        if SCons.Action.print_actions:
            print(f"Retrieved `{self}' from cache\n", end="")
        return True

    def push_to_cache(self) -> None:
        cache = self.get_build_env().get_CacheDir()
        if self.nocache or not cache.is_enabled() or cache.is_readonly() or not SCons.Action.execute_actions:
            return
        entry = Path(cache.cachepath(self)[1])
        cache.CacheDebug("CachePush(%s):  pushing to %s\n", self, entry)
        try:
            content = Path(self.get_abspath()).read_bytes()
            if sha1(content) == self.get_csig():  # nobody has touched it since its step
                write_entry(entry, content)
        except (OSError, Error) as error:
            SCons.Warnings.warn(SCons.Warnings.CacheWriteErrorWarning, f"cannot copy {self} to the cache: {error}")

    def visited(self) -> None:
        if SCons.CacheDir.cache_force and self.exists() and self.executor is not None:
            self.push_to_cache()  # ahead of SCons, whose entry would have no seal
        super().visited()
