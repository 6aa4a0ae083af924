"""Reads a script's info in a worker, where damaged bitcode cannot take the caller down."""

from __future__ import annotations

from pathlib import Path

from rsbuild.model.script import ScriptInfo
from rsbuild.toolchain import pool

# LLVM's reader trusts what it reads. It is quick, unless damage sends it round in circles.
DAMAGED_BITCODE = pool.Suspicion("the bitcode is damaged", "compile the script again, or restore the file", seconds=60)


def read_info(path: Path, bits: int | None) -> ScriptInfo:
    return pool.run("info", path, _read, path, bits, suspicion=DAMAGED_BITCODE)


def _read(path: Path, bits: int | None) -> ScriptInfo:
    from rsbuild.frontend.bitcode.read import read_script

    return read_script(path, bits)[0]
