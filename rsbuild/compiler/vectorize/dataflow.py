"""Says which of a cell's values flow into which. Passes ask this before `analysis/shapes.py` has the exact answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from rsbuild.compiler.ir.code import POISON_LANE, Function, Instruction, Users
from rsbuild.compiler.ir.conversions import SATURATING
from rsbuild.compiler.ir.graph import Flow, reachable
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Value, number_of

_UNFORESEEABLE = (Op.LOAD, Op.XOR, Op.FPTOSI)  # what is computed from these has no shape to spoil


def varying_values(function: Function) -> set[Value]:
    """The values computed from x or from local arrays: a first estimate of those that differ between cells."""
    return _varying_values(function, function.users())


def _varying_values(function: Function, users: Users) -> set[Value]:
    x = function.arguments[0]
    found = reachable([x, *function.find(Op.ALLOCA)], users.__getitem__)
    if any(block.terminator in found for block in function.blocks if block.successors):
        # Cells part ways, so any join may choose differently for each.
        headers = {loop.header for loop in Flow(function).loops}
        joins: list[Value] = [phi for block in function.blocks if block not in headers for phi in block.phis]
        found |= reachable(joins, users.__getitem__)
    return found


def cell_data(function: Function) -> set[Value]:
    """The values that differ between cells in no regular way."""
    users = function.users()
    varying = _varying_values(function, users)
    conversions = [call for call in function.find(Op.CALL) if call.intrinsic in SATURATING]
    return reachable(varying.intersection([*function.find(*_UNFORESEEABLE), *conversions]), users.__getitem__)


def webs(instructions: Iterable[Instruction], member: Callable[[Value], bool]) -> list[list[Instruction]]:
    """Groups the instructions that make or use `member` values, joining those that share one (by union-find)."""
    parents: dict[Value, Value] = {}

    def root(value: Value) -> Value:
        while (parent := parents.setdefault(value, value)) is not value:
            parents[value] = parents[parent]  # shortens the path for the next search
            value = parents[value]
        return value

    everything = list(instructions)
    values = {operand for instruction in everything for operand in instruction.operands}.union(everything)
    members = {value for value in values if isinstance(value, Instruction) and member(value)}
    touching = [i for i in everything if i in members or not members.isdisjoint(i.operands)]
    for instruction in touching:
        for operand in instruction.operands:
            if operand in members:
                parents[root(operand)] = root(instruction)
    groups: dict[Value, list[Instruction]] = {}
    for instruction in touching:
        groups.setdefault(root(instruction), []).append(instruction)
    return list(groups.values())


def splat_source(value: Value) -> Value | None:
    """The scalar that a vector repeats. LLVM inserts it in channel 0, and shuffles that into all the others."""
    if isinstance(value, Instruction) and value.op is Op.SHUFFLEVECTOR and set(value.indices) <= {0, POISON_LANE}:
        first = value.left
        if isinstance(first, Instruction) and first.op is Op.INSERTELEMENT and number_of(first.lane_index) == 0:
            return first.inserted
    return None
