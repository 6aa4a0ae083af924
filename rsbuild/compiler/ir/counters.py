"""Finds the counter of a loop whose number of rounds is known on entry."""

from __future__ import annotations

from dataclasses import dataclass

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.graph import Loop
from rsbuild.compiler.ir.numbering import split_constant
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Int, Value


@dataclass(frozen=True)
class Counter:
    phi: Instruction  # which rises by 1 until it ends the loop
    end: Value  # from before the loop
    goes_on: Predicate  # how the counter compares with `end` for another round to follow
    tests_next: bool  # it is the counter's next value that is compared


def find_counter(loop: Loop) -> Counter | None:
    """Nothing unless the counter's test, at the end of a round, is the only way out of the loop."""
    latch, *other_latches = loop.latches
    if other_latches or [source for source, _ in loop.exits()] != [latch] or latch.terminator.op is not Op.BR:
        return None
    test = latch.terminator.condition
    if not isinstance(test, Instruction) or test.op is not Op.ICMP:
        return None
    goes_on = test.predicate if latch.successors[0] is loop.header else test.predicate.negated
    if goes_on not in (Predicate.NE, Predicate.SLT, Predicate.ULT) or test.left.type.bits < I32.bits:
        return None
    if any(test.right in block.instructions for block in loop.blocks):
        return None
    tested = test.left.source if isinstance(test.left, Instruction) and test.left.op is Op.TRUNC else test.left
    for phi in loop.header.phis:
        step = phi.operands[phi.blocks.index(latch)]
        if tested in (phi, step) and _adds_one(step, phi):
            return Counter(phi, test.right, goes_on, tested is step)
    return None


def steps_by_constant(phi: Instruction) -> bool:
    """Whether one of a phi's values is itself plus a constant. It need not end its loop."""
    return any(step is not phi and split_constant(step)[0] is phi for step in phi.operands)


def _adds_one(step: Value, phi: Instruction) -> bool:
    return isinstance(step, Instruction) and step.op is Op.ADD and step.operands == [phi, Int(phi.type, 1)]
