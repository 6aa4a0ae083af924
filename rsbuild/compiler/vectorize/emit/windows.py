"""Converts each pixel once in a loop that slides a window along the row, as a blur of any radius does.

    for (i = -r; i <= r; i++)                  first round:    convert a pixel for each lane, and keep them on the stack
        sum += w[i] * (float4)p[x + i];        later rounds:   convert one more, and read the others back

Lane n wants in one round what lane n + 1 had in the round before. Each round checks that its address has moved on by
one pixel, and starts afresh if not. The pixels cannot have changed, since the chunk only writes at its end.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import FLOAT, I8, PTR
from rsbuild.compiler.ir.values import Constant, Int, Value, zero
from rsbuild.compiler.vectorize.analysis.plan import Plan, Writing
from rsbuild.compiler.vectorize.analysis.shapes import stride_of
from rsbuild.compiler.vectorize.analysis.walks import likely_advance
from rsbuild.compiler.vectorize.emit.arithmetic import widen_arithmetic
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.memory import Storage
from rsbuild.compiler.vectorize.native import BLOCK_BITS
from rsbuild.compiler.vectorize.prepare.pixels import CHANNELS

_COLOUR, _COLOUR_SIZE = types.vector(FLOAT, CHANNELS), 16
_ROUNDS = 64  # for which there is room, after which the window starts afresh
_FEWEST_LANES = 8
_MOST_WINDOWS = 2


def find_windows(lanes: Lanes, plan: Plan) -> dict[Instruction, Window]:
    """By the instruction that gives each one's colours. A wider register would straddle a store that is under way."""
    suits_target = "sliding-window" in lanes.target.idioms and lanes.target.vector_bits == BLOCK_BITS
    if not suits_target or lanes.width < _FEWEST_LANES or plan.writing is not Writing.DEFERRED:
        return {}
    loads = [load for load in plan.memory.accesses if load.op is Op.LOAD and _slides(load, plan)]
    chains = [chain for load in loads if (chain := _conversion(load, plan))]
    return {steps[-1]: Window(lanes, plan, steps) for steps in chains[:_MOST_WINDOWS]}


def _slides(load: Instruction, plan: Plan) -> bool:
    loop = plan.structure.flow.loop_of.get(plan.structure.block_of[load])
    if not loop or load.type is not types.vector(I8, CHANNELS) or load.flags or load in plan.serial:
        return False
    if not plan.memory.accesses[load].within(Storage.ALLOCATION):
        return False
    return stride_of(plan.shapes.of(load.address)) == likely_advance(load.address, loop, plan.shapes) == CHANNELS


def _conversion(load: Instruction, plan: Plan) -> list[Instruction]:
    """The load, its conversion, and a scaling by a constant if there is one. They must be in one block."""
    steps, block_of = [load], plan.structure.block_of
    for op in (Op.UITOFP, Op.FMUL):
        user, *others = plan.users[steps[-1]] or [load]
        is_plain = user.type is _COLOUR and all(isinstance(operand, Constant) for operand in user.operands[1:])
        if others or user.op is not op or not is_plain or block_of[user] is not block_of[load]:
            break
        steps.append(user)
    return steps if steps[1:] else []


class Window:
    def __init__(self, lanes: Lanes, plan: Plan, steps: list[Instruction]) -> None:
        self._lanes, self._plan, (self._load, *self._steps) = lanes, plan, steps
        self._colours = lanes.body.local(types.array(_COLOUR, lanes.width + _ROUNDS), _COLOUR_SIZE)
        self._expected = lanes.variable(PTR)  # the address in the next round
        self._front = lanes.variable(lanes.index_type)  # the offset of lane 0's colour in the next round

    def forget(self) -> None:
        self._expected.set(zero(PTR))
        self._front.set(Int(self._front.type, 0))

    def next(self) -> Value:
        """The colours for this round, in which every lane is active."""
        lanes, body, last = self._lanes, self._lanes.body, self._lanes.width - 1
        address = lanes.scalar(self._load.address)
        has_jumped = body.compare(Predicate.NE, address, self._expected.get())
        is_full = body.compare(Predicate.EQ, self._front.get(), _ROUNDS * _COLOUR_SIZE)
        with body.when(body.op(Op.OR, has_jumped, is_full), likely=False):
            self._fill(address)
        front = self._front.get()
        self._front.set(body.op(Op.ADD, front, _COLOUR_SIZE))
        self._expected.set(body.offset(address, CHANNELS))
        newest = body.load(self._load.type, body.offset(address, last * CHANNELS), align=1)
        for step in self._steps:
            newest = body.emit(step.copy([newest, *step.operands[1:]]))
        first = body.offset(self._colours, front)
        older = body.load(lanes.wide(_COLOUR), first, _COLOUR_SIZE)
        body.store(newest, body.offset(first, last * _COLOUR_SIZE), _COLOUR_SIZE)
        count = older.type.count
        picks = [*range(last * CHANNELS), *range(count, count + CHANNELS)]
        return body.shuffle(older, picks, lanes.repeat(newest, body))

    def _fill(self, address: Value) -> None:
        lanes, body = self._lanes, self._lanes.body
        lanes.vectors[self._load] = body.load(lanes.wide(self._load.type), address, align=1)
        for step in self._steps:
            lanes.vectors[step] = widen_arithmetic(lanes, self._plan, lanes.target, step, None)
        body.store(lanes.vectors[self._steps[-1]], self._colours, _COLOUR_SIZE)
        self._front.set(Int(self._front.type, 0))
