"""Finds the values that are live across each barrier, and chooses how each gets to the other side."""

from __future__ import annotations

import enum
from collections import defaultdict
from dataclasses import dataclass

from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.workgroup.barriers import holds_only_barrier
from rsbuild.compiler.workgroup.divergence import Discipline, Divergence
from rsbuild.compiler.workgroup.item import Item

_LONGEST_RECIPE = 40  # instructions
_CHEAPER_THAN_KEEPING = (Op.GETELEMENTPTR, Op.ZEXT, Op.SEXT, Op.BITCAST)
_SLOW = (Op.UDIV, Op.SDIV, Op.UREM, Op.SREM, Op.FDIV, Op.FREM)


class Carriage(enum.Enum):
    RECOMPUTED = enum.auto()  # from its operands, which then cross too
    SHARED = enum.auto()  # kept once for the whole group
    OWN = enum.auto()  # kept in an array, with an element for each work-item


@dataclass(frozen=True)
class Crossings:
    carriage: dict[Instruction, Carriage]
    live: dict[Block, list[Instruction]]  # by barrier; each value comes after those that it is recomputed from


def find_crossings(item: Item, divergence: Divergence) -> Crossings:
    flow = Flow(item.function)
    live: dict[Block, list[Instruction]] = {block: [] for block in flow.order if holds_only_barrier(block)}
    if not live:
        return Crossings({}, {})
    home: dict[Value, Block] = {i: block for block in flow.order[1:] for i in block.instructions}
    carriage = _choose(flow, divergence)
    live_in: defaultdict[Value, set[Block]] = defaultdict(set)
    pending = [
        (operand, instruction.blocks[position] if instruction.op is Op.PHI else block)
        for block in flow.order[1:]
        for instruction in block.instructions
        for position, operand in enumerate(instruction.operands)
    ]
    while pending:
        value, block = pending.pop()
        if home.get(value, block) is block or block in live_in[value] or block not in flow.position:
            continue
        assert isinstance(value, Instruction)
        live_in[value].add(block)
        if block in live and carriage[value] is Carriage.RECOMPUTED:
            pending += ((operand, block) for operand in value.operands)
        else:
            pending += ((value, source) for source in flow.predecessors[block])
    crossing = {value: how for value, how in carriage.items() if not live_in[value].isdisjoint(live)}
    return Crossings(crossing, {barrier: [v for v in crossing if barrier in live_in[v]] for barrier in live})


def _choose(flow: Flow, divergence: Divergence) -> dict[Instruction, Carriage]:
    """What follows from ids and shared values is computed again, since widening must see how it depends on x."""
    carriage: dict[Instruction, Carriage] = {}
    recipes: dict[Value, frozenset[Instruction] | None] = {}  # None: it needs a value of the work-item's own
    for instruction in (i for block in flow.order[1:] for i in block.instructions):
        uniform = divergence.is_uniform(instruction)
        parts = [recipes.get(operand, frozenset()) for operand in instruction.operands]
        recipe = frozenset([instruction]).union(*(part for part in parts if part))
        is_cheap = is_pure(instruction) and (instruction.op not in _SLOW or isinstance(instruction.right, Int))
        is_short = None not in parts and len(recipe) <= _LONGEST_RECIPE
        if is_cheap and is_short and (uniform or not instruction.type.is_float):
            carriage[instruction], recipes[instruction] = Carriage.RECOMPUTED, recipe
        elif uniform and divergence.discipline is not Discipline.SCATTERED:
            carriage[instruction], recipes[instruction] = Carriage.SHARED, frozenset()
        else:
            how = Carriage.RECOMPUTED if instruction.op in _CHEAPER_THAN_KEEPING else Carriage.OWN
            carriage[instruction], recipes[instruction] = how, None
    return carriage
