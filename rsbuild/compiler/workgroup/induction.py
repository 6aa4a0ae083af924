"""Splits a counter that starts at a different value in each work-item, but steps alike, into its start and a count.

The count is the same for the whole group, and the start can be computed again, so neither needs an array. Addresses
that use the counter then stay linear in x across the loop's barriers.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.graph import Flow, Loop
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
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
                if not divergence.is_uniform(phi):
                    _share(item, loop, phi, divergence)


def _share(item: Item, loop: Loop, phi: Instruction, divergence: Divergence) -> None:
    """`i = start; ...; i += step` becomes `total = 0; i = start + total; ...; total += step`."""
    if not (ends := loop.start_and_next(phi)):
        return
    start, following = ends
    if not isinstance(following, Instruction) or following.op not in (Op.ADD, Op.GETELEMENTPTR):
        return
    steps = [operand for operand in following.operands if operand is not phi]
    if len(following.operands) != 2 or len(steps) != 1 or phi.type.is_vector or not divergence.is_uniform(steps[0]):
        return
    type = item.layout.index if phi.type.is_pointer else phi.type
    if steps[0].type is not type:
        return
    total = Instruction(Op.PHI, type, blocks=phi.blocks)
    new_total = Instruction(Op.ADD, type, [total, steps[0]])
    total.operands = [new_total if source in loop.latches else Int(type, 0) for source in phi.blocks]
    current = following.copy([start, total])
    current.flags, following.flags = (), ()
    following.operands = [start, new_total]
    first_after_phis = loop.header.instructions[len(loop.header.phis)]

    def rule(builder: Builder, old: Instruction) -> None:
        if old is first_after_phis:
            builder.emit(current)
        if old is following:
            builder.emit(new_total)
        builder.emit(total if old is phi else old)

    rewrite(item.module, item.function, rule)
    item.function.substitute({phi: current})
