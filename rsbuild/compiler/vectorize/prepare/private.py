"""Gives each lane its own copy of the local arrays."""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import is_local, origins
from rsbuild.compiler.ir.types import I8
from rsbuild.compiler.ir.values import Int, Value, number_of
from rsbuild.compiler.vectorize.memory import CellMemory
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.model.alignment import round_up

_LARGEST_FRAME = 32 * 1024


def spread_locals(cell: Function, memory: CellMemory, width: int) -> dict[Value, int]:
    """Returns the distance between two lanes' copies of each.

    An array that is only ever used an element at a time is interleaved: the lanes' copies of each element lie side by
    side, so that one vector load reads them. Its offsets grow by a factor of `width`.
    """
    slots = [i for i in cell.instructions() if i.op is Op.ALLOCA]
    if any(slot.operands for slot in slots):
        raise Obstacle("the size of one of its local variables is not known in advance")
    if sum(memory.layout.size(slot.element) for slot in slots) * width > _LARGEST_FRAME:
        raise Obstacle("its local arrays are too large to keep a copy for each lane")
    units = _element_sizes(cell, memory) if slots else {}
    steps: dict[Value, int] = {}
    for slot in slots:
        size = round_up(memory.layout.size(slot.element), slot.align or 1)
        steps[slot] = units.get(slot) or size
        slot.element, slot.align = types.array(I8, size * width), max(slot.align, 16)
    for block in cell.blocks if any(units.values()) else ():
        instructions, block.instructions = block.instructions, []
        builder = Builder(memory.module, cell, block)
        for instruction in instructions:
            if instruction.op is Op.GETELEMENTPTR and units.get(origins(instruction)[0]):
                step = instruction.operands[1]
                scaled = (
                    Int(step.type, step.value * width) if isinstance(step, Int) else builder.op(Op.MUL, step, width)
                )
                instruction.operands[1] = scaled
            builder.emit(instruction)
    return steps


def _element_sizes(cell: Function, memory: CellMemory) -> dict[Value, int]:
    """The size of every access to each array, or 0 if they differ or might straddle two elements."""
    units: dict[Value, int] = {}
    granularity: dict[Value, int] = {}
    for instruction in cell.instructions():
        if access := memory.accesses.get(instruction):
            for slot in filter(is_local, access.places):
                units[slot] = access.size if units.get(slot, access.size) == access.size else 0
        elif instruction.op is Op.GETELEMENTPTR:
            for slot in filter(is_local, origins(instruction)):
                granularity[slot] = granularity.get(slot, 0) | _known_multiple(instruction.operands[1])
        elif instruction.type.is_pointer or (instruction.op is Op.CALL and not is_pure(instruction)):
            sources = {o for v in instruction.operands if v.type.is_pointer for o in origins(v)}
            if instruction.op is Op.CALL or len(sources) > 1:
                units.update(dict.fromkeys(filter(is_local, sources), 0))
    return {s: unit for s, unit in units.items() if unit and not unit & unit - 1 and not granularity.get(s, 0) % unit}


def _known_multiple(offset: Value) -> int:
    """A number whose trailing zero bits the offset shares."""
    if isinstance(offset, Instruction) and offset.op in (Op.MUL, Op.SHL):
        factor = int(number_of(offset.operands[1]) or 1) if isinstance(offset.operands[1], Int) else 1
        return 1 << factor if offset.op is Op.SHL and isinstance(offset.operands[1], Int) else factor
    return offset.value if isinstance(offset, Int) else 1
