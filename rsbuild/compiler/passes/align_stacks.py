"""Aligns the stack of widened rows for their registers.

A caller aligns it to 16 bytes, and LLVM leaves it so. Wider registers that are spilled there straddle cache lines or
not by chance, which can double a kernel's time.
"""

from __future__ import annotations

from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.passes.rows import GROUP_FUNCTION, MAIN_ROW
from rsbuild.model.target import Target

_CALLERS_ALIGNMENT = 16


def align_stacks(module: Module, target: Target) -> None:
    """A group function counts too, as its rows are merged into it."""
    size = target.vector_bits // 8
    for function in module.definitions() if size > _CALLERS_ALIGNMENT else ():
        if MAIN_ROW in function.attributes or GROUP_FUNCTION in function.attributes:
            function.attributes = function.attributes.plus(f"alignstack({size})").with_text("stackrealign", "true")
