"""Gives a module that was compiled from source the form that a front end's optimiser would have given it.

Such a module comes unoptimised, so that sloppy C could be given its meaning first. But it keeps every variable in
memory, and `expand` can only see which fields an accumulator has once they are plain values.
"""

from __future__ import annotations

from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.text import to_text
from rsbuild.toolchain import llvm

# Each works within one function, so every symbol and signature stays as the script's record names it.
_PASSES = ("sroa", "instruction_combine", "simplify_cfg")


def tidy_source(module: Module) -> None:
    with llvm.Unit.generated(to_text(module)) as unit:
        unit.optimize(_PASSES)
        module.replace_contents(parse(unit.text()))
