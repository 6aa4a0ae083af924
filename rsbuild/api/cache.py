"""Keeps built libraries, by the content of all that shaped them, for every process of this user."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import filelock
import platformdirs

from rsbuild.build import steps
from rsbuild.build.fingerprint import Fingerprints, changed_tool, file_sha1, sha1, source_table
from rsbuild.build.snapshot import snapshot
from rsbuild.build.sysroot import write_kit
from rsbuild.errors import InputError
from rsbuild.files import write_whole
from rsbuild.model.configuration import Configuration
from rsbuild.model.script import ScriptInfo
from rsbuild.model.target import Target
from rsbuild.toolchain import linker, pool

_FORMAT = "libraries-1"
_SEAL = "contents.json"
_UNUSED_SECONDS = 30 * 24 * 3600


def built_library(source: Path, config: Configuration) -> tuple[Path, ScriptInfo]:
    """The key and the build both read one copy of the inputs, so an edit meanwhile cannot come between them."""
    with snapshot() as copies:
        source, config = copies.take(source), copies.configuration(config)

        def build(folder: Path) -> None:
            steps.build_library(source, config.target, config.flavor, config.options, folder, config.runtime, _link_kit)

        folder = _entry(source_table(source, config.target.bits) | _fingerprints().library(config), build)
    return next(folder.glob("lib*.so")), steps.read_record(next(folder.glob("*.info.json")))


def module_of(library: Path) -> Path:
    """The file with the code, as text, that a library from `built_library` was built from."""
    return next(library.parent.glob("*.ll"))


def script_info(source: Path, target: Target) -> tuple[ScriptInfo, Path]:
    """What the script exports, and the file with its code as text."""
    with snapshot() as copies:
        source = copies.take(source)

        def build(folder: Path) -> None:
            pool.run("info", source, steps.info, source, target.bits, folder / "info.json", folder / "module.ll")

        folder = _entry(source_table(source, target.bits) | _fingerprints().step("info", Configuration(target)), build)
    return steps.read_record(folder / "info.json"), folder / "module.ll"


def system_library(name: str, target: Target, exports: list[str]) -> Path:
    """Stands in for one of Android's libraries, with as much of our runtime as `exports` asks for."""
    flavor = "standalone"

    def build(folder: Path) -> None:
        kit = _link_kit(target, flavor)
        linker.link([], folder / name, target, soname=name, kit=kit, flavor=flavor, exports=exports)

    config, fingerprints = Configuration(target, flavor), _fingerprints()
    key = {name: " ".join(exports)} | fingerprints.step("kit", config) | fingerprints.step("link", config)
    return _entry(key, build) / name


def _link_kit(target: Target, flavor: str) -> Path:
    """Compiling the runtime takes longer than most scripts do."""

    def build(folder: Path) -> None:
        pool.run("link kit", target.name, write_kit, folder, target, flavor)

    return _entry({"kit": flavor} | _fingerprints().step("kit", Configuration(target, flavor)), build)


def _root() -> Path:
    root = Path(os.environ.get("RSBUILD_CACHE") or platformdirs.user_cache_dir("rsbuild")).absolute()
    if root.is_file():
        raise InputError("the cache must be a folder, and this is a file", "RSBUILD_CACHE moves it", root)
    return root / _FORMAT


@cache
def _private_root() -> Path:
    """For the entries that cannot go into the shared cache. It lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="rsbuild-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _fingerprints() -> Fingerprints:
    return _fingerprints_for(_root())


@cache
def _fingerprints_for(root: Path) -> Fingerprints:
    return Fingerprints(root / "tools.json")


def _contents(folder: Path) -> str:
    return json.dumps({path.name: file_sha1(path) for path in sorted(folder.iterdir()) if path.name != _SEAL})


def _entry(key: dict[str, str], build: Callable[[Path], None]) -> Path:
    """A folder that `build` has filled. It is a private one if the cache is read-only, or the tools have changed."""
    shared = _root() / sha1(json.dumps(key, sort_keys=True))
    if _is_whole(shared):
        with contextlib.suppress(OSError):
            os.utime(shared)
        return shared
    if not changed_tool():
        with contextlib.suppress(OSError):
            if _fill(shared, build, is_valid=lambda: not changed_tool()):
                _prune(shared.parent)
                return shared
    private = _private_root() / shared.name
    _fill(private, build, is_valid=lambda: True)
    return private


def _is_whole(folder: Path) -> bool:
    try:
        return (folder / _SEAL).read_bytes() == _contents(folder).encode()
    except OSError:
        return False


def _fill(folder: Path, build: Callable[[Path], None], is_valid: Callable[[], bool]) -> bool:
    """Makes an entry again if it is unfinished or damaged. Its seal comes last."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.with_suffix(".lock")):
        if _is_whole(folder):  # another process built it while we waited
            return True
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        build(folder)
        if valid := is_valid():
            write_whole(folder / _SEAL, _contents(folder))
        return valid


def _prune(root: Path) -> None:
    """Once a day, removes the entries that have gone unused for a month."""
    stamp, now = root / "pruned", time.time()
    with contextlib.suppress(OSError):
        if stamp.exists() and stamp.stat().st_mtime > now - 24 * 3600:
            return
        stamp.touch()
        for folder in root.iterdir():
            if folder.is_dir() and folder.stat().st_mtime < now - _UNUSED_SECONDS:
                shutil.rmtree(folder)
                folder.with_suffix(".lock").unlink(missing_ok=True)
