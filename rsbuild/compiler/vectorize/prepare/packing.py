"""Chooses which short vectors stay whole.

N cells of a `float4` can lie in registers as they do in memory (packed), or as one vector for each channel. Packed
costs nothing to load and store, but much to take apart. Values that flow into one another are decided together.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Argument, Constant, Int, Value


def webs(instructions: Iterable[Instruction], member: Callable[[Value], bool]) -> list[list[Instruction]]:
    """Groups the instructions that make or use `member` values, joining those that share one."""
    leader: dict[Value, Value] = {}

    def find(value: Value) -> Value:
        while leader.setdefault(value, value) is not value:
            leader[value] = value = leader[leader[value]]
        return value

    touching = []
    for instruction in instructions:
        operands = [v for v in instruction.operands if isinstance(v, Instruction) and member(v)]
        if operands or member(instruction):
            touching.append(instruction)
            for operand in operands:
                leader[find(operand)] = find(instruction)
    groups: dict[Value, list[Instruction]] = {}
    for instruction in touching:
        groups.setdefault(find(instruction), []).append(instruction)
    return list(groups.values())


def dependents(function: Function, x: Argument) -> set[Value]:
    """The values computed from x or from local arrays: a first estimate of those that differ between cells."""
    users = function.users()
    pending: list[Value] = [x, *(i for i in function.instructions() if i.op is Op.ALLOCA)]
    found = set(pending)
    headers = {loop.header for loop in Flow(function).loops}
    joins = [phi for block in function.blocks if block not in headers for phi in block.phis]
    while pending:
        value = pending.pop()
        fresh = [user for user in users[value] if user not in found]
        if (
            isinstance(value, Instruction) and value.blocks and value.op is not Op.PHI
        ):  # a branch, which decides the joins
            fresh, joins = [phi for phi in joins if phi not in found], []
        found.update(fresh)
        pending += fresh
    return found


def splat_source(value: Value) -> Value | None:
    """The scalar that a vector repeats."""
    if isinstance(value, Instruction) and value.op is Op.SHUFFLEVECTOR and set(value.indices) <= {0, -1}:
        first = value.operands[0]
        if isinstance(first, Instruction) and first.op is Op.INSERTELEMENT and first.operands[2].ref == "0":
            return first.operands[1]
    return None


def choose_packed(cell: Function) -> set[Value]:
    varying = dependents(cell, cell.arguments[0])
    flow = Flow(cell)
    rounds = {i: flow.frequency(block) for block in cell.blocks for i in block.instructions}
    packed: set[Value] = set()
    for web in webs(cell.instructions(), lambda value: value.type.is_vector):
        if not all(map(_can_pack, web)):
            continue
        wasted = any(_discards_a_channel(i) for i in web if i in varying)
        if sum(rounds[i] * _saving(i, varying, wasted) for i in web if i in varying) > 0:
            packed.update(web)
    return packed


def _can_pack(instruction: Instruction) -> bool:
    op, operands = instruction.op, instruction.operands
    types = [value.type for value in (instruction, *operands) if value.type.is_vector]
    if any(type.count not in (2, 4) or type.is_pointer for type in types):
        return False
    if op in (Op.EXTRACTELEMENT, Op.INSERTELEMENT):
        return isinstance(operands[-1], Int)
    if op is Op.BITCAST:
        return all(type.element.bits > 1 for type in types)
    return op in (Op.LOAD, Op.STORE, Op.PHI) or is_pure(instruction)


def _discards_a_channel(instruction: Instruction) -> bool:
    """As in `out.a = 255`, which makes all that was computed for that channel a waste."""
    if instruction.op is Op.INSERTELEMENT:
        return isinstance(instruction.operands[0], Instruction) and instruction.operands[0].op is not Op.INSERTELEMENT
    return instruction.op is Op.SHUFFLEVECTOR and max(instruction.indices) >= instruction.operands[0].type.count


def _saving(instruction: Instruction, varying: set[Value], wasted: bool) -> float:
    """Roughly, the instructions that packing saves for each register of 32-bit lanes."""
    op, operands = instruction.op, instruction.operands
    type = next(value.type for value in (instruction, *operands) if value.type.is_vector)
    if op in (Op.LOAD, Op.STORE):
        return type.count * (2 if type.element.bits >= 16 or op is Op.STORE else 0.25)
    is_pixel = type.count * type.element.bits <= 32  # it fits one lane, so it is cheap to take apart and to choose
    if op is Op.EXTRACTELEMENT:
        return -0.5 if is_pixel else -3
    if op is Op.INSERTELEMENT and isinstance(operands[0], Constant) and not is_pixel:  # perhaps the start of a splat
        return -type.count
    if op is Op.INSERTELEMENT:
        return -12 if operands[1] in varying else -1
    if op is Op.SHUFFLEVECTOR:
        in_place = all(index % type.count == lane or index < 0 for lane, index in enumerate(instruction.indices))
        return 0 if splat_source(instruction) else -1 if in_place else -type.count
    if op is Op.PHI or (op is Op.SELECT and not operands[0].type.is_vector):
        return type.count - 1 if is_pixel else 0 if op is Op.PHI else -type.count
    narrow = max(value.type.scalar.bits for value in (instruction, *operands) if value.type.is_vector) < 32
    if op is Op.BITCAST:
        return 0
    return type.count * (1 - type.element.bits / 32) if narrow else -1 if wasted else 0
