"""Works out how each value differs between the lanes of a chunk, and how early it can be computed.

A value's *shape* is each lane's distance from lane 0. With four lanes:

                                    shape           stage
    limit = width - 1               0, 0, 0, 0      ROW         uniform
    right = min(x + 1, limit)       0, 1, 2, 3      CHUNK       on a bet that the limit does not bite
    address = pixels + 4 * right    0, 4, 8, 12     CHUNK
    pixel = *address                none            BODY        varying

The vector code computes only lane 0 of a value that has a shape, as a scalar, and knows the other lanes from it. So
the last line becomes one vector load. A shape promises that lane n holds lane 0's value plus offset n, wrapped to the
value's type, whether or not those lanes are active. `rules.py` and `bets.py` show why each instruction keeps that
promise. It is always safe to call a value varying, and that is what happens where no rule applies.

A load from a uniform address counts as uniform. Another lane's write to that address would make that untrue, but no
plan allows such a write: see `planner.py`.
"""

from __future__ import annotations

import enum
from itertools import pairwise
from typing import TypeAlias

from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import can_trap, is_pure, split_constant
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.values import Argument, Constant, Value, number_of
from rsbuild.compiler.vectorize.analysis.bets import Bet, Offsets, Shaped
from rsbuild.compiler.vectorize.analysis.facts import CellFacts
from rsbuild.compiler.vectorize.analysis.paths import Paths
from rsbuild.compiler.vectorize.analysis.rules import Rules
from rsbuild.compiler.vectorize.memory import constant_offset
from rsbuild.compiler.vectorize.prepare.scalarize import inputs

Shape: TypeAlias = Offsets | None  # None for a varying value

# Each lane must do these for itself, even if all have the same operands.
_EFFECTS = (Op.STORE, Op.ATOMICRMW, Op.CMPXCHG, Op.COUNT_BIN, Op.EXPECT)


class Stage(enum.IntEnum):
    """The earliest point at which lane 0's value can be computed."""

    ROW = 0  # before the loop
    CHUNK = 1  # at the top of the loop, from x
    BODY = 2  # where the script computes it


def stride_of(shape: Shape) -> int | None:
    """The step from each lane to the next, if it is always the same."""
    steps = {right - left for left, right in pairwise(shape or ())}
    return steps.pop() if len(steps) == 1 else None


def _has_guarded_divisor(division: Instruction) -> bool:
    """Whether the divisor is one of the forms that LLVM gives to the guards of sloppy C, which replace 0 and -1."""
    divisor = division.right
    if not isinstance(divisor, Instruction):
        return False
    if divisor.intrinsic is Intrinsic.UMAX:
        return division.op in (Op.UDIV, Op.UREM) and number_of(divisor.right) == 1
    test = divisor.condition if divisor.op is Op.SELECT and number_of(divisor.if_true) == 1 else None
    if not isinstance(test, Instruction) or test.predicate is not Predicate.ULT or number_of(test.right) != 2:
        return False
    return split_constant(test.left) == (divisor.if_false, 1)


class Shapes:
    """The shape and stage of each value in a cell, under one way of making its writes.

    `committed` instructions come after a write, when it is too late to lose a bet. `serial` ones run lane by lane.
    """

    def __init__(self, facts: CellFacts, committed: set[Instruction], serial: set[Instruction]) -> None:
        self.facts, self.width, self.structure, self.memory = facts, facts.width, facts.structure, facts.memory
        self.x = facts.x
        self._committed, self._serial = committed, serial
        self.uniform: Offsets = (0,) * self.width
        self._shapes: dict[Value, Shape] = {facts.x: tuple(range(self.width))}
        self._stages: dict[Value, Stage] = {facts.x: Stage.CHUNK}
        self.shaped: dict[Instruction, Shaped] = {}  # the instructions whose shape took a rule
        self._rules = Rules(facts, self.of)
        self._paths = Paths(self.structure, self.branches_uniformly)
        self.together, self.divergent_loops = self._paths.together, self._paths.divergent_loops
        # Without loops, each value is met before its uses, and one sweep is enough.
        while self._sweep() and self.structure.loops:
            pass

    def of(self, value: Value) -> Shape:
        """Constants, and all parameters but x, are uniform."""
        return self._shapes.get(value, self.uniform)

    def is_uniform(self, value: Value) -> bool:
        return self.of(value) == self.uniform

    def stage(self, value: Value) -> Stage:
        return self._stages.get(value, Stage.ROW)

    def is_setting(self, value: Value) -> bool:
        """Whether a value is the same for all the cells of a row, and is known before its loop."""
        return self.is_uniform(value) and self.stage(value) is Stage.ROW

    def branches_uniformly(self, block: Block) -> bool:
        return all(map(self.is_uniform, block.terminator.operands))

    def is_masked(self, block: Block) -> bool:
        """Whether the block may run with only some of the lanes active."""
        return bool(self.facts.fewest_cells) or self._paths.is_masked(block)

    def bets(self, instruction: Instruction) -> tuple[Bet, ...]:
        """What must be checked for the instruction to have its shape, given that its operands have theirs."""
        return self.shaped[instruction].bets if instruction in self.shaped else ()

    # Shapes

    def _sweep(self) -> bool:
        """Visits every instruction, and returns whether anything was learnt.

        The first sweep hopes that each loop's phis keep the shape that they enter with. Later ones correct that. A
        value can only turn varying, and a loop divergent, so the sweeps end, and the last confirms every shape left.
        """
        changed = False
        for block in self.structure.order:
            self._paths.visit(block)
            for instruction in block.instructions:
                changed |= self._update(instruction, block)
        return self._paths.find_divergent_loops() or changed

    def _update(self, instruction: Instruction, block: Block) -> bool:
        """Works out one instruction's shape afresh, and returns whether that is news."""
        if self.of(instruction) is None:
            return False
        shape = self._phi(instruction, block) if instruction.op is Op.PHI else self._shape(instruction)
        earlier = self._shapes.get(instruction)  # None on the first visit
        if shape is None or (earlier is not None and earlier != shape):
            self._shapes[instruction], self._stages[instruction] = None, Stage.BODY
            self.shaped.pop(instruction, None)
            return True
        self._shapes[instruction] = shape
        return earlier is None

    def _phi(self, phi: Instruction, block: Block) -> Shape:
        """A phi keeps a shape that all of its values share, provided that all lanes take the same one of them."""
        self._stages[phi] = Stage.BODY
        shapes = set()
        for value in phi.operands:
            is_unvisited = isinstance(value, Instruction) and value not in self._shapes  # it comes round a loop
            is_undefined = isinstance(value, Constant) and value.is_undefined  # so any shape will do for it
            if not is_unvisited and not is_undefined:
                shapes.add(self.of(value))
        if block not in self.together or len(shapes) > 1:
            return None
        return shapes.pop() if shapes else self.uniform

    def _shape(self, instruction: Instruction) -> Shape:
        """The shape of any instruction but a phi. If it has one, this also records its stage."""
        if instruction.op is Op.ALLOCA:
            return tuple(self.facts.lane_steps[instruction] * lane for lane in range(self.width))
        operands = inputs(instruction)
        if instruction in self._serial or instruction.op in _EFFECTS or any(self.of(v) is None for v in operands):
            return None
        stage = max(map(self.stage, operands), default=Stage.ROW) if self._can_move(instruction) else Stage.BODY
        self._stages[instruction] = stage
        if all(map(self.is_uniform, operands)):
            return self.uniform
        shaped = self._rules.apply(instruction, early=stage < Stage.BODY)
        if shaped is None:
            return None
        if shaped.bets and stage is Stage.BODY and instruction in self._committed:
            return None  # the check would come after a write, which a replay would make a second time
        self.shaped[instruction] = shaped
        return shaped.offsets

    # Stages

    def _can_move(self, instruction: Instruction) -> bool:
        """Whether the instruction may run as soon as its operands are known, even if no cell would have reached it."""
        if instruction.op is Op.LOAD:
            return self._can_move_load(instruction)
        # The first cell would run such an instruction with just these operands, so it cannot fail in any new way.
        # That is not so for operands that depend on x: they may rest on a bet that has yet to be checked.
        is_invariant = all(self.stage(value) is Stage.ROW for value in inputs(instruction))
        runs_anyway = is_invariant and self.structure.is_certain(instruction)
        if instruction.op is Op.CALL and not instruction.intrinsic:  # such a call reaches memory only by its arguments
            return runs_anyway and not any(argument.type.is_pointer for argument in instruction.arguments)
        return is_pure(instruction) and (runs_anyway or not can_trap(instruction) or _has_guarded_divisor(instruction))

    def _can_move_load(self, load: Instruction) -> bool:
        """A load may move out of the loop if it reads the same all through the row, and cannot fault there."""
        memory = self.memory
        if not memory.is_unchanging(load) or self.stage(load.address) is not Stage.ROW:
            return False
        if self.structure.is_certain(load):
            return True
        base, offset = constant_offset(load.address)
        if memory.is_header(load):  # a field of an allocation; the emitter allows for a handle that is null
            is_computed = isinstance(base, Instruction) and base.op is Op.GETELEMENTPTR
            is_handle = isinstance(base, Argument | Instruction) and not is_computed
            return is_handle and 0 <= offset < memory.allocation.size
        return 0 <= offset <= memory.global_size(base) - memory.accesses[load].size
