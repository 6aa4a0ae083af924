"""Uses the folder that CacheDir() names as rsbuild's cache, and obeys SCons' --cache-* options."""

from __future__ import annotations

import contextlib
import json
from pathlib import Path

from SCons.CacheDir import CacheDir
from SCons.Environment import Environment
from SCons.Script import GetOption

from rsbuild.build.cache import Cache
from rsbuild.build.graph import Contents
from rsbuild.errors import Error
from rsbuild.files import write_whole
from rsbuild.scons.files import BuildFile

_CONFIG = {"prefix_len": 2}  # the length of the subfolders' names


class LocklessCacheDir(CacheDir):  # type: ignore[misc]
    """SCons' own class writes a lock file in order to read `config`, and stops if it cannot, or if one was left.

    `custom_class` is the public way to change that, but SCons reads and creates `config` in its constructor, with no
    method to override. So this one does both. The file is for the build's other targets, which SCons caches itself.
    """

    def __init__(self, path: str | None) -> None:
        super().__init__(None)
        self.path, self.config = path, dict(_CONFIG)
        if path is None:
            return
        config = Path(path, "config")
        try:
            self.config["prefix_len"] = int(json.loads(config.read_bytes())["prefix_len"])
        except (OSError, ValueError, LookupError, TypeError):
            if self.is_enabled() and not self.is_readonly() and not GetOption("no_exec"):
                with contextlib.suppress(OSError, Error):
                    config.parent.mkdir(parents=True, exist_ok=True)
                    write_whole(config, json.dumps(_CONFIG))


class SharedResults:
    def __init__(self, env: Environment) -> None:
        self._folder = env.get_CacheDir()
        self.is_enabled = bool(self._folder.is_enabled())
        self.is_writable = self.is_enabled and not (self._folder.is_readonly() or GetOption("no_exec"))

    def get(self, key: str, targets: dict[str, BuildFile]) -> Contents:
        """Empty if the cache does not have them."""
        contents = Cache(Path(self._folder.path)).get(key) or {}
        self._folder.requests += len(targets)
        self._folder.hits += len(targets) if contents else 0
        outcome = "retrieving from %s" if contents else "%s not in cache"
        for file in targets.values():
            self._folder.CacheDebug(f"CacheRetrieve(%s):  {outcome}\n", file.node, key)
        return contents

    def put(self, key: str, targets: dict[str, BuildFile], contents: Contents) -> None:
        for file in targets.values():
            self._folder.CacheDebug("CachePush(%s):  pushing to %s\n", file.node, key)
        Cache(Path(self._folder.path)).put(key, contents)
