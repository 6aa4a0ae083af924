"""The ways in which passes change the instructions of a block."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import VOID
from rsbuild.compiler.ir.values import Value

Rule = Callable[[Builder, Instruction], Value | None]


def rewrite(
    module: Module,
    function: Function,
    rule: Rule,
    kind: type[Builder] = Builder,
    only: Collection[Value] | None = None,
) -> None:
    """Rebuilds a function one instruction at a time, with a new builder of that kind for each block.

    `rule` emits either the instruction itself or code in its place, and returns the value that its users get.
    That code may hold a copy of the instruction but not the original, as every use of that is replaced.
    If the rule returns None, users are left as they are.
    Given `only`, the rule sees just those instructions, and the rest stay. With none, the body is not even parsed.
    """
    if only is not None and not only:
        return
    chosen = set(function.instructions() if only is None else only)
    replacements: dict[Value, Value] = {}
    for block in [block for block in function.blocks if not chosen.isdisjoint(block.instructions)]:
        instructions, block.instructions = block.instructions, []
        builder = kind(module, function, block)
        for old in instructions:
            if old not in chosen:
                builder.block.instructions.append(old)
                continue
            builder.stand_for(old)
            new = rule(builder, old)
            if new is not None and new is not old:
                replacements[old] = new
    function.substitute(replacements)


@contextmanager
def inserting(module: Module, function: Function, block: Block, before: Instruction) -> Iterator[Builder]:
    """A builder for code that goes in front of one instruction of `block`."""
    at = block.instructions.index(before)
    block.instructions, rest = block.instructions[:at], block.instructions[at:]
    builder = Builder(module, function, block)
    yield builder
    builder.block.instructions += rest


@contextmanager
def branching(
    module: Module, function: Function, block: Block, old: Instruction
) -> Iterator[tuple[Builder, Callable[[Value], None]]]:
    """Replaces one instruction of `block` with code that may branch.

    Yields a builder at its place, and a function with which to end each path, given the result along that path.
    """
    at, rest = block.instructions.index(old), Block()
    block.instructions, rest.instructions = block.instructions[:at], block.instructions[at + 1 :]
    for successor in rest.successors:
        successor.replace_source(block, rest)
    builder, result = Builder(module, function, block), Instruction(Op.PHI, old.type)

    def arrive(value: Value) -> None:
        result.operands.append(value)
        result.blocks.append(builder.block)
        builder.jump(rest)

    yield builder, arrive
    function.blocks.append(rest)
    if old.type is not VOID:
        rest.instructions.insert(0, result)
        function.substitute({old: result})
