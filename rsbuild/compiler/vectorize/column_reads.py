"""Works out, at a launch, whether the present settings make a cell read down a column.

    switch (turn) { case 0: return in[y][x];  case 1: return in[x][y]; }

Tiles speed up the second case, but would slow the first. So the places that two nearby cells read are compared.

The answer bears only on speed, so it may be a guess. But to find it must do no harm: all of the cell's arithmetic runs
with no branches, and only global variables and the headers of their allocations are read. Any other value counts as 0.
"""

from __future__ import annotations

from collections import defaultdict

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.numbering import can_trap, is_pure
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import FALSE, TRUE, Argument, Value, i32, zero
from rsbuild.compiler.vectorize.emit.scalars import or_blank
from rsbuild.compiler.vectorize.memory import CellMemory, constant_offset

_PLACE = 16  # the x, y and z of the first cell, which is clear of the picture's edges
_CELLS_APART = 2  # so that the two do not share their chroma
_BYTES_APART = 128  # which is more than so many cells of a row take


def reads_down_columns(builder: Builder, cell: Function, memory: CellMemory) -> Value:
    here, there = (_Guess(builder, cell, memory, x).reads for x in (_PLACE, _PLACE + _CELLS_APART))
    answer: Value = FALSE
    for (is_made, first), (_, second) in zip(here, there, strict=True):
        distance = builder.op(Op.ADD, builder.op(Op.SUB, second, first), _BYTES_APART)
        is_far = builder.compare(Predicate.UGT, distance, 2 * _BYTES_APART)  # in either direction
        answer = builder.op(Op.OR, answer, builder.op(Op.AND, is_made, builder.unary(Op.FREEZE, is_far)))
    return builder.unary(Op.FREEZE, answer)


class _Guess:
    """Runs through one cell. A branch that the settings alone do not decide counts as going every way."""

    def __init__(self, builder: Builder, cell: Function, memory: CellMemory, x: int) -> None:
        self._builder, self._memory = builder, memory
        self._values: dict[Value, Value] = {a: i32(_PLACE) if a.type is I32 else zero(a.type) for a in cell.arguments}
        self._values[cell.arguments[0]] = i32(x)
        self._settings: set[Value] = set()  # the instructions that follow from globals and headers alone
        self._ways_in: defaultdict[Block, dict[Block, Value]] = defaultdict(dict)  # whether each may be taken
        self.reads: list[tuple[Value, Value]] = []  # for each load of data, whether it may be made, and its address
        for block in Flow(cell).order:
            ways = self._ways_in[block].values()
            is_reached = builder.combine(Op.OR, ways) if ways else TRUE
            for step in block.instructions[:-1]:
                self._run(step, block, is_reached)
            for successor in block.successors:
                self._ways_in[successor][block] = builder.op(Op.AND, is_reached, self._may_go(block, successor))

    def _value(self, value: Value) -> Value:
        return self._values.get(value) or (zero(value.type) if isinstance(value, Instruction) else value)

    def _is_setting(self, value: Value) -> bool:
        return value in self._settings or not isinstance(value, Instruction | Argument)

    def _run(self, step: Instruction, block: Block, is_reached: Value) -> None:
        builder = self._builder
        if step.op is Op.PHI:
            for value, source in step.incoming:
                if is_taken := self._ways_in[block].get(source):  # which a loop's way back has not been yet
                    self._values[step] = builder.select(is_taken, self._value(value), self._value(step))
        elif step.op is Op.LOAD:
            if address := self._harmless_address(step):
                self._values[step] = builder.load(step.type, address, align=1)
                self._settings.add(step)
            else:
                place = builder.cast(Op.PTRTOINT, self._value(step.address), self._memory.layout.index)
                self.reads.append((is_reached, place))
        elif is_pure(step) and not can_trap(step):
            copy = step.copy([*map(self._value, step.operands)])
            copy.flags, copy.metadata = (), {}
            self._values[step] = builder.emit(copy)
            if all(map(self._is_setting, step.operands)):
                self._settings.add(step)

    def _harmless_address(self, load: Instruction) -> Value | None:
        """If the load is within a global variable, or within the header to which a global handle points."""
        builder, memory = self._builder, self._memory
        (base, offset), size = constant_offset(load.address), memory.layout.stored_size(load.type)
        if 0 <= offset <= memory.global_size(base) - size:
            return builder.offset(base, offset)
        is_handle = base in self._settings and isinstance(base, Instruction) and base.op is Op.LOAD
        if is_handle and memory.is_header(load) and not memory.is_header(base):
            header = or_blank(builder, self._values[base], memory.allocation.size)
            return builder.offset(header, offset) if 0 <= offset <= memory.allocation.size - size else None
        return None

    def _may_go(self, block: Block, successor: Block) -> Value:
        builder, branch = self._builder, block.terminator
        if len(set(block.successors)) == 1 or not self._is_setting(branch.operands[0]):
            return TRUE
        tested, *cases = map(self._value, branch.operands)
        first, *others = branch.blocks  # where a branch goes if true, or a switch by default
        if branch.op is Op.BR:
            return tested if successor is first else builder.op(Op.XOR, tested, 1)
        goes: Value = TRUE if successor is first else FALSE
        for case, target in zip(cases, others, strict=True):
            matches = builder.compare(Predicate.EQ, tested, case)
            goes = builder.select(matches, TRUE if target is successor else FALSE, goes)
        return goes
