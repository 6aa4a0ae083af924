"""Collects a chunk's stores in registers, and makes them at its end.

    out[x].r = a;                 r = a
    if (c) out[x].r = b;    ->    r = blend(c, b, r)
    out[x].g = d;                 g = d
                                  at the end: one store of whole cells, made from r, g and the bytes that were there

This lets guards fail anywhere in the body, and turns many small or masked stores into one. A *field* is the bytes at
one offset in a stream's cells. Each has its latest value, and a mask of the lanes that have stored to it.

The plan defers stores only if no lane could tell: each lane has cells of its own, two stores are to the same field or
to separate bytes, and nothing reads a field after storing to it.

Whole cells are written only if every lane has stored to every field. Bytes between the fields are then read and put
back, but only in the launch's own cells, which exist and belong to this thread. In all other cases each field goes
through `Stores`, under its mask.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I1, Type
from rsbuild.compiler.ir.values import (
    FALSE,
    TRUE,
    Value,
    constant,
    undef,
    zero,
)
from rsbuild.compiler.vectorize.analysis.addresses import Stream, extent_of
from rsbuild.compiler.vectorize.analysis.plan import Plan, Writing
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.emit.loads import WORD_SIZES
from rsbuild.compiler.vectorize.emit.stack_variable import StackVariable
from rsbuild.compiler.vectorize.emit.stores import Stores
from rsbuild.compiler.vectorize.emit.vectors import BYTE_BITS, integer_of
from rsbuild.compiler.vectorize.memory import Access

_LARGEST_WHOLE_CELL = 128  # larger ones are stored field by field, as LLVM is very slow to lower their shuffles
_LARGEST_UNIT = 4  # in bytes, of the pieces from which cells are put together


@dataclass
class _Field:
    access: Access  # the first store to it
    offset: int  # from the stream's root
    value: StackVariable
    written: StackVariable  # the mask of the lanes that have stored to it
    reached: StackVariable  # whether a store without a mask has been made to it
    has_masked_store: bool = False
    has_store: bool = False  # among those emitted so far
    always_written: bool = False  # by every lane, so that the mask is not needed


class DeferredStores:
    def __init__(self, lanes: Lanes, plan: Plan, stores: Stores) -> None:
        self._lanes, self._body, self._plan, self._stores = lanes, lanes.body, plan, stores
        self._fields: dict[Stream, dict[int, _Field]] = {}  # each stream's, by their offsets
        for access in plan.memory.writes:
            if plan.writing is not Writing.IN_STEP and access.instruction not in plan.serial:
                self._declare_field(access)

    def _declare_field(self, access: Access) -> None:
        lanes, offset = self._lanes, extent_of(access).start
        fields = self._fields.setdefault(self._plan.streams[access], {})
        if offset not in fields:
            value = lanes.variable(lanes.wide(access.instruction.stored_value.type))
            written, reached = lanes.variable(lanes.wide(I1)), lanes.variable(I1)
            value.set(undef(value.type))
            written.set(zero(written.type))
            reached.set(FALSE)
            fields[offset] = _Field(access, offset, value, written, reached)

    def takes(self, access: Access) -> bool:
        return self._plan.streams.get(access) in self._fields

    def store(self, access: Access, mask: Mask) -> None:
        """Notes one of the script's stores."""
        lanes, structure, store = self._lanes, self._plan.structure, access.instruction
        field = self._fields[self._plan.streams[access]][extent_of(access).start]
        value = self._reinterpret(lanes.vector(store.stored_value), field.value.type)
        may_have_value = field.has_store or structure.in_loop(store)  # which the inactive lanes must keep
        field.value.set(lanes.blend(mask, value, field.value.get()) if may_have_value else value)
        if mask is None:
            field.written.set(constant(field.written.type, 1))
            field.reached.set(TRUE)
        else:
            field.has_masked_store = True
            field.written.set(self._body.op(Op.OR, field.written.get(), mask))
        field.has_store = True
        field.always_written |= mask is None and structure.is_unconditional(store)

    def finish(self) -> None:
        """Makes the stores that were noted."""
        for stream, by_offset in self._fields.items():
            fields = [by_offset[offset] for offset in sorted(by_offset)]
            masks = [None if field.always_written else field.written.get() for field in fields]
            if _suits_whole_cells(stream, fields):
                self._write_cells_if_complete(stream, fields, masks)
            else:
                for field, mask in zip(fields, masks, strict=True):
                    self._write_field(field, mask)

    def _write_field(self, field: _Field, mask: Mask) -> None:
        if mask is not None and _is_all_or_none(field):
            with self._body.when(field.reached.get()):
                self._stores.write(field.access, field.value.get(), None)
        else:
            self._stores.write(field.access, field.value.get(), mask)

    def _write_cells_if_complete(self, stream: Stream, fields: Sequence[_Field], masks: Sequence[Mask]) -> None:
        body = self._body
        doubtful = [mask for mask in masks if mask is not None]
        if not doubtful:
            self._write_cells(stream, fields)
            return
        complete = self._lanes.all(body.combine(Op.AND, doubtful))
        with body.when(complete, likely=True):
            self._write_cells(stream, fields)
        with body.when(body.op(Op.XOR, complete, 1), likely=False):
            for field, mask in zip(fields, masks, strict=True):
                self._stores.write_by_lane(field.access, field.value.get(), mask)

    def _write_cells(self, stream: Stream, fields: Sequence[_Field]) -> None:
        """Cuts the fields into units of one size, and puts cells together from those."""
        lanes, body, size = self._lanes, self._body, _cell_size(stream)
        start = 0 if stream.cells else fields[0].offset
        address = body.offset(lanes.scalar(stream.root), start)
        offsets = [field.offset - start for field in fields]
        unit = gcd(_LARGEST_UNIT, size, *offsets, *(field.access.size for field in fields))
        units: dict[int, Value] = {}  # all lanes of each unit, by its position in the cell
        for field, offset in zip(fields, offsets, strict=True):
            count = field.access.size // unit
            packed = self._reinterpret(field.value.get(), lanes.wide(types.vector(integer_of(unit), count)))
            for n in range(count):
                units[offset // unit + n] = body.shuffle(packed, range(n, count * lanes.width, count))
        join = self._join_by_shifts if size in WORD_SIZES else self._join_by_shuffles
        self._stores.write_contiguous(join(units, unit, size, address), address, stream.shape, align=1)

    def _join_by_shifts(self, units: dict[int, Value], unit: int, size: int, address: Value) -> Value:
        """Makes each cell as one integer: `old & ~written | r | g << 8`. If no old bit is kept, the load goes."""
        body, cell, bits = self._body, integer_of(size), BYTE_BITS * unit
        written = sum((2**bits - 1) << (bits * position) for position in units)
        cells = body.op(Op.AND, body.load(self._lanes.wide(cell), address, align=1), ~written)
        for position, part in units.items():
            cells = body.op(Op.OR, cells, body.op(Op.SHL, body.resize(part, cell), bits * position))
        return cells

    def _join_by_shuffles(self, units: dict[int, Value], unit: int, size: int, address: Value) -> Value:
        lanes, body, count = self._lanes, self._body, size // unit
        gap = undef(lanes.wide(integer_of(unit)))
        cells = lanes.interleave([units.get(position, gap) for position in range(count)])
        if len(units) == count:
            return cells
        old, total = body.load(cells.type, address, align=1), cells.type.count
        return body.shuffle(cells, [n if n % count in units else total + n for n in range(total)], old)

    def _reinterpret(self, vector: Value, type: Type) -> Value:
        """Gives the same bits another type, as when a union is stored to in two ways."""
        body, index_type = self._body, self._lanes.index_type
        if vector.type is type:
            return vector
        if vector.type.is_pointer:
            vector = body.cast(Op.PTRTOINT, vector, vector.type.with_scalar(index_type))
        if type.is_pointer:
            return body.cast(Op.INTTOPTR, body.cast(Op.BITCAST, vector, type.with_scalar(index_type)), type)
        return body.cast(Op.BITCAST, vector, type)


def _is_all_or_none(field: _Field) -> bool:
    """Whether all lanes go alike on the way to each of its stores, so that one flag says all that a mask would."""
    return not field.has_masked_store


def _cell_size(stream: Stream) -> int:
    return abs(stream.stride or 0)


def _suits_whole_cells(stream: Stream, fields: Sequence[_Field]) -> bool:
    size = _cell_size(stream)
    if size > _LARGEST_WHOLE_CELL:
        return False
    if sum(field.access.size for field in fields) == size:
        return len(fields) > 1  # a single field is a whole cell already
    return stream.cells  # only there may the gaps be read and put back
