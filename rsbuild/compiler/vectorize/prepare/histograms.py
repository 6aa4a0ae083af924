"""Counts a histogram in a table of the row's own, and makes the atomic additions once for each bin at its end."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.opcodes import Op, Predicate, Update
from rsbuild.compiler.ir.types import I32, VOID
from rsbuild.compiler.ir.values import Value, i32
from rsbuild.compiler.vectorize.memory import Access, CellMemory, constant_offset, index_of
from rsbuild.compiler.vectorize.prepare.ranges import Ranges

BINS = 256  # a chunk with an index past these is left to the scalar loop
SHORTEST_ROW = 256  # that repays clearing and reading the table


class MisplacedHistogram(Exception):
    """The additions turned out not to be to one histogram that nothing else touches."""


@dataclass(frozen=True, eq=False)
class Histogram:
    """Stands for `rsAtomicAdd(&bins[index], amount)`, whose result nobody reads."""

    instruction: Instruction  # `count_bin index, amount`
    access: Access  # the one that it replaces
    pointer: Value
    offset: int  # from the pointer to bin 0
    signed: bool

    @property
    def may_miss(self) -> bool:
        """Whether the index can be past the table, which loses the chunk."""
        return not Ranges().fits(self.instruction.operands[0], 0, BINS - 1)

    def open(self, builder: Builder) -> Value:
        """A cleared table, with a spare bin for the lanes that are switched off."""
        table = builder.local(types.array(I32, BINS + 1), 16)
        builder.clear_bytes(table, 4 * BINS + 4)
        return table

    def close(self, builder: Builder, table: Value, pointer: Value) -> None:
        """Lists the bins that were used before it adds to them, since a branch for each would often be mispredicted."""
        used, count = builder.local(types.array(I32, BINS)), builder.local(I32)
        builder.store(i32(0), count)
        with builder.loop(i32(0), BINS) as index:
            offset, listed = builder.op(Op.SHL, index, 2), builder.load(I32, count)
            builder.store(offset, builder.offset(used, builder.op(Op.SHL, listed, 2)))
            is_used = builder.compare(Predicate.NE, builder.load(I32, builder.offset(table, offset)), 0)
            builder.store(builder.op(Op.ADD, listed, builder.resize(is_used, I32)), count)
        with builder.loop(i32(0), builder.load(I32, count)) as index:
            offset = builder.load(I32, builder.offset(used, builder.op(Op.SHL, index, 2)))
            bin = builder.offset(builder.offset(pointer, self.offset), offset)
            builder.emit(self.access.instruction.copy([bin, builder.load(I32, builder.offset(table, offset))]))


def separate_histograms(cell: Function, memory: CellMemory) -> list[Histogram]:
    users = cell.users()
    histograms = {t.access.instruction: t for t in _candidates(memory) if not users[t.access.instruction]}
    for block in cell.blocks:
        block.instructions = [histograms[i].instruction if i in histograms else i for i in block.instructions]
    return list(histograms.values())


def _candidates(memory: CellMemory) -> Iterator[Histogram]:
    for access in memory.writes:
        atomic, (address, offset) = access.instruction, constant_offset(access.address)
        if atomic.op is not Op.ATOMICRMW or atomic.update not in (Update.ADD, Update.SUB) or atomic.type is not I32:
            continue
        if isinstance(address, Instruction) and address.op is Op.GETELEMENTPTR:
            index = index_of(address.operands[1])
            if index.scale == 4:
                histogram = Instruction(Op.COUNT_BIN, VOID, [index.value, atomic.operands[1]])
                yield Histogram(histogram, access, address.operands[0], offset, index.signed)
