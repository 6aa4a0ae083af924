"""The clang and lld inside the ziglang wheel's one binary."""

from __future__ import annotations

import importlib.util
import os
import subprocess
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

from rsbuild.errors import InputError, InternalError
from rsbuild.files import write_whole
from rsbuild.model.target import Target

_REINSTALL = "run `pip install --force-reinstall ziglang` in rsbuild's environment"


@cache
def executable() -> Path:
    package = importlib.util.find_spec("ziglang")
    if not package or not package.origin:
        raise InputError("the linker is missing: the ziglang package is not installed", _REINSTALL)
    return Path(package.origin).with_name("zig" + sysconfig.get_config_var("EXE"))


@dataclass(frozen=True)
class Outcome:
    command: list[str]
    status: int
    output: bytes
    messages: str

    def require_success(self) -> Outcome:
        if self.status:
            details = f"{subprocess.list2cmdline(self.command)}\n{self.messages}".strip()
            raise InternalError(f"{self.command[1]} failed with status {self.status}", details)
        return self


def run(tool: str, arguments: Sequence[str | Path], source: str = "") -> Outcome:
    """Runs `clang` or `ld.lld`, with no shell and none of the variables that would change its output."""
    command = [str(executable()), tool, *map(str, arguments)]
    with start(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        output, messages = process.communicate(source.encode())
    return Outcome(command, process.returncode, output, messages.decode(errors="replace"))


def start(command: list[str], *, stdin: int | IO[bytes], stderr: int | IO[bytes]) -> subprocess.Popen[bytes]:
    essentials = {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
    try:
        return subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, env=essentials)
    except OSError as error:
        raise InputError(f"cannot start {command[1]}: {error.strerror}", _REINSTALL, executable()) from None


def machine_flags(triple: str, cpu: str, features: str) -> list[str]:
    """Names the CPU and features in LLVM's terms, which clang's driver spells differently for each architecture."""
    settings = ["-target-cpu", cpu]
    for feature in filter(None, features.split(",")):
        settings += ["-target-feature", feature]
    return [f"--target={triple}", *(word for setting in settings for word in ("-Xclang", setting))]


def compile_c(source: Path, out: Path, target: Target, flags: Sequence[str] = ()) -> None:
    """Compiles one of our own freestanding C files. Its symbols are hidden unless it says otherwise."""
    features = target.full_precision_features or target.features
    arguments = [
        *machine_flags(target.triple, target.cpu, features),
        *("-std=c11", "-O2", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections"),
        *("-ffreestanding", "-nostdinc", "-isystem", str(executable().parent / "lib" / "include")),
        *("-fno-stack-protector", "-fno-ident", "-ffp-contract=off", f"-ffile-prefix-map={source.parent}=."),
        "-fasynchronous-unwind-tables",  # for crash reports; freestanding code has none by default
        *("-mno-outline-atomics", "-Wno-option-ignored"),  # they would need helpers on arm64
        *(*flags, "-c", str(source), "-o", "-"),
    ]
    write_whole(out, run("clang", arguments).require_success().output)
