"""Keeps built libraries, by the content of all that shaped them, for every process of this user."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import filelock
import platformdirs

from rsbuild import steps
from rsbuild.configuration import Configuration
from rsbuild.errors import InputError
from rsbuild.files import write_whole
from rsbuild.kit import write_kit
from rsbuild.script import ScriptInfo
from rsbuild.target import Target
from rsbuild.toolchain import linker, pool
from rsbuild.toolchain.fingerprint import Fingerprints, file_sha1, sha1, source_table

_FORMAT = "libraries-1"
_SEAL = "contents.json"
_UNUSED_SECONDS = 30 * 24 * 3600


def built_library(source: Path, config: Configuration) -> tuple[Path, ScriptInfo]:
    def build(folder: Path) -> None:
        steps.build_library(source, config.target, config.flavor, config.options, folder, config.runtime, _link_kit)

    folder = _entry(source_table(source, config.target.bits) | _fingerprints().library(config), build)
    return next(folder.glob("lib*.so")), steps.read_record(next(folder.glob("*.info.json")))


def script_info(source: Path, target: Target) -> tuple[ScriptInfo, Path]:
    """What the script exports, and the file with its code as text."""

    def build(folder: Path) -> None:
        pool.run("info", source, steps.info, source, target.bits, folder / "info.json", folder / "module.ll")

    key = source_table(source, target.bits) | _fingerprints().step("info", Configuration(target))
    folder = _entry(key, build)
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
    root = Path(os.environ.get("RSBUILD_CACHE") or platformdirs.user_cache_dir("rsbuild")).absolute() / _FORMAT
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the cache: {error.strerror}", "RSBUILD_CACHE moves it", root) from None
    return root


def _fingerprints() -> Fingerprints:
    return Fingerprints(_root() / "tools.json")


def _contents(folder: Path) -> str:
    return json.dumps({path.name: file_sha1(path) for path in sorted(folder.iterdir()) if path.name != _SEAL})


def _entry(key: dict[str, str], build: Callable[[Path], None]) -> Path:
    """A folder that `build` has filled. One that is unfinished or damaged is made again."""
    folder = _root() / sha1(json.dumps(key, sort_keys=True))
    with filelock.FileLock(folder.with_suffix(".lock")):
        with contextlib.suppress(OSError):
            if (folder / _SEAL).read_bytes() == _contents(folder).encode():
                os.utime(folder)
                return folder
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        build(folder)
        write_whole(folder / _SEAL, _contents(folder))
    _prune(folder.parent)
    return folder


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
