"""Leaves to the scalar row the cells that break a record, such as the brightest pixel so far.

    before                                  after
    if (v > best) {                         expect(!(v > best));
        best = v;
        where = x;
    }

Each new record makes the next one harder to break, so after the first few nearly all chunks pass. A chunk that passes
writes nothing there, and any other is replayed in order. So this is exact, whatever else is noted with a record.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import reachable
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate, Relation
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.memory import Access, CellMemory, Storage, constant_offset, sources
from rsbuild.compiler.vectorize.prepare.modes import fix_flag

# What LLVM makes of `new < old ? new : old` and its like.
_EXTREMES = {
    Predicate.SLT: Intrinsic.SMIN,
    Predicate.SGT: Intrinsic.SMAX,
    Predicate.ULT: Intrinsic.UMIN,
    Predicate.UGT: Intrinsic.UMAX,
}


@dataclass(frozen=True)
class _Record:
    """A comparison of a variable's value with a new one."""

    block: Block
    test: Instruction
    old: Instruction
    new: Value

    @property
    def breaks(self) -> bool:
        """The result of the test that means a new record.

        A tie breaks no record, so this is true for `<` and `>`, and false for `<=` and `>=`.
        """
        return self.test.predicate.relation in (Relation.LT, Relation.GT)

    @property
    def breaking(self) -> Predicate:
        return self.test.predicate if self.breaks else self.test.predicate.negated

    def extremes(self) -> list[Instruction]:
        """The minima or maxima that give the old value unless the record is broken."""
        extreme = _EXTREMES.get(self.breaking if self.test.left is self.new else self.breaking.swapped)
        steps = (step for step in self.block.instructions if extreme and step.intrinsic is extreme)
        return [step for step in steps if set(step.arguments) == {self.old, self.new}]

    def is_alone(self, users: Sequence[Instruction]) -> bool:
        """Whether nothing is noted but the value. In a reduction, each lane then does better to keep its own."""
        return all(user.op is Op.SELECT and set(user.choices) == {self.old, self.new} for user in users)

    def is_kept_by(self, store: Instruction, users: Sequence[Instruction]) -> bool:
        """Whether a store notes the new value if the record is broken. `users` are those of the test."""
        if constant_offset(store.address) != constant_offset(self.old.address):
            return False
        stored = sources([store.stored_value])
        choices = [self.new, self.old] if self.breaks else [self.old, self.new]
        arms = (user.blocks[0 if self.breaks else 1] for user in users if user.op is Op.BR)
        selects = [user for user in users if user.op is Op.SELECT]
        return (
            any(store in arm.instructions and store.stored_value is self.new for arm in arms)
            or any(select in stored and select.choices == choices for select in selects)
            or (bool(selects) and not stored.isdisjoint(self.extremes()))
        )


def expect_no_records(cell: Function, memory: CellMemory) -> bool:
    """Returns whether the cell changed."""
    x, changed = cell.arguments[0], False
    plain = (write for write in memory.writes if write.instruction.op is Op.STORE and not write.within(Storage.CELLS))
    stores = {write.instruction for write in plain if x not in sources([write.address])}
    while stores and (record := _find_record(cell, stores, memory)):
        block, test = record.block, record.test
        first = min([test, *record.extremes()], key=block.instructions.index)
        with inserting(memory.module, cell, block, before=first) as builder:
            builder.expect(builder.compare(record.breaking.negated, *test.operands))
        cell.substitute(dict.fromkeys(record.extremes(), record.old))
        fix_flag(cell, test, not record.breaks)
        stores, changed = stores.intersection(cell.instructions()), True
    if changed:
        _drop_idle_stores(cell, CellMemory(memory.module, cell, memory.target))
    return changed


def _find_record(cell: Function, stores: set[Instruction], memory: CellMemory) -> _Record | None:
    users = cell.users()
    tests = ((block, step) for block in cell.blocks for step in block.instructions if step.op.is_comparison)
    for block, test in tests:
        for old, new in permutations(test.operands):
            if isinstance(old, Instruction) and old.op is Op.LOAD and not test.predicate.is_equality:
                record = _Record(block, test, old, new)
                is_total = memory.accesses[old].within(Storage.ACCUMULATOR) and record.is_alone(users[test])
                if not is_total and any(record.is_kept_by(store, users[test]) for store in stores):
                    return record
    return None


def _drop_idle_stores(cell: Function, memory: CellMemory) -> None:
    """Deletes the stores that put back what was loaded, where no other write can have come between."""

    def is_idle(write: Access) -> bool:
        store = write.instruction
        if store.op is not Op.STORE or not write.within(Storage.GLOBAL, Storage.ACCUMULATOR):
            return False
        return all(_is_load_from(value, store.address) for value in choices_of(store.stored_value))

    idle = set(filter(is_idle, memory.writes))
    others = [write for write in memory.writes if write not in idle]
    unneeded = {store.instruction for store in idle if not any(_may_meet(store, other, memory) for other in others)}
    cell.remove(unneeded.__contains__)
    remove_unused(cell)


def choices_of(value: Value) -> set[Value]:
    """The values of which phis and selects make this one."""
    seen = reachable([value], lambda step: step.choices if isinstance(step, Instruction) and _is_choice(step) else ())
    return {each for each in seen if not _is_choice(each)}


def _is_choice(value: Value) -> bool:
    return isinstance(value, Instruction) and value.op in (Op.PHI, Op.SELECT)


def _is_load_from(value: Value, address: Value) -> bool:
    if not isinstance(value, Instruction) or value.op is not Op.LOAD:
        return False
    return constant_offset(value.address) == constant_offset(address)


def _may_meet(a: Access, b: Access, memory: CellMemory) -> bool:
    (base, start), (other_base, other_start) = constant_offset(a.address), constant_offset(b.address)
    if base == other_base:
        return start < other_start + b.size and other_start < start + a.size
    return memory.may_overlap(a, b)
