"""Reads a phi as a choice by the branches that lead to it, and removes branches that no longer decide anything.

    if (c) r = a; else r = b;       is read as      r = select c, a, b

The selects stand in no block. They only say what the phi's value is, for `tabulate.py` to copy.
"""

from __future__ import annotations

from collections.abc import Iterator

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import VOID
from rsbuild.compiler.ir.values import TRUE, Value

_MOST_BRANCHES = 4  # on one way to a phi


class Gates:
    def __init__(self, function: Function) -> None:
        self._flow = Flow(function)
        self._block_of = {i: block for block in self._flow.order for i in block.instructions}

    def comes_before(self, value: Value, phi: Instruction) -> bool:
        """Whether every way to a phi computes the value."""
        return isinstance(value, Instruction) and self._flow.dominates(self._block_of[value], self._block_of[phi])

    def conditions(self, instruction: Instruction) -> Iterator[Value]:
        """The conditions that choose between a way to the instruction and another."""
        block = self._block_of[instruction]
        while (parent := self._flow.parent[block]) is not block:
            if self._flow.predecessors[block] == [parent] and parent.terminator.operands:
                yield parent.terminator.condition
            block = parent

    def as_choice(self, phi: Instruction) -> tuple[Value, list[Instruction]] | None:
        """The phi's value, and the new selects that make it, each after those that it uses. Not in or after loops."""
        join, selects = self._block_of[phi], list[Instruction]()

        def along(source: Block, target: Block, branches: int) -> Value | None:
            if source in self._flow.loop_of or target in self._flow.loop_of:
                return None
            return phi.operands[phi.blocks.index(source)] if target is join else onwards(target, branches)

        def onwards(block: Block, branches: int) -> Value | None:
            branch = block.terminator
            if branch.op is not Op.BR or branches > _MOST_BRANCHES:
                return None
            values = [along(block, successor, branches + len(branch.operands)) for successor in block.successors]
            yes, no = values[0], values[-1]
            if yes is None or no is None:
                return None
            if _given(yes, branch, truth=False) == no:
                return yes
            if _given(no, branch, truth=True) == yes:
                return no
            selects.append(Instruction(Op.SELECT, phi.type, [branch.condition, yes, no]))
            return selects[-1]

        choice = onwards(self._flow.parent[join], 0)
        return None if choice is None else (choice, selects)


def _given(value: Value, branch: Instruction, truth: bool) -> Value:
    """What a select gives if the branch's condition is `truth`. So `if (a || b) r = a ? p : r` needs only `a`."""
    if not branch.operands or not isinstance(value, Instruction) or value.op is not Op.SELECT:
        return value
    pending = [(branch.condition, truth)]
    while pending:
        condition, holds = pending.pop()
        if condition is value.condition:
            return value.if_true if holds else value.if_false
        if isinstance(condition, Instruction) and condition.op is (Op.AND if holds else Op.OR):
            pending += [(part, holds) for part in condition.operands]
        elif isinstance(condition, Instruction) and condition.op is Op.XOR and condition.right == TRUE:
            pending.append((condition.left, not holds))
    return value


def drop_idle_branches(function: Function) -> None:
    """A branch is idle if both its ways lead, through blocks that do nothing, to one block without phis."""

    def destination(block: Block) -> Block:
        seen = set()
        while len(block.instructions) == 1 and len(block.successors) == 1 and block not in seen:
            seen.add(block)
            block = block.successors[0]
        return block

    for block in reversed(function.blocks):
        if block.terminator.op is Op.BR and block.terminator.operands:
            yes, no = map(destination, block.successors)
            if yes is no and not yes.phis:
                block.instructions[-1] = Instruction(Op.BR, VOID, blocks=[yes])
    reachable = set(Flow(function).order)
    function.blocks = [block for block in function.blocks if block in reachable]
