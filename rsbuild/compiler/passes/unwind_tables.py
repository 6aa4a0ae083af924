"""Lets a crash report or a profiler find the caller of every function."""

from __future__ import annotations

from rsbuild.compiler.ir.module import Module


def add_unwind_tables(module: Module) -> None:
    """Scripts throw nothing, so LLVM would otherwise write no tables. This changes none of the code."""
    for function in module.definitions():
        if "uwtable" not in function.attributes:
            function.attributes = function.attributes.plus("uwtable")
