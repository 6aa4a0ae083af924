"""Gives each lane its own copy of the local arrays. With two lanes, `int a[3]` becomes one of these:

    one after the other                     interleaved
    a0[0] a0[1] a0[2] a1[0] a1[1] a1[2]     a0[0] a1[0] a0[1] a1[1] a0[2] a1[2]

Interleaved is better, since one vector load then reads `a[i]` for all lanes. Every offset into such an array grows by a
factor of the width. That is only right if no access reaches from one element into the next, so all of them must have
one size and lie at multiples of it, and no call may see the array.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import is_local, origins
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I8
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.vectorize.memory import CellMemory
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.model.alignment import round_up

_LARGEST_FRAME = 32 * 1024  # bytes of stack for all the copies
_VECTOR_ALIGNMENT = 16


def spread_locals(cell: Function, memory: CellMemory, width: int) -> dict[Value, int]:
    """Returns, for each local variable, the distance in bytes between two neighbouring lanes' copies."""
    slots = [i for i in cell.instructions() if i.op is Op.ALLOCA]
    if any(slot.operands for slot in slots):
        raise Obstacle("the size of one of its local variables is not known in advance")
    if sum(memory.layout.size(slot.element) for slot in slots) * width > _LARGEST_FRAME:
        raise Obstacle(
            "its local arrays are too large to keep a copy for each lane", advice="keep them under 2 KiB together"
        )
    interleaved = _element_sizes(cell, memory) if slots else {}
    steps: dict[Value, int] = {}
    for slot in slots:
        size = round_up(memory.layout.size(slot.element), slot.align or 1)
        steps[slot] = interleaved.get(slot, size)
        slot.element, slot.align = types.array(I8, size * width), max(slot.align, _VECTOR_ALIGNMENT)

    def stretch_offset(builder: Builder, address: Instruction) -> Value:
        if address.op is Op.GETELEMENTPTR and origins(address)[0] in interleaved:
            (offset,) = address.subscripts
            wider = (
                Int(offset.type, offset.value * width) if isinstance(offset, Int) else builder.op(Op.MUL, offset, width)
            )
            address.operands = [address.base, wider]
        return builder.emit(address)

    if interleaved:
        rewrite(memory.module, cell, stretch_offset)
    return steps


def _element_sizes(cell: Function, memory: CellMemory) -> dict[Value, int]:
    """The arrays that can be interleaved, each with the size of its elements."""
    sizes: dict[Value, set[int]] = {}
    for access in memory.accesses.values():
        for slot in filter(is_local, access.places):
            sizes.setdefault(slot, set()).add(access.size)
    found = {slot: min(seen) for slot, seen in sizes.items() if len(seen) == 1 and min(seen).bit_count() == 1}
    for instruction in cell.instructions():
        for slot in _origins_of_operands(instruction) & found.keys():
            if not _keeps_to_elements(instruction, found[slot]):
                del found[slot]
    return found


def _origins_of_operands(instruction: Instruction) -> set[Value]:
    return {origin for operand in instruction.operands if operand.type.is_pointer for origin in origins(operand)}


def _keeps_to_elements(user: Instruction, size: int) -> bool:
    """Whether an instruction that is handed a pointer into an array still works once that is interleaved."""
    if user.op is Op.GETELEMENTPTR:
        return _known_multiple(user.subscripts[0]) % size == 0
    if user.op is Op.CALL:
        return is_pure(user) and not user.type.is_pointer  # any other takes the elements for neighbours
    # A phi or select of pointers must keep to one array, as the offsets that follow it are stretched for all alike.
    return user.op.is_access or not user.type.is_pointer or len(_origins_of_operands(user)) == 1


def _known_multiple(offset: Value) -> int:
    """A number that divides the offset."""
    if isinstance(offset, Int):
        return offset.value
    if isinstance(offset, Instruction) and offset.op in (Op.MUL, Op.SHL) and isinstance(offset.right, Int):
        return 1 << offset.right.value if offset.op is Op.SHL else offset.right.value
    return 1
