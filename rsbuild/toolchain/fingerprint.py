"""The SHA-1 of everything that shapes each step's output. Builds, cache keys and manifests all take it from here."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import json
import os
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

from rsbuild.configuration import Configuration
from rsbuild.errors import InputError
from rsbuild.files import write_whole
from rsbuild.toolchain import zig
from rsbuild.toolchain.linker import host_libraries

Table = dict[str, str]  # name: SHA-1

UNREADABLE = "unreadable"
_MEMO_FORMAT = 1
_PACKAGE = Path(__file__).parents[1]
SHARED_CODE = ("configuration.py", "errors.py", "files.py", "options.py", "script.py", "steps.py", "bitcode/record.py")
_LINKING = ("toolchain/linker.py", "toolchain/strip.py", "toolchain/zig.py")
_STANDALONE = ("runtime", "abi.py", "ir", "toolchain/llvm.py", "toolchain/zig.py")

# The files and folders of rsbuild that each step runs. A test holds this to what the steps really import.
CODE = {
    "info": ("bitcode", "abi.py", "ir", "toolchain/llvm.py"),
    "expand": ("passes", "builtins", "demangling.py", "abi.py", "ir", "toolchain/llvm.py"),
    "internalize": ("passes/internalize.py", "ir"),
    "compile": ("lower.py", "passes", "builtins", "demangling.py", "bitcode", "abi.py", "ir", "toolchain/llvm.py"),
    "kit": ("kit.py", *_LINKING, "toolchain/helpers", "elf"),
    "link": _LINKING,
    "standalone": _STANDALONE,
    "check": ("elf", "manifest.py"),
}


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


def source_table(source: Path, bits: int) -> Table:
    return {f"{source.name} ({bits}-bit)": file_sha1(source)}


class Fingerprints:
    """Reads each file once, so an instance serves one build. `memo` is where the tools' SHA-1s are remembered."""

    def __init__(self, memo: Path, *, read_only: bool = False) -> None:
        self._memo, self._read_only = memo, read_only
        self._file = cache(file_sha1)
        self.step = cache(self._step)

    def library(self, config: Configuration) -> Table:
        """All that shapes a library, apart from its source."""
        table = {f"target file {config.target.file.name}": self._file(config.target.file)} if config.target.file else {}
        for step in ("info", "expand", "internalize", "compile", "kit", "link"):
            table |= self.step(step, config)
        return table | _code("check")

    def _step(self, step: str, config: Configuration) -> Table:
        """All that shapes one step's output, apart from the files that the step is given."""
        llvm, linker = ({name: self.tools[name]} for name in ("LLVM", "linker"))
        target = {f"target {config.target.name}": sha1(json.dumps(config.target.settings()))}
        flavor = {f"flavor {config.flavor}": sha1(config.flavor)}
        runtime = config.runtime_files
        own_runtime = _code("standalone") | llvm if config.standalone else {}
        match step:
            case "info" | "expand":  # LLVM inlines the calls in OpenCL kernels
                return _code(step) | llvm
            case "internalize":
                return _code(step)
            case "compile":
                options = {"options": sha1(json.dumps(vars(config.options)))}
                return _code(step) | llvm | target | options | self._files(runtime.core, runtime.relaxed_core)
            case "kit":
                return _code(step) | linker | target | flavor | own_runtime
            case "link":
                system = () if config.target.is_android else host_libraries()
                libraries = self._files(runtime.support, runtime.compiler_rt, *system)
                return _code(step) | linker | target | flavor | own_runtime | libraries
            case "header":
                return _code("standalone")
            case _:
                return self.library(config)

    def _files(self, *paths: Path | None) -> Table:
        return {f"{path.parent.name}/{path.name}": self._file(path) for path in paths if path}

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
            status = path.stat()
            key = f"{name} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            table[name] = current[key] = remembered.get(key) or file_sha1(path)
        if current != remembered and not self._read_only:
            self._memo.parent.mkdir(parents=True, exist_ok=True)
            write_whole(self._memo, json.dumps({"format": _MEMO_FORMAT, "sha1": current}))
        return table


def _llvm_library() -> Path:
    package = importlib.util.find_spec("llvmlite")
    folder = Path(package.origin).with_name("binding") if package and package.origin else None
    for path in sorted(folder.glob("*llvmlite.*")) if folder else ():
        return path
    raise InputError("LLVM is missing: the llvmlite package is not installed", "run `pip install llvmlite`")


@cache
def _code(*parts: str) -> Table:
    return {f"rsbuild {part}": sha1("".join(map(_tree_sha1, (*SHARED_CODE, *CODE[part])))) for part in parts}


@cache
def _tree_sha1(entry: str) -> str:
    digest = hashlib.sha1(usedforsecurity=False)
    for name in sorted(_files_in(entry)):
        content = (_PACKAGE / name).read_bytes()
        digest.update(f"{name} {len(content)} ".encode() + content)
    return digest.hexdigest()


def _files_in(entry: str) -> Iterator[str]:
    if (_PACKAGE / entry).is_dir():
        for name in os.listdir(_PACKAGE / entry):  # noqa: PTH208 - only the names are needed
            if name != "__pycache__" and not name.startswith("."):
                yield from _files_in(f"{entry}/{name}")
    else:
        yield entry
