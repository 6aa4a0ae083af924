"""Works out how each value differs between the N cells that run together, and where their paths part.

A value's *shape* is each lane's distance from lane 0: all zeros if it is uniform, 0, 1, 2... for x. A value with no
shape is *varying*. Some shapes hold only most of the time, such as that of a clamped coordinate. Those rest on a
*bet*, which the widened code checks before it changes anything; where a bet is lost, the scalar loop takes over.
"""

from __future__ import annotations

import enum
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Loop
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Argument, Constant, Int, Value
from rsbuild.compiler.vectorize.analysis.bets import Bet, Offsets, Rules, Shaped
from rsbuild.compiler.vectorize.analysis.structure import Structure
from rsbuild.compiler.vectorize.memory import CellMemory, Storage, constant_offset
from rsbuild.compiler.vectorize.prepare.scalarize import inputs

Shape: TypeAlias = Offsets | None


class Stage(enum.IntEnum):
    """The earliest point at which lane 0's value can be computed."""

    ROW = 0  # before the loop
    CHUNK = 1  # at the top of the loop, from x
    BODY = 2  # where the script computes it


@dataclass(frozen=True)
class CellFacts:
    """What the analyses start from."""

    function: Function
    structure: Structure
    memory: CellMemory
    width: int
    lane_steps: dict[Value, int]  # the distance between two lanes' copies of each local variable
    speculative: bool = True  # it may bet that a chunk is clear of the row's edges

    @property
    def module(self) -> Module:
        return self.memory.module

    @property
    def layout(self) -> Layout:
        return self.memory.layout


def stride_of(shape: Shape) -> int | None:
    """The step from each lane to the next, if it is always the same."""
    return shape[1] if shape and all(b - a == shape[1] for a, b in pairwise(shape)) else None


def can_trap(instruction: Instruction) -> bool:
    divisor = instruction.operands[1] if instruction.op.is_division else None
    return divisor is not None and not (isinstance(divisor, Int) and divisor.value not in (0, -1))


class Shapes:
    def __init__(self, facts: CellFacts, committed: set[Instruction], serial: set[Instruction]) -> None:
        """`committed` instructions come after a write, too late to lose a bet. `serial` ones run lane by lane."""
        self.facts, self._structure, self._committed, self._serial = facts, facts.structure, committed, serial
        self.uniform: Offsets = (0,) * facts.width
        x = facts.function.arguments[0]
        self._shapes: dict[Value, Shape] = {x: tuple(range(facts.width))}
        self._stages: dict[Value, Stage] = {x: Stage.CHUNK}
        self.shaped: dict[Instruction, Shaped] = {}  # the instructions whose shape took a rule of its own
        self.divergent_loops: set[Loop] = set()
        self.together: set[Block] = set()  # whichever lanes arrive, they all come by one edge
        self._owner: dict[Block, Block] = {}  # the block that decides which lanes are active
        self._rules = Rules(facts.function, facts.structure, facts.memory, self.of, facts.speculative)
        while self._sweep() and facts.structure.loops:
            pass

    def of(self, value: Value) -> Shape:
        return self._shapes.get(value, self.uniform)

    def is_uniform(self, value: Value) -> bool:
        return self.of(value) == self.uniform

    def stage(self, value: Value) -> Stage:
        return self._stages.get(value, Stage.ROW)

    def branches_uniformly(self, block: Block) -> bool:
        return all(map(self.is_uniform, block.terminator.operands))

    def is_masked(self, block: Block) -> bool:
        return self._owner[block] is not self._structure.order[0]

    def bets(self, instruction: Instruction) -> tuple[Bet, ...]:
        return self.shaped[instruction].bets if instruction in self.shaped else ()

    def _sweep(self) -> bool:
        """One optimistic pass; shapes only ever become varying, and loops divergent. Returns whether any did."""
        changed = False
        for block in self._structure.order:
            self._join(block)
            for instruction in block.instructions:
                old = self._shapes.get(instruction, ())
                if old is None:
                    continue
                shape = self._phi(instruction, block) if instruction.op is Op.PHI else self._shape(instruction)
                if shape is None or (old and old != shape):
                    shape, self._stages[instruction] = None, Stage.BODY
                    self.shaped.pop(instruction, None)
                changed |= shape != old
                self._shapes[instruction] = shape
        for loop in self._structure.loops.values():
            deciders = [source for source, _ in loop.exits()] + loop.latches
            if loop not in self.divergent_loops and not all(
                self.branches_uniformly(b) and self._owner[b] is self._owner[loop.header] for b in deciders
            ):
                self.divergent_loops.add(loop)
                changed = True
        return changed

    def _join(self, block: Block) -> None:
        structure, loop = self._structure, self._structure.loops.get(block)
        sources = [p for p in structure.flow.predecessors[block] if not loop or p not in loop.blocks]
        owners = {self._owner[source] for source in sources}
        left = (left for source in sources for left in structure.loops_left(source, block))
        together = len(owners) == 1 and all(map(self.branches_uniformly, sources))
        together = together and self.divergent_loops.isdisjoint(left)
        (self.together.add if together else self.together.discard)(block)
        if loop in self.divergent_loops or not (together or block in structure.follows):
            self._owner[block] = block
        else:
            parent = structure.parent[block]
            if isinstance(parent, Loop):  # the lanes that entered it
                parent = structure.flow.parent[parent.header]
            self._owner[block] = self._owner[parent]

    def _phi(self, phi: Instruction, block: Block) -> Shape:
        self._stages[phi] = Stage.BODY
        known = (v for v in phi.operands if v in self._shapes or not isinstance(v, Instruction))
        shapes = {self.of(v) for v in known if not (isinstance(v, Constant) and v.is_undefined)} or {self.uniform}
        return shapes.pop() if len(shapes) == 1 and block in self.together else None

    def _shape(self, instruction: Instruction) -> Shape:
        if instruction.op is Op.ALLOCA:
            return tuple(self.facts.lane_steps[instruction] * lane for lane in range(self.facts.width))
        operands = inputs(instruction)
        if instruction in self._serial or instruction.op in (
            Op.STORE,
            Op.ATOMICRMW,
            Op.CMPXCHG,
            Op.COUNT_BIN,
            Op.EXPECT,
        ):
            return None
        if any(self._shapes.get(operand, ()) is None for operand in operands):
            return None
        stage = max(map(self.stage, operands), default=Stage.ROW)
        self._stages[instruction] = stage = stage if self._can_move(instruction) else Stage.BODY
        if all(map(self.is_uniform, operands)):
            return self.uniform
        shaped = self._rules.apply(instruction, stage < Stage.BODY)
        if shaped is None or (shaped.bets and stage is Stage.BODY and instruction in self._committed):
            return None
        self.shaped[instruction] = shaped
        return shaped.offsets

    def _can_move(self, instruction: Instruction) -> bool:
        memory, certain = self.facts.memory, self._structure.is_certain(instruction)
        if instruction.op is not Op.LOAD:
            # What depends on x may rest on a bet, which is not yet settled at the top of the loop.
            settled = certain and all(self.stage(v) is Stage.ROW for v in inputs(instruction))
            if instruction.op is Op.CALL and not instruction.intrinsic:
                return settled and not any(v.type.is_pointer for v in instruction.arguments)
            return is_pure(instruction) and (settled or not can_trap(instruction))
        if not memory.is_unchanging(instruction) or self.stage(instruction.operands[0]) is not Stage.ROW:
            return False
        base, offset = constant_offset(instruction.operands[0])
        if memory.is_header(instruction):  # the handle may be null, which the emitter allows for
            is_handle = isinstance(base, Argument) or (
                isinstance(base, Instruction) and base.op is not Op.GETELEMENTPTR
            )
            return certain or (is_handle and 0 <= offset < memory.allocation.size)
        access = memory.accesses[instruction]
        size = memory.global_size(base) if access.within(Storage.FIXED, Storage.GLOBAL) else 0
        return certain or 0 <= offset <= size - access.size
