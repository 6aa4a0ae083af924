"""Rebuilds a function one instruction at a time."""

from __future__ import annotations

from collections.abc import Callable

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.values import Value


def rewrite(module: Module, function: Function, rule: Callable[[Builder, Instruction], Value]) -> None:
    """`rule` emits either the instruction itself or code in its place, and returns the value that its users get.

    That code may hold a copy of the instruction but not the original, as every use of that is replaced.
    """
    replacements: dict[Value, Value] = {}
    for block in function.blocks:
        instructions, block.instructions = block.instructions, []
        builder = Builder(module, function, block)
        for old in instructions:
            if (new := rule(builder, old)) is not old:
                replacements[old] = new
    function.substitute(replacements)
