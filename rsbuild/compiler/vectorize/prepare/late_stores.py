"""Stores a running sum once, after its loop, where lanes would otherwise scatter it in every round.

    before                                  after
    for (k = 0; k < n; k++)                 is_read = p lies between a[0] and a[(n - 1) * step];
        *p = sum += a[k * step];            for (k = 0; k < n; k++) { sum += a[k * step]; if (is_read) *p = sum; }
                                            *p = sum;

A work-item promises the others nothing before its next barrier, so only its own loads could miss the earlier stores.
The loop has no other write, and each of its loads takes even steps, so that its first and last places bound the rest.
An index of 32 bits cannot wrap on the way: scaled by 4 or more, that is a jump of 16 GiB, which leaves any buffer.
"""

from __future__ import annotations

from dataclasses import dataclass

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.counters import Counter, find_counter
from rsbuild.compiler.ir.graph import Flow, Loop
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import branching, inserting
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import FALSE, Value, i32
from rsbuild.compiler.vectorize.memory import Access, CellMemory, constant_factor, terms_of

_LEAST_SCALE = 4  # of an index that is extended
_DEEPEST = 10  # instructions between an address and the loop's phis
_MOST_LOADS = 8  # in one loop, as each is checked


def store_after_loops(cell: Function, memory: CellMemory) -> bool:
    """Returns whether the cell changed."""
    x = cell.arguments[0]
    stores = (write for write in memory.writes if write.instruction.op is Op.STORE)
    scatters = {store.instruction for store in stores if abs(terms_of(store.address)[x]) != store.size}
    rounds = [b for b in cell.blocks if b in b.successors and not scatters.isdisjoint(b.instructions)]
    if not rounds:
        return False
    flow = Flow(cell)
    sums = [found for block in rounds if (found := _as_sum(cell, memory, flow, block))]
    for found in sums:
        found.store_late()
    return bool(sums)


def _as_sum(cell: Function, memory: CellMemory, flow: Flow, block: Block) -> _Sum | None:
    """The block is a whole loop, so every round makes every access."""
    counter = find_counter(flow.loop_of[block]) if block in flow.loop_of else None
    store, *effects = (i for i in block.instructions[:-1] if i.op not in (Op.PHI, Op.LOAD) and not is_pure(i))
    if not counter or effects or store.address in block.instructions:
        return None
    before, *other_entries = (source for source in flow.predecessors[block] if source is not block)
    (after,) = (successor for successor in block.successors if successor is not block)
    if other_entries or len(before.successors) > 1 or len(flow.predecessors[after]) > 1:
        return None
    reads = (memory.accesses[i] for i in block.instructions if i.op is Op.LOAD)
    loads = [load for load in reads if memory.may_overlap(load, memory.accesses[store])]
    found = _Sum(cell, memory, before, flow.loop_of[block], after, counter, memory.accesses[store], loads)
    is_bounded = all(load.address is not store.address and found.steps_evenly(load.address) for load in loads)
    return found if is_bounded and len(loads) <= _MOST_LOADS else None


@dataclass(frozen=True)
class _Sum:
    cell: Function
    memory: CellMemory
    before: Block
    loop: Loop
    after: Block
    counter: Counter
    store: Access
    loads: list[Access]  # those of the loop that may read what it stores

    def steps_evenly(self, value: Value, scale: int = 1, depth: int = _DEEPEST) -> bool:
        """Whether each round adds the same to a value, which the address multiplies by at least `scale`."""
        if not isinstance(value, Instruction) or not self._changes(value):
            return True
        if not depth or (value.type.is_int and value.type.bits < I32.bits):
            return False
        if value.op is Op.PHI:
            step = self._start_and_next(value)[1]
            is_sum = isinstance(step, Instruction) and step.op in (Op.ADD, Op.GETELEMENTPTR) and step.left is value
            return is_sum and isinstance(step, Instruction) and not self._changes(step.right)
        if value.op in (Op.MUL, Op.SHL):
            scale *= abs(constant_factor(value) or 1)
            is_even = not self._changes(value.right) or (value.op is Op.MUL and not self._changes(value.left))
        elif value.op in (Op.SEXT, Op.ZEXT):
            is_even = scale >= _LEAST_SCALE
        else:
            is_even = value.op in (Op.ADD, Op.SUB, Op.TRUNC, Op.GETELEMENTPTR)
        return is_even and all(self.steps_evenly(operand, scale, depth - 1) for operand in value.operands)

    def store_late(self) -> None:
        module, store, block = self.memory.module, self.store.instruction, self.loop.header
        with inserting(module, self.cell, self.before, before=self.before.terminator) as builder:
            is_read = self._is_read(builder)
        last = Instruction(Op.PHI, store.stored_value.type, [store.stored_value], blocks=[block])
        self.after.instructions.insert(len(self.after.phis), store.copy([last, store.address]))
        self.after.instructions.insert(0, last)
        with branching(module, self.cell, block, store) as (builder, arrive):
            with builder.when(is_read, likely=False):
                builder.emit(store)
            arrive(store)

    def _changes(self, value: Value) -> bool:
        return value in self.loop.header.instructions

    def _start_and_next(self, phi: Instruction) -> tuple[Value, Value]:
        ends = self.loop.start_and_next(phi)
        assert ends
        return ends

    def _is_read(self, builder: Builder) -> Value:
        index = self.memory.layout.index
        place, last_round = builder.cast(Op.PTRTOINT, self.store.address, index), self._last_round(builder)
        answer: Value = FALSE
        for load in self.loads:
            addresses = (self._in_round(builder, load.address, number) for number in (i32(0), last_round))
            first, last = (builder.cast(Op.PTRTOINT, address, index) for address in addresses)
            low, high = builder.apply(Intrinsic.UMIN, first, last), builder.apply(Intrinsic.UMAX, first, last)
            reaches_up = builder.compare(Predicate.UGT, builder.op(Op.ADD, place, self.store.size), low)
            reaches_down = builder.compare(Predicate.ULT, place, builder.op(Op.ADD, high, load.size))
            answer = builder.op(Op.OR, answer, builder.op(Op.AND, reaches_up, reaches_down))
        return answer

    def _last_round(self, builder: Builder) -> Value:
        """Its number, counting from 0."""
        counter = self.counter
        start = builder.resize(self._start_and_next(counter.phi)[0], counter.end.type)
        tested = builder.op(Op.ADD, start, int(counter.tests_next))
        goes_on = builder.compare(counter.goes_on, tested, counter.end)
        return builder.select(goes_on, builder.op(Op.SUB, counter.end, tested), 0)

    def _in_round(self, builder: Builder, value: Value, number: Value) -> Value:
        if not isinstance(value, Instruction) or not self._changes(value):
            return value
        if value.op is Op.PHI:
            start, value = self._start_and_next(value)
            assert isinstance(value, Instruction)
            operands = [start, builder.op(Op.MUL, builder.resize(number, value.right.type), value.right)]
        else:
            operands = [self._in_round(builder, operand, number) for operand in value.operands]
        twin = value.copy(operands)
        twin.flags = ()
        return builder.emit(twin)
