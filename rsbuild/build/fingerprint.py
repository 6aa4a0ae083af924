"""The SHA-1s of files, of rsbuild's own code and of the tools that it runs."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import json
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

from rsbuild.errors import InputError
from rsbuild.files import write_whole
from rsbuild.model.target import Target
from rsbuild.toolchain import zig
from rsbuild.toolchain.linker import host_libraries

Table = dict[str, str]  # name: SHA-1

UNREADABLE = "unreadable"
_MEMO_FORMAT = 1
_BLOCK_BYTES = 1 << 16
_PACKAGE = Path(__file__).parents[1]
# Beside Python's own cache, so that a new output folder need not read the tools again. No hash covers that folder.
_INSTALLATIONS_MEMO = _PACKAGE / "__pycache__" / "tools.json"
_tool_stamps: dict[str, tuple[int, ...]] = {}


def sha1(content: bytes | str) -> str:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()


def file_sha1(path: str | Path) -> str:
    """Always of the content: a size and a timestamp can stay the same when a file is swapped."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - it may be a string
            digest = hashlib.sha1(usedforsecurity=False)
            while block := file.read(_BLOCK_BYTES):  # hashlib.file_digest clears a large buffer for each small file
                digest.update(block)
            return digest.hexdigest()
    except OSError:
        return UNREADABLE


@cache
def own_code() -> Table:
    """One hash of every file in the package, so that no step can run code that its fingerprint lacks."""
    digest = hashlib.sha1(usedforsecurity=False)
    for name in sorted(_files_in(_PACKAGE)):
        path = f"{_PACKAGE}/{name}"
        _tool_stamps[path] = _stamp(path)
        digest.update(f"{name} {file_sha1(path)}\n".encode())
    return {"rsbuild": digest.hexdigest()}


def changed_tool() -> Path | None:
    """A file of rsbuild, LLVM, the linker or the C library that is no longer the one that this process hashed.

    Steps cannot be handed the bytes of these, so a result counts only if none has changed by the time that it is ready.
    """
    return next((Path(name) for name, stamp in _tool_stamps.copy().items() if _stamp(name) != stamp), None)


def _package(name: str) -> list[str]:
    spec = importlib.util.find_spec(name)
    if not spec or not spec.origin:
        raise InputError(f"the {name} package is not installed", "run `pip install --force-reinstall rsbuild`")
    folder = _watched(Path(spec.origin)).parent  # an installer that replaces any file replaces this one
    return [f"{folder}/{file}" for file in sorted(_files_in(folder)) if not file.startswith("tests/")]


def _linker() -> list[str]:
    """clang and lld, and the headers that come with clang."""
    headers = zig.executable().parent / "lib" / "include"
    return [str(_watched(zig.executable())), *(f"{headers}/{name}" for name in sorted(_files_in(headers)))]


# The files of each tool. Every step depends on the Python libraries, and it names any others.
TOOLS: dict[str, Callable[[], list[str]]] = {
    "Python libraries": lambda: [*_package("elftools"), *_package("pycxxfilt")],
    "LLVM": lambda: _package("llvmlite"),
    "linker": _linker,
}
_C_LIBRARY = "C library"  # this machine's, which only matters to a target that is not Android's


class Tools:
    """The tools' SHA-1s. `memo` is the file in which they are remembered."""

    def __init__(self, memo: Path, *, read_only: bool = False) -> None:
        self.memo, self._read_only = memo, read_only

    def fingerprint(self, names: Sequence[str], target: Target) -> Table:
        table = {name: self.sha1s[name] for name in ("Python libraries", *names) if name != _C_LIBRARY}
        return table | _host_libraries() if _C_LIBRARY in names and not target.is_android else table

    @cached_property
    def sha1s(self) -> Table:
        """These are hundreds of megabytes, so they are read again only when an inode has changed.

        Unlike the modification time, the inode's change time cannot be set back. Windows gives the time of creation in
        its place, which still tells apart all that an installer writes, as that makes new files.
        """
        own, shared = _read_memo(self.memo), _read_memo(_INSTALLATIONS_MEMO)
        table, current, fresh = {}, {}, {}
        for name, list_files in TOOLS.items():
            files = list_files()
            inodes = [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, files)]
            key = f"{name} {sha1(repr(inodes))}"
            if key not in own and key not in shared:
                fresh[key] = sha1(" ".join(map(file_sha1, files)))
            table[name] = current[key] = (fresh | shared | own)[key]
        if current != own:
            self._remember(self.memo, current)
        if fresh:
            self._remember(_INSTALLATIONS_MEMO, {key: shared[key] for key in current.keys() & shared} | fresh)
        return table

    def _remember(self, memo: Path, sha1s: Table) -> None:
        if not self._read_only:
            with contextlib.suppress(OSError, InputError):  # a read-only folder only costs time
                memo.parent.mkdir(parents=True, exist_ok=True)
                write_whole(memo, json.dumps({"format": _MEMO_FORMAT, "sha1": sha1s}))


def _read_memo(path: Path) -> Table:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        memo = json.loads(path.read_bytes())
        if memo["format"] == _MEMO_FORMAT:
            return dict(memo["sha1"])
    return {}


@cache
def _host_libraries() -> Table:
    return {short_name(path): file_sha1(_watched(path)) for path in host_libraries()}


def short_name(path: Path) -> str:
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
