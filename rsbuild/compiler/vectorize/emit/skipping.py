"""Says how much protection a masked region needs.

    if (any(mask)) { r = blend(mask, a + b, r) }    ->    r = blend(mask, a + b, r)

By default a region is skipped when no lane enters it, and its instructions rely on that: a uniform load or store is
made without a look at the mask, and a gather lends an active lane's address to the others. So the test may only go if
the region has no such instruction, or if some lane is sure to enter.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.graph import Loop
from rsbuild.compiler.ir.numbering import can_trap, is_pure
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32, I64
from rsbuild.compiler.vectorize.analysis.plan import Plan, Writing
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.branching import WORTH_SKIPPING
from rsbuild.compiler.vectorize.memory import Storage, constant_offset

_LONGEST_COPIED, _SHORT_ROUND = 100, 24  # instructions
_FARTHEST_LANE = 2**16  # from lane 0, so that no difference between two offsets wraps


class Skipping:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._shapes, self._structure = plan, plan.shapes, plan.structure

    def can_run_empty(self, block: Block) -> bool:
        """Whether a block's region is both safe and cheap to run with no lane active."""
        structure = self._structure
        if any(part in structure.loops or part in structure.cold for part in structure.region(block)):
            return False
        work = self._work(block)
        return len(work) < WORTH_SKIPPING and all(map(self._is_harmless, work))

    def is_mere_arithmetic(self, block: Block) -> bool:
        """Whether nothing in a block's region needs to know which lanes are active."""
        has_loop = any(part in self._structure.loops for part in self._structure.region(block))
        return not has_loop and all(map(self._is_arithmetic, self._work(block)))

    def can_go_round_empty(self, loop: Loop) -> bool:
        """Whether a round of a loop with no lane active does no harm, and takes little time."""
        work = [instruction for block in loop.blocks for instruction in block.instructions[:-1]]
        is_innermost = all(self._structure.flow.loop_of[block] is loop for block in loop.blocks)
        in_body = (i for i in work if self._shapes.stage(i) is Stage.BODY or self._shapes.bets(i))
        return is_innermost and len(work) <= _SHORT_ROUND and all(map(self._is_arithmetic, in_body))

    def is_never_empty(self, block: Block) -> bool:
        """Whether some lane enters a block, given that all lanes reach the branch before it.

        That is so after a test such as `i != x`. If the two sides take different steps from lane 0 to lane 1, they
        cannot be equal in both.
        """
        return self._inequality(block) is not None

    def nearly_full(self, block: Block) -> Instruction | None:
        """The test `i != x` before a region in a loop, if the region is worth a second copy for when all lanes pass."""
        structure, test = self._structure, self._inequality(block)
        if (
            not test
            or block not in structure.flow.loop_of
            or any(b in structure.loops for b in structure.region(block))
        ):
            return None
        offsets = (offset for side in test.operands for offset in self._shapes.of(side) or ())
        if test.left.type not in (I32, I64) or max(map(abs, offsets)) > _FARTHEST_LANE:
            return None
        work = [i for i in self._work(block) if i.op is not Op.LOAD or not self._shapes.is_uniform(i)]
        return test if len(work) <= _LONGEST_COPIED and all(map(self._is_arithmetic, work)) else None

    def _inequality(self, block: Block) -> Instruction | None:
        source, *others = self._structure.flow.predecessors[block]
        branch = source.terminator
        if others or self._structure.parent[block] is not source or branch.op is not Op.BR or not branch.operands:
            return None
        test = branch.condition
        if not isinstance(test, Instruction) or test.op is not Op.ICMP or not test.predicate.is_equality:
            return None
        if_true, if_false = source.successors
        if_unequal = if_true if test.predicate is Predicate.NE else if_false
        left, right = map(self._shapes.of, test.operands)
        return test if block is if_unequal and left and right and left[1] != right[1] else None

    def _work(self, block: Block) -> list[Instruction]:
        """The instructions of a block's region that emit code there: their own, or the check of a bet."""
        return [
            instruction
            for part in self._structure.region(block)
            for instruction in part.instructions[:-1]
            if self._shapes.stage(instruction) is Stage.BODY or self._shapes.bets(instruction)
        ]

    def _is_arithmetic(self, instruction: Instruction) -> bool:
        pure = instruction.op is Op.PHI or (is_pure(instruction) and not can_trap(instruction))
        return pure and not self._shapes.bets(instruction) and instruction not in self._plan.serial

    def _is_harmless(self, instruction: Instruction) -> bool:
        """Whether an instruction may run with no lane active."""
        plan = self._plan
        if instruction in plan.serial or instruction.op is Op.COUNT_BIN:
            return True  # it is only noted here, with its mask
        access = plan.memory.accesses.get(instruction)
        if access is None:
            return self._is_arithmetic(instruction)
        if access.within(Storage.PRIVATE):  # a fixed place in a local variable is one vector, which always exists
            base, _ = constant_offset(access.address)
            return base is access.origin and plan.facts.lane_steps[base] == access.size
        if access.writes:
            return plan.writing is not Writing.IN_STEP  # likewise only noted
        stream = plan.streams.get(access)
        return stream is not None and stream.cells  # the chunk's own cells always exist
