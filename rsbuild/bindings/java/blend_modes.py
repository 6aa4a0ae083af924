"""The members that ScriptIntrinsicBlend has for each way to blend."""

from __future__ import annotations

from rsbuild.bindings.java.source_text import Lines, method
from rsbuild.runtime.intrinsics import BLEND_MODES

_OPERANDS = "Allocation source, Allocation destination"


def members() -> dict[str, Lines]:
    lines: Lines = []
    for number, mode in enumerate(BLEND_MODES):
        name = mode.title().replace("_", "")
        lines += method(f"public void forEach{name}({_OPERANDS})", f"launch({number}, source, destination, null);")
        lines += method(
            f"public void forEach{name}({_OPERANDS}, Script.LaunchOptions options)",
            f"launch({number}, source, destination, options);",
        )
        lines += method(f"public Script.KernelID getKernelID{name}()", f"return kernel({number}, READS | WRITES);")
    return {"blend modes": lines}
