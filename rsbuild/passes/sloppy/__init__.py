"""Gives one meaning, that of an arm64 processor, to what scripts do although C leaves it undefined.

This runs on the script's own code, before any optimiser sees it and before we add code of our own, whose promises
are true. What it adds is ordinary IR, so LLVM removes each guard that a value's range makes idle.
"""

from __future__ import annotations

from collections.abc import Iterable

from rsbuild.ir.code import Function
from rsbuild.ir.module import Module
from rsbuild.passes.sloppy.arithmetic import define_arithmetic
from rsbuild.passes.sloppy.arrays import freeze_stray_reads, pad_arrays
from rsbuild.passes.sloppy.promises import drop_promises, drop_promises_of
from rsbuild.passes.sloppy.unset import zero_unset_values


def define_sloppy_c(module: Module) -> None:
    drop_promises(module)
    pad_arrays(module)
    for function in module.definitions():
        zero_unset_values(module, function)
        define_arithmetic(module, function)
        freeze_stray_reads(module, function)


def define_library_arithmetic(module: Module, functions: Iterable[Function]) -> None:
    """The SDK's builtins are C too, and are handed the same numbers."""
    for function in functions:
        drop_promises_of(function)
        define_arithmetic(module, function)
