"""Finds where a loop over chunks can be cut into stages. `stages.py` says what for, and makes the cuts.

A cut lies between two instructions of a spine:

    after the last guard                        so only the first stage can give up
    before the first write to shared memory     so only the last stage has effects
    before the first read of it, too            unless no cell of the row can touch what another writes
    outside the uses of a local variable        unless each round sets it afresh, so that each can have its own
"""

from __future__ import annotations

from collections import defaultdict
from itertools import accumulate
from typing import NamedTuple

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I1, I32
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.emit.chunk_loop import ChunkLoop, Gate, Step, local_at, local_of
from rsbuild.model.target import Target

_SHORTEST, _LONGEST = 12, 32  # cycles, of the longest chain in a stage
_MORE_FOR_A_REGISTER = 3  # cycles that it may be longer, for each register of a value
_CYCLES_FOR_A_WORD = 6  # by which a stage is cut short, if each cell then hands on one word less
_MOST_KEPT = 6  # words for each cell, that one stage hands on
_MOST_CUTS = 32  # which bounds the stack that the stages take
_FIRST_PLACE = 2  # among the steps, so that the first stage does more than load x


class Cut(NamedTuple):
    before: Instruction
    gates: tuple[Gate, ...]  # that it lies behind


def find_cuts(loop: ChunkLoop, width: int, target: Target, *, may_read_early: bool) -> list[Cut]:
    """A stage is as long as it may be, or ends earlier where it has less to hand on."""
    steps = loop.steps()
    last_use = _last_uses(loop, steps)
    allowed, starts = _allowed(loop, steps, last_use, may_read_early=may_read_early), [0]
    enough = _LONGEST + _MORE_FOR_A_REGISTER * width * I32.bits // target.vector_bits
    while len(starts) <= _MOST_CUTS:
        longest, merits, counted = 0, dict[int, float](), set[Value]()
        kept, freed = 0.0, defaultdict[int, float](float)  # words for each cell, of what this stage would hand on
        for at, (_, ready) in enumerate(loop.chains(steps[starts[-1] :]), starts[-1]):
            if longest >= _SHORTEST and allowed[at] and kept <= _MOST_KEPT:
                merits[at] = longest - _CYCLES_FOR_A_WORD * kept
            longest = max(longest, ready)
            if longest > enough and merits:
                break
            step = steps[at][1]
            made, type = (local_of(step), step.accessed_type) if step.op is Op.STORE else (step, step.type)
            if made and made in last_use and made not in counted:
                counted.add(made)
                words = type.lanes * type.scalar.bits / (I32.bits * width)
                freed[last_use[made]] += words
                kept += words
            kept -= freed[at]
        else:
            break
        starts.append(max(merits, key=merits.__getitem__))
    return [Cut(step, loop.gates[block]) for block, step in (steps[at] for at in starts[1:])]


def last_cut(loop: ChunkLoop) -> list[Cut]:
    """For serial updates, which take their places from a local variable. The cut comes before that is filled."""
    steps = loop.steps()
    allowed = _allowed(loop, steps, _last_uses(loop, steps), may_read_early=True)
    places = [at for at in range(_FIRST_PLACE, len(steps)) if allowed[at]]
    if not places:
        return []
    block, step = steps[places[-1]]
    return [Cut(step, loop.gates[block])]


def _last_uses(loop: ChunkLoop, steps: list[Step]) -> dict[Value | None, int]:
    """Where among the steps each value or local variable is last used."""
    last_use = {used: at for at, (_, step) in enumerate(steps) for used in (*step.operands, local_of(step))}
    return last_use | dict.fromkeys(loop.used_outside, len(steps))


def _allowed(
    loop: ChunkLoop, steps: list[Step], last_use: dict[Value | None, int], *, may_read_early: bool
) -> list[bool]:
    """Whether a cut may come before each instruction."""
    changes = [0] * (len(steps) + 2)

    def bar(after: int, until: int) -> None:
        changes[after + 1] += 1
        changes[until + 1] -= 1

    guarding, lasting = {block.terminator for block, _ in loop.guards}, loop.written - _set_afresh(loop, steps)
    for at, (block, step) in enumerate(steps):
        if step is loop.x:
            continue
        variable = local_of(step)
        if block not in loop.gates or step.op is Op.PHI:
            bar(at - 1, at)
        if step in guarding:
            bar(-1, at)
        if variable in lasting:
            bar(at, last_use[variable])
        elif loop.has_effect(step) or (step.op is Op.LOAD and not variable and not may_read_early):
            bar(at, len(steps))
        if step.type.scalar is I1 or local_at(step) or step in loop.used_outside:  # these are not handed on
            bar(at, last_use.get(step, at))
    return [not bars for bars in accumulate(changes)]


def _set_afresh(loop: ChunkLoop, steps: list[Step]) -> set[Value]:
    """The local variables that each round sets as a whole before any other use, and that nothing else knows of."""
    uses: defaultdict[Value, list[Step]] = defaultdict(list)
    for block, step in steps:
        for variable in loop.written.intersection(step.operands):
            uses[variable].append((block, step))

    def is_whole(step: Instruction, variable: Value) -> bool:
        is_access = step.op in (Op.LOAD, Op.STORE) and step.address is variable
        return is_access and isinstance(variable, Instruction) and step.accessed_type is variable.element

    return {
        variable
        for variable, ((home, first), *others) in uses.items()
        if variable not in loop.used_outside and first.op is Op.STORE and is_whole(first, variable)
        if all(is_whole(step, variable) and loop.flow.dominates(home, block) for block, step in others)
    }
