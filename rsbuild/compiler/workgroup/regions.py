"""Makes the item function resumable: it starts after any barrier, by number, and returns at the next.

Inlined with that number constant, what remains of it is one region.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.graph import reverse_postorder
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import inserting, rewrite
from rsbuild.compiler.ir.types import I32, VOID, Type
from rsbuild.compiler.ir.values import FALSE, Argument, Value, i32
from rsbuild.compiler.workgroup.barriers import holds_only_barrier
from rsbuild.compiler.workgroup.crossing import Carriage, Crossings
from rsbuild.compiler.workgroup.divergence import Discipline, Divergence
from rsbuild.compiler.workgroup.item import Fact, Item
from rsbuild.compiler.workgroup.scratch import Scratch
from rsbuild.model.alignment import round_up

DONE = 0  # as the region to go on with; no barrier leads back to the first


@dataclass(frozen=True)
class Regions:
    """Regions are numbered, and number 0 starts the kernel.

    Work-items report to the group through the parameter `notes`. If all stay together, its first word receives the
    number of the next region. Otherwise, word N is set when a work-item waits for region N.
    """

    following: list[list[int]]  # for each region, those that can come next
    together: bool
    shared: dict[Argument, int]  # each shared value's parameter, and where in `notes` its next value is put
    notes_size: int


def form_regions(item: Item, scratch: Scratch, divergence: Divergence, crossings: Crossings) -> Regions:
    return _Cutter(item, scratch, divergence.discipline is Discipline.TOGETHER, crossings).run()


class _Cutter:
    def __init__(self, item: Item, scratch: Scratch, together: bool, crossings: Crossings) -> None:
        self._item, self._together, self._crossings = item, together, crossings
        self._builder = Builder(item.module, item.function, item.start)
        self._number = {barrier: n for n, barrier in enumerate(crossings.live, 1)}
        self._starts = [item.start, *(barrier.successors[0] for barrier in self._number)]
        self._blocks = [
            reverse_postorder(start, lambda b: [] if holds_only_barrier(b) else b.successors) for start in self._starts
        ]
        self._defined = [{i for block in blocks for i in block.instructions} for blocks in self._blocks]
        self._following = [
            sorted({self._number.get(b, DONE) for b in blocks if b in self._number or b.terminator.op is Op.RET})
            for blocks in self._blocks
        ]
        self._region, self._notes = item.parameter(Fact.REGION), item.parameter(Fact.NOTES)
        self._waits_for = None if together else scratch.own_element(I32)
        self._notes_size = 4 * len(self._starts)
        self._shared: dict[Instruction, tuple[Argument, int]] = {}
        self._own: dict[Instruction, list[Value]] = {}  # an address for each lane
        for value, carriage in crossings.carriage.items():
            if carriage is Carriage.OWN:
                self._own[value] = [scratch.own_element(value.type.scalar) for _ in range(value.type.lanes)]
            elif carriage is Carriage.SHARED:
                parameter = item.add_parameter(value.type, f"shared{len(self._shared)}")
                self._shared[value] = parameter, self._notes_size
                self._notes_size += round_up(item.layout.size(value.type), 4)
        self._variables: dict[Value, Value] = {value: item.preamble.local(value.type) for value in crossings.carriage}

    def run(self) -> Regions:
        builder, preamble = self._builder, self._item.preamble.block
        returns = [block for block in self._item.function.blocks if block.terminator.op is Op.RET]
        recipes = {value: value.copy(value.operands) for value in self._crossings.carriage}
        self._use_variables()
        for block in returns:
            builder.block = block
            block.instructions.pop()
            self._leave(block, DONE)
        entries = [self._item.start]
        for barrier, number in self._number.items():
            builder.block, barrier.instructions = barrier, []
            self._save(barrier)
            self._leave(barrier, number)
            builder.block = builder.new_block()
            entries.append(builder.block)
            self._resume(barrier, number, recipes)
        cases = [i32(number) for number in self._number.values()]
        preamble.instructions[-1] = Instruction(Op.SWITCH, VOID, [self._region, *cases], blocks=entries)
        return Regions(self._following, self._together, dict(self._shared.values()), self._notes_size)

    def _use_variables(self) -> None:
        """A crossing value is stored where it is computed, and loaded where it is used. SROA rebuilds the phis."""
        module, function, variables = self._item.module, self._item.function, self._variables
        last_phis = {phis[-1] for block in function.blocks if (phis := block.phis)}

        def fetch(builder: Builder, value: Value) -> Value:
            return builder.load(value.type, variables[value]) if value in variables else value

        def rule(builder: Builder, old: Instruction) -> None:
            if old.op is not Op.PHI:
                old.operands = [fetch(builder, operand) for operand in old.operands]
            builder.emit(old)
            if old.op is not Op.PHI or old in last_phis:  # nothing may come between two phis
                for computed in builder.block.phis if old in last_phis else [old]:
                    if computed in variables:
                        builder.store(computed, variables[computed])

        rewrite(module, function, rule)
        for phi in [phi for block in function.blocks for phi in block.phis]:
            fetched = {}
            for value, source in dict.fromkeys(phi.incoming):
                with inserting(module, function, source, before=source.terminator) as builder:
                    fetched[source] = fetch(builder, value)
            phi.operands = [fetched[source] for source in phi.blocks]

    def _is_one_of(self, regions: Iterable[int]) -> Value:
        answer: Value = FALSE
        for number in regions:
            answer = self._builder.op(Op.OR, answer, self._builder.compare(Predicate.EQ, self._region, number))
        return answer

    def _save(self, barrier: Block) -> None:
        """Only a region that computes a value stores it. After any other it is still where it was."""
        builder = self._builder
        changed: dict[tuple[int, ...], list[Instruction]] = {}
        for value in self._crossings.live[barrier]:
            if value in self._own or value in self._shared:
                regions = tuple(number for number, defined in enumerate(self._defined) if value in defined)
                changed.setdefault(regions, []).append(value)
        for regions, values in changed.items():
            with builder.when(self._is_one_of(regions)):
                for value in values:
                    current = builder.load(value.type, self._variables[value])
                    if value in self._shared:
                        builder.store(current, builder.offset(self._notes, self._shared[value][1]), 4)
                    for lane, address in enumerate(self._own.get(value, ())):
                        part = builder.extract(current, lane) if value.type.is_vector else current
                        builder.store(part, address, self._alignment(part.type))

    def _leave(self, block: Block, following: int) -> None:
        builder = self._builder
        if self._waits_for:
            builder.store(i32(following), self._waits_for, 4)
            if following != DONE:
                builder.store(i32(1), builder.offset(self._notes, 4 * following), 4)
        else:
            undecided = (n for n, blocks in enumerate(self._blocks) if block in blocks and len(self._following[n]) > 1)
            with builder.when(self._is_one_of(undecided)):
                builder.store(i32(following), self._notes, 4)
        builder.ret()

    def _resume(self, barrier: Block, number: int, recipes: dict[Instruction, Instruction]) -> None:
        builder = self._builder
        if self._waits_for:
            with builder.when(builder.compare(Predicate.NE, builder.load(I32, self._waits_for, 4), number)):
                builder.ret()
                builder.block = builder.new_block()
        values: dict[Value, Value] = {}
        for value in self._crossings.live[barrier]:
            if value in self._shared:
                values[value] = self._shared[value][0]
            elif value in self._own:
                type = value.type.scalar
                lanes = [builder.load(type, address, self._alignment(type)) for address in self._own[value]]
                values[value] = builder.pack(lanes) if value.type.is_vector else lanes[0]
            else:
                values[value] = builder.emit(value.copy([values.get(o, o) for o in recipes[value].operands]))
            builder.store(values[value], self._variables[value])
        builder.jump(self._starts[number])

    def _alignment(self, type: Type) -> int:
        return min(self._item.layout.alignment(type), 4)
