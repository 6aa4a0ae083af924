"""Emits the code for one chunk of N cells, with masks wherever their paths part."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import groupby

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.graph import Loop
from rsbuild.compiler.ir.module import Global
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I1, I8, I32, VOID
from rsbuild.compiler.ir.values import TRUE, Constant, Value, constant, undef, zero
from rsbuild.compiler.vectorize.analysis.plan import Plan, Writing
from rsbuild.compiler.vectorize.analysis.shapes import Stage, can_trap
from rsbuild.compiler.vectorize.emit.arithmetic import widen_arithmetic
from rsbuild.compiler.vectorize.emit.guards import Guards
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask, Reader, StackVariable
from rsbuild.compiler.vectorize.emit.loads_stores import Transfers
from rsbuild.compiler.vectorize.memory import Storage, constant_offset
from rsbuild.compiler.vectorize.prepare.histograms import BINS
from rsbuild.compiler.vectorize.prepare.scalarize import CLEARED
from rsbuild.model.target import Target

# Skipping a region that no lane enters costs a test, and sometimes a wrong prediction. Shorter ones just run.
_WORTH_SKIPPING = 24


class Emitter:
    def __init__(self, lanes: Lanes, plan: Plan, guards: Guards, target: Target) -> None:
        self._lanes, self._plan, self._guards, self._target = lanes, plan, guards, target
        self._body, self._shapes = lanes.body, plan.shapes
        self._structure, self._memory = plan.shapes.facts.structure, plan.shapes.facts.memory
        self._transfers = Transfers(lanes, plan, guards, target)
        self._arrivals: dict[
            Block, StackVariable
        ] = {}  # who has come to a block: a flag if all come together, else a mask
        self._again: dict[Block, StackVariable] = {}  # likewise, who goes round a loop again
        self._phis: dict[Instruction, StackVariable] = {}
        self._entered: set[Block] = set()
        self._outer: list[tuple[set[Block], Value]] = []  # the regions that run unmasked, each with its true mask
        self._turns: list[tuple[Instruction, dict[Value, Reader]]] = []
        self._turn_masks = {
            self._structure.block_of[i]: None for i in self._structure.instructions() if i in plan.serial
        }
        self._present: dict[Block, StackVariable] = {}
        self._counted = {t.instruction: [lanes.variable(lanes.wide(I32)) for _ in range(2)] for t in plan.histograms}

    def prepare(self) -> None:
        """Emits all that can be computed before the row, or at the top of the chunk."""
        for instruction in self._structure.instructions():
            if self._shapes.stage(instruction) < Stage.BODY:
                self._scalar(instruction)
        self._guards.check_overlaps()

    def run(self, tables: Sequence[Value]) -> None:
        """`tables`: one for each of the plan's histograms."""
        for bins, _ in self._counted.values():
            bins.set(constant(bins.type, BINS))
        for block in self._turn_masks:
            self._present[block] = self._lanes.variable(self._lanes.wide(I1))
            self._present[block].set(zero(self._lanes.wide(I1)))
        self._clear_locals()
        self._region(self._structure.order[0], None)
        self._transfers.finish()
        self._take_turns()
        for histogram, table in zip(self._counted, tables, strict=True):
            self._count(histogram, table)

    def _clear_locals(self) -> None:
        for slot in self._shapes.facts.lane_steps:
            if isinstance(slot, Instruction) and CLEARED in slot.flags:
                self._body.clear_bytes(self._lanes.scalar(slot), self._memory.layout.size(slot.element))

    # Control flow

    def _region(self, block: Block, mask: Mask, *, in_loop: bool = False) -> None:
        """Emits a block and all that it dominates. `in_loop`: it is a header, and its loop is already open."""
        while True:
            node: Block | Loop = block if in_loop else self._structure.loops.get(block, block)
            children, in_loop = self._structure.children[node], False
            for child in children:
                self._declare_arrival(child)
            if isinstance(node, Loop):
                self._loop(node, mask)
            else:
                self._block(block, mask)
            for child in children:
                if child not in self._structure.follows:
                    self._branch_to(child, mask)
            if not children or children[-1] not in self._structure.follows:
                return
            block = children[-1]

    def _declare_arrival(self, block: Block) -> None:
        lanes = self._lanes
        if block not in self._structure.follows:
            self._arrivals[block] = arrival = lanes.variable(I1 if block in self._shapes.together else lanes.wide(I1))
            arrival.set(zero(arrival.type))
        for phi in block.phis:
            self._phis[phi] = variable = lanes.variable(phi.type if self._shapes.of(phi) else lanes.wide(phi.type))
            variable.set(undef(variable.type))

    def _branch_to(self, block: Block, mask: Mask) -> None:
        arrived, likely = self._arrivals[block].get(), False if block in self._structure.cold else None
        if block in self._shapes.together:
            with self._body.when(arrived, likely):
                self._region(block, mask)
        elif self._can_run_empty(block) or (mask is None and not self._outer and self._is_never_empty(block)):
            self._masked_region(block, arrived)
        else:
            with self._body.when(self._lanes.any(arrived), likely):
                self._masked_region(block, arrived)

    def _masked_region(self, block: Block, mask: Value) -> None:
        """Mere arithmetic runs as if every lane were active. The mask only matters on the way out."""
        region = self._structure.region(block)
        work = (
            i
            for b in region
            for i in b.instructions[:-1]
            if self._shapes.stage(i) is Stage.BODY or self._shapes.bets(i)
        )
        if any(b in self._structure.loops for b in region) or not all(map(self._is_arithmetic, work)):
            self._region(block, mask)
            return
        self._outer.append((set(region), mask))
        self._region(block, None)
        self._outer.pop()

    def _is_arithmetic(self, instruction: Instruction) -> bool:
        pure = instruction.op is Op.PHI or (is_pure(instruction) and not can_trap(instruction))
        return pure and not self._shapes.bets(instruction) and instruction not in self._plan.serial

    def _is_never_empty(self, block: Block) -> bool:
        """Whether the block is entered on a test such as `i != x`, which turns away one lane at most."""
        source, *others = self._structure.flow.predecessors[block]
        test = source.terminator.operands[0] if len(source.successors) == 2 and not others else None
        if (
            not isinstance(test, Instruction)
            or test.op is not Op.ICMP
            or source.terminator.op is not Op.BR
            or self._structure.parent[block] is not source
        ):
            return False
        left, right = map(self._shapes.of, test.operands)
        unequal = {Predicate.NE: 0, Predicate.EQ: 1}.get(test.predicate)
        differing = bool(left and right and left[1] != right[1])
        return differing and unequal is not None and source.successors[unequal] is block

    def _can_run_empty(self, block: Block) -> bool:
        region = self._structure.region(block)
        if any(b in self._structure.loops or b in self._structure.cold for b in region):
            return False
        work = [
            i
            for b in region
            for i in b.instructions[:-1]
            if self._shapes.stage(i) is Stage.BODY or self._shapes.bets(i)
        ]
        return len(work) < _WORTH_SKIPPING and all(map(self._is_harmless, work))

    def _is_harmless(self, instruction: Instruction) -> bool:
        """Whether it may run with no lane active."""
        access = self._memory.accesses.get(instruction)
        if instruction in self._plan.serial or instruction.op is Op.COUNT_BIN:
            return True
        if access is None:
            return self._is_arithmetic(instruction)
        if access.within(Storage.PRIVATE):
            return (
                constant_offset(access.address)[0] is access.origin
                and self._shapes.facts.lane_steps[access.origin] == access.size
            )
        stream = self._plan.streams.get(access)
        return self._plan.writing is Writing.DEFERRED if access.writes else bool(stream and stream.cells)

    def _loop(self, loop: Loop, mask: Mask) -> None:
        lanes, body, divergent = self._lanes, self._body, loop in self._shapes.divergent_loops
        again = self._again[loop.header] = lanes.variable(lanes.wide(I1) if divergent else I1)
        if divergent:
            again.set(lanes.both(mask, TRUE))
        body.jump(top := Block("loop"))
        body.enter(top)
        with body.scope():
            mask = again.get() if divergent else mask
            again.set(zero(again.type))
            self._region(loop.header, mask, in_loop=True)
            body.branch(lanes.any(again.get()) if divergent else again.get(), top, after := Block())
        body.enter(after)

    def _block(self, block: Block, mask: Mask) -> None:
        if block in self._present:
            self._present[block].set(self._lanes.both(mask, TRUE))
        for instruction in block.instructions[:-1]:
            self._instruction(instruction, mask)
        for target, condition in self._edges(block, mask):
            self._edge(block, target, condition, mask)

    def _edges(self, block: Block, mask: Mask) -> Iterator[tuple[Block, Value]]:
        """Each successor, with a flag if the active lanes go there together, or else the mask of those that do."""
        body, terminator = self._body, block.terminator
        if not terminator.operands:
            yield from ((successor, TRUE) for successor in block.successors)
            return
        uniform = self._shapes.branches_uniformly(block)
        tested, *cases = map(self._lanes.scalar if uniform else self._lanes.vector, terminator.operands)
        if mask or self._outer:  # an inactive lane may hold poison
            tested = body.unary(Op.FREEZE, tested)
        if terminator.op is Op.BR:
            yes = tested if uniform else self._lanes.both(mask, tested)
            yield from zip(block.successors, (yes, body.op(Op.XOR, yes, 1 if uniform else mask or 1)), strict=True)
            return
        hits = [body.compare(Predicate.EQ, tested, case) for case in cases]
        conditions = [body.op(Op.XOR, reduce(lambda a, b: body.op(Op.OR, a, b), hits), 1), *hits]
        for target in dict.fromkeys(block.successors):
            ways = (c for c, successor in zip(conditions, block.successors, strict=True) if successor is target)
            condition = reduce(lambda a, b: body.op(Op.OR, a, b), ways)
            yield target, condition if uniform else self._lanes.both(mask, condition)

    def _edge(self, source: Block, target: Block, condition: Value, mask: Mask) -> None:
        lanes, loop = self._lanes, self._structure.loops.get(target)
        backward = bool(loop and source in loop.blocks)
        arrival = (self._again if backward else self._arrivals).get(target)
        taking = mask if condition == TRUE else condition if condition.type.is_vector else lanes.both(mask, condition)
        for region, outer in self._outer:
            taking = taking if target in region else lanes.both(taking, outer)
        # Lanes that came earlier keep what they brought. Any others will be overwritten if they come at all.
        earlier = target in self._entered or self._structure.loops_left(source, target)
        shared = earlier and not backward and target not in self._shapes.together
        if arrival:
            newcomers = lanes.both(taking, TRUE) if arrival.type.is_vector else condition
            arrival.set(self._body.op(Op.OR, arrival.get(), newcomers) if shared else newcomers)
        self._entered.add(target)
        for phi in target.phis:
            variable, incoming = self._phis[phi], phi.operands[phi.blocks.index(source)]
            value = lanes.scalar(incoming) if self._shapes.of(phi) else lanes.vector(incoming)
            variable.set(lanes.blend(taking, value, variable.get()) if shared else value)

    # Instructions

    def _instruction(self, old: Instruction, mask: Mask) -> None:
        lanes, access = self._lanes, self._memory.accesses.get(old)
        self._guards.check_bets(old)
        self._guards.check_access(old, mask)
        result: Value | None = None
        if old in self._plan.serial:
            self._turns.append((old, {v: lanes.reader(v) for v in old.operands if v not in self._plan.serial}))
        elif old.op is Op.EXPECT:
            self._require_no_call_out(old.operands[0], mask)
        elif old.op is Op.COUNT_BIN:
            self._note_histogram(old, mask)
        elif old.op is Op.PHI:
            (lanes.scalars if self._shapes.of(old) else lanes.vectors)[old] = self._phis[old].get()
        elif self._shapes.of(old):
            if self._shapes.stage(old) is Stage.BODY:
                self._scalar(old)
        elif access and old.op is Op.LOAD:
            result = self._transfers.load(access, mask)
        elif access and old.op is Op.STORE:
            self._transfers.store(access, mask)
        elif is_pure(old):
            result = widen_arithmetic(lanes, self._target, old, mask)
        else:
            result = lanes.by_lane(old, mask)
        if result:
            lanes.vectors[old] = result

    def _require_no_call_out(self, condition: Value, mask: Mask) -> None:
        if self._shapes.is_uniform(condition):
            self._guards.require(self._lanes.scalar(condition), Stage.BODY)
        else:
            self._guards.require_of_none(self._body.op(Op.XOR, self._lanes.vector(condition), 1), mask)

    def _note_histogram(self, old: Instruction, mask: Mask) -> None:
        """The counting waits for the end of the chunk, when no bet can be lost any more."""
        lanes, body, (bins, amounts) = self._lanes, self._body, self._counted[old]
        histogram = next(histogram for histogram in self._plan.histograms if histogram.instruction is old)
        index = body.unary(Op.FREEZE, lanes.vector(old.operands[0]))
        if index.type.element.bits < 32:
            index = body.resize(index, I32, histogram.signed)
        if histogram.may_miss:
            self._guards.require_of_none(body.compare(Predicate.UGE, index, BINS), mask)
        bins.set(lanes.blend(mask, body.resize(index, I32), constant(bins.type, BINS)))
        amounts.set(lanes.vector(old.operands[1]))

    def _count(self, histogram: Instruction, table: Value) -> None:
        lanes, body, (bins, amounts) = self._lanes, self._body, self._counted[histogram]
        bin, amount = lanes.picker(bins.get()), histogram.operands[1]
        for lane in range(lanes.width):
            address = lanes.slot_of(table, bin(lane), I32)
            step = amount if isinstance(amount, Constant) else body.extract(amounts.get(), lane)
            body.store(body.op(Op.ADD, body.load(I32, address), step), address)

    def _scalar(self, old: Instruction) -> None:
        lanes, stage = self._lanes, self._shapes.stage(old)
        builder, shaped = lanes.builders[stage], self._shapes.shaped.get(old)
        if old.op is Op.ALLOCA:
            lanes.scalars[old] = builder.local(old.element, old.align)
        elif shaped and shaped.same_as:
            lanes.scalars[old] = lanes.scalar(shaped.same_as)
        else:
            new = old.copy([lanes.scalar(v) for v in (shaped and shaped.operands) or old.operands])
            if stage is Stage.ROW and self._memory.is_header(old) and not self._structure.is_certain(old):
                handle, offset = constant_offset(old.operands[0])
                new.operands = [builder.offset(self._or_blank(lanes.scalar(handle)), offset)]
            lanes.scalars[old] = builder.emit(new)

    def _or_blank(self, handle: Value) -> Value:
        """A handle that a script only uses under some condition may be null. Its fields then read as zero."""
        builder, type = self._lanes.builders[Stage.ROW], types.array(I8, self._memory.allocation.size)
        blank = builder.module.globals.setdefault(".blank", Global(".blank", type, zero(type), "private", True, 8))
        return builder.select(builder.compare(Predicate.NE, handle, zero(handle.type)), handle, blank.symbol)

    def _take_turns(self) -> None:
        """Runs the serial instructions for one lane after another."""
        if not self._turns:
            return
        lanes, body = self._lanes, self._body
        masks = {block: present.get() for block, present in self._present.items()}
        bits = {block: lanes.bits(mask) for block, mask in masks.items()}
        results = {old: lanes.variable(old.type) for old, _ in self._turns if old.type is not VOID}
        with lanes.each(reduce(lambda a, b: body.op(Op.OR, a, b), masks.values())) as lane:
            for block, turns in groupby(self._turns, key=lambda turn: self._structure.block_of[turn[0]]):
                active = body.resize(body.op(Op.LSHR, bits[block], lane), I1) if len(masks) > 1 else TRUE
                with body.when(active):
                    for old, readers in turns:
                        operands = [readers[v](lane) if v in readers else results[v].get() for v in old.operands]  # type: ignore[index]
                        new = body.emit(old.copy(operands))
                        if old in results:
                            results[old].set(new)
