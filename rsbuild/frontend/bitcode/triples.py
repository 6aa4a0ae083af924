"""The triples that scripts are compiled for, and what each says about a module."""

from __future__ import annotations

import re
from typing import NamedTuple

from rsbuild.errors import InputError


class Dialect(NamedTuple):
    language: str
    bits: int
    data_layout: str  # for a module that states none


_SPIR_VECTORS = "v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
_DIALECTS = {
    "armv7-(none|unknown)-linux-gnueabi": Dialect("renderscript", 32, "e-p:32:32-i64:64-v128:64:128-n32-S64"),
    "aarch64-(none|unknown)-linux-gnueabi": Dialect("renderscript", 64, "e-m:e-i64:64-i128:128-n32:64-S128"),
    "spir(-.*)?": Dialect("opencl", 32, f"e-p:32:32-i64:64-{_SPIR_VECTORS}"),
    "spir64(-.*)?": Dialect("opencl", 64, f"e-i64:64-{_SPIR_VECTORS}"),
}


def dialect_of(triple: str) -> Dialect:
    for pattern, dialect in _DIALECTS.items():
        if re.fullmatch(pattern, triple):
            return dialect
    raise InputError(
        f"the module's triple is {triple!r}, which is neither RenderScript's nor SPIR"
        if triple
        else "the module names no target triple",
        "llvm-rs-cc writes armv7-none-linux-gnueabi or aarch64-none-linux-gnueabi, whatever the device; "
        "compile OpenCL C with `-target spir` or `-target spir64`",
    )
