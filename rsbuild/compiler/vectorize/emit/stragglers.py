"""Gives up on a chunk whose loop goes on and on for one lane, as the scalar row does that lane's rounds sooner.

    do { ... } while (any(again));      ->      do {
                                                    ...
                                                    after round 3:  alone = only one lane goes on
                                                    after round 12: if (alone) replay the chunk
                                                } while (any(again));

The other lanes made at most three rounds, so little work is lost. Lanes never rejoin a loop, so one that was alone
stays so. One counter finds both moments, which is all that the other rounds pay.

This is a guard like any other in the body, so it is safe while the chunk has changed no shared memory. Loops that use
floats are left alone: their rounds mostly wait for results, which take as long in scalar code.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Block
from rsbuild.compiler.ir.graph import Loop
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I1, I32
from rsbuild.compiler.ir.values import FALSE, Value, i32
from rsbuild.compiler.vectorize.analysis.plan import Plan, Writing
from rsbuild.compiler.vectorize.emit.guards import Guards
from rsbuild.compiler.vectorize.emit.lanes import Lanes

_FIRST_LOOK = 3  # rounds, after which the lanes are counted
_PATIENCE = 9  # further rounds that a lone lane is given


def may_straggle(plan: Plan, loop: Loop) -> bool:
    """Whether a divergent loop is worth watching, and can be given up. A loop inside another may follow much work."""
    instructions = [instruction for block in loop.blocks for instruction in block.instructions]
    has_written = plan.writing is Writing.IN_STEP and not plan.committed.isdisjoint(instructions)
    is_only_loop = len(plan.structure.loops) == 1
    has_floats = any(instruction.type.scalar.is_float for instruction in instructions)
    return is_only_loop and not (has_written or plan.sifts or has_floats)


class StragglerWatch:
    def __init__(self, lanes: Lanes, guards: Guards) -> None:
        """To be made just before the loop."""
        self._lanes, self._guards = lanes, guards
        self._countdown, self._is_alone = lanes.variable(I32), lanes.variable(I1)
        self._countdown.set(i32(_FIRST_LOOK))
        self._is_alone.set(FALSE)

    def end_round(self, again: Value, top: Block, after: Block) -> None:
        """The lanes in `again` want another round. If several do at the first look, the countdown wraps round."""
        body, onward, look = self._lanes.body, Block(), Block()
        body.branch(self._lanes.any(again), onward, after, likely=True)
        body.enter(onward)
        self._countdown.set(left := body.op(Op.SUB, self._countdown.get(), 1))
        body.branch(body.compare(Predicate.NE, left, 0), top, look, likely=True)
        body.enter(look)
        self._guards.give_up_chunk(self._is_alone.get())
        bits = self._lanes.bits(again)
        is_alone = body.compare(Predicate.EQ, body.op(Op.AND, bits, body.op(Op.SUB, bits, 1)), 0)
        self._is_alone.set(is_alone)
        self._countdown.set(body.select(is_alone, i32(_PATIENCE), 0))
        body.jump(top)
