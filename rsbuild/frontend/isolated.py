"""Reads a script's info in a worker, where damaged bitcode cannot take the caller down."""

from __future__ import annotations

from pathlib import Path

from rsbuild.model.script import ScriptInfo
from rsbuild.toolchain import pool


def read_info(path: Path, bits: int | None) -> ScriptInfo:
    return pool.run("info", path, _read, path, bits)


def _read(path: Path, bits: int | None) -> ScriptInfo:
    from rsbuild.frontend.bitcode.read import read_script

    return read_script(path, bits)[0]
