"""Barriers: calls of one marker, which the optimiser may neither copy nor move."""

from __future__ import annotations

from itertools import pairwise, takewhile

from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow, reverse_postorder
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import VOID
from rsbuild.model.mangling import prototype_of

_MARKER = "rsbuild.barrier"
_IMMOVABLE = Attributes("convergent", "noduplicate", "nomerge", "nounwind")
_SPELLINGS = ("barrier", "work_group_barrier", "wait_group_events")


def is_barrier(instruction: Instruction) -> bool:
    return instruction.callee == _MARKER


def has_barrier(block: Block) -> bool:
    return any(map(is_barrier, block.instructions))


def holds_only_barrier(block: Block) -> bool:
    return len(block.instructions) == 2 and is_barrier(block.instructions[0])


def find_barriers(function: Function) -> list[Block]:
    return [block for block in function.blocks if has_barrier(block)]


def mark_barriers(module: Module) -> None:
    """Replaces OpenCL's barriers. Their fences need no code, since one thread runs the whole group."""
    declared = (function.name for function in module.functions.values() if not function.is_defined)
    spellings = {name for name in declared if (prototype := prototype_of(name)) and prototype.name in _SPELLINGS}

    def rule(builder: Builder, old: Instruction) -> None:
        if old.callee not in spellings or old.type is not VOID:
            builder.emit(old)
        elif not any(map(is_barrier, builder.block.instructions[-1:])):  # two in a row are one
            builder.call(module.declare(_MARKER, VOID, [], _IMMOVABLE), [])

    for function in module.definitions():
        rewrite(module, function, rule)


def drop_last_barriers(function: Function) -> None:
    """Removes those after which a work-item does nothing that could show whether it waited.

    A kernel that is then left with one region may have its groups merged.
    """

    def is_idle(instruction: Instruction) -> bool:
        op = instruction.op
        return op.is_terminator or op.is_debug or op is Op.PHI or is_pure(instruction) or is_barrier(instruction)

    if not find_barriers(function):
        return
    flow = Flow(function)
    working = [block for block in flow.order if not all(map(is_idle, block.instructions))]
    start = Block()  # from which to walk back from all of those at once
    ahead_of_work = set(reverse_postorder(start, lambda b: working if b is start else flow.predecessors[b]))
    for block in find_barriers(function):
        if ahead_of_work.isdisjoint(block.successors):
            last = set(takewhile(is_idle, reversed(block.instructions)))
            block.instructions = [i for i in block.instructions if not (is_barrier(i) and i in last)]


def isolate_barriers(function: Function) -> None:
    """Gives each barrier a block of its own, between two blocks that it shares with no other edge."""
    for block in find_barriers(function):
        pieces, instructions, block.instructions = [block], block.instructions, []
        for instruction in instructions:
            if not is_barrier(instruction):
                pieces[-1].instructions.append(instruction)
            elif len(pieces) == 1 or pieces[-1].instructions:  # inlining may have put two in a row
                alone, after = Block(), Block()
                alone.instructions.append(instruction)
                pieces += [alone, after]
        for piece, following in pairwise(pieces):
            piece.instructions.append(Instruction(Op.BR, VOID, blocks=[following]))
        for successor in pieces[-1].successors:
            successor.replace_source(block, pieces[-1])
        position = function.blocks.index(block)
        function.blocks[position : position + 1] = pieces
