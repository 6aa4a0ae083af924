"""Barriers: calls of one marker, which the optimiser may neither copy nor move."""

from __future__ import annotations

from itertools import pairwise

from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import VOID
from rsbuild.model.mangling import prototype_of

_MARKER = "rsbuild.barrier"
_SPELLINGS = ("barrier", "work_group_barrier", "wait_group_events")


def is_barrier(instruction: Instruction) -> bool:
    return instruction.callee == _MARKER


def has_barrier(block: Block) -> bool:
    return any(map(is_barrier, block.instructions))


def starts_with_barrier(block: Block) -> bool:
    return is_barrier(block.instructions[0])


def ends_with_barrier(block: Block) -> bool:
    """Whether a barrier comes just before the terminator."""
    return any(map(is_barrier, block.instructions[-2:-1]))


def holds_only_barrier(block: Block) -> bool:
    return len(block.instructions) == 2 and starts_with_barrier(block)


def find_barriers(function: Function) -> list[Block]:
    return [block for block in function.blocks if has_barrier(block)]


def insert_barrier(module: Module, block: Block, position: int) -> None:
    """Does nothing if there is one just before or just after that position."""
    if not any(map(is_barrier, block.instructions[max(position - 1, 0) : position + 1])):
        marker = module.declare(_MARKER, VOID, [], Attributes("convergent", "noduplicate", "nomerge", "nounwind"))
        block.instructions.insert(position, Instruction(Op.CALL, VOID, [marker.symbol]))


def mark_barriers(module: Module) -> None:
    """Replaces OpenCL's barriers. Their fences need no code, since one thread runs the whole group."""
    declared = (function.name for function in module.functions.values() if not function.is_defined)
    spellings = {name for name in declared if (prototype := prototype_of(name)) and prototype.name in _SPELLINGS}
    for function in module.definitions():
        for block in function.blocks:
            for position, instruction in reversed([*enumerate(block.instructions)]):
                if instruction.callee in spellings and instruction.type is VOID:
                    del block.instructions[position]
                    insert_barrier(module, block, position)


def isolate_barriers(function: Function) -> None:
    """Gives each barrier a block of its own, between two blocks that it shares with no other edge."""
    for block in find_barriers(function):
        pieces, instructions, block.instructions = [block], block.instructions, []
        for instruction in instructions:
            if not is_barrier(instruction):
                pieces[-1].instructions.append(instruction)
            elif len(pieces) == 1 or pieces[-1].instructions:  # inlining may have put two in a row
                pieces += [Block(), Block()]
                pieces[-2].instructions.append(instruction)
        for piece, following in pairwise(pieces):
            piece.instructions.append(Instruction(Op.BR, VOID, blocks=[following]))
        for phi in (phi for successor in pieces[-1].successors for phi in successor.phis):
            phi.blocks = [pieces[-1] if source is block else source for source in phi.blocks]
        position = function.blocks.index(block)
        function.blocks[position : position + 1] = pieces
