"""What the link step needs for `flavor=standalone`.

The order of the link is glue, script, runtime: markers in the first and the last bracket the script's variables.
"""

from __future__ import annotations

import re
import tempfile
from functools import cache
from pathlib import Path

from rsbuild.bindings.c.definitions import runtime_types, shared_types
from rsbuild.bindings.c.header import header_text
from rsbuild.bindings.c.interface import functions
from rsbuild.errors import InputError
from rsbuild.model.script import ScriptInfo
from rsbuild.model.target import Target
from rsbuild.toolchain import zig

__all__ = ["SOURCE", "compile_runtime", "exports", "glue_object", "header_text", "write_includes"]

SOURCE = Path(__file__).parents[2] / "runtime" / "c" / "runtime.c"


def write_includes(folder: Path, target: Target) -> None:
    """Writes the two generated headers that the runtime's source needs."""
    (folder / "rsbuild.h").write_text(shared_types(), encoding="utf-8")
    (folder / "abi.h").write_text(runtime_types(target), encoding="utf-8")


def compile_runtime(target: Target, out: Path) -> None:
    """One object serves every script. What a library exports of it is for the link to say."""
    with tempfile.TemporaryDirectory() as includes:
        write_includes(Path(includes), target)
        zig.compile_c(SOURCE, out, target, [f"-I{includes}", "-fvisibility=default", "-fno-strict-aliasing", "-Os"])


def exports(info: ScriptInfo) -> list[str]:
    return [function.name for function in functions(info)]


def glue_object(info: ScriptInfo, target: Target) -> bytes:
    from rsbuild.bindings.c import glue

    for name in (*info.exported_functions(), *(variable.name for variable in info.variables)):
        if name in _system_functions() or name.startswith("rsbuild_"):
            raise InputError(
                f"the script exports {name!r}, a name that the standalone runtime needs",
                "rename it in the script, or make it static",
            )
    return glue.glue_object(info, target)


@cache
def _system_functions() -> frozenset[str]:
    return frozenset(re.findall(r"(\w+)\(", SOURCE.with_name("system.h").read_text(encoding="utf-8")))
