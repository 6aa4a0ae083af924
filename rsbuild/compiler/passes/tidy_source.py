"""Gives a module that was compiled from source the form that a front end's optimiser would have given it.

Such a module comes unoptimised, so that sloppy C could be given its meaning first. But it keeps every variable in
memory, and `expand` can only see which fields an accumulator has once they are plain values.

OpenCL gets the whole optimiser. A private array must be taken apart before its kernel is cut at barriers, or it is left
in memory for good, and for that the loops over it must be unrolled.
"""

from __future__ import annotations

from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.text import to_text
from rsbuild.model.script import ScriptInfo
from rsbuild.toolchain import llvm

# Each works within one function, so every symbol and signature stays as the script's record names it.
_PASSES = ("sroa", "instruction_combine", "simplify_cfg")


def tidy_source(module: Module, info: ScriptInfo) -> None:
    with llvm.Unit.generated(to_text(module)) as unit:
        if info.group_kernels:
            unit.optimize(level=2)
        else:
            unit.optimize(_PASSES)
        module.replace_contents(parse(unit.text()))
