"""Chooses which short vectors stay whole. Four cells of a `float4` can lie in registers in two ways:

    packed, as in memory                    split, a vector for each channel
    r0 g0 b0 a0 | r1 g1 b1 a1 | ...         r0 r1 r2 r3 | g0 g1 g2 g3 | ...

Packed costs nothing to load and store, but much to take apart, so it suits `in * gain` and not `dot(in, weights)`.
Values that flow into one another form a *web*, and are decided together. Both forms compute the same, so a wrong
estimate only costs speed.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I1, I8, Type
from rsbuild.compiler.ir.values import Constant, Int, Value
from rsbuild.compiler.vectorize.dataflow import splat_source, varying_values, webs

_LANE_BITS = 32
_PACKABLE_COUNTS = (2, 4)  # channels; three would straddle registers
_LONG_CURVE = 22  # instructions, as of an `exp` between unpacking a colour and packing it

# Estimates of the instructions for each register of lanes. First, what splitting costs for each channel:
_INTERLEAVING = 2  # shuffles to part it from the others on loading, or to join them on storing
_UNPACKING_A_BYTE = 0.25  # a loaded byte needs only a shift, which is often free
_PARTING_SHORTS = 1  # and for all channels together, what it costs more to get them into 16 bits
# What packing costs:
_EXTRACTING, _EXTRACTING_FROM_PIXEL = 3, 0.5  # shuffles across registers, or a shift within a lane
_INSERTING_VARYING = 12  # spreading it over all the registers, and a blend in each
_BLEND = 1  # replacing channels by others in the same places, or by a uniform value
_WASTED_WORK = 1  # an operation on a channel that is later thrown away


def choose_packed(cell: Function, narrow: Container[Instruction]) -> set[Value]:
    """The instructions whose vectors stay packed. `narrow` has those that can be done in 16 bits."""
    varying, flow = varying_values(cell), Flow(cell)
    rounds = {i: flow.frequency(block) for block in cell.blocks for i in block.instructions}
    packed: set[Value] = set()
    for web in webs(cell.instructions(), lambda value: value.type.is_vector):
        if not all(map(_can_pack, web)):
            continue
        per_cell = [instruction for instruction in web if instruction in varying]  # the rest is done once a row
        wasteful = any(map(_discards_a_channel, per_cell))
        if _has_long_curve(per_cell, varying):
            continue
        if sum(rounds[i] * _saving(i, varying, wasteful, i in narrow) for i in per_cell) > 0:
            packed.update(web)
    return packed


def _vector_types(instruction: Instruction) -> list[Type]:
    """Of the result, and then of the operands."""
    return [value.type for value in (instruction, *instruction.operands) if value.type.is_vector]


def _can_pack(instruction: Instruction) -> bool:
    op, types = instruction.op, _vector_types(instruction)
    if any(type.count not in _PACKABLE_COUNTS or type.is_pointer for type in types):
        return False
    if op in (Op.EXTRACTELEMENT, Op.INSERTELEMENT):  # booleans are taken apart by a builtin's test for rare arguments
        return isinstance(instruction.lane_index, Int) and instruction.type is not I1
    if op is Op.BITCAST:
        return all(type.element.bits > 1 for type in types)
    return op in (Op.LOAD, Op.STORE, Op.PHI) or is_pure(instruction)


def _has_long_curve(web: Sequence[Instruction], varying: set[Value]) -> bool:
    """Whether so much is computed from one load of bytes that, once they are split, tables will do it."""
    origins: dict[Value, Value | None] = {}
    for instruction in web:
        found = {origins.get(operand) for operand in instruction.operands if operand in varying}
        is_bytes = instruction.op is Op.LOAD and instruction.type.scalar is I8
        origins[instruction] = instruction if is_bytes else found.pop() if len(found) == 1 else None
    return any(count >= _LONG_CURVE for load, count in Counter(origins.values()).items() if load)


def _discards_a_channel(instruction: Instruction) -> bool:
    """As in `out.a = 255`, which makes all that was computed for that channel a waste."""
    if instruction.op is Op.INSERTELEMENT:  # into a finished vector, not one that is being put together
        return isinstance(instruction.source, Instruction) and instruction.source.op is not Op.INSERTELEMENT
    return instruction.op is Op.SHUFFLEVECTOR and max(instruction.indices) >= instruction.left.type.count


def _saving(instruction: Instruction, varying: set[Value], wasteful: bool, is_narrow: bool) -> float:
    """Roughly, the instructions that packing saves here. It is negative where packing costs more."""
    op, type = instruction.op, _vector_types(instruction)[0]
    if op in (Op.LOAD, Op.STORE):
        loads_bytes = op is Op.LOAD and type.element.bits < 16
        return type.count * (_UNPACKING_A_BYTE if loads_bytes else _INTERLEAVING)
    if op in (Op.EXTRACTELEMENT, Op.INSERTELEMENT, Op.SHUFFLEVECTOR):
        return -_cost_of_moving_channels(instruction, type, varying)
    if op is Op.PHI or (op is Op.SELECT and not instruction.condition.type.is_vector):
        if _is_pixel(type):
            return type.count - 1  # one choice in place of one for each channel
        return 0 if op is Op.PHI else -type.count  # the condition must be stretched over the channels
    if op is Op.BITCAST:
        return 0
    if all(each.element.bits < _LANE_BITS for each in _vector_types(instruction)):
        return type.count * (1 - type.element.bits / _LANE_BITS)  # split channels would each be promoted to a lane
    if is_narrow:
        return _PARTING_SHORTS if op is Op.ZEXT else 0
    return -_WASTED_WORK if wasteful else 0


def _is_pixel(type: Type) -> bool:
    """Whether the whole vector fits one lane, which makes it cheap to take apart and to choose."""
    return type.count * type.element.bits <= _LANE_BITS


def _cost_of_moving_channels(instruction: Instruction, type: Type, varying: set[Value]) -> float:
    """Split vectors do all this for nothing."""
    shuffle_of_each_register = type.count
    if instruction.op is Op.EXTRACTELEMENT:
        return _EXTRACTING_FROM_PIXEL if _is_pixel(type) else _EXTRACTING
    if instruction.op is Op.INSERTELEMENT:
        if isinstance(instruction.source, Constant) and not _is_pixel(type):  # perhaps the start of a splat
            return shuffle_of_each_register
        return _INSERTING_VARYING if instruction.inserted in varying else _BLEND
    if splat_source(instruction):
        return 0  # its insertion has paid
    in_place = all(index % type.count == channel or index < 0 for channel, index in enumerate(instruction.indices))
    return _BLEND if in_place else shuffle_of_each_register
