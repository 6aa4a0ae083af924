"""Leaves to the scalar row the work-items that have work to do, so that vectors can pass over the others.

    before                                          after
    if (frontier[i]) for (each edge) visit();       expect(!frontier[i]);

This is for a kernel that would stay scalar. Searches and work lists launch it for everything, though in most launches
few items are marked. Nothing is written before the test, so the scalar row can start a busy item afresh, and work-items
may run in any order. Where most are busy, that wastes a call for each, which is little beside its loop.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.vectorize.memory import sources
from rsbuild.compiler.vectorize.prepare.call_outs import cut_paths


def leave_busy_items(module: Module, cell: Function) -> bool:
    """Returns whether the cell changed."""
    flow, block = Flow(cell), cell.blocks[0]
    while flow.loops and block not in flow.loop_of and all(map(_only_reads, block.instructions[:-1])):
        onward = [successor for successor in block.successors if not _only_returns(successor)]
        if len(onward) != 1:
            break
        if len(block.successors) > 1 and _tests_a_mark(cell, block.terminator):
            cut_paths(module, cell, flow, set(onward))
            return True
        (block,) = onward
    return False


def _only_reads(instruction: Instruction) -> bool:
    return instruction.is_plain_load or is_pure(instruction) or instruction.op.is_debug


def _only_returns(block: Block) -> bool:
    return next(i for i in block.instructions if not i.op.is_debug).op is Op.RET


def _tests_a_mark(cell: Function, branch: Instruction) -> bool:
    """Whether it goes by one number that the item has loaded. A loop's own test compares two, and is mostly passed."""
    loads = [value for value in sources([branch.condition]) if isinstance(value, Instruction) and value.op is Op.LOAD]
    return sum(cell.arguments[0] in sources([load.address]) for load in loads) == 1
