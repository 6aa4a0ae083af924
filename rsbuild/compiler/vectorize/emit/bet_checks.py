"""Writes each bet as a condition on scalars, for a guard to check.

    i = min(x + 1, w - 1)    bets that x + 1 <= w - 1 in all of 4 lanes    ->    x + 4 <= w - 1

A value with a shape is lane 0 plus known offsets, so its lowest and its highest lane can be computed without a vector.
Provided that adding the offsets does not wrap, all other lanes lie between those two. So what holds of both ends, for
an ordered comparison with a uniform bound, holds of every lane. Each check below includes that proviso.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.numbering import split_constant
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.values import (
    Value,
)
from rsbuild.compiler.vectorize.analysis.bets import Agrees, Aligned, Bet, Holds, KeptBits, NoWrap, SameQuotient
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.guards import SAFE_OFFSET, Guards
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.spans import as_integer


class BetChecks:
    def __init__(self, lanes: Lanes, plan: Plan, guards: Guards) -> None:
        self._lanes, self._plan, self._shapes, self._guards = lanes, plan, plan.shapes, guards

    def check(self, instruction: Instruction, *, on_result: bool) -> None:
        """Emits the guards for an instruction's bets, each as early as its operands allow.

        One under a condition waits for its place in the body, so that a chunk which skips it cannot lose it. That is
        not possible after a store. The bets `on_result` speak of the instruction itself, and so must follow it.
        """
        plan = self._plan
        for bet in self._shapes.bets(instruction):
            can_wait = not plan.structure.is_unconditional(instruction) and instruction not in plan.committed
            if (instruction in _subjects(bet)) != on_result:
                continue
            stage = max(map(self._shapes.stage, _subjects(bet)))
            # A value hardly ever wraps, so to wait would only mean checking it in each round of a loop.
            is_better_once = isinstance(bet, NoWrap) and plan.structure.in_loop(instruction)
            if can_wait and stage is Stage.CHUNK and not is_better_once:
                stage = Stage.BODY
            for condition in self._conditions(self._lanes.builders[stage], bet):
                self._guards.require(condition, stage)

    def _conditions(self, builder: Builder, bet: Bet) -> list[Value]:
        scalar = self._lanes.scalar
        match bet:
            case Aligned(value, period):  # which is a power of two
                return [builder.compare(Predicate.EQ, builder.op(Op.AND, scalar(value), period - 1), 0)]
            case KeptBits(value, mask):
                # Adding 1 carries through the mask's lowest run of ones, and clears just those.
                carried = builder.op(Op.XOR, builder.op(Op.ADD, scalar(mask), 1), -1)
                differing = builder.op(Op.XOR, *self._ends(builder, value))
                return [builder.compare(Predicate.ULE, differing, builder.op(Op.AND, scalar(mask), carried))]
            case SameQuotient(division):
                length = scalar(division.right)
                start = builder.op(Op.MUL, scalar(division), length)  # of lane 0's tile
                ends = self._ends(builder, division.left)
                return [builder.compare(Predicate.ULT, builder.op(Op.SUB, end, start), length) for end in ends]
            case NoWrap(value, signed, room):
                return self._no_wrap(builder, value, signed, room)
            case Holds(predicate, value, bound):
                lowest, highest = self._ends(builder, value)
                nearest_to_bound = highest if predicate.is_less else lowest
                in_order = self._no_wrap(builder, value, predicate.is_signed)
                return [builder.compare(predicate, nearest_to_bound, scalar(bound)), *in_order]
            case Agrees(comparison):
                return self._agrees(builder, comparison)

    def _no_wrap(self, builder: Builder, value: Value, signed: bool, room: int = 0) -> list[Value]:
        """Lanes lie close together, so they have wrapped just if the lowest has come out above the highest."""
        lowest, highest = self._ends(builder, value)
        if room:
            highest = builder.op(Op.ADD, highest, room)
        base, least = split_constant(lowest)
        _, most = split_constant(highest)
        least_safe = -SAFE_OFFSET if signed else 0  # x may be 0
        is_near_x = base is self._guards.x and least_safe <= least <= most <= SAFE_OFFSET
        if lowest is highest or is_near_x:
            return []
        return [builder.compare(Predicate.SLE if signed else Predicate.ULE, lowest, highest)]

    def _agrees(self, builder: Builder, comparison: Instruction) -> list[Value]:
        """One side of the comparison moves from lane to lane, and the other is uniform."""
        left, right = comparison.operands
        predicate = comparison.predicate
        moving, fixed = (right, left) if self._shapes.is_uniform(left) else (left, right)
        values = *self._ends(builder, moving), self._lanes.scalar(fixed)
        lowest, highest, bound = (as_integer(self._lanes, builder, value) for value in values)
        if predicate.is_equality:
            # No lane is equal if the bound lies outside the ends. These distances are right even after a wrap.
            return [
                builder.compare(Predicate.UGT, builder.op(Op.SUB, bound, lowest), builder.op(Op.SUB, highest, lowest))
            ]
        shape = self._shapes.of(moving)
        assert shape
        order = predicate if moving is left else predicate.swapped
        if in_order := self._no_wrap(builder, moving, predicate.is_signed):
            return [_is_on_one_side(builder, order, lowest, highest, bound, max(shape) - min(shape)), *in_order]
        # The side that moves is x, or near it. To compare both ends with the bound then takes fewer instructions.
        return [builder.compare(Predicate.EQ, *(builder.compare(order, end, bound) for end in (lowest, highest)))]

    def _ends(self, builder: Builder, value: Value) -> tuple[Value, Value]:
        """The values of the lanes with the least and the greatest offset."""
        shape, first = self._shapes.of(value), self._lanes.scalar(value)
        assert shape
        if value.type.is_pointer:
            return builder.offset(first, min(shape)), builder.offset(first, max(shape))
        return builder.op(Op.ADD, first, min(shape)), builder.op(Op.ADD, first, max(shape))


def _is_on_one_side(
    builder: Builder, order: Predicate, lowest: Value, highest: Value, bound: Value, span: int
) -> Value:
    """Whether `lane ORDER bound` has one answer for all lanes, which rise by `span` in all and do not wrap.

    For `<` and `>=`, they disagree just if `lowest < bound <= highest`, and for the others if `lowest <= bound <
    highest`. Either range holds `span` numbers, so one unsigned comparison of a distance tests both of its ends.
    """
    changes_at_bound = order.unsigned in (Predicate.ULT, Predicate.UGE)
    distance = builder.op(Op.SUB, highest, bound) if changes_at_bound else builder.op(Op.SUB, bound, lowest)
    return builder.compare(Predicate.UGE, distance, span)


def _subjects(bet: Bet) -> list[Value]:
    if isinstance(bet, Agrees):
        return bet.comparison.operands
    if isinstance(bet, SameQuotient):
        return [bet.division]
    if isinstance(bet, KeptBits):
        return [bet.value, bet.mask]
    return [bet.value, bet.bound] if isinstance(bet, Holds) else [bet.value]
