"""The values of the widened code: lane 0 of each value with a shape, and all lanes of the others."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import Numbering
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I1, I32, Type
from rsbuild.compiler.ir.values import FALSE, Aggregate, Constant, Int, Value, i32, undef
from rsbuild.compiler.vectorize.analysis.addresses import Spread, spread
from rsbuild.compiler.vectorize.analysis.shapes import Shapes, Stage
from rsbuild.compiler.vectorize.emit.masks import addressable, as_mask, concatenate
from rsbuild.compiler.vectorize.obstacle import Obstacle

Mask: TypeAlias = Value | None  # None: every lane is active
Reader: TypeAlias = Callable[[Value], Value]  # from a lane's number to its value


class StackVariable:
    """A value that crosses blocks. It lives on the stack until LLVM's SROA builds the phis."""

    def __init__(self, builder: Builder, type: Type, mask_type: Type) -> None:
        self._builder, self.type = builder, type
        self._stored = type.with_scalar(mask_type) if type.is_vector and type.element is I1 else type
        self.slot = builder.local(self._stored)
        self._last: tuple[Block, Value] | None = None

    def set(self, value: Value) -> None:
        builder = self._builder
        builder.store(builder.cast(Op.SEXT, value, self._stored), self.slot)
        self._last = builder.block, value

    def get(self) -> Value:
        builder = self._builder
        if self._last and self._last[0] is builder.block:
            return self._last[1]
        value = builder.load(self._stored, self.slot)
        return value if self._stored is self.type else as_mask(builder, value)


class Lanes:
    def __init__(self, shapes: Shapes, function: Function, mask_type: Type) -> None:
        self.shapes, self.width, self.layout = shapes, shapes.facts.width, shapes.facts.memory.layout
        self.mask_type = mask_type
        self.builders = {
            stage: Numbering(shapes.facts.memory.module, function, Block(stage.name.lower())) for stage in Stage
        }
        self.body = self.builders[Stage.BODY]
        self.scalars: dict[Value, Value] = {}
        self.vectors: dict[Value, Value] = {}
        self._banked: dict[Value, tuple[Instruction, int]] = {}

    def wide(self, type: Type) -> Type:
        if type.is_aggregate:
            raise Obstacle("it works on a structure as a whole")
        return types.vector(type.scalar, type.lanes * self.width)

    def variable(self, type: Type) -> StackVariable:
        return StackVariable(self.body, type, self.mask_type)

    def scalar(self, value: Value) -> Value:
        return self.scalars.get(value, value)

    def vector(self, value: Value) -> Value:
        shape = self.shapes.of(value)
        if shape is None:
            return self.vectors[value]
        builder = self.builders[self.shapes.stage(value)]
        repeated = self.repeat(self.scalar(value), builder)
        if not any(shape):
            return repeated
        type = self.layout.index if value.type.is_pointer else value.type
        offsets = Aggregate(self.wide(type), [Int(type, offset) for offset in shape])
        return builder.offset(repeated, offsets) if value.type.is_pointer else builder.op(Op.ADD, repeated, offsets)

    def repeat(self, value: Value, builder: Builder) -> Value:
        type = self.wide(value.type)
        if value.type.scalar is I1 and not isinstance(value, Constant):
            return as_mask(builder, self.repeat(builder.resize(value, self.mask_type, True), builder))
        if not value.type.is_vector:
            return builder.splat(value, self.width)
        if isinstance(value, Constant):
            return Aggregate(type, [value.lane(n) for n in range(value.type.count)] * self.width)
        return builder.shuffle(value, [*range(value.type.count)] * self.width)

    def banked(self, value: Value) -> tuple[Value, int]:
        """A vector that is loaded before the row, and the lane of it that holds this 32-bit value."""
        row = self.builders[Stage.ROW]
        if value not in self._banked:
            index, type = len(self._banked) % 4, types.vector(value.type, 4)
            if index:
                bank, _ = next(reversed(self._banked.values()))
                row.block.instructions.remove(bank)
            else:  # volatile, or LLVM would give each value a register of its own again
                bank = Instruction(Op.LOAD, type, [row.local(type)], flags=("volatile",))
            row.store(value, row.offset(bank.operands[0], 4 * index))
            row.emit(bank)
            self._banked[value] = bank, index
        return self._banked[value]

    # Rearranging

    def stretch(self, vector: Value, times: int) -> Value:
        """Each lane `times` over, to line up with a packed short vector."""
        indices = [lane for lane in range(vector.type.count) for _ in range(times)]
        if vector.type.element is not I1 or times == 1:
            return self.body.shuffle(vector, indices)
        return as_mask(self.body, self.body.shuffle(self.body.resize(vector, self.mask_type, True), indices))

    def interleave(self, vectors: Sequence[Value]) -> Value:
        indices = [n * self.width + lane for lane in range(self.width) for n in range(len(vectors))]
        if len(vectors) == 1:
            return vectors[0]
        half = 1 << (len(vectors) - 1).bit_length() - 1
        rest = [*vectors[half:], *[undef(vectors[0].type)] * (2 * half - len(vectors))]
        return self.body.shuffle(concatenate(self.body, vectors[:half]), indices, concatenate(self.body, rest))

    # Masks

    def both(self, mask: Mask, condition: Value) -> Value:
        if not condition.type.is_vector:
            condition = self.repeat(condition, self.body)
        return condition if mask is None else self.body.op(Op.AND, mask, condition)

    def blend(self, mask: Mask, new: Value, old: Value) -> Value:
        body, channels = self.body, new.type.count // self.width
        if mask is None:
            return new
        if channels > 1 and (bits := channels * new.type.element.bits) in (16, 32):  # a whole pixel to a lane
            pixels = (body.cast(Op.BITCAST, v, self.wide(types.integer(bits))) for v in (new, old))
            return body.cast(Op.BITCAST, body.select(mask, *pixels), new.type)
        return body.select(self.stretch(mask, channels), new, old)

    def any(self, mask: Value) -> Value:
        return self.body.intrinsic(Intrinsic.REDUCE_OR, I1, [mask], [mask.type])

    def all(self, mask: Value) -> Value:
        return self.body.intrinsic(Intrinsic.REDUCE_AND, I1, [mask], [mask.type])

    def bits(self, mask: Value) -> Value:
        return self.body.resize(self.body.cast(Op.BITCAST, mask, types.integer(self.width)), I32)

    def first_active(self, bits: Value) -> Value:
        return self.body.intrinsic(Intrinsic.CTTZ, I32, [bits, FALSE])

    # One lane at a time

    @contextmanager
    def each(self, mask: Mask) -> Iterator[Value]:
        """A loop over the numbers of the active lanes, in order."""
        body = self.body
        if mask is None:
            with body.loop(i32(0), self.width) as lane:
                yield lane
            return
        bits, before, again, after = self.bits(mask), body.block, Block("lane"), Block()
        body.branch(body.compare(Predicate.NE, bits, 0), again, after)
        body.enter(again)
        with body.scope():
            left = body.phi((bits, before))
            yield self.first_active(left)
            left.operands.append(rest := body.op(Op.AND, left, body.op(Op.SUB, left, 1)))
            left.blocks.append(body.block)
            body.branch(body.compare(Predicate.NE, rest, 0), again, after)
        body.enter(after)

    def spill(self, vector: Value, type: Type) -> Reader:
        """Puts a vector on the stack, where a lane can be picked by number."""
        body, kept = self.body, addressable(type)
        slot = body.local(self.wide(kept), 16)
        body.store(body.cast(Op.ZEXT, vector, self.wide(kept)), slot, 16)
        return lambda lane: body.cast(Op.TRUNC, body.load(kept, self.slot_of(slot, lane, kept), 1), type)

    def picker(self, vector: Value) -> Callable[[int], Value]:
        """For taking every lane in turn. Loads from the stack outrun moves between the two register files."""
        body, type = self.body, vector.type.element
        kept = body.cast(Op.ZEXT, vector, addressable(vector.type))
        slot, size = body.local(kept.type, 16), self.layout.stored_size(kept.type.element)
        body.emit(Instruction(Op.STORE, types.VOID, [kept, slot], flags=("volatile",), align=16))
        return lambda lane: body.cast(Op.TRUNC, body.load(kept.type.element, body.offset(slot, lane * size)), type)

    def slot_of(self, slot: Value, lane: Value, type: Type) -> Value:
        position = self.body.resize(lane, self.layout.index)
        return self.body.offset(slot, self.body.op(Op.MUL, position, self.layout.stored_size(type)))

    def reader(self, value: Value) -> Reader:
        """Keeps a value for a later loop over the lanes."""
        if self.shapes.is_uniform(value):
            return (
                self._kept(self.scalar(value))
                if self.shapes.stage(value) is Stage.BODY
                else lambda _: self.scalar(value)
            )
        if not value.type.is_pointer or not (parts := spread(value, self.shapes)):
            return self.spill(self.vector(value), value.type)
        base, indices = self._kept(self.base(parts)), [self.reader(index.value) for index in parts.indices]
        return lambda lane: self.indexed(base(lane), parts, [index(lane) for index in indices])

    def _kept(self, value: Value) -> Reader:
        (variable := self.variable(value.type)).set(value)
        return lambda _: variable.get()

    def base(self, parts: Spread, builder: Builder | None = None) -> Value:
        address = self.scalar(parts.pointer)
        for offset in parts.offsets:
            address = (builder or self.body).offset(address, self.scalar(offset))
        return address

    def indexed(self, address: Value, parts: Spread, values: Sequence[Value]) -> Value:
        """One lane's address, from its indices."""
        for index, value in zip(parts.indices, values, strict=True):
            extended = self.body.resize(value, self.layout.index, index.signed)
            address = self.body.offset(address, self.body.op(Op.MUL, extended, index.scale))
        return address

    def by_lane(self, instruction: Instruction, mask: Mask) -> Value | None:
        """Runs any instruction once for each active lane."""
        body, type = self.body, addressable(instruction.type)
        readers = [self.reader(operand) for operand in instruction.operands]
        slot = None if type is types.VOID else body.local(self.wide(type), 16)
        with self.each(mask) as lane:
            result = body.emit(instruction.copy([read(lane) for read in readers]))
            if slot:
                body.store(body.cast(Op.ZEXT, result, type), self.slot_of(slot, lane, type), 1)
        return slot and body.cast(Op.TRUNC, body.load(self.wide(type), slot, 16), self.wide(instruction.type))
