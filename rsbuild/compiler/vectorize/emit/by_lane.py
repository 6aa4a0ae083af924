"""Does one lane at a time what has no vector form.

    r = f(v), under a mask    ->    put v on the stack
                                    for each active lane, lowest first: results[lane] = f(v[lane])
                                    r = load results

This is the way out that is always safe: only active lanes run, and in the order of their cells.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I8, I16, I32, I64, VOID, Type
from rsbuild.compiler.ir.values import (
    Value,
    i32,
)
from rsbuild.compiler.vectorize.analysis.addresses import spread
from rsbuild.compiler.vectorize.analysis.plan import Plan, Writing
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.emit.vectors import addressable
from rsbuild.compiler.vectorize.native import moves_words
from rsbuild.compiler.vectorize.prepare.pixels import field_of

Reader: TypeAlias = Callable[[Value], Value]  # emits the code that gets a lane's value, given the lane's number

_VECTOR_ALIGNMENT = 16


def run_by_lane(lanes: Lanes, instruction: Instruction, mask: Mask) -> Value | None:
    """Runs any instruction once for each active lane. Returns the vector of its results, if it has any."""
    body, type = lanes.body, addressable(instruction.type)
    readers = [reader(lanes, operand) for operand in instruction.operands]
    results = None if type is VOID else body.local(lanes.wide(type), _VECTOR_ALIGNMENT)
    for lane in lanes_in_turn(lanes, mask, unrolled=instruction.op is Op.ATOMICRMW):
        result = body.emit(instruction.copy([read(lane) for read in readers]))
        if results:
            body.store(body.cast(Op.ZEXT, result, type), element_address(lanes, results, lane, type), align=1)
    if results is None:
        return None
    return body.cast(Op.TRUNC, body.load(lanes.wide(type), results, _VECTOR_ALIGNMENT), lanes.wide(instruction.type))


def lanes_in_turn(lanes: Lanes, mask: Mask, *, unrolled: bool) -> Iterator[Value]:
    """Yields a lane's number for each copy of the caller's code. A loop costs more than short code repeated."""
    if mask is None and unrolled:
        yield from map(i32, range(lanes.width))
    else:
        with each_active_lane(lanes, mask) as lane:
            yield lane


@contextmanager
def each_active_lane(lanes: Lanes, mask: Mask) -> Iterator[Value]:
    """Emits a loop over the numbers of the active lanes, lowest first."""
    body = lanes.body
    if mask is None:
        with body.loop(i32(0), lanes.width) as lane:
            yield lane
        return
    bits = lanes.bits(mask)
    with body.scope(), body.each_bit(bits) as lane:
        yield lane


def reader(lanes: Lanes, value: Value) -> Reader:
    """Keeps one of the cell's values for a later loop over the lanes, in the cheapest form that serves."""
    shapes = lanes.shapes
    if shapes.is_uniform(value):
        if shapes.stage(value) is Stage.BODY:
            return _kept(lanes, lanes.scalar(value))
        return lambda _: lanes.scalar(value)
    parts = spread(value, shapes) if value.type.is_pointer else None
    if parts is None:
        return spill(lanes, lanes.vector(value), value.type)
    # An address is rebuilt from its indices, which are narrower than pointers.
    base = _kept(lanes, lanes.base(parts))
    indices = [reader(lanes, index.value) for index in parts.indices]
    return lambda lane: lanes.indexed(base(lane), parts, [index(lane) for index in indices])


def _kept(lanes: Lanes, value: Value) -> Reader:
    """The loop may lie outside the region in which a value was computed, so it travels in a variable."""
    variable = lanes.variable(value.type)
    variable.set(value)
    return lambda _: variable.get()


def spill(lanes: Lanes, vector: Value, type: Type) -> Reader:
    """Puts a vector on the stack, where a lane can be picked by a number that is only known at run time."""
    body, stored = lanes.body, addressable(type)
    slot = body.local(lanes.wide(stored), _VECTOR_ALIGNMENT)
    body.store(body.cast(Op.ZEXT, vector, lanes.wide(stored)), slot, _VECTOR_ALIGNMENT)
    return lambda lane: body.cast(
        Op.TRUNC, body.load(stored, element_address(lanes, slot, lane, stored), align=1), type
    )


def picker(lanes: Lanes, vector: Value) -> Callable[[int], Value]:
    """Like `spill`, for code that takes every lane by a constant number.

    On x86_64, moves of 64 bits between the two register files take half the time of loads from the stack. Elsewhere
    the loads are quicker, and the store is volatile so that LLVM keeps them.
    """
    body, type = lanes.body, vector.type
    fills_words = type.element in (I8, I16, I32) and type.count * type.element.bits >= I64.bits
    if fills_words and moves_words(lanes.target):
        return picker_by_words(lanes, vector)
    stored = body.cast(Op.ZEXT, vector, addressable(vector.type))
    slot, element = body.local(stored.type, _VECTOR_ALIGNMENT), stored.type.element
    size = lanes.layout.stored_size(element)
    body.emit(Instruction(Op.STORE, VOID, [stored, slot], flags=("volatile",), align=_VECTOR_ALIGNMENT))
    return lambda lane: body.cast(Op.TRUNC, body.load(element, body.offset(slot, lane * size)), vector.type.element)


def input_picker(lanes: Lanes, plan: Plan, index: Value) -> Callable[[int], Value] | None:
    """If one of the cell's values is a byte of the launch's input, a picker that simply loads it again for each lane.

    That reads the same as long as the chunk has not written, and even an inactive lane's cell exists.
    """
    byte = index.source if isinstance(index, Instruction) and index.op is Op.ZEXT else index
    word, start, bits = field_of(byte) or (byte, 0, byte.type.bits)
    access = plan.memory.accesses.get(word) if isinstance(word, Instruction) else None
    stream = plan.streams.get(access) if access else None
    is_byte = bits == I8.bits and start % I8.bits == 0
    if not (access and stream and stream.cells and is_byte) or (plan.writing is Writing.IN_STEP and plan.committed):
        return None
    body, first = lanes.body, lanes.body.offset(lanes.scalar(access.address), start // I8.bits)
    return lambda lane: body.resize(body.load(I8, body.offset(first, stream.shape[lane]), align=1), index.type)


def picker_by_words(lanes: Lanes, vector: Value) -> Callable[[int], Value]:
    """Moves 64 bits at a time out of the vector, and shifts the lanes out of those.

    The fence hides what is known of the lanes' bits. Given that both halves of a word are small, LLVM 22 uses the whole
    word as an index in place of its low half.
    """
    body, element = lanes.body, vector.type.element
    each = I64.bits // element.bits
    count = vector.type.count // each
    hidden = lanes.fenced(body.cast(Op.BITCAST, vector, types.vector(I32, 2 * count)))
    words = body.cast(Op.BITCAST, hidden, types.vector(I64, count))

    def pick(lane: int) -> Value:
        word = body.extract(words, lane // each)
        return body.resize(body.op(Op.LSHR, word, lane % each * element.bits), element)

    return pick


def element_address(lanes: Lanes, array: Value, index: Value, type: Type) -> Value:
    body = lanes.body
    position = body.resize(index, lanes.index_type)
    return body.offset(array, body.op(Op.MUL, position, lanes.layout.stored_size(type)))
