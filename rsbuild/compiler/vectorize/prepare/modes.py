"""Fixes a flag that chooses between coordinates, so that each of its settings can have a vector loop of its own.

    before                                  if `mirror` is set              if it is not
    i = mirror ? width - 1 - x : x;         v = row[width - 1 - x];         v = row[x];
    v = row[i];

On the left the index has no one shape, and the row is read lane by lane. Both cells on the right use vector loads.

A *mode* is one setting of a flag that nothing in the row can change. The row that is built for it tests the flag before
each run of chunks, and hands its cells on if the flag is otherwise. So its cell never runs in another mode.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.graph import Flow, reverse_postorder
from rsbuild.compiler.ir.numbering import is_pure, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I1
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.vectorize.memory import CellMemory, sources
from rsbuild.compiler.vectorize.prepare.invariants import find_invariants, reads_global

_LONGEST_TEST = 32  # instructions that compute a flag


@dataclass(frozen=True)
class Mode:
    flag: Value  # a copy of the instructions that compute it, which later changes to the cell cannot reach
    setting: bool

    def test(self, builder: Builder, parameters: Mapping[Value, Value]) -> Value:
        """Emits a test for the mode. `parameters` has a value for each of the cell's."""
        flag = _copy(self.flag, dict(parameters), builder.emit)
        return builder.compare(Predicate.EQ, builder.unary(Op.FREEZE, flag), self.setting)


def _copy(value: Value, copies: dict[Value, Value], emit: Callable[[Instruction], Value]) -> Value:
    """Copies a value and all that it is computed from."""
    if isinstance(value, Instruction) and value not in copies:
        copies[value] = emit(value.copy([_copy(operand, copies, emit) for operand in value.operands]))
    return copies.get(value, value)


def find_flags(cell: Function, memory: CellMemory) -> list[Instruction]:
    """The flags that may decide how an address moves with x, the likeliest first."""
    invariants, x = find_invariants(cell, memory), cell.arguments[0]
    addressing = sources(access.address for access in memory.accesses.values())
    choices = [i for i in cell.instructions() if i.op in (Op.SELECT, Op.PHI) and i in addressing and x in sources([i])]
    tests = [choice.condition for choice in choices if choice.op is Op.SELECT]
    flow = Flow(cell)
    for block in flow.order[1:]:  # a phi chooses by the branch that ends its block's dominator
        branch = flow.parent[block].terminator
        if branch.op is Op.BR and branch.operands and any(phi in choices for phi in block.phis):
            tests.append(branch.condition)
    flags = (test for test in dict.fromkeys(tests) if isinstance(test, Instruction) and test in invariants)
    return [flag for flag in flags if flag.type is I1 and _can_run_anywhere(flag, memory)]


def _can_run_anywhere(flag: Instruction, memory: CellMemory) -> bool:
    def operands(value: Value) -> list[Value]:
        return value.operands if isinstance(value, Instruction) else []

    start: Value = flag
    steps = [value for value in reverse_postorder(start, operands) if isinstance(value, Instruction)]
    if len(steps) > _LONGEST_TEST:
        return False
    return all(reads_global(step, memory) or (is_pure(step) and not step.op.is_division) for step in steps)


def enter_mode(cell: Function, flag: Instruction, setting: bool) -> Mode:
    mode = Mode(_copy(flag, {}, lambda twin: twin), setting)
    fix_flag(cell, flag, setting)
    return mode


def fix_flag(cell: Function, flag: Instruction, setting: bool) -> None:
    """Rewrites the cell as if the flag were a constant."""
    replacements: dict[Value, Value] = {flag: Int(I1, setting)}
    for instruction in cell.instructions():
        if instruction.op is Op.SELECT and instruction.condition is flag:
            replacements[instruction] = instruction.if_true if setting else instruction.if_false
        elif instruction.op is Op.BR and instruction.operands == [flag]:
            instruction.blocks = [instruction.blocks[0 if setting else 1]]
            instruction.operands, instruction.metadata = [], {}
    flow = Flow(cell)
    cell.blocks = flow.order
    for block in flow.order:
        for phi in block.phis:
            incoming = [(value, source) for value, source in phi.incoming if source in flow.predecessors[block]]
            phi.operands, phi.blocks = [value for value, _ in incoming], [source for _, source in incoming]
            # A phi at a loop's exit is needed even with one value, as it keeps each lane's last.
            if len(incoming) == 1 and all(block in loop.blocks for loop in flow.loops_around(phi.blocks[0])):
                replacements[phi] = phi.operands[0]
    cell.substitute(replacements)
    remove_unused(cell)
