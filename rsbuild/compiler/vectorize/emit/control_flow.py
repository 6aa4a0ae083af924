"""Turns the cell's branches and loops into masks, so that all lanes travel along one line of blocks.

    if (v > 0)              yes = v > 0;  no = ~yes
        r = a;        ->    if (any(yes)) { r = a }
    else                    if (any(no))  { r = blend(no, b, r) }
        r = b;

    do ...            ->    again = mask
    while (v > 0);          do { mask = again; ...; again = mask & (v > 0) } while (any(again))

Each block has an *arrival*: a variable that says who has come to it. Each phi is a variable too. To take an edge is to
add the lanes to the target's arrival, and to put their values in its phis. Where the analysis has shown that the
active lanes stay together, an arrival is one flag, and the branch remains a real one.

This is safe because `Structure` puts every block after all its predecessors, loops aside, so an arrival is complete
before it is read. A block is followed by all that it dominates, so to skip that region skips every use of its values.
A value leaves a loop only through a phi, which keeps what each lane had when it left.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.graph import Loop
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I1, VOID
from rsbuild.compiler.ir.values import (
    FALSE,
    TRUE,
    Value,
    undef,
    zero,
)
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.emit.guards import Guards
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.emit.loop_exits import LoopExits
from rsbuild.compiler.vectorize.emit.skipping import Skipping
from rsbuild.compiler.vectorize.emit.stack_variable import StackVariable
from rsbuild.compiler.vectorize.emit.stragglers import StragglerWatch, may_straggle


class _UnmaskedRegion(NamedTuple):
    """A region that is being emitted as if every lane were active."""

    blocks: set[Block]
    true_mask: Value


class ControlFlow:
    def __init__(
        self, lanes: Lanes, plan: Plan, emit_block: Callable[[Block, Mask], None], guards: Guards | None
    ) -> None:
        """`emit_block` emits a block's instructions, less its terminator. `guards` lets a loop give up."""
        self._lanes, self._body, self._emit_block = lanes, lanes.body, emit_block
        self._shapes, self._structure, self._skipping = plan.shapes, plan.structure, Skipping(plan)
        self._plan, self._guards = plan, guards
        self._arrivals: dict[Block, StackVariable] = {}
        self._goes_on: dict[Block, StackVariable] = {}  # by a loop's header: whether it may have another round
        self._again: dict[Block, StackVariable] = {}  # by a divergent loop's header: the lanes that want one
        self._settled_later: set[Block | Instruction] = set()  # the arrivals and phis that `LoopExits` works out
        self._phis: dict[Instruction, StackVariable] = {}
        self._reached: set[Block] = set()  # the targets of the edges emitted so far
        self._unmasked: list[_UnmaskedRegion] = []  # those around the present block

    def emit(self, mask: Mask) -> None:
        """`mask` has the lanes that are cells of the row, of which lane 0 is one."""
        self._region(self._structure.order[0], mask)

    def value_of(self, phi: Instruction) -> Value:
        return self._phis[phi].get()

    # Regions

    def _region(self, block: Block, mask: Mask, *, loop_is_open: bool = False) -> None:
        """Emits a block and all that it dominates. If it heads a loop that is not yet open, that loop comes first."""
        structure = self._structure
        node: Block | Loop = block if loop_is_open else structure.loops.get(block, block)
        while True:
            children = structure.children[node]
            for child in children:
                self._declare_arrival(child)
            if isinstance(node, Loop):
                self._loop(node, mask)
            else:
                self._emit_block(node, mask)
                for target, condition in self._edges(node, mask):
                    self._take_edge(node, target, condition, mask)
            for child in children:
                if child not in structure.follows:
                    self._conditional_region(child, mask)
            if not children or children[-1] not in structure.follows:
                return
            # All lanes meet again there, under the same mask. Recursion would go too deep in a long kernel.
            node = structure.loops.get(children[-1], children[-1])

    def _declare_arrival(self, block: Block) -> None:
        """Makes the variables that the edges into a block will set. Inside a loop, this resets them in each round."""
        lanes = self._lanes
        if block not in self._structure.follows:
            arrival = lanes.variable(I1 if block in self._shapes.together else lanes.wide(I1))
            arrival.set(zero(arrival.type))
            self._arrivals[block] = arrival
        for phi in block.phis:
            variable = lanes.variable(phi.type if self._shapes.of(phi) else lanes.wide(phi.type))
            variable.set(undef(variable.type))
            self._phis[phi] = variable

    def _conditional_region(self, block: Block, mask: Mask) -> None:
        """Emits a region that some lanes may not enter. `mask` is that of the code around it."""
        arrived = self._arrivals[block].get()
        likely = False if block in self._structure.cold else None
        all_active = mask is None and not self._unmasked
        if block in self._shapes.together:
            with self._body.when(arrived, likely):
                self._region(block, mask)
        elif all_active and (test := self._skipping.nearly_full(block)):
            everyone = self._differ_in_all_lanes(*test.operands)
            full, mixed, after = Block(), Block(), Block()
            self._body.branch(everyone, full, mixed, likely=True)
            for start, lanes_there in ((full, None), (mixed, arrived)):
                self._body.enter(start)
                if start is mixed:  # or LLVM would share the two copies' work, and keep the old sums for this one
                    self._body.intrinsic("sideeffect", VOID, [], overloads=[])
                with self._body.scope():
                    self._region(block, lanes_there)
                    self._body.jump(after)
            self._body.enter(after)
        elif self._skipping.can_run_empty(block) or (all_active and self._skipping.is_never_empty(block)):
            self._masked_region(block, arrived)
        else:
            with self._body.when(self._lanes.any(arrived), likely):
                self._masked_region(block, arrived)

    def _differ_in_all_lanes(self, left: Value, right: Value) -> Value:
        """Lane n's two sides are equal just if `right - left`, in lane 0, is lane n's left offset less its right."""
        body, scalar = self._body, self._lanes.scalar
        gaps = [a - b for a, b in zip(self._shapes.of(left) or (), self._shapes.of(right) or (), strict=True)]
        distance = body.op(Op.SUB, body.op(Op.SUB, scalar(right), scalar(left)), min(gaps))
        return body.compare(Predicate.UGT, distance, max(gaps) - min(gaps))

    def _masked_region(self, block: Block, mask: Value) -> None:
        """Mere arithmetic runs as if every lane were active. Its mask only matters on the edges that leave it."""
        if not self._skipping.is_mere_arithmetic(block):
            self._region(block, mask)
            return
        self._unmasked.append(_UnmaskedRegion(set(self._structure.region(block)), mask))
        self._region(block, None)
        self._unmasked.pop()

    def _loop(self, loop: Loop, mask: Mask) -> None:
        """A divergent loop, which lanes leave at different times, goes round until the last has left."""
        lanes, body = self._lanes, self._body
        goes_on = self._goes_on[loop.header] = lanes.variable(I1)
        exits = LoopExits(lanes, self._plan, loop) if loop in self._shapes.divergent_loops else None
        if exits:
            again = self._again[loop.header] = lanes.variable(lanes.wide(I1))
            again.set(lanes.active(mask))
            self._settled_later.update(filter(None, (exits.remainder, *exits.counts)))
        guards = self._guards if exits and may_straggle(self._plan, loop) else None
        watch = StragglerWatch(lanes, guards) if guards else None
        top, after = Block("loop"), Block()
        body.jump(top)
        body.enter(top)
        # To test a mask is slow on ARM, so there a short loop of arithmetic does that after every second round.
        tests_less = exits and not lanes.target.masks_by_sign and self._skipping.can_go_round_empty(loop)
        with body.scope():
            for _ in range(2 if tests_less else 1):
                this_round = mask
                self._reached -= loop.blocks.keys() - {loop.header}
                goes_on.set(FALSE)
                if exits:
                    exits.begin_round(this_round := again.get())
                    again.set(zero(again.type))
                self._region(loop.header, this_round, loop_is_open=True)
                if exits:
                    body.branch(goes_on.get(), test := Block(), after)
                    body.enter(test)
            if watch:
                watch.end_round(again.get(), top, after)
            else:
                body.branch(lanes.any(again.get()) if exits else goes_on.get(), top, after)
        body.enter(after)
        if exits:
            self._settle(exits, mask)

    def _settle(self, exits: LoopExits, entered: Mask) -> None:
        for phi in exits.counts:
            self._phis[phi].set(exits.value_of(phi))
        if exits.remainder in self._arrivals:
            others = [self._arrivals[target].get() for target in exits.targets if target is not exits.remainder]
            rest = self._body.combine(Op.XOR, [self._lanes.active(entered), *others])
            self._arrivals[exits.remainder].set(rest)

    # Edges

    def _edges(self, block: Block, mask: Mask) -> Iterator[tuple[Block, Value]]:
        """Yields each successor, with a flag if the active lanes go there together, or else a mask of those that do."""
        lanes, body, terminator = self._lanes, self._body, block.terminator
        if not terminator.operands:
            yield from ((successor, TRUE) for successor in block.successors)
            return
        uniform = self._shapes.branches_uniformly(block)
        tested, *cases = map(lanes.scalar if uniform else lanes.vector, terminator.operands)
        if mask or self._unmasked:  # an inactive lane may hold poison, which `and` with the mask would not remove
            tested = body.unary(Op.FREEZE, tested)
        if terminator.op is Op.BR:
            for target, condition in zip(block.successors, (tested, body.op(Op.XOR, tested, 1)), strict=True):
                yield target, condition if uniform else lanes.both(mask, condition)
        else:
            for target, condition in self._switch_edges(block, tested, cases):
                yield target, condition if uniform else lanes.both(mask, condition)

    def _switch_edges(self, block: Block, tested: Value, cases: Sequence[Value]) -> Iterator[tuple[Block, Value]]:
        """A switch's first successor is its default. Several cases may share a successor."""
        body, either = self._body, partial(self._body.op, Op.OR)
        hits = [body.compare(Predicate.EQ, tested, case) for case in cases]
        no_hit = body.op(Op.XOR, reduce(either, hits), 1)
        ways = list(zip(block.successors, [no_hit, *hits], strict=True))
        for target in dict.fromkeys(block.successors):
            yield target, reduce(either, (condition for successor, condition in ways if successor is target))

    def _take_edge(self, source: Block, target: Block, condition: Value, mask: Mask) -> None:
        loop = self._structure.loops.get(target)
        backward = loop is not None and source in loop.blocks
        is_flag = not condition.type.is_vector
        if backward:
            self._goes_on[target].set(condition if is_flag else TRUE)
            self._arrive(source, target, TRUE if is_flag else condition, mask, backward=True)
        elif is_flag and not self._shapes.divergent_loops.isdisjoint(self._structure.loops_left(source, target)):
            with self._body.when(condition):  # which spares the other rounds its blends
                self._arrive(source, target, TRUE, mask, backward=False)
        else:
            self._arrive(source, target, condition, mask, backward=False)

    def _arrive(self, source: Block, target: Block, condition: Value, mask: Mask, *, backward: bool) -> None:
        lanes, taking = self._lanes, self._lanes_taking(target, condition, mask)
        # Other lanes may be there already, by another edge or from an earlier round of a loop that this edge leaves.
        # They must keep what they brought. Failing that, all lanes can be written: any that comes later overwrites
        # its own, and the rest are inactive there.
        may_be_second = target in self._reached or bool(self._structure.loops_left(source, target))
        merging = may_be_second and not backward and target not in self._shapes.together
        self._reached.add(target)

        arrival = (self._again if backward else self._arrivals).get(target)
        if arrival and (backward or target not in self._settled_later):
            newcomers = lanes.active(taking) if arrival.type.is_vector else condition
            arrival.set(self._body.op(Op.OR, arrival.get(), newcomers) if merging else newcomers)
        for phi in target.phis:
            if phi in self._settled_later:
                continue
            variable, incoming = self._phis[phi], phi.operands[phi.blocks.index(source)]
            value = lanes.scalar(incoming) if self._shapes.of(phi) else lanes.vector(incoming)
            variable.set(lanes.blend(taking, value, variable.get()) if merging else value)

    def _lanes_taking(self, target: Block, condition: Value, mask: Mask) -> Mask:
        taking: Mask
        if condition == TRUE:
            taking = mask
        elif condition.type.is_vector:  # `_edges` has applied the mask
            taking = condition
        else:
            taking = self._lanes.both(mask, condition)
        for region in self._unmasked:
            if target not in region.blocks:
                taking = self._lanes.both(taking, region.true_mask)
        return taking
