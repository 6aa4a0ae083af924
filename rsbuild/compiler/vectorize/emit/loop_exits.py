"""Works out after a divergent loop what would otherwise be noted in each of its rounds.

    in each round                               in each round           after the loop
    left |= leaving                             rounds -= mask          left = entered & ~(those that left elsewhere)
    result = blend(leaving, i, result)                                  result = start + step * (rounds - 1)

Every lane that enters a loop leaves it by one exit, so one exit's lanes follow from the others'. An active lane's mask
is -1, so `rounds` counts the rounds that each lane has begun, and that says where a counter stood when the lane left.
"""

from __future__ import annotations

from typing import NamedTuple

from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.graph import Loop
from rsbuild.compiler.ir.numbering import split_constant
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I32, I64
from rsbuild.compiler.ir.values import Value, zero
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.walks import likely_advance
from rsbuild.compiler.vectorize.emit.lanes import Lanes

_WORD = 4  # bytes


class _Count(NamedTuple):
    """The value `start + step * round + offset`, where the first round is 0."""

    start: Value
    step: int
    offset: int


class LoopExits:
    def __init__(self, lanes: Lanes, plan: Plan, loop: Loop) -> None:
        """Emits what comes before the loop."""
        self._lanes, structure = lanes, plan.structure
        exits = loop.exits()
        self.targets = list(dict.fromkeys(target for _, target in exits))
        # Lanes come to these blocks from this loop alone, and from one run of it.
        own = [
            target
            for target in self.targets
            if structure.parent[target] is loop and all(p in loop.blocks for p in structure.flow.predecessors[target])
        ]
        parting = (target for source, target in exits if not plan.shapes.branches_uniformly(source))
        self.remainder: Block | None = next(parting, None) if own == self.targets else None  # whose lanes follow
        self.counts = {phi: count for target in own for phi in target.phis if (count := _count_of(phi, loop, plan))}
        if self.counts:
            self._rounds = lanes.variable(lanes.wide(I32))
            self._rounds.set(zero(self._rounds.type))

    def begin_round(self, mask: Value) -> None:
        if self.counts:
            body = self._lanes.body
            self._rounds.set(body.op(Op.SUB, self._rounds.get(), body.resize(mask, I32, signed=True)))

    def value_of(self, phi: Instruction) -> Value:
        """Of one of the `counts`, after the loop."""
        body, (start, step, offset) = self._lanes.body, self.counts[phi]
        rounds = body.resize(self._rounds.get(), phi.type)
        travelled = body.op(Op.ADD, body.op(Op.MUL, rounds, step), offset - step)
        return body.op(Op.ADD, travelled, self._lanes.vector(start))


def _searches_array(loop: Loop, plan: Plan) -> bool:
    """Whether each round reads further on. The rounds then fit in 32 bits, as no buffer has so many words."""
    reads = filter(None, map(plan.memory.accesses.get, loop.header.instructions))
    return any(abs(likely_advance(read.address, loop, plan.shapes) or 0) >= _WORD for read in reads)


def _count_of(phi: Instruction, loop: Loop, plan: Plan) -> _Count | None:
    """Nothing unless a phi at an exit takes a counter of the loop, plus one constant, by every edge."""
    (counter, offset), *others = set(map(split_constant, phi.operands))
    if others or not isinstance(counter, Instruction) or counter not in loop.header.phis:
        return None
    if phi.type is not I32 and not (phi.type is I64 and _searches_array(loop, plan)):
        return None
    ends = loop.start_and_next(counter)
    if not ends:
        return None
    stepped, step = split_constant(ends[1])
    return _Count(ends[0], step, offset) if stepped is counter else None
