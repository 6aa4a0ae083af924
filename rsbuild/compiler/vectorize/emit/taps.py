"""Converts each pixel of a stencil's row, or mixes its channels, once and not once for each tap that reads it.

    a = (float)p[x - 2 ... x + 1]           a = (float)p[x - 2 ... x + 1]
    b = (float)p[x - 1 ... x + 2]     ->    c = (float)p[x + 2 ... x + 5]
    c = (float)p[x + 2 ... x + 5]           b = <a1 a2 a3 c0>

Taps belong together if they do the same to cells that are a constant distance apart. Lane n of one is then lane n + 1
of the one before, so the first and the last hold all the lanes of the others between them.

This works on finished code. The outer two taps move up to where the first of all was used, which is safe as they stay
in their block and pass nothing that writes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import reverse_postorder
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Constant, Value
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.shapes import stride_of
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.memory import constant_offset
from rsbuild.compiler.vectorize.native import BLOCK_BITS

_FEWEST_TAPS = 3
_CONVERSIONS = (Op.SITOFP, Op.UITOFP)
_STEPS = (*_CONVERSIONS, Op.FMUL, Op.AND, Op.LSHR, Op.ZEXT, Op.SEXT, Op.TRUNC)
_MIXING = (Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.FADD, Op.FSUB, Op.FDIV, Op.BITCAST, Intrinsic.FMA)


class _Tap(NamedTuple):
    load: Instruction
    recipe: int  # a number for what is done to the cell, with the constants
    is_costly: bool = False  # after a conversion, or a mix of channels


def share_taps(lanes: Lanes, plan: Plan, function: Function) -> None:
    if lanes.target.vector_bits != BLOCK_BITS:  # wider registers move lanes slowly between their blocks
        return
    rows = _rows(lanes, plan)
    block_of = {i: block for block in function.blocks for i in block.instructions} if rows else {}
    replacements: dict[Value, Value] = {}
    shuffles = []
    for row in rows:
        blocks = {block_of.get(vector) for vector in row.values()}
        if len(blocks) == 1 and (block := blocks.pop()) and _move_up(block, row):
            new = _shuffles(lanes.width, row)
            after = max(block.instructions.index(row[end]) for end in (min(row), max(row))) + 1
            block.instructions[after:after] = new.values()
            replacements |= new.items()
            shuffles += [(shuffle, list(shuffle.operands)) for shuffle in new.values()]
    function.substitute(replacements)
    for shuffle, operands in shuffles:  # they still need the last tap as it was
        shuffle.operands = operands


def _rows(lanes: Lanes, plan: Plan) -> list[dict[int, Instruction]]:
    """The vectors of the taps that belong together, by their distances in cells."""
    taps = _taps(plan, mixing=True)
    if _mostly_leak(taps, plan):
        taps = _taps(plan, mixing=False)
    rows: defaultdict[Hashable, dict[int, Instruction]] = defaultdict(dict)
    for value, tap in taps.items():
        vector, size = lanes.vectors.get(value), plan.memory.accesses[tap.load].size
        if tap.is_costly and isinstance(vector, Instruction) and not any(user in taps for user in plan.users[value]):
            base, offset = constant_offset(lanes.scalar(tap.load.address))
            rows[base, offset % size, tap.recipe][offset // size] = vector
    return [row for row in rows.values() if len(row) >= _FEWEST_TAPS and max(row) - min(row) <= lanes.width]


def _taps(plan: Plan, *, mixing: bool) -> dict[Value, _Tap]:
    """The values that come from one load of neighbouring cells, and constants. A tap's own weight is no part of it.

    With `mixing`, they include what is made of several channels of one cell, such as its brightness.
    """
    taps: dict[Value, _Tap] = {}
    recipes: dict[Hashable, int] = {}
    for i in plan.structure.instructions():
        if i.op is Op.LOAD and stride_of(plan.shapes.of(i.address)) == plan.memory.accesses[i].size and not i.flags:
            taps[i] = _Tap(i, recipes.setdefault(i.type, len(recipes)))
        elif (i.op in _STEPS or (mixing and i.operation in _MIXING)) and not taps.keys().isdisjoint(i.operands):
            parts = [taps.get(operand) for operand in i.operands if not isinstance(operand, Constant)]
            known = [part for part in parts if part and parts[0] and part.load is parts[0].load]
            if len(known) == len(parts) and (mixing or len(parts) == 1):
                recipe = (i.op, i.type, *(taps[v].recipe if v in taps else v for v in i.operands))
                is_costly = len(known) > 1 or i.op in _CONVERSIONS or known[0].is_costly
                taps[i] = _Tap(known[0].load, recipes.setdefault(recipe, len(recipes)), is_costly)
    loads_by_recipe = defaultdict(set)
    for tap in taps.values():
        loads_by_recipe[tap.recipe].add(tap.load)
    most = max((len(loads_by_recipe[tap.recipe]) for tap in taps.values() if tap.is_costly), default=0)
    return {value: tap for value, tap in taps.items() if 2 * len(loads_by_recipe[tap.recipe]) > most}


def _mostly_leak(taps: dict[Value, _Tap], plan: Plan) -> bool:
    """Whether most cells' converted channels are wanted for more than their mix. It is then better to share those."""
    costly = {value: tap.load for value, tap in taps.items() if tap.is_costly}
    leaking = {load for value, load in costly.items() if len({user in taps for user in plan.users[value]}) > 1}
    return 2 * len(leaking) > len(set(costly.values()))


def _move_up(block: Block, row: dict[int, Instruction]) -> bool:
    """Puts the outer taps, with all that they need, in front of the first tap. Returns whether it could."""
    position = {instruction: n for n, instruction in enumerate(block.instructions)}
    first, last = (pick(position[vector] for vector in row.values()) for pick in (min, max))
    needed, pending = set(), [row[min(row)], row[max(row)]]
    for tap in row.values():  # every load must be made here, or it may be masked or have seen other memory
        loads = _loads_behind(tap)
        if not loads or not all(load in position for load in loads):
            return False
        first_load = min(position[load] for load in loads)
        if not all(_is_movable(instruction) for instruction in block.instructions[min(first_load, first) : last]):
            return False
    while pending:
        if position.get(instruction := pending.pop(), -1) >= first and instruction not in needed:
            needed.add(instruction)
            pending += [operand for operand in instruction.operands if isinstance(operand, Instruction)]
    block.instructions[first : last + 1] = sorted(block.instructions[first : last + 1], key=lambda i: i not in needed)
    return True


def _is_movable(instruction: Instruction) -> bool:
    if instruction.intrinsic is Intrinsic.OTHER:  # such as a processor's own shuffle
        return not any(argument.type.is_pointer for argument in instruction.arguments)
    return is_pure(instruction) or instruction.is_plain_load


def _loads_behind(vector: Instruction) -> set[Instruction]:
    def before(step: Instruction) -> list[Instruction]:
        return [] if step.op is Op.LOAD else [v for v in step.operands if isinstance(v, Instruction)]

    return {step for step in reverse_postorder(vector, before) if step.op is Op.LOAD}


def _shuffles(width: int, row: dict[int, Instruction]) -> dict[Value, Instruction]:
    """Each tap but the first as a shuffle. It takes what it can from the first, so little of the last is needed."""
    low, high = row[min(row)], row[max(row)]
    count, span = low.type.count, max(row) - min(row)
    channels, shuffles = count // width, dict[Value, Instruction]()
    for distance, vector in row.items():
        wanted = range((distance - min(row)) * channels, (distance - min(row)) * channels + count)
        indices = tuple(n if n < count else count + n - span * channels for n in wanted)
        if vector is not low:
            shuffles[vector] = Instruction(Op.SHUFFLEVECTOR, low.type, [low, high], indices=indices)
    return shuffles
