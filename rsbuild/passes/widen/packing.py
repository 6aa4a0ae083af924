"""Chooses which short vectors stay whole.

N cells of a `float4` can lie in registers as they do in memory (packed), or as one vector for each channel. Packed
costs nothing to load and store, but much to take apart. Values that flow into one another are decided together.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from rsbuild.ir.code import Function, Instruction
from rsbuild.ir.numbering import is_pure
from rsbuild.ir.values import Argument, Constant, Int, Value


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
    pending: list[Value] = [x, *(i for i in function.instructions() if i.op == "alloca")]
    found = set(pending)
    while pending:
        fresh = [user for user in users[pending.pop()] if user not in found]
        found.update(fresh)
        pending += fresh
    return found


def splat_source(value: Value) -> Value | None:
    """The scalar that a vector repeats."""
    if isinstance(value, Instruction) and value.op == "shufflevector" and set(value.indices) <= {0, -1}:
        first = value.operands[0]
        if isinstance(first, Instruction) and first.op == "insertelement" and first.operands[2].ref == "0":
            return first.operands[1]
    return None


def choose_packed(cell: Function) -> set[Value]:
    varying = dependents(cell, cell.arguments[0])
    packed: set[Value] = set()
    for web in webs(cell.instructions(), lambda value: value.type.is_vector):
        if all(map(_can_pack, web)) and sum(_saving(i, varying) for i in web if i in varying) > 0:
            packed.update(web)
    return packed


def _can_pack(instruction: Instruction) -> bool:
    op, operands = instruction.op, instruction.operands
    types = [value.type for value in (instruction, *operands) if value.type.is_vector]
    if any(type.count not in (2, 4) or type.is_pointer for type in types):
        return False
    if op in ("extractelement", "insertelement"):
        return isinstance(operands[-1], Int)
    if op == "bitcast":
        return all(type.element.bits > 1 for type in types)
    return op in ("load", "store", "phi") or is_pure(instruction)


def _saving(instruction: Instruction, varying: set[Value]) -> float:
    """Roughly, the instructions that packing saves for each register of 32-bit lanes."""
    op, operands = instruction.op, instruction.operands
    type = next(value.type for value in (instruction, *operands) if value.type.is_vector)
    if op in ("load", "store"):
        return type.count * (2 if type.element.bits >= 16 or op == "store" else 0.25)
    if op == "extractelement":
        return -3
    if op == "insertelement":
        return -5 if operands[1] in varying or isinstance(operands[0], Constant) else -1
    if op == "shufflevector":
        in_place = all(index % type.count == lane or index < 0 for lane, index in enumerate(instruction.indices))
        return 0 if splat_source(instruction) else -1 if in_place else -type.count
    if op == "select" and not operands[0].type.is_vector:
        return -type.count
    narrow = max(value.type.scalar.bits for value in (instruction, *operands) if value.type.is_vector) < 32
    return type.count * (1 - type.element.bits / 32) if narrow and op not in ("bitcast", "phi") else 0
