"""Finds the values that all work-items of a group agree on, and whether they all reach each barrier together."""

from __future__ import annotations

import enum

from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.graph import Dominators, Flow, reverse_postorder
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.workgroup.barriers import holds_only_barrier
from rsbuild.compiler.workgroup.item import Item


class Discipline(enum.IntEnum):
    """What the code shows of how work-items arrive at barriers. OpenCL asks for the first, but cannot enforce it."""

    TOGETHER = 0
    SOME_RETURN = 1  # the others stay together
    SCATTERED = 2  # they may wait at different barriers, or in different rounds of a loop


class Divergence:
    """Looks only at the code that leads to a barrier. A load from one address is taken to give all the same value,
    which only a data race could belie.
    """

    def __init__(self, item: Item) -> None:
        function, flow = item.function, Flow(item.function)
        self._end = Block()  # follows every barrier
        barriers = [block for block in flow.order if holds_only_barrier(block)]

        def sources(block: Block) -> list[Block]:
            return (
                barriers if block is self._end else [p for p in flow.predecessors[block] if not holds_only_barrier(p)]
            )

        self._joins = Dominators(self._end, sources)
        self._home = {block.terminator: block for block in flow.order}
        self.discipline = Discipline.TOGETHER
        self._varying: set[Value] = set()
        users = function.users()
        pending: list[Value] = [*filter(item.is_own, function.arguments)]
        pending += (instruction for instruction in function.instructions() if _differs_by_itself(item, instruction))
        while pending:
            if (value := pending.pop()) not in self._varying:
                self._varying.add(value)
                pending += users[value]
                if isinstance(value, Instruction) and value.blocks and value in self._home:
                    pending += self._part_ways(self._home[value])

    def is_uniform(self, value: Value) -> bool:
        return value not in self._varying

    def _onward(self, block: Block) -> list[Block]:
        if holds_only_barrier(block):
            return [self._end]
        return [successor for successor in dict.fromkeys(block.successors) if successor in self._joins.position]

    def _part_ways(self, branch: Block) -> list[Instruction]:
        """Follows the work-items from a branch that they disagree on until they meet. Returns the phis on the way."""
        if branch not in self._joins.position:
            return []
        join = self._joins.parent[branch]
        apart = reverse_postorder(branch, lambda block: [] if block is join else self._onward(block))
        if join is self._end:
            self.discipline = Discipline.SCATTERED
        elif any(s not in self._joins.position for block in apart if block is not join for s in block.successors):
            self.discipline = max(self.discipline, Discipline.SOME_RETURN)
        if len(self._onward(branch)) == 1:
            return []
        comes_round = any(branch in self._onward(block) for block in apart if block not in (join, self._end))
        return [phi for block in apart if block is not branch or comes_round for phi in block.phis]


def _differs_by_itself(item: Item, instruction: Instruction) -> bool:
    if instruction.op is Op.CALL and not is_pure(instruction):
        return not item.module.functions[instruction.callee].attributes.touches_no_memory
    return instruction.op in (Op.ALLOCA, Op.ATOMICRMW, Op.CMPXCHG) or (
        instruction.op is Op.LOAD and bool(instruction.flags)
    )
