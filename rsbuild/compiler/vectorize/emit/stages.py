"""Cuts a loop over chunks, whose round is one long chain of floats, into short loops that take turns on a strip.

    for each chunk:                         for each strip of chunks:
        d = sqrt(u * u + v * v)     ->          for each chunk:  kept[n] = sqrt(u * u + v * v)
        out = in / (1 + exp(d))                 for each chunk:  kept[n] = exp(kept[n])
                                                for each chunk:  out = in / (1 + kept[n])

A processor looks only so far ahead. In the long loop all that it sees is waiting for the chain, whereas in a short one
it sees several chunks, and works on them together. Each loop also has few enough constants to keep in registers.

Every value is computed as before, so only the order of memory accesses could change a result, and `stage_cuts.py` keeps
the cuts clear of that. If a guard fails in the middle of a strip, the strip ends there. The chunk then comes first in
the next strip, where it fails again, and is replayed with all before it done. A region that chunks may skip can be cut
too: each later stage skips its part of the region for the same chunks.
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
from rsbuild.compiler.ir.types import I8, I32, PTR, Type
from rsbuild.compiler.ir.values import Value, zero
from rsbuild.compiler.vectorize.analysis.addresses import Stream
from rsbuild.compiler.vectorize.analysis.chains import IN_STAGES
from rsbuild.compiler.vectorize.analysis.plan import Plan, Whole, Writing
from rsbuild.compiler.vectorize.emit.chunk_loop import ChunkLoop, Gate, local_of
from rsbuild.compiler.vectorize.emit.stage_cuts import Cut, find_cuts, last_cut
from rsbuild.compiler.vectorize.emit.vectors import BYTE_BITS

_CHUNKS_IN_STRIP = 16


def run_in_stages(plan: Plan, function: Function, x: Instruction, latch: Block, last: Value) -> bool:
    """`x` loads the position of the chunk, and `last` is the greatest that it may be. Returns whether it cut."""
    counts, is_chain = _counts_in_memory(plan), IN_STAGES in plan.facts.function.attributes
    if plan.facts.lane_steps or not (counts or (is_chain and plan.writing is Writing.DEFERRED)):
        return False
    loop = ChunkLoop(plan.facts.module, function, x, latch)
    if counts:
        cuts = last_cut(loop)
    else:
        cuts = find_cuts(loop, plan.width, plan.memory.target, may_read_early=_has_independent_cells(plan))
    if cuts:
        loop.reorder()
        _Stages(plan, function, x, last).make(loop, cuts)
    return bool(cuts)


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

    def make(self, loop: ChunkLoop, cuts: list[Cut]) -> None:
        turn, index = Block("turn"), self._layout.index  # from the first stage to the second
        first, farthest = self._begin_strips(loop.blocks[0])
        self._end_strips_at_guards(loop, first, turn)
        (header,), *stages = self._split(loop, {loop.blocks[0].instructions[1], *(cut.before for cut in cuts)})
        next_strip = stages[-1][-1].instructions.pop()
        for blocks in stages:  # each gets a last block of its own, to which a gate can skip
            builder = self._insert(Block("next"), after=blocks[-1])
            Builder(self._module, self._function, blocks[-1]).jump(builder.block)
            blocks.append(builder.block)

        # Each stage starts with a block that works out its place, and does nothing else.
        stages[0].insert(0, header)
        builder = Builder(self._module, self._function, header)
        places = [_Place(self._x, builder.resize(builder.op(Op.SUB, self._x, first), index))]
        builder.jump(stages[0][1])

        builder.block = stages[0][-1]
        builder.store(following := builder.op(Op.ADD, self._x, self._width), self._position)
        builder.branch(builder.compare(Predicate.ULE, following, farthest), header, turn, likely=True)
        builder = self._insert(turn, after=builder.block)
        count = builder.resize(builder.op(Op.SUB, builder.load(I32, self._position), first), index)
        for cut, blocks in zip(cuts, stages[1:], strict=True):
            before, bottom = builder.block, blocks[-1]
            builder.jump(top := Block("stage"))
            builder = self._insert(top, after=before)
            done = builder.phi((zero(index), before))
            places.append(_Place(builder.op(Op.ADD, first, builder.resize(done, I32)), done))
            self._pass_gates(builder, cut.gates, blocks)
            builder.block = bottom
            done.operands.append(following := builder.op(Op.ADD, done, self._width, "nuw", "nsw"))
            done.blocks.append(bottom)
            builder.branch(builder.compare(Predicate.NE, following, count), top, after := Block(), likely=True)
            builder = self._insert(after, after=bottom)
        builder.emit(next_strip)
        for cut, blocks in zip(cuts, stages, strict=False):
            for gate in cut.gates:
                if any(block.terminator is gate.branch for block in blocks):
                    gate.branch.blocks[1] = blocks[-1]
        self._hand_on(stages, places)

    def _pass_gates(self, builder: Builder, gates: tuple[Gate, ...], blocks: list[Block]) -> None:
        """Leads from the top of a stage to its first block, or past as much of a skipped region as the stage has."""
        tests = [Block() for _ in gates]
        builder.jump([*tests, blocks[0]][0])
        blocks[:0] = [builder.block, *tests]
        for gate, test, passed in zip(gates, tests, blocks[2:], strict=False):
            builder = self._insert(test, after=builder.block)
            builder.branch(gate.branch.condition, passed, gate.join if gate.join in blocks else blocks[-1])

    def _insert(self, block: Block, after: Block) -> Builder:
        self._function.blocks.insert(self._function.blocks.index(after) + 1, block)
        return Builder(self._module, self._function, block)

    def _begin_strips(self, header: Block) -> tuple[Value, Value]:
        """Returns the x of a strip's first chunk, and the greatest that one of its chunks may have."""
        blocks, strip = self._function.blocks, Block("strip")
        for block in blocks:
            block.redirect(header, strip)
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
                block.redirect(failed, builder.block)

    def _split(self, loop: ChunkLoop, cuts: set[Instruction]) -> list[list[Block]]:
        """The blocks of each stage. The last of each is left without a terminator, except in the last stage."""
        stages: list[list[Block]] = [[]]
        for block in loop.blocks:
            stages[-1].append(block)
            steps, successors = block.instructions, block.successors
            for start, stop in pairwise([at for at, step in enumerate(steps) if step in cuts] + [len(steps)]):
                part = self._insert(Block(), after=stages[-1][-1]).block
                block.instructions, part.instructions = block.instructions[:start], steps[start:stop]
                stages.append([part])
            for successor in successors:
                successor.replace_source(block, stages[-1][-1])
        return stages

    def _hand_on(self, stages: list[list[Block]], places: list[_Place]) -> None:
        """A value or variable that a later stage uses is kept in an array, with a place for each chunk of a strip."""
        steps = [(n, block, step) for n, blocks in enumerate(stages) for block in blocks for step in block.instructions]
        homes: dict[Value, tuple[int, Block]] = {}  # where each is computed, or first set
        for n, block, step in steps:
            variable = local_of(step) if step.op is Op.STORE else None
            homes.setdefault(variable or step, (n, block))
        del homes[self._x], homes[self._position]
        last_user = {v: n for n, _, step in steps for v in step.operands if v in homes and homes[v][0] < n}
        arrays = self._share_arrays({value: range(homes[value][0], n + 1) for value, n in last_user.items()})

        def address(builder: Builder, value: Value, stage: int) -> Value:
            """The array is indexed by cells, so that one counter serves vectors of every size."""
            size, index = self._layout.size(_type_kept(value)), places[stage].done
            if size % self._width:
                size, index = size * self._width, builder.op(Op.UDIV, index, self._width)
            unit = types.array(I8, size // self._width)
            return builder.emit(Instruction(Op.GETELEMENTPTR, PTR, [arrays[value], index], element=unit))

        @cache
        def fetch(value: Value, block: Block, stage: int) -> Value:
            """Of a variable, only the address."""
            with inserting(self._module, self._function, block, block.instructions[len(block.phis)]) as builder:
                place = address(builder, value, stage)
                return place if _is_variable(value) else builder.load(value.type, place, self._alignment_of(value))

        for stage, block, step in steps:
            for at, value in enumerate(step.operands):
                if value is self._x:
                    step.operands[at] = places[stage].x
                elif value in arrays and (_is_variable(value) or homes[value][0] < stage):
                    step.operands[at] = fetch(value, step.blocks[at] if step.op is Op.PHI else block, stage)
                    step.align = self._alignment_of(value) if _is_variable(value) else step.align
        for value in arrays:
            stage, block = homes[value]
            if not _is_variable(value):
                with inserting(self._module, self._function, block, block.terminator) as builder:
                    builder.store(value, address(builder, value, stage), self._alignment_of(value))

    def _share_arrays(self, lives: dict[Value, range]) -> dict[Value, Value]:
        """Values that no stage uses together may have the same array."""
        arrays: dict[Value, Value] = {}
        tenants: dict[Value, Value] = {}  # the latest value in each array
        for value, life in sorted(lives.items(), key=lambda item: item[1].start):
            type = _type_kept(value)
            free = (a for a, old in tenants.items() if _type_kept(old) is type and lives[old].stop <= life.start)
            builder = Builder(self._module, self._function, self._function.blocks[0])
            arrays[value] = next(free, None) or builder.local(types.array(type, _CHUNKS_IN_STRIP), self._alignment)
            tenants[arrays[value]] = value
        return arrays

    def _alignment_of(self, value: Value) -> int:
        return gcd(self._layout.size(_type_kept(value)), self._alignment)


def _is_variable(value: Value) -> bool:
    return isinstance(value, Instruction) and value.op is Op.ALLOCA


def _type_kept(value: Value) -> Type:
    return value.element if isinstance(value, Instruction) and _is_variable(value) else value.type
