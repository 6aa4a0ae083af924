"""What the link step needs for `flavor=standalone`.

The order of the link is glue, script, runtime: markers in the first and the last bracket the script's variables.
"""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from rsbuild.bindings.c.header import header_text
from rsbuild.bindings.c.interface import functions
from rsbuild.errors import InputError
from rsbuild.model import abi
from rsbuild.model.script import ScriptInfo
from rsbuild.model.target import Target
from rsbuild.toolchain import zig

__all__ = ["SOURCE", "compile_runtime", "definitions", "exports", "glue_object", "header_text"]

SOURCE = Path(__file__).parents[2] / "runtime" / "c" / "runtime.c"


def definitions(target: Target) -> list[str]:
    """The compiler flags that give the C code this target's layouts."""
    allocation = abi.AllocationLayout(target)
    values = {
        "MAX_INPUTS": abi.MAX_INPUTS,
        "MAX_GROUP_ITEMS": abi.MAX_GROUP_ITEMS,
        "MAX_ALLOCATION_BYTES": abi.MAX_ALLOCATION_BYTES,
        "ALLOCATION_STATE_OFFSET": allocation.type,
        "ALLOCATION_LEVELS_OFFSET": allocation.data,
        "ALLOCATION_YUV_STEP_OFFSET": allocation.yuv_step,
        "CONTEXT_USER_DATA_OFFSET": abi.LaunchLayout(target.bits).user_data,
    }
    return [f"-D{name}={value}" for name, value in values.items()]


def compile_runtime(target: Target, out: Path) -> None:
    """One object serves every script. What a library exports of it is for the link to say."""
    zig.compile_c(
        SOURCE,
        out,
        target,
        [*definitions(target), "-fvisibility=default", "-fno-strict-aliasing", "-Os"],
    )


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
