"""Cuts a loop over chunks, whose round is one long chain of floats, into short loops that take turns on a strip.

    for each chunk:                         for each strip of chunks:
        d = sqrt(u * u + v * v)     ->          for each chunk:  kept[n] = sqrt(u * u + v * v)
        out = in / (1 + exp(d))                 for each chunk:  kept[n] = exp(kept[n])
                                                for each chunk:  out = in / (1 + kept[n])

A processor looks only so far ahead. In the long loop all that it sees is waiting for the chain, whereas in a short one
it sees several chunks, and works on them together. Each loop also has few enough constants to keep in registers.

Every value is computed as before, so only the order of memory accesses could change a result, and `stage_cuts.py` keeps
the cuts clear of that. If a guard fails in the middle of a strip, the strip ends there. The chunk then comes first in
the next strip, where it fails again, and is replayed with all before it done.
"""

from __future__ import annotations

from functools import cache
from itertools import pairwise
from math import gcd
from typing import NamedTuple

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Value, zero
from rsbuild.compiler.vectorize.analysis.addresses import Stream
from rsbuild.compiler.vectorize.analysis.plan import Plan, Whole, Writing
from rsbuild.compiler.vectorize.emit.stage_cuts import ChunkLoop, cycles
from rsbuild.compiler.vectorize.emit.vectors import BYTE_BITS

_CHUNKS_IN_STRIP = 16
_SHORTEST_CHAIN = 45  # cycles; the processor sees past a shorter one
_SHORTEST_BESIDE_BRANCHES = 130  # whose regions no longer overlap with the chain, once that is cut off
_CYCLES_FOR_EACH_STEP = 1.15  # a chain that is shorter than this is hidden by the rest of the cell's work


def run_in_stages(plan: Plan, function: Function, x: Instruction, latch: Block, last: Value) -> bool:
    """`x` loads the position of the chunk, and `last` is the greatest that it may be. Returns whether it cut."""
    counts = _counts_in_memory(plan)
    if plan.facts.lane_steps or not (counts or (plan.writing is Writing.DEFERRED and _waits(plan))):
        return False
    loop = ChunkLoop(plan.facts.module, function, x, latch)
    cuts = loop.last_cut() if counts else loop.cuts(plan.width, may_read_early=_has_independent_cells(plan))
    if cuts:
        loop.reorder()
        _Stages(plan, function, x, last).make(loop, cuts)
    return bool(cuts)


def _waits(plan: Plan) -> bool:
    """Whether the instructions that every cell runs are mostly one long chain."""
    structure = plan.structure
    if not plan.memory.target.memory_operands:  # ARM's little cores never look ahead
        return False
    ready: dict[Value, int] = {}
    work, has_branches = 0, False
    for step in structure.instructions():
        if plan.shapes.of(step) or structure.block_of[step] in structure.cold:
            continue
        is_on_spine = structure.is_unconditional(step) and not structure.in_loop(step)
        own = cycles(step) if is_on_spine else 0
        ready[step] = own + max((ready.get(operand, 0) for operand in step.operands), default=0)
        work += step.type.lanes if own else 0
        has_branches |= plan.shapes.is_masked(structure.block_of[step])
    shortest = _SHORTEST_BESIDE_BRANCHES if has_branches else _SHORTEST_CHAIN
    return max(ready.values(), default=0) >= max(shortest, _CYCLES_FOR_EACH_STEP * work)


def _counts_in_memory(plan: Plan) -> bool:
    """Whether every cell does as `bins[f(in[x])]++` does, and nothing else is written.

    A processor guesses wrongly which of those updates meet, unless it has their places well ahead. The rest of a chunk
    may run before the updates of earlier ones, as it checks what it reads against the whole of the bins' object.
    """
    if plan.writing is not Writing.IN_TURN or not plan.memory.target.memory_operands or not plan.memory.writes:
        return False
    updates = [access for access in plan.memory.shared if access.instruction in plan.serial]
    bins = plan.whole(updates[0])
    is_simple = len(updates) == 2 and updates[0].address is updates[1].address and not updates[0].writes
    if not is_simple or not bins or plan.shapes.of(updates[0].address) or updates[0].address in plan.serial:
        return False
    is_checked = all(bins in (check.first, check.second) for check in plan.checks)
    return is_checked and all(map(plan.structure.is_unconditional, plan.serial))


def _has_independent_cells(plan: Plan) -> bool:
    """Whether each cell writes only itself, and the row checks at its start that no other cell reads that."""
    written = [plan.streams.get(access) for access in plan.memory.writes]
    footprints = [side for check in plan.checks for side in (check.first, check.second)]
    return all(isinstance(each, Whole) or (isinstance(each, Stream) and each.cells) for each in (*written, *footprints))


class _Place(NamedTuple):
    """Of the chunk that a stage is working on."""

    x: Value
    done: Value  # the cells of the strip that come before it


class _Stages:
    def __init__(self, plan: Plan, function: Function, x: Instruction, last: Value) -> None:
        self._function, self._x, self._last = function, x, last
        self._module, self._width, self._position = plan.facts.module, plan.width, x.address
        self._layout, self._alignment = plan.facts.layout, plan.memory.target.vector_bits // BYTE_BITS

    def make(self, loop: ChunkLoop, cuts: list[Instruction]) -> None:
        header, turn = loop.blocks[0], Block("turn")  # from the first stage to the second
        first, farthest = self._begin_strips(header)
        self._end_strips_at_guards(loop, first, turn)
        stages = self._split(loop, cuts)

        builder = Builder(self._module, self._function, stages[0][-1])
        index = self._layout.index
        places = [_Place(self._x, builder.resize(builder.op(Op.SUB, self._x, first), index))]
        builder.store(following := builder.op(Op.ADD, self._x, self._width), self._position)
        builder.branch(builder.compare(Predicate.ULE, following, farthest), header, turn, likely=True)
        builder = self._insert(turn, after=builder.block)
        count = builder.resize(builder.op(Op.SUB, builder.load(I32, self._position), first), index)
        next_strip = stages[-1][-1].instructions.pop()
        for top, bottom in ((blocks[0], blocks[-1]) for blocks in stages[1:]):
            builder.jump(top)
            top.instructions.insert(
                0, done := Instruction(Op.PHI, index, [zero(index)], blocks=[builder.block, bottom])
            )
            with inserting(self._module, self._function, top, top.instructions[1]) as above:
                places.append(_Place(above.op(Op.ADD, first, above.resize(done, I32)), done))
            builder.block = bottom
            done.operands.append(following := builder.op(Op.ADD, done, self._width, "nuw", "nsw"))
            builder.branch(builder.compare(Predicate.NE, following, count), top, after := Block(), likely=True)
            builder = self._insert(after, after=bottom)
        builder.emit(next_strip)
        self._hand_on(stages, places)

    def _insert(self, block: Block, after: Block) -> Builder:
        self._function.blocks.insert(self._function.blocks.index(after) + 1, block)
        return Builder(self._module, self._function, block)

    def _begin_strips(self, header: Block) -> tuple[Value, Value]:
        """Returns the x of a strip's first chunk, and the greatest that one of its chunks may have."""
        blocks, strip = self._function.blocks, Block("strip")
        for block in blocks:
            _redirect(block, header, strip)
        builder = self._insert(strip, after=blocks[blocks.index(header) - 1])
        first = builder.load(I32, self._position)
        limit = builder.op(Op.ADD, first, (_CHUNKS_IN_STRIP - 1) * self._width)
        farthest = builder.apply(Intrinsic.UMIN, self._last, limit)
        builder.jump(header)
        return first, farthest

    def _end_strips_at_guards(self, loop: ChunkLoop, first: Value, turn: Block) -> None:
        for failed in dict.fromkeys(target for _, target in loop.guards):
            builder = self._insert(Block("stopped"), after=loop.blocks[-1])
            builder.branch(builder.compare(Predicate.EQ, self._x, first), failed, turn)
            for block, _ in loop.guards:
                _redirect(block, failed, builder.block)

    def _split(self, loop: ChunkLoop, cuts: list[Instruction]) -> list[list[Block]]:
        """The blocks of each stage. The last of each is left without a terminator, except in the last stage."""
        stages: list[list[Block]] = [[]]
        for block in loop.blocks:
            stages[-1].append(block)
            steps, successors = block.instructions, block.successors
            for start, stop in pairwise([at for at, step in enumerate(steps) if step in cuts] + [len(steps)]):
                part = self._insert(Block("stage"), after=stages[-1][-1]).block
                block.instructions, part.instructions = block.instructions[:start], steps[start:stop]
                stages.append([part])
            for phi in (phi for successor in successors for phi in successor.phis):
                phi.blocks = [stages[-1][-1] if source is block else source for source in phi.blocks]
        return stages

    def _hand_on(self, stages: list[list[Block]], places: list[_Place]) -> None:
        """A value that a later stage uses is kept in an array, which has a place for each chunk of a strip.

        A stage reads a chunk's places before it writes them, so it may take an array that it is the last to read.
        """
        steps = [(n, block, step) for n, blocks in enumerate(stages) for block in blocks for step in block.instructions]
        home: dict[Value, int] = {step: n for n, _, step in steps}
        last_reader = {v: n for n, _, step in steps for v in step.operands if home.get(v, n) < n and v is not self._x}
        arrays: dict[Value, Value] = {}
        tenants: dict[Value, Value] = {}  # the latest value in each array

        def address(builder: Builder, value: Value, stage: int) -> Value:
            size, cells = self._layout.size(value.type), places[stage].done
            if size % self._width:
                return builder.offset(arrays[value], builder.op(Op.MUL, builder.op(Op.UDIV, cells, self._width), size))
            return builder.offset(arrays[value], builder.op(Op.MUL, cells, size // self._width))

        @cache
        def fetch(value: Value, block: Block, stage: int) -> Value:
            with inserting(self._module, self._function, block, block.instructions[len(block.phis)]) as builder:
                return builder.load(value.type, address(builder, value, stage), self._alignment_of(value))

        for value in sorted(last_reader, key=home.__getitem__):
            stage, bottom = home[value], stages[home[value]][-1]
            with inserting(self._module, self._function, bottom, bottom.terminator) as builder:
                free = (array for array, old in tenants.items() if old.type is value.type and last_reader[old] <= stage)
                type = types.array(value.type, _CHUNKS_IN_STRIP)
                array = arrays[value] = next(free, None) or builder.local(type, self._alignment)
                tenants[array] = value
                builder.store(value, address(builder, value, stage), self._alignment_of(value))
        for stage, block, step in steps:
            for at, value in enumerate(step.operands):
                if value is self._x:
                    step.operands[at] = places[stage].x
                elif home.get(value, stage) < stage:
                    step.operands[at] = fetch(value, step.blocks[at] if step.op is Op.PHI else block, stage)

    def _alignment_of(self, value: Value) -> int:
        return gcd(self._layout.size(value.type), self._alignment)


def _redirect(block: Block, old: Block, new: Block) -> None:
    block.terminator.blocks = [new if way is old else way for way in block.successors]
