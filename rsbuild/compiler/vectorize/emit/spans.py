"""Computes, at run time, the range of bytes that a footprint covers, and compares such ranges.

    the launch's cells, for a whole row    start = cells + x1 * size    length = (x2 - x1) * size
    p[x-1] and p[x+1], for one chunk       start = &p[x-1]              length = WIDTH + 2 elements
    an allocation                          start = its data             length = to the end of its last row

A span may take in bytes that nobody touches, such as the gaps between lanes or rows. For an overlap check that can only
raise a false alarm, and the gaps of an allocation are memory that exists.
"""

from __future__ import annotations

from dataclasses import dataclass

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import (
    Int,
    Symbol,
    Value,
    i32,
)
from rsbuild.compiler.vectorize.analysis.addresses import Stream
from rsbuild.compiler.vectorize.analysis.plan import Footprint, Plan, Whole
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.memory import CellMemory, constant_offset
from rsbuild.compiler.vectorize.prepare.reserved import Reserved

_INT_SIZE = 4  # of a field of an allocation's header


@dataclass(frozen=True)
class Span:
    start: Value  # an address, as an integer
    length: Value  # in bytes
    root: Value | None = None  # of a stream: the address that its accesses are counted from


def as_integer(lanes: Lanes, builder: Builder, value: Value) -> Value:
    return builder.cast(Op.PTRTOINT, value, lanes.index_type) if value.type.is_pointer else value


def are_disjoint(builder: Builder, a: Span, b: Span) -> Value:
    """Emits one comparison that tells whether two spans have no byte in common.

    Let d be b.start - a.start. They overlap just if each starts before the other ends:

        -b.length < d < a.length
        0 <= d + (b.length - 1) < a.length + (b.length - 1)

    As an unsigned number, a negative middle term is huge, so one unsigned comparison tests both sides.
    """
    to_last_byte = builder.op(Op.SUB, b.length, 1)
    distance = builder.op(Op.ADD, builder.op(Op.SUB, b.start, a.start), to_last_byte)
    return builder.compare(Predicate.UGE, distance, builder.op(Op.ADD, a.length, to_last_byte))


def span_of_allocation(builder: Builder, memory: CellMemory, handle: Value, data: Value) -> Span:
    header, index = memory.allocation, memory.layout.index

    def field(offset: int) -> Value:
        return builder.load(I32, builder.offset(handle, offset), align=_INT_SIZE)

    # A dimension that is not used is 0.
    height, depth = (builder.apply(Intrinsic.UMAX, field(at), i32(1)) for at in (header.dim_y, header.dim_z))
    full_rows = builder.op(Op.SUB, builder.op(Op.MUL, height, depth), 1)
    before_last_row = builder.op(Op.MUL, full_rows, field(header.stride))
    last_row = builder.op(Op.MUL, field(header.dim_x), field(header.cell_size))  # which has no padding after it
    length = builder.op(Op.ADD, before_last_row, last_row)
    return Span(builder.cast(Op.PTRTOINT, data, index), builder.resize(length, index))


class Spans:
    def __init__(self, lanes: Lanes, plan: Plan, start: Value, stop: Value) -> None:
        """The row runs from x = `start` up to `stop`."""
        self._lanes, self._memory = lanes, plan.memory
        self._start, self._stop = start, stop
        self._objects: dict[Value, Span] = {}

    def of(self, footprint: Footprint, stage: Stage) -> Span:
        """The bytes that a footprint covers: in the whole row at the ROW stage, and otherwise in the present chunk."""
        lanes = self._lanes
        if isinstance(footprint, Whole):
            return self._of_object(footprint.origin)
        if isinstance(footprint, Reserved):
            return self.around(lanes.row, lanes.scalar(footprint.pointer), footprint.start, footprint.stop)
        assert isinstance(footprint, Stream)
        if stage is Stage.ROW and footprint.cells:
            return self._of_cells(footprint)
        start, stop = min(footprint.shape) + footprint.start, max(footprint.shape) + footprint.stop
        return self.around(lanes.builders[stage], lanes.scalar(footprint.root), start, stop)

    def around(self, builder: Builder, address: Value, start: int, stop: int) -> Span:
        """The bytes from `address + start` up to `address + stop`."""
        root = as_integer(self._lanes, builder, address)
        return Span(builder.op(Op.ADD, root, start), Int(self._lanes.index_type, stop - start), root)

    def lies_within(self, whole: Whole, address: Value, start: int, stop: int) -> Value:
        """Emits a test of whether the bytes from `address + start` up to `address + stop` are all part of an object.

        They are if 0 <= inner.start - outer.start < outer.length - inner.length + 1. The right side is known before
        the loop. It saturates at 0, so that nothing fits an object that is too small.
        """
        lanes, body = self._lanes, self._lanes.body
        outer = self._of_object(whole.origin)
        inner = self.around(body, address, start, stop)
        to_last_byte = Int(lanes.index_type, stop - start - 1)
        possible_starts = lanes.row.intrinsic(Intrinsic.USUB_SAT, lanes.index_type, [outer.length, to_last_byte])
        return body.compare(Predicate.ULT, body.op(Op.SUB, inner.start, outer.start), possible_starts)

    def _of_cells(self, stream: Stream) -> Span:
        """All the cells of one input or output that this row visits. The root is where cell 0 would be."""
        lanes, row = self._lanes, self._lanes.row
        cell_size = stream.shape[1]
        origin = as_integer(lanes, row, lanes.scalar(stream.accesses[0].origin or stream.root))
        start, stop = (row.op(Op.MUL, row.resize(x, lanes.index_type), cell_size) for x in (self._start, self._stop))
        return Span(row.op(Op.ADD, origin, start), row.op(Op.SUB, stop, start), origin)

    def _of_object(self, origin: Value) -> Span:
        if origin not in self._objects:
            data = self._lanes.scalar(origin)
            if isinstance(origin, Symbol):
                self._objects[origin] = self.around(self._lanes.row, data, 0, self._memory.global_size(origin))
            else:
                assert isinstance(data, Instruction)  # the load of the data pointer from the allocation's header
                handle, _ = constant_offset(data.address)
                self._objects[origin] = span_of_allocation(self._lanes.row, self._memory, handle, data)
        return self._objects[origin]
