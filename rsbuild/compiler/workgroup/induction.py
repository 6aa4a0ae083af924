"""Splits a counter that starts at a different value in each work-item, but steps alike, into its start and a count.

The count is the same for the whole group, and the start can be computed again, so neither needs an array. Addresses
that use the counter then stay linear in x across the loop's barriers.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.graph import Flow, Loop
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Int
from rsbuild.compiler.workgroup.barriers import has_barrier
from rsbuild.compiler.workgroup.divergence import Divergence
from rsbuild.compiler.workgroup.item import Item


def share_counters(item: Item) -> None:
    loops = [loop for loop in Flow(item.function).loops if any(map(has_barrier, loop.blocks))]
    if loops:
        divergence = Divergence(item)
        for loop in loops:
            for phi in loop.header.phis:
                if len(phi.blocks) == 2 and len(loop.latches) == 1 and not divergence.is_uniform(phi):
                    _share(item, loop, phi, divergence)


def _share(item: Item, loop: Loop, phi: Instruction, divergence: Divergence) -> None:
    back = phi.blocks.index(loop.latches[0])
    start, following = phi.operands[1 - back], phi.operands[back]
    if not isinstance(following, Instruction) or following.op not in (Op.ADD, Op.GETELEMENTPTR):
        return
    steps = [operand for operand in following.operands if operand is not phi]
    if len(following.operands) != 2 or len(steps) != 1 or phi.type.is_vector or not divergence.is_uniform(steps[0]):
        return
    type = item.layout.index if phi.type.is_pointer else phi.type
    if steps[0].type is not type:
        return
    total = Instruction(Op.PHI, type, [Int(type, 0)] * 2, blocks=phi.blocks)
    total.operands[back] = new_total = Instruction(Op.ADD, type, [total, steps[0]])
    current = following.copy([start, total])
    current.flags, following.flags = (), ()
    following.operands = [start, new_total]
    header = loop.header.instructions
    header[header.index(phi)] = total
    header.insert(len(loop.header.phis), current)
    home = next(block.instructions for block in loop.blocks if following in block.instructions)
    home.insert(home.index(following), new_total)
    item.function.substitute({phi: current})
