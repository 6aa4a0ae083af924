"""Computes before a branch what both of its sides begin by computing, as a chunk that takes both would do it twice.

    before                                  after
    if (near) x += a * cos(t);              c = cos(t);
    else x += b * cos(t);                   if (near) x += a * c; else x += b * c;

Whichever side a cell takes, it ran that arithmetic on the same operands, and made those loads before any write, so
nothing that it computes changes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.numbering import can_trap, is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Value

_LEAST_SHARED = 8  # instructions; a few are not worth the registers that they would hold for longer


def hoist_from_both_sides(cell: Function) -> None:
    ways_in = Counter(successor for block in cell.blocks for successor in block.successors)
    for block in cell.blocks:
        sides = block.successors if block.terminator.op is Op.BR else []
        if len(sides) == 2 and all(ways_in[side] == 1 and len(side.instructions) > _LEAST_SHARED for side in sides):
            twins = _find_twins(*sides)
            if len(twins) >= _LEAST_SHARED:
                shared = set(twins.values())
                block.instructions[-1:-1] = [i for i in sides[0].instructions if i in shared]
                for side in sides:
                    side.instructions = [i for i in side.instructions if i not in shared and i not in twins]
                cell.substitute(twins)


def _find_twins(first: Block, second: Block) -> dict[Value, Value]:
    """For instructions of the second block, the first block's that do the same to values from before the branch."""

    def recipe(i: Instruction, operands: list[Value]) -> tuple[object, ...]:
        return i.op, i.type, i.predicate, i.indices, i.element, i.flags, i.align, *operands

    known = {recipe(i, i.operands): i for i in _movable(first)}
    twins: dict[Value, Value] = {}
    for i in _movable(second):
        if twin := known.get(recipe(i, [twins.get(operand, operand) for operand in i.operands])):
            twins[i] = twin
    return twins


def _movable(block: Block) -> Iterator[Instruction]:
    """Arithmetic, and the loads that come before any effect."""
    is_before_effects = True
    for i in block.instructions:
        is_arithmetic = is_pure(i) and not can_trap(i)
        is_before_effects &= is_pure(i) or i.is_plain_load
        if is_arithmetic or (is_before_effects and i.op is Op.LOAD):
            yield i
