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
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.workgroup.barriers import has_barrier
from rsbuild.compiler.workgroup.divergence import Divergence
from rsbuild.compiler.workgroup.item import Item

_MOST_ADDITIONS = 32  # by which a counter moves in one round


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
    if phi.type.is_vector or not (ends := loop.start_and_next(phi)):
        return
    start, following = ends
    type = item.layout.index if phi.type.is_pointer else phi.type
    steps = _steps_from(phi, following, divergence)
    if not steps or any(step.type is not type for step in steps.values()) or len({s.element for s in steps}) > 1:
        return
    total = Instruction(Op.PHI, type, blocks=phi.blocks)
    current = next(iter(steps)).copy([start, total])
    current.flags = ()
    totals, latest = {}, total
    for addition, step in steps.items():
        totals[addition] = latest = Instruction(Op.ADD, type, [latest, step])
        addition.operands, addition.flags = [start, latest], ()
    total.operands = [latest if source in loop.latches else Int(type, 0) for source in phi.blocks]
    first_after_phis = loop.header.instructions[len(loop.header.phis)]

    def rule(builder: Builder, old: Instruction) -> None:
        if old is first_after_phis:
            builder.emit(current)
        if old in totals:
            builder.emit(totals[old])
        builder.emit(total if old is phi else old)

    rewrite(item.module, item.function, rule)
    item.function.substitute({phi: current})


def _steps_from(phi: Instruction, value: Value, divergence: Divergence) -> dict[Instruction, Value]:
    """The additions that lead from the phi to a value, in order, each with the uniform step that it adds; or none."""
    steps: dict[Instruction, Value] = {}
    while value is not phi:
        if not isinstance(value, Instruction) or value.op not in (Op.ADD, Op.GETELEMENTPTR) or len(value.operands) != 2:
            return {}
        previous, step = value.operands
        if value.op is Op.ADD and divergence.is_uniform(previous):
            previous, step = step, previous
        if not divergence.is_uniform(step) or len(steps) == _MOST_ADDITIONS:
            return {}
        steps[value], value = step, previous
    return dict(reversed(steps.items()))
