"""Builds in this process, with this user's cache, and lays the results out as files that can be loaded."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import shutil
import tempfile
import time
from functools import cache
from pathlib import Path

import platformdirs

from rsbuild.build.cache import ENTRIES, Cache
from rsbuild.build.driver import DirectDriver
from rsbuild.build.fingerprint import Tools, file_sha1, sha1
from rsbuild.build.graph import Subject
from rsbuild.build.staleness import ORIGINS, origin
from rsbuild.errors import Error, InputError
from rsbuild.files import write_whole
from rsbuild.frontend.bitcode.container import script_name
from rsbuild.frontend.kinds import SourceContext
from rsbuild.frontend.locate import ScriptInput
from rsbuild.model.configuration import Configuration
from rsbuild.model.flavor import STANDALONE
from rsbuild.model.manifest import dump_versioned
from rsbuild.model.record import load_info
from rsbuild.model.script import ScriptInfo
from rsbuild.model.target import Target

_FOLDERS = "libraries-1"
_MODULE = "module.ll"
_DAY_SECONDS = 24 * 3600
_UNUSED_SECONDS = 30 * _DAY_SECONDS


def built_library(script: Path | ScriptInput, config: Configuration) -> tuple[Path, ScriptInfo]:
    """Beside the library are its manifest, its unstripped copy, its report and any header."""
    driver = new_driver()
    source, context = _located(script, config.target)
    subject = driver.build_library(source, config, context)
    name = subject.config.flavor.library_name(subject.script)
    origins = dump_versioned({"libraries": {name: origin(source, subject, driver.tools.memo)}})
    folder = _folder_with(driver.products | {ORIGINS: origins, _MODULE: driver.content("module", subject)})
    return folder / name, load_info(driver.content("record", subject).decode())


def module_of(library: Path) -> Path:
    """The file with the code, as text, that a library from `built_library` was built from."""
    return library.with_name(_MODULE)


def script_info(script: Path | ScriptInput, target: Target) -> tuple[ScriptInfo, Path]:
    """What the script exports, and the file with its code as text."""
    driver, (source, context) = new_driver(), _located(script, target)
    subject = Subject(script_name(source), source, target.bits, Configuration(target), context=context)
    folder = _folder_with({_MODULE: driver.content("module", subject)})
    return load_info(driver.content("record", subject).decode()), folder / _MODULE


def system_library(name: str, target: Target, exports: list[str]) -> Path:
    """Stands in for one of Android's libraries, with as much of our runtime as `exports` asks for."""
    subject = Subject(name, Path(name), target.bits, Configuration(target, STANDALONE))
    return _folder_with({name: new_driver().content("stand-in", subject, exports=exports)}) / name


def new_driver() -> DirectDriver:
    return DirectDriver(_tools(_root()), Cache(_root()))


def _located(script: Path | ScriptInput, target: Target) -> tuple[Path, SourceContext]:
    return (script, SourceContext()) if isinstance(script, Path) else (script.file(target.bits), script.context)


def _root() -> Path:
    root = Path(os.environ.get("RSBUILD_CACHE") or platformdirs.user_cache_dir("rsbuild")).absolute()
    if root.is_file():
        raise InputError("the cache must be a folder, and this is a file", "RSBUILD_CACHE moves it", root)
    return root


@cache
def _tools(root: Path) -> Tools:
    return Tools(root / _FOLDERS / "tools.json")


@cache
def _private_root() -> Path:
    """For when the cache is read-only. It lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="rsbuild-cache-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _folder_with(files: dict[str, bytes]) -> Path:
    """A folder that is named after its content, so that any number of processes may fill it at once."""
    digests = {name: sha1(content) for name, content in files.items()}

    def fill(parent: Path) -> Path:
        folder = parent / sha1(json.dumps(digests, sort_keys=True))
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            if file_sha1(folder / name) != digests[name]:
                write_whole(folder / name, content)
        with contextlib.suppress(OSError):
            os.utime(folder)
        return folder

    try:
        folder = fill(_root() / _FOLDERS)
    except (OSError, Error):
        return fill(_private_root())
    _prune(_root())
    return folder


def _prune(root: Path) -> None:
    """Once a day, removes what has gone unused for a month."""
    stamp, now = root / _FOLDERS / "pruned", time.time()
    with contextlib.suppress(OSError):
        if stamp.exists() and stamp.stat().st_mtime > now - _DAY_SECONDS:
            return
        stamp.touch()
        for path in [*root.glob(ENTRIES), *root.glob(f"{_FOLDERS}/*")]:
            if path.stat().st_mtime < now - _UNUSED_SECONDS:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
