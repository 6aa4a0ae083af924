"""Two ways in which a reduction's field depends on its earlier value less than it seems to.

    before                                  after
    if (a < 255) t->seen = 1;               expect((a < 255 ? 1 : t->seen) == t->seen)
    t->count += v > 9 ? 1.0f : 0.0f;        t->count += v > 9 ? 1 : 0;

A *flag* is only ever set to one constant, so it changes in one chunk at most, which the scalar row does.

A sum of an int and a whole float goes through a float, which holds it exactly up to 2**24. The row checks that there is
*headroom* for all of its cells below that, before each run of chunks.
"""

from __future__ import annotations

import math
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import FLOAT, I32, I64
from rsbuild.compiler.ir.values import Int, Value, number_of
from rsbuild.compiler.vectorize.memory import Access, CellMemory, Storage, constant_offset
from rsbuild.compiler.vectorize.prepare.ranges import EXACT_IN_FLOAT, Ranges
from rsbuild.compiler.vectorize.prepare.records import choices_of

_LARGEST_AMOUNT = 255  # a larger one would leave too few rows their headroom


class Headroom(NamedTuple):
    """The int at `offset` in the accumulator, to which a cell adds at most `largest` in size."""

    offset: int
    largest: int

    def test(self, builder: Builder, accumulator: Value, cells: Value) -> Value:
        total = builder.resize(builder.load(I32, builder.offset(accumulator, self.offset), align=1), I64, signed=True)
        size = builder.apply(Intrinsic.SMAX, total, builder.op(Op.SUB, Int(I64, 0), total))
        reach = builder.op(Op.ADD, size, builder.op(Op.MUL, builder.resize(cells, I64), self.largest))
        return builder.compare(Predicate.ULE, reach, EXACT_IN_FLOAT)


def loosen_fields(cell: Function, memory: CellMemory) -> list[Headroom] | None:
    """Returns what the row must check for the sums that it has rewritten, or None if the cell stays as it is."""
    flags: dict[Instruction, Instruction] = {}  # the load for each store
    sums: dict[Instruction, tuple[Value, Value]] = {}  # the total and the amount, by the conversion of their sum
    headrooms = []
    for offset, (load, store) in _simple_fields(cell, memory).items():
        choices = choices_of(store.stored_value)
        new, *others = choices - {load} or [load]
        amount = _amount_in(new, load) if isinstance(new, Instruction) and not others else None
        if isinstance(new, Int) and not others and load in choices:
            flags[store] = load
        elif isinstance(new, Instruction) and amount and (largest := _largest_whole(amount)) <= _LARGEST_AMOUNT:
            sums[new] = load, amount
            headrooms.append(Headroom(offset, int(largest)))

    def rule(builder: Builder, old: Instruction) -> Value | None:
        if old in flags:
            builder.expect(builder.compare(Predicate.EQ, old.stored_value, flags[old]))
            return None
        total, amount = sums[old]
        return builder.op(Op.ADD, total, builder.cast(Op.FPTOSI, amount, I32))

    if not flags and not sums:
        return None
    rewrite(memory.module, cell, rule, only=[*flags, *sums])
    remove_unused(cell)
    return headrooms


def _simple_fields(cell: Function, memory: CellMemory) -> dict[int, tuple[Instruction, Instruction]]:
    """The accumulator's integers that a cell loads once and stores once, by their offsets."""
    fields: defaultdict[int, list[Access]] = defaultdict(list)
    for access in memory.shared:
        if Storage.ACCUMULATOR in access.places.values():
            base, offset = constant_offset(access.address)
            if base is not access.origin:
                return {}
            fields[offset].append(access)
    ends = sorted((offset, offset + max(access.size for access in field)) for offset, field in fields.items())
    if any(end > start for (_, end), (start, _) in pairwise(ends)):
        return {}
    looping = Flow(cell).loop_of if fields else {}
    pairs = {offset: [access.instruction for access in field] for offset, field in fields.items()}
    return {
        offset: (pair[0], pair[1])
        for offset, pair in pairs.items()
        if [i.op for i in pair] == [Op.LOAD, Op.STORE]
        and pair[0].type is pair[1].accessed_type
        and pair[0].type.kind == "int"
        and not any(pair[1] in block.instructions for block in looping)
    }


def _amount_in(new: Instruction, total: Instruction) -> Value | None:
    """The v of `(int)((float)total + v)`."""
    real = new.source if new.operation in (Op.FPTOSI, Intrinsic.FPTOSI_SAT) and new.type is I32 else None
    if not isinstance(real, Instruction) or real.op is not Op.FADD or real.type is not FLOAT:
        return None
    for converted, amount in (real.operands, real.operands[::-1]):
        if isinstance(converted, Instruction) and converted.op is Op.SITOFP and converted.source is total:
            return amount
    return None


def _largest_whole(amount: Value) -> float:
    """A bound on the size of a float that is always a whole number; infinity for any other."""
    sizes = []
    for choice in choices_of(amount):
        number = number_of(choice)
        is_whole = isinstance(choice, Instruction) and choice.op in (Op.SITOFP, Op.UITOFP)
        known = Ranges().of(choice) if is_whole or (number is not None and float(number).is_integer()) else None
        sizes.append(math.floor(max(-known.low, known.high)) if known else math.inf)
    return max(sizes)
