"""Reads a script's info in a worker, where damaged bitcode cannot take the caller down."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from rsbuild.frontend.kinds import SourceContext, is_source
from rsbuild.toolchain import pool

if TYPE_CHECKING:
    from rsbuild.model.script import ScriptInfo

# LLVM's reader trusts what it reads. It is quick, unless damage sends it round in circles.
DAMAGED_BITCODE = pool.Suspicion("the bitcode is damaged", "compile the script again, or restore the file", seconds=60)


def read_info(path: Path, bits: int | None, context: SourceContext | None = None) -> ScriptInfo:
    if is_source(path):
        return pool.run("source", path, _compile, path, bits or 64, context or SourceContext())
    return pool.run("info", path, _read, path, bits, suspicion=DAMAGED_BITCODE)


def _compile(path: Path, bits: int, context: SourceContext) -> ScriptInfo:
    from rsbuild.frontend.pairing import compile_script

    return compile_script(path, [bits], context)[bits].info


def _read(path: Path, bits: int | None) -> ScriptInfo:
    from rsbuild.frontend.bitcode.read import read_script

    return read_script(path, bits)[0]
