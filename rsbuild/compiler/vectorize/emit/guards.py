"""Emits the run-time checks: that bets are won, and that what is written does not overlap what other lanes use."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce

from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import Numbering, split_constant
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import TRUE, Int, Symbol, Value, i32
from rsbuild.compiler.vectorize.analysis.addresses import Stream, spread
from rsbuild.compiler.vectorize.analysis.bets import Agrees, Aligned, Bet, Holds, NoWrap
from rsbuild.compiler.vectorize.analysis.plan import Apart, Footprint, Plan, Whole
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.memory import Access, constant_offset
from rsbuild.compiler.vectorize.prepare.histograms import BINS, Histogram
from rsbuild.model.abi import MAX_ALLOCATION_BYTES

_SLACK = 2**31 - 1 - MAX_ALLOCATION_BYTES  # that can be added to any chunk's x without overflow


@dataclass(frozen=True)
class Span:
    start: Value  # an address, as an integer
    length: Value
    root: Value | None = None  # of a stream


class Guards:
    def __init__(self, lanes: Lanes, plan: Plan, start: Value, stop: Value) -> None:
        self._lanes, self._plan, self._shapes, self._row = lanes, plan, plan.shapes, (start, stop)
        self._memory, self._index = plan.shapes.facts.memory, lanes.layout.index
        self.lost = Block("lost")  # where a chunk goes to be done by the scalar loop
        self.can_lose = False
        self._x = plan.shapes.facts.function.arguments[0]
        self._conditions: dict[Stage, list[Value]] = {Stage.ROW: [], Stage.CHUNK: []}
        self._in_place: defaultdict[Instruction, list[Apart]] = defaultdict(list)
        self._ahead: list[Apart] = []
        for check in plan.checks:
            late = [side for side in (check.first, check.second) if self._stage(side) is Stage.BODY]
            (self._in_place[late[0].instruction] if late and isinstance(late[0], Access) else self._ahead).append(check)
        self._objects: dict[Value, Span] = {}

    def require(self, condition: Value, stage: Stage) -> None:
        if condition == TRUE or not self._lanes.builders[stage].first_time(condition):
            return
        self.can_lose |= stage > Stage.ROW
        if stage is Stage.BODY:
            self._lanes.body.branch(condition, won := Block(), self.lost, likely=True)
            self._lanes.body.enter(won)
        else:
            self._conditions[stage].append(condition)

    def require_of_none(self, condition: Value, mask: Mask) -> None:
        lanes, body = self._lanes, self._lanes.body
        self.require(body.op(Op.XOR, lanes.any(lanes.both(mask, body.unary(Op.FREEZE, condition))), 1), Stage.BODY)

    def settle(self, stage: Stage, won: Block, lost: Block) -> None:
        """Ends the code of an early stage with all that it had to check."""
        builder = self._lanes.builders[stage]
        if stage is Stage.ROW and self._conditions[stage]:
            builder.branch(
                reduce(lambda a, b: builder.op(Op.AND, a, b), self._conditions[stage]), won, lost, likely=True
            )
            return
        for condition in self._tightest(self._conditions[stage]):
            builder.branch(condition, following := Block(), lost, likely=True)
            builder.enter(following)
        builder.jump(won)

    def _tightest(self, conditions: list[Value]) -> list[Value]:
        """Of a stencil's many `x + k <= limit` or `x + k >= limit`, the one that implies the rest."""
        kept: dict[object, tuple[int, Value]] = {}
        for condition in conditions:
            key: object = condition
            strictness = 0
            if isinstance(condition, Instruction) and condition.predicate in (Predicate.SLE, Predicate.SGE):
                (base, offset), limit = split_constant(condition.operands[0]), condition.operands[1]
                if base is self._lanes.scalar(self._x) and abs(offset) <= _SLACK:
                    strictness = offset - (limit.value if isinstance(limit, Int) else 0)
                    strictness *= 1 if condition.predicate is Predicate.SLE else -1
                    key = (condition.predicate, isinstance(limit, Int) or limit)
            if key not in kept or strictness > kept[key][0]:
                kept[key] = strictness, condition
        return [condition for _, condition in kept.values()]

    # Bets

    def check_bets(self, instruction: Instruction) -> None:
        structure = self._shapes.facts.structure
        can_wait = not structure.is_unconditional(instruction) and instruction not in self._plan.committed
        for bet in self._shapes.bets(instruction):
            stage = max(map(self._shapes.stage, _subjects(bet)))
            stage = Stage.BODY if can_wait and stage is Stage.CHUNK else stage
            for condition in self._conditions_of(bet, self._lanes.builders[stage]):
                self.require(condition, stage)

    def _conditions_of(self, bet: Bet, builder: Numbering) -> list[Value]:
        scalar = self._lanes.scalar
        match bet:
            case Aligned(value, period):
                return [builder.compare(Predicate.EQ, builder.op(Op.AND, scalar(value), period - 1), 0)]
            case NoWrap(value, signed):
                low, high = self._ends(value, builder)
                (base, least), (_, most) = split_constant(low), split_constant(high)
                near_x = base is scalar(self._x) and -_SLACK * signed <= least <= most <= _SLACK
                return (
                    []
                    if low is high or near_x
                    else [builder.compare(Predicate.SLE if signed else Predicate.ULE, low, high)]
                )
            case Holds(predicate, value, bound):
                decisive = self._ends(value, builder)[predicate.is_less]
                ordered = self._conditions_of(NoWrap(value, predicate.is_signed), builder)
                return [builder.compare(predicate, decisive, scalar(bound)), *ordered]
            case Agrees(test):
                flipped = self._shapes.is_uniform(test.operands[0])
                value, bound = test.operands[:: -1 if flipped else 1]
                low, high = ends = self._ends(value, builder)
                if test.predicate in (Predicate.EQ, Predicate.NE):
                    low, high, other = (self._integer(builder, v) for v in (low, high, scalar(bound)))
                    return [
                        builder.compare(Predicate.UGT, builder.op(Op.SUB, other, low), builder.op(Op.SUB, high, low))
                    ]
                answers = [
                    builder.compare(test.predicate, *[end, scalar(bound)][:: -1 if flipped else 1]) for end in ends
                ]
                ordered = self._conditions_of(NoWrap(value, test.predicate.is_signed), builder)
                return [builder.compare(Predicate.EQ, answers[0], answers[1]), *ordered]

    def _ends(self, value: Value, builder: Numbering) -> tuple[Value, Value]:
        """The values of the lowest and highest lanes."""
        shape, first = self._shapes.of(value), self._lanes.scalar(value)
        assert shape
        if value.type.is_pointer:
            return builder.offset(first, min(shape)), builder.offset(first, max(shape))
        return builder.op(Op.ADD, first, min(shape)), builder.op(Op.ADD, first, max(shape))

    def _integer(self, builder: Numbering, value: Value) -> Value:
        return builder.cast(Op.PTRTOINT, value, self._index) if value.type.is_pointer else value

    # Overlaps

    def _stage(self, footprint: Footprint) -> Stage:
        if isinstance(footprint, Stream):
            return Stage.ROW if footprint.cells else self._shapes.stage(footprint.root)
        return Stage.ROW if isinstance(footprint, Whole | Histogram) else Stage.BODY

    def check_overlaps(self) -> None:
        """Those that can be checked before the chunk begins."""
        for check in self._ahead:
            stage = max(self._stage(check.first), self._stage(check.second))
            builder = self._lanes.builders[stage]
            first, second = self.span(check.first, stage), self.span(check.second, stage)
            safe = _disjoint(builder, first, second)
            if check.harmless and first.root and second.root:
                distance = builder.op(Op.SUB, builder.op(Op.SUB, second.root, first.root), check.harmless.start)
                safe = builder.op(Op.OR, safe, builder.compare(Predicate.ULT, distance, len(check.harmless)))
            self.require(safe, stage)

    def check_access(self, instruction: Instruction, mask: Mask) -> None:
        """Those that wait for an address which the script computes."""
        lanes, body = self._lanes, self._lanes.body
        for check in self._in_place[instruction]:
            access, other = (
                (check.first, check.second) if isinstance(check.first, Access) else (check.second, check.first)
            )
            assert isinstance(access, Access)
            theirs = self.span(other, Stage.CHUNK)
            parts = spread(access.address, self._shapes)
            if shape := self._shapes.of(access.address):
                ours = self._lane_span(body, lanes.scalar(access.address), min(shape), max(shape) + access.size)
            elif parts and parts.reach is not None:
                ours = self._lane_span(body, lanes.base(parts), 0, parts.reach + access.size)
            else:  # lane by lane, on the low 32 bits: a false alarm is rare and only costs time
                assert parts
                near = body.resize(body.op(Op.SUB, self._integer(body, lanes.base(parts)), theirs.start), I32)
                distance = body.splat(body.op(Op.ADD, near, access.size - 1), lanes.width)
                for index in parts.indices:
                    step = body.resize(lanes.vector(index.value), I32, index.signed)
                    distance = body.op(Op.ADD, distance, body.op(Op.MUL, step, index.scale))
                limit = body.splat(body.op(Op.ADD, body.resize(theirs.length, I32), access.size - 1), lanes.width)
                self.require_of_none(body.compare(Predicate.ULT, distance, limit), mask)
                continue
            self.require(_disjoint(body, ours, theirs), Stage.BODY)

    def _lane_span(self, builder: Numbering, address: Value, start: int, stop: int) -> Span:
        root = self._integer(builder, address)
        return Span(builder.op(Op.ADD, root, start), Int(self._index, stop - start), root)

    def span(self, footprint: Footprint, stage: Stage) -> Span:
        """The bytes that a footprint covers in a whole row, or in the present chunk."""
        if isinstance(footprint, Whole):
            return self._object_span(footprint.origin)
        if isinstance(footprint, Histogram):
            builder, pointer = self._lanes.builders[Stage.ROW], self._lanes.scalar(footprint.pointer)
            return self._lane_span(builder, pointer, footprint.offset, footprint.offset + 4 * BINS)
        assert isinstance(footprint, Stream)
        builder, shape = self._lanes.builders[stage], footprint.shape
        if stage is Stage.ROW and footprint.cells:
            origin = self._integer(builder, self._lanes.scalar(footprint.accesses[0].origin or footprint.root))
            start, stop = (builder.op(Op.MUL, builder.resize(x, self._index), shape[1]) for x in self._row)
            return Span(builder.op(Op.ADD, origin, start), builder.op(Op.SUB, stop, start), origin)
        root = self._lanes.scalar(footprint.root)
        return self._lane_span(builder, root, min(shape) + footprint.start, max(shape) + footprint.stop)

    def _object_span(self, origin: Value) -> Span:
        if origin not in self._objects:
            self._objects[origin] = self._measure(origin)
        return self._objects[origin]

    def _measure(self, origin: Value) -> Span:
        builder, fields = self._lanes.builders[Stage.ROW], self._memory.allocation
        data = self._lanes.scalar(origin)
        if isinstance(origin, Symbol):
            return self._lane_span(builder, data, 0, self._memory.global_size(origin))
        assert isinstance(data, Instruction)
        handle = constant_offset(data.operands[0])[0]

        def field(offset: int) -> Value:
            return builder.load(I32, builder.offset(handle, offset), 4)

        height, depth = (
            builder.intrinsic(Intrinsic.UMAX, I32, [field(at), i32(1)]) for at in (fields.dim_y, fields.dim_z)
        )
        before_last_row = builder.op(
            Op.MUL, builder.op(Op.SUB, builder.op(Op.MUL, height, depth), 1), field(fields.stride)
        )
        length = builder.op(Op.ADD, before_last_row, builder.op(Op.MUL, field(fields.dim_x), field(fields.cell_size)))
        return Span(self._integer(builder, data), builder.resize(length, self._index))

    def exists(self, whole: Whole, address: Value, start: int, stop: int) -> Value:
        """Whether these bytes around an address all lie within the object."""
        body, outer = self._lanes.body, self._object_span(whole.origin)
        inner = self._lane_span(body, address, start, stop)
        room = self._lanes.builders[Stage.ROW].intrinsic(
            Intrinsic.USUB_SAT, self._index, [outer.length, Int(self._index, stop - start - 1)]
        )
        return body.compare(Predicate.ULT, body.op(Op.SUB, inner.start, outer.start), room)


def _subjects(bet: Bet) -> list[Value]:
    if isinstance(bet, Agrees):
        return bet.comparison.operands
    return [bet.value, bet.bound] if isinstance(bet, Holds) else [bet.value]


def _disjoint(builder: Numbering, a: Span, b: Span) -> Value:
    slack = builder.op(Op.SUB, b.length, 1)
    distance = builder.op(Op.ADD, builder.op(Op.SUB, b.start, a.start), slack)
    return builder.compare(Predicate.UGE, distance, builder.op(Op.ADD, a.length, slack))
