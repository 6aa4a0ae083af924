"""Widens loads and stores. A lane that is switched off touches only memory that is known to exist, and never writes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from math import gcd

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I1, Type
from rsbuild.compiler.ir.values import Int, Value, constant, undef, zero
from rsbuild.compiler.vectorize.analysis.addresses import Spread, Stream, extent_of, is_contiguous, is_dense, spread
from rsbuild.compiler.vectorize.analysis.bets import Offsets
from rsbuild.compiler.vectorize.analysis.plan import Plan, Writing
from rsbuild.compiler.vectorize.emit.guards import Guards
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask, StackVariable
from rsbuild.compiler.vectorize.emit.masks import concatenate
from rsbuild.compiler.vectorize.memory import Access, Storage
from rsbuild.model.abi import SCRATCH_MARGIN
from rsbuild.model.target import Target

_LARGEST_WHOLE_CELL = 128  # larger ones are stored field by field, as LLVM is very slow to lower their shuffles


def _is_padded(access: Access, shape: Offsets | None) -> bool:
    """Whether, if one lane is active, the others may read and put back the bytes at their addresses."""
    return access.within(Storage.SCRATCH) and shape is not None and max(shape) - min(shape) <= SCRATCH_MARGIN


@dataclass
class _Field:
    """The bytes at one offset of a stream's cells, as stored so far."""

    access: Access
    value: StackVariable
    written: StackVariable
    always: bool = False  # by every lane
    stored: bool = False


class Transfers:
    def __init__(self, lanes: Lanes, plan: Plan, guards: Guards, target: Target) -> None:
        # Where a load into a lane cannot add an index, adding in the vector is cheaper, if addresses fit its lanes.
        self._whole_addresses = target.bits == 32 and not target.memory_operands
        self._lanes, self._plan, self._guards, self._body = lanes, plan, guards, lanes.body
        self._shapes, self._memory = plan.shapes, plan.shapes.facts.memory
        self._fields: dict[Stream, dict[int, _Field]] = {}
        for access in self._memory.writes if plan.writing is Writing.DEFERRED else ():
            fields = self._fields.setdefault(plan.streams[access], {})
            if (offset := extent_of(access).start) not in fields:
                value, written = (lanes.variable(lanes.wide(t)) for t in (access.instruction.operands[0].type, I1))
                value.set(undef(value.type))
                written.set(zero(written.type))
                fields[offset] = _Field(access, value, written)

    def _is_own(self, access: Access) -> bool:
        """Whether every lane, active or not, is at the same place in its own copy of a local variable."""
        shape = self._shapes.of(access.address)
        return access.within(Storage.PRIVATE) and all(shape == self._shapes.of(slot) for slot in access.places)

    # Loads

    def load(self, access: Access, mask: Mask) -> Value:
        lanes, shape = self._lanes, self._shapes.of(access.address)
        stream = self._plan.streams.get(access)
        if self._is_own(access) or _is_padded(access, shape) or (stream and stream.cells):
            mask = None
        if shape is None or not is_dense(access, shape):
            return self._gather(access, mask)
        if mask is None:
            return self._read(access, shape, access.instruction.type)
        address, whole = lanes.scalar(access.address), self._plan.whole(access)
        safe = self._guards.exists(whole, address, min(shape), max(shape) + access.size) if whole else lanes.all(mask)
        result, at_once, by_lane, after = lanes.variable(lanes.wide(access.instruction.type)), Block(), Block(), Block()
        self._body.branch(safe, at_once, by_lane, likely=True)
        for block in (at_once, by_lane):
            self._body.enter(block)
            with self._body.scope():
                value = (
                    self._read(access, shape, access.instruction.type)
                    if block is at_once
                    else lanes.by_lane(access.instruction, mask)
                )
                assert value
                result.set(value)
                self._body.jump(after)
        self._body.enter(after)
        return result.get()

    def _read(self, access: Access, shape: Offsets, type: Type) -> Value:
        """Reads no byte before the lowest lane's or after the highest's, unless it is part of their cells."""
        lanes, body = self._lanes, self._body
        address, align = lanes.scalar(access.address), self._alignment(access, shape)
        stream = self._plan.streams.get(access)
        if stream and stream.cells and type.kind == "int" and access.size < shape[1] in (2, 4):
            cells = body.load(lanes.wide(types.integer(8 * shape[1])), lanes.scalar(stream.root), 1)
            return body.resize(body.op(Op.LSHR, cells, 8 * extent_of(access).start), type)
        unit = access.size // type.lanes
        wanted = [(offset - min(shape)) // unit + n for offset in shape for n in range(type.lanes)]
        count = max(wanted) + 1
        if stream and stream.cells and access.size < shape[1] and not extent_of(access).start:
            count = shape[1] * lanes.width // unit
        first = body.offset(address, min(shape))
        if count == len(wanted) or not count & count - 1:
            return body.shuffle(body.load(types.vector(type.scalar, count), first, align), wanted)
        half = 1 << count.bit_length() - 1  # two loads of a natural size, which overlap
        low, high = (
            body.load(types.vector(type.scalar, half), body.offset(first, n * unit), 1) for n in (0, count - half)
        )
        return body.shuffle(low, [n if n < half else n + 2 * half - count for n in wanted], high)

    def _alignment(self, access: Access, shape: Offsets) -> int:
        """A lane that is switched off may hold any address, but all lanes lie whole elements apart."""
        bits = reduce(lambda a, b: a | b, shape, min(access.instruction.align or 1, 4))
        return bits & -bits

    def _addresses(self, access: Access, mask: Mask) -> Iterable[Value]:
        """Each lane's address. An inactive lane gets one that can be read."""
        lanes, body = self._lanes, self._body
        shape, parts = self._shapes.of(access.address), spread(access.address, self._shapes)
        if shape and mask is None:
            return [body.offset(lanes.scalar(access.address), offset) for offset in shape]
        if parts is None:
            pointers = self._like_an_active_lane(lanes.vector(access.address), mask)
            return [body.extract(pointers, lane) for lane in range(lanes.width)]
        indices = [self._readable(access, parts, lanes.vector(index.value), mask) for index in parts.indices]
        if self._whole_addresses:
            addresses = lanes.indexed(lanes.repeat(lanes.base(parts), body), parts, indices)
            return map(lanes.picker(addresses), range(lanes.width))
        base, pickers = lanes.base(parts), list(map(lanes.picker, indices))
        return (lanes.indexed(base, parts, [pick(lane) for pick in pickers]) for lane in range(lanes.width))

    def _readable(self, access: Access, parts: Spread, index: Value, mask: Mask) -> Value:
        if mask is None:
            return index
        fixed = sum(offset.value for offset in parts.offsets if isinstance(offset, Int))
        if parts.pointer == access.origin and all(isinstance(offset, Int) for offset in parts.offsets):
            size = self._memory.global_size(access.origin)
            if 0 <= fixed <= size - access.size or (access.within(Storage.ALLOCATION) and not fixed):
                return self._lanes.blend(mask, index, constant(index.type, 0))
        return self._like_an_active_lane(index, mask)

    def _like_an_active_lane(self, vector: Value, mask: Mask) -> Value:
        if mask is None:
            return vector
        lanes = self._lanes
        active = lanes.spill(vector, vector.type.element)(lanes.first_active(lanes.bits(mask)))
        return lanes.blend(mask, vector, self._body.splat(active, lanes.width))

    def _gather(self, access: Access, mask: Mask) -> Value:
        body, type = self._body, access.instruction.type
        unit = types.integer(8 * access.size) if type.is_vector and access.size in (2, 4) else type
        values = [
            body.load(unit, address, min(access.instruction.align, 4)) for address in self._addresses(access, mask)
        ]
        if unit.is_vector:
            return concatenate(body, values)
        return body.cast(Op.BITCAST, body.pack(values), self._lanes.wide(type))

    # Stores

    def store(self, access: Access, mask: Mask) -> None:
        lanes, body, instruction = self._lanes, self._body, access.instruction
        shape, value = self._shapes.of(access.address), instruction.operands[0]
        if fields := self._fields.get(self._plan.streams.get(access)):  # type: ignore[arg-type]
            self._collect(fields[extent_of(access).start], instruction, mask)
        elif all(map(self._shapes.is_uniform, instruction.operands)):
            body.store(lanes.scalar(value), lanes.scalar(access.address), instruction.align)
        elif self._is_own(access) and is_contiguous(access, shape):
            address = lanes.scalar(access.address)
            old = body.load(lanes.wide(value.type), address, 1)
            body.store(lanes.blend(mask, lanes.vector(value), old), address, 1)
        else:
            self._write(access, lanes.vector(value), mask)

    def _write(self, access: Access, vector: Value, mask: Mask) -> None:
        lanes, body, shape = self._lanes, self._body, self._shapes.of(access.address)
        type = types.lanes_of(vector.type.element, vector.type.count // lanes.width)
        if mask is None and shape and is_contiguous(access, shape):
            self._put(vector, lanes.scalar(access.address), shape, self._alignment(access, shape))
        elif mask is None:
            for lane, address in enumerate(self._addresses(access, None)):
                body.store(self._lane(vector, type, lane), address, 1)
        elif shape and _is_padded(access, shape) and is_contiguous(access, shape):
            with body.when(lanes.any(mask), likely=True):
                self._write(access, lanes.blend(mask, vector, self._read(access, shape, type)), None)
        elif is_contiguous(access, shape):
            with body.when(everyone := lanes.all(mask), likely=True):
                self._write(access, vector, None)
            with body.when(body.op(Op.XOR, everyone, 1), likely=False):
                self._write_by_lane(access, vector, type, mask)
        else:
            self._write_by_lane(access, vector, type, mask)

    def _write_by_lane(self, access: Access, vector: Value, type: Type, mask: Mask) -> None:
        value, address = self._lanes.spill(vector, type), self._lanes.reader(access.address)
        with self._lanes.each(mask) as lane:
            self._body.store(value(lane), address(lane), 1)

    def _lane(self, vector: Value, type: Type, lane: int) -> Value:
        if not type.is_vector:
            return self._body.extract(vector, lane)
        return self._body.shuffle(vector, range(lane * type.count, (lane + 1) * type.count))

    def _put(self, vector: Value, address: Value, shape: Offsets, align: int) -> None:
        count = vector.type.count // len(shape)
        order = sorted(range(len(shape)), key=shape.__getitem__)
        in_order = self._body.shuffle(vector, [lane * count + n for lane in order for n in range(count)])
        self._body.store(in_order, self._body.offset(address, min(shape)), align)

    # Deferred stores

    def _collect(self, field: _Field, store: Instruction, mask: Mask) -> None:
        lanes, body = self._lanes, self._body
        value = self._reinterpret(lanes.vector(store.operands[0]), field.value.type)
        first = not field.stored and not self._shapes.facts.structure.in_loop(store)
        field.value.set(value if first else lanes.blend(mask, value, field.value.get()))
        everyone = constant(field.written.type, 1)
        field.written.set(everyone if mask is None else body.op(Op.OR, field.written.get(), mask))
        field.stored = True
        field.always |= self._shapes.facts.structure.is_unconditional(store) and mask is None

    def _reinterpret(self, vector: Value, type: Type) -> Value:
        if vector.type.is_pointer and vector.type is not type:
            vector = self._body.cast(Op.PTRTOINT, vector, vector.type.with_scalar(self._lanes.layout.index))
        if type.is_pointer and vector.type is not type:
            return self._body.cast(
                Op.INTTOPTR, self._reinterpret(vector, type.with_scalar(self._lanes.layout.index)), type
            )
        return self._body.cast(Op.BITCAST, vector, type)

    def finish(self) -> None:
        """Makes the stores that were collected."""
        body = self._body
        for stream, by_offset in self._fields.items():
            fields = [field for _, field in sorted(by_offset.items())]
            masks = [None if field.always else field.written.get() for field in fields]
            partial = [mask for mask in masks if mask]
            size = abs(stream.stride or 0)
            filled = sum(field.access.size for field in fields) == size
            in_pieces = len(fields) > 1 if filled else stream.cells
            if not in_pieces or size > _LARGEST_WHOLE_CELL:
                self._write_fields(fields, masks)
            elif not partial:
                self._write_cells(stream, fields)
            else:
                everyone = self._lanes.all(reduce(lambda a, b: body.op(Op.AND, a, b), partial))
                with body.when(everyone, likely=True):
                    self._write_cells(stream, fields)
                with body.when(body.op(Op.XOR, everyone, 1), likely=False):
                    for field, mask in zip(fields, masks, strict=True):
                        self._write_by_lane(
                            field.access, field.value.get(), field.access.instruction.operands[0].type, mask
                        )

    def _write_fields(self, fields: Sequence[_Field], masks: Sequence[Mask]) -> None:
        for field, mask in zip(fields, masks, strict=True):
            self._write(field.access, field.value.get(), mask)

    def _write_cells(self, stream: Stream, fields: Sequence[_Field]) -> None:
        """Stores whole cells. Bytes that the script leaves alone, such as padding, are read and put back."""
        lanes, body, size = self._lanes, self._body, abs(stream.stride or 0)
        start = 0 if stream.cells else extent_of(fields[0].access).start
        address = body.offset(lanes.scalar(stream.root), start)
        places = [(extent_of(field.access).start - start, field.access.size) for field in fields]
        unit = gcd(size, 4, *(number for place in places for number in place))
        parts: dict[int, Value] = {}
        for field, (offset, length) in zip(fields, places, strict=True):
            count = length // unit
            pieces = self._reinterpret(field.value.get(), lanes.wide(types.vector(types.integer(8 * unit), count)))
            parts |= {
                offset // unit + n: body.shuffle(pieces, range(n, count * lanes.width, count)) for n in range(count)
            }
        if size in (2, 4):
            cell = types.integer(8 * size)
            kept = ~sum(((1 << 8 * length) - 1) << 8 * offset for offset, length in places)
            cells = body.op(Op.AND, body.load(lanes.wide(cell), address, 1), kept)
            for n, part in parts.items():
                cells = body.op(Op.OR, cells, body.op(Op.SHL, body.resize(part, cell), 8 * unit * n))
        else:
            count, blank = size // unit, undef(lanes.wide(types.integer(8 * unit)))
            cells = lanes.interleave([parts.get(n, blank) for n in range(count)])
            total = cells.type.count
            if len(parts) < count:
                indices = [n if n % count in parts else total + n for n in range(total)]
                cells = body.shuffle(cells, indices, body.load(cells.type, address, 1))
        self._put(cells, address, stream.shape, 1)
