"""Counts a histogram in a table of the row's own, and makes the atomic additions once for each bin at its end.

    before, in each cell            after, in each cell         and at the row's end, for each bin that was used
    rsAtomicAdd(&bins[v], n);       table[v] += n;              rsAtomicAdd(&bins[i], table[i]);

Integer additions give the same sum in any order. Nobody can tell that they came late as long as no result is used and
nothing else in the row touches the bins, which the plan checks. Other threads were promised no particular order.
"""

from __future__ import annotations

from dataclasses import dataclass

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.opcodes import Op, Predicate, Update
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I8, I32, VOID
from rsbuild.compiler.ir.values import Value, i32
from rsbuild.compiler.vectorize.memory import Access, CellMemory, constant_offset, index_of, sources
from rsbuild.compiler.vectorize.prepare.ranges import Ranges
from rsbuild.compiler.vectorize.prepare.reserved import Reserved

BINS = 256  # a chunk with an index past these is left to the scalar loop
SHORTEST_ROW = 256  # cells; a shorter row does not repay clearing and reading the table
_BIN_SHIFT = 2  # from a bin's number to its offset in bytes
_BIN_SIZE = 1 << _BIN_SHIFT
_VECTOR_ALIGNMENT = 16
_BINS_AT_ONCE = 32
# Neighbouring cells often share a bin, and each addition would wait for the last. So lanes use copies by turns.
COPIES = 2
COPY_SIZE = BINS * _BIN_SIZE + _VECTOR_ALIGNMENT  # with the spare bin


@dataclass(frozen=True, eq=False)
class Histogram:
    """Stands for `rsAtomicAdd(&bins[index], amount)`, whose result nobody reads."""

    instruction: Instruction  # `count_bin index, amount`
    access: Access  # the one that it replaces
    pointer: Value
    offset: int  # from the pointer to bin 0
    signed: bool  # how an index narrower than 32 bits is extended

    @property
    def reserved(self) -> Reserved:
        return Reserved(self.access, self.pointer, self.offset, self.offset + BINS * _BIN_SIZE, only_adds=True)

    @property
    def may_miss(self) -> bool:
        """Whether the index can be past the table, which loses the chunk."""
        return not Ranges().fits(self.instruction.left, 0, BINS - 1)

    def open(self, builder: Builder) -> Value:
        """A cleared table, with a spare bin for the lanes that are switched off."""
        table = builder.local(types.array(I8, COPIES * COPY_SIZE), _VECTOR_ALIGNMENT)
        builder.clear_bytes(table, COPIES * COPY_SIZE)
        return table

    def close(self, builder: Builder, table: Value, pointer: Value) -> None:
        """Adds the table to the real bins. Bits say which are used, as a branch for each is hard to predict."""
        bins = builder.offset(pointer, self.offset)
        with builder.loop(i32(0), BINS // _BINS_AT_ONCE) as group:
            start = builder.op(Op.MUL, group, _BINS_AT_ONCE * _BIN_SIZE)
            counts = _add_copies(builder, builder.offset(table, start))
            used = builder.cast(Op.BITCAST, builder.compare(Predicate.NE, counts, 0), types.integer(_BINS_AT_ONCE))
            with builder.each_bit(used) as position:
                offset = builder.op(Op.ADD, start, builder.op(Op.SHL, position, _BIN_SHIFT))
                count = builder.load(I32, builder.offset(table, offset))
                builder.emit(self.access.instruction.copy([builder.offset(bins, offset), count]))


def _add_copies(builder: Builder, first: Value) -> Value:
    """Returns the sums of all the copies of some bins, and leaves those in the first copy."""
    type = types.vector(I32, _BINS_AT_ONCE)
    copies = (builder.load(type, builder.offset(first, n * COPY_SIZE), _VECTOR_ALIGNMENT) for n in range(COPIES))
    builder.store(sums := builder.combine(Op.ADD, copies), first, _VECTOR_ALIGNMENT)
    return sums


def separate_histograms(cell: Function, memory: CellMemory) -> list[Histogram]:
    """Puts a `count_bin` in the place of each atomic addition to an array of ints whose result is unused."""
    if not cell.find(Op.ATOMICRMW):
        return []
    users = cell.users()
    unread = (access for access in memory.writes if not users[access.instruction])
    histograms = {access.instruction: found for access in unread if (found := _as_histogram(access))}
    histograms = {atomic: found for atomic, found in histograms.items() if not _is_one_bin_each(found, cell)}

    def rule(builder: Builder, old: Instruction) -> Value:
        return builder.emit(histograms[old].instruction if old in histograms else old)

    rewrite(memory.module, cell, rule)
    return list(histograms.values())


def _is_one_bin_each(histogram: Histogram, cell: Function) -> bool:
    """Whether the index follows from x and no cell's data, as in `sums[x]`, and so will soon run past the table."""
    x, steps = cell.arguments[0], sources([histogram.instruction.left])
    loads = (step for step in steps if isinstance(step, Instruction) and step.op is Op.LOAD)
    return histogram.may_miss and x in steps and x not in sources(load.address for load in loads)


def _as_histogram(access: Access) -> Histogram | None:
    """Subtractions count too: their amounts are summed, and the sum is subtracted."""
    atomic = access.instruction
    if atomic.op is not Op.ATOMICRMW or atomic.update not in (Update.ADD, Update.SUB) or atomic.type is not I32:
        return None
    address, offset = constant_offset(access.address)
    if not isinstance(address, Instruction) or address.op is not Op.GETELEMENTPTR:
        return None
    index = index_of(address.subscripts[0])
    if index.scale != _BIN_SIZE:
        return None
    count_bin = Instruction(Op.COUNT_BIN, VOID, [index.value, atomic.stored_value])
    return Histogram(count_bin, access, address.base, offset, index.signed)
