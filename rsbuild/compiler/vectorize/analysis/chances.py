"""Guesses how often each block of a cell runs, in the scalar row and in the vector code. Only `cost.py` asks."""

from __future__ import annotations

from collections import Counter

from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.graph import Loop
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.analysis.addresses import is_dense
from rsbuild.compiler.vectorize.analysis.plan import Plan

_CHANCE_OF_BRANCH = 0.7  # that a cell gets past one condition
_MASKED_EXPONENT = 0.25  # a masked block runs if any lane wants it, so its chance is taken to this power, nearer 1
_MANY_TESTS = 3  # of data, that all the lanes of a chunk seldom pass
_SLOWEST_LANE = 1.25  # the rounds of a loop that the last lane to leave it makes, over those of the average lane


class Chances:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._shapes, self._structure = plan, plan.shapes, plan.structure
        self._from_data: set[Value] = set()  # the values that depend on what cells hold, and not just where they are
        self._chosen_by_data: set[Block] = set()  # a test of where cells are seldom divides a chunk
        self._tests: Counter[Block] = Counter()  # the tests of data that each block lies under
        self._follow_data()
        loops = self._shapes.divergent_loops
        # The blocks of loops in which every round costs each lane its own accesses, even if it is idle.
        self.scattering = {block for loop in loops if self._scatters(loop) for block in loop.blocks}
        # Those that nearly always have idle lanes, as data ends their loop or has several chances to turn a lane away.
        self.ragged = {block for loop in loops if self._is_ended_by_data(loop) for block in loop.blocks}
        self.ragged |= {block for block, tests in self._tests.items() if tests >= _MANY_TESTS}

    def is_erratic(self, branch: Instruction) -> bool:
        """Whether data decides it, so that the scalar row may guess wrongly. In a loop, so may the vector code."""
        return branch in self._from_data and not self._structure.in_loop(branch)

    def scalar(self, block: Block) -> float:
        """For each cell."""
        return self._structure.flow.frequency(block) * self._chance(block)

    def wide(self, block: Block) -> float:
        """For each chunk. A loop of mere arithmetic is not charged for idle lanes, as its scalar form mostly waits."""
        chance = self._chance(block)
        if self._is_masked_by_data(block):
            chance **= _MASKED_EXPONENT
        return self._structure.flow.frequency(block) * chance * (_SLOWEST_LANE if block in self.scattering else 1)

    def _chance(self, block: Block) -> float:
        return _CHANCE_OF_BRANCH ** self._structure.depth[block]

    def _is_masked_by_data(self, block: Block) -> bool:
        return self._shapes.is_masked(block) and block in self._chosen_by_data

    def _scatters(self, loop: Loop) -> bool:
        accesses = (a for a in self._plan.memory.shared if self._structure.block_of[a.instruction] in loop.blocks)
        return any(access.writes or not is_dense(access, self._shapes.of(access.address)) for access in accesses)

    def _is_ended_by_data(self, loop: Loop) -> bool:
        return any(source.terminator in self._from_data for source, _ in loop.exits())

    def _follow_data(self) -> None:
        structure, from_data, found = self._structure, self._from_data, self._chosen_by_data
        has_parted = False  # whether any branch so far has tested data
        for block in structure.order:
            parent = structure.head(structure.parent[block]) if block in structure.parent else block
            if parent in found or block in structure.flow.loop_of or (has_parted and block not in structure.follows):
                found.add(block)
            is_tested = block not in structure.follows and parent.terminator in from_data
            self._tests[block] = self._tests[parent] + is_tested
            for instruction in block.instructions:
                brings_data = instruction.op is Op.LOAD or (instruction.op is Op.PHI and has_parted)
                if not self._shapes.of(instruction) and (brings_data or not from_data.isdisjoint(instruction.operands)):
                    from_data.add(instruction)
            has_parted |= block.terminator in from_data
