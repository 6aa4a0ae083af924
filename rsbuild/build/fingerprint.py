"""The SHA-1 of everything that shapes each step's output. Builds, cache keys and manifests all take it from here."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import json
import os
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path

from rsbuild.errors import InputError
from rsbuild.files import write_whole
from rsbuild.model.configuration import Configuration
from rsbuild.toolchain import zig
from rsbuild.toolchain.linker import host_libraries

Table = dict[str, str]  # name: SHA-1

UNREADABLE = "unreadable"
_MEMO_FORMAT = 1
_PACKAGE = Path(__file__).parents[1]
_first_sha1s: dict[str, str] = {}  # by absolute path
_tool_stamps: dict[str, tuple[int, ...]] = {}


def sha1(content: bytes | str) -> str:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()


def file_sha1(path: Path) -> str:
    """Always of the content: a size and a timestamp can stay the same when a file is swapped."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: hashlib.sha1(usedforsecurity=False)).hexdigest()
    except OSError:
        return UNREADABLE


def first_sha1(path: str | Path) -> str:
    """What the file held when this build first read it, or wrote it. Every key and record of a build uses this."""
    name = os.path.abspath(path)  # noqa: PTH100 - builds call this very often
    return _first_sha1s.get(name) or _first_sha1s.setdefault(name, file_sha1(Path(name)))


def remember(path: Path, digest: str) -> None:
    """This build has written the file."""
    _first_sha1s[os.path.abspath(path)] = digest  # noqa: PTH100


def forget_files() -> None:
    """Another build starts in the same process."""
    _first_sha1s.clear()


def source_table(source: Path, bits: int, read: Callable[[Path], str] = file_sha1) -> Table:
    return {f"{source.name} ({bits}-bit)": read(source)}


@cache
def own_code() -> Table:
    """One hash of every file in the package, so that no step can run code that its fingerprint lacks."""
    digest = hashlib.sha1(usedforsecurity=False)
    for name in sorted(_files_in(_PACKAGE)):
        content = _watched(_PACKAGE / name).read_bytes()
        digest.update(f"{name} {len(content)} ".encode() + content)
    return {"rsbuild": digest.hexdigest()}


def changed_tool() -> Path | None:
    """A file of rsbuild, LLVM, the linker or the C library that is no longer the one that this process hashed.

    Steps cannot work on copies of these, so a result counts only if none has changed by the time that it is ready.
    """
    return next((Path(name) for name, stamp in _tool_stamps.copy().items() if _stamp(name) != stamp), None)


class Fingerprints:
    """`memo` is where the tools' SHA-1s are remembered, and `read` gives those of the `runtime=` and target files."""

    def __init__(self, memo: Path, *, read_only: bool = False, read: Callable[[Path], str] = file_sha1) -> None:
        self._memo, self._read_only = memo, read_only
        self._file = read
        self._fixed = cache(self._settings_and_tools)

    def library(self, config: Configuration) -> Table:
        """All that shapes a library, apart from its source."""
        table = {f"target file {config.target.file.name}": self._file(config.target.file)} if config.target.file else {}
        for step in ("info", "compile", "kit", "link"):
            table |= self.step(step, config)
        return table

    def step(self, step: str, config: Configuration) -> Table:
        """All that shapes one step's output, apart from the files that the step is given."""
        runtime = config.runtime_files
        match step:
            case "check":  # it writes the manifest
                return self.library(config)
            case "compile":
                return self._fixed(step, config) | self._files(runtime.core, runtime.relaxed_core)
            case "link":
                return self._fixed(step, config) | self._files(runtime.support, runtime.compiler_rt)
            case _:
                return self._fixed(step, config)

    def _settings_and_tools(self, step: str, config: Configuration) -> Table:
        llvm, linker = ({name: self.tools[name]} for name in ("LLVM", "linker"))
        target = {f"target {config.target.name}": sha1(json.dumps(config.target.settings()))}
        flavor = {f"flavor {config.flavor}": sha1(config.flavor)}
        linking = own_code() | linker | target | flavor | (llvm if config.standalone else {})
        match step:
            case "info" | "expand":  # LLVM inlines the calls in OpenCL kernels
                return own_code() | llvm
            case "compile":
                return own_code() | llvm | target | {"options": sha1(json.dumps(vars(config.options)))}
            case "kit":
                return linking
            case "link":
                system = () if config.target.is_android else host_libraries()
                return linking | {_short_name(path): file_sha1(_watched(path)) for path in system}
            case _:
                return own_code()

    def _files(self, *paths: Path | None) -> Table:
        return {_short_name(path): self._file(path) for path in paths if path}

    @cached_property
    def tools(self) -> Table:
        """These are hundreds of megabytes, so they are read again only when their inode has changed.

        Unlike the modification time, the inode's change time cannot be set back.
        """
        remembered: Table = {}
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            memo = json.loads(self._memo.read_bytes())
            remembered = dict(memo["sha1"]) if memo["format"] == _MEMO_FORMAT else {}
        table, current = {}, {}
        for name, path in (("LLVM", _llvm_library()), ("linker", zig.executable())):
            status = _watched(path).stat()
            key = f"{name} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            table[name] = current[key] = remembered.get(key) or file_sha1(path)
        if current != remembered and not self._read_only:
            with contextlib.suppress(OSError, InputError):  # a read-only folder only costs time
                self._memo.parent.mkdir(parents=True, exist_ok=True)
                write_whole(self._memo, json.dumps({"format": _MEMO_FORMAT, "sha1": current}))
        return table


def _llvm_library() -> Path:
    package = importlib.util.find_spec("llvmlite")
    folder = Path(package.origin).with_name("binding") if package and package.origin else None
    for path in sorted(folder.glob("*llvmlite.*")) if folder else ():
        return path
    raise InputError("LLVM is missing: the llvmlite package is not installed", "run `pip install llvmlite`")


def _short_name(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def _watched(path: Path) -> Path:
    _tool_stamps.setdefault(str(path), _stamp(str(path)))
    return path


def _stamp(name: str) -> tuple[int, ...]:
    """Leaves out the inode's change time, which moves whenever an installer links the file into another place."""
    try:
        status = os.stat(name)  # noqa: PTH116 - this runs for every file of rsbuild after every step
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _files_in(folder: str | Path, prefix: str = "") -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if entry.name != "__pycache__" and not entry.name.startswith("."):
            if entry.is_dir():
                yield from _files_in(entry.path, f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name
