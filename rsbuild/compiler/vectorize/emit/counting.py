"""Counts a chunk's share of a histogram in the row's private table.

    if (v > 0)                            bins = blend(v > 0, i, SPARE)
        rsAtomicInc(&counts[i]);    ->    ...
                                          table[bins[0]]++; table[bins[1]]++; ...

The counting waits for the end of the chunk, so a replayed chunk has counted nothing. It goes lane by lane, so two lanes
may name the same bin. Inactive lanes count in a spare bin that nobody reads, which saves a branch for each.

A processor that looks ahead does better if a chunk only notes its bins, and the next one counts them: their addresses
are then known long before the new pixels are worked out. What the last chunk has noted is counted after the loop.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32, I64
from rsbuild.compiler.ir.values import (
    Constant,
    Value,
    constant,
    i32,
)
from rsbuild.compiler.vectorize.emit.by_lane import element_address, picker, picker_by_words
from rsbuild.compiler.vectorize.emit.guards import Guards
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.memory import sources
from rsbuild.compiler.vectorize.prepare.histograms import BINS, COPIES, COPY_SIZE, Histogram

_SPARE_BIN = BINS
_BIN_SIZE, _ALIGNMENT = 4, 16  # bytes


def _counts_late(lanes: Lanes, index: Value, amount: Value) -> bool:
    """A bin that is worked out in integers is known soon enough."""
    takes_long = any(value.type.is_float for value in sources([index]))
    return lanes.target.memory_operands and isinstance(amount, Constant) and takes_long


class BinCounter:
    def __init__(self, lanes: Lanes, guards: Guards, histogram: Histogram) -> None:
        self._lanes, self._guards, self._histogram = lanes, guards, histogram
        self._index, self._amount = histogram.instruction.operands
        self._bins = lanes.variable(lanes.wide(I32))
        self._amounts = lanes.variable(lanes.wide(I32))
        is_late = _counts_late(lanes, self._index, self._amount)
        self._noted = lanes.row.local(self._bins.type, _ALIGNMENT) if is_late else None
        if self._noted:
            lanes.row.store(constant(self._bins.type, _SPARE_BIN), self._noted, _ALIGNMENT)

    def begin(self) -> None:
        """Starts every lane in the spare bin, in case the region with the addition is skipped."""
        self._bins.set(constant(self._bins.type, _SPARE_BIN))

    def note(self, mask: Mask) -> None:
        lanes, body = self._lanes, self._lanes.body
        index = body.unary(Op.FREEZE, lanes.vector(self._index))  # so that the guard and the count see the same
        if index.type.element.bits < I32.bits:
            index = body.resize(index, I32, self._histogram.signed)
        if self._histogram.may_miss:
            self._guards.forbid(body.compare(Predicate.UGE, index, BINS), mask)
        self._bins.set(lanes.blend(mask, body.resize(index, I32), constant(self._bins.type, _SPARE_BIN)))
        self._amounts.set(lanes.vector(self._amount))

    def finish(self, table: Value) -> None:
        """The copies of the table lie apart, so a lane's bin can be read before that of the lane before is written."""
        lanes, body = self._lanes, self._lanes.body
        has_long_registers = lanes.target.bits == I64.bits
        bins, pick = self._bins.get(), picker_by_words if has_long_registers else picker
        bin_of = (lambda lane: self._noted_bin(body, i32(lane))) if self._noted else pick(lanes, bins)
        together = 1 if self._noted else COPIES  # one instruction adds to memory, if nothing comes between
        for first in range(0, lanes.width, together):
            copies = {lane: body.offset(table, lane % COPIES * COPY_SIZE) for lane in range(first, first + together)}
            addresses = {lane: element_address(lanes, copy, bin_of(lane), I32) for lane, copy in copies.items()}
            counts = {lane: body.load(I32, address) for lane, address in addresses.items()}
            for lane, address in addresses.items():
                body.store(body.op(Op.ADD, counts[lane], self._amount_in(lane)), address)
        if self._noted:
            body.store(bins, self._noted, _ALIGNMENT)

    def count_the_rest(self, builder: Builder, table: Value) -> None:
        """Emits what comes after the loop."""
        if self._noted:
            with builder.loop(i32(0), self._lanes.width) as lane:
                address = builder.offset(table, builder.op(Op.MUL, self._noted_bin(builder, lane), _BIN_SIZE))
                builder.store(builder.op(Op.ADD, builder.load(I32, address), self._amount), address)

    def _noted_bin(self, builder: Builder, lane: Value) -> Value:
        """The load is volatile, or LLVM would make all of a chunk's at once, and spill them."""
        assert self._noted
        address = builder.offset(self._noted, builder.op(Op.MUL, lane, _BIN_SIZE))
        return builder.emit(Instruction(Op.LOAD, I32, [address], flags=("volatile",)))

    def _amount_in(self, lane: int) -> Value:
        is_fixed = isinstance(self._amount, Constant)
        return self._amount if is_fixed else self._lanes.body.extract(self._amounts.get(), lane)
