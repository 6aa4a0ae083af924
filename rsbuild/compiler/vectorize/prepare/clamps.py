"""Turns the clamps on a float's way to a byte into one clamp of an integer, which a saturating narrow does for free.

    before                                  after
    %c = clamp(%v, 0.0, 1.0)                %s = %v * 255.0 + 0.5
    %s = clamp(%c * 255.0 + 0.5, 0, 255)    %i = clamp(fptosi.sat %s, 0, 255)
    %i = fptosi %s

Each step on the way never gives less for more. So a clamp can go if its own limit ends up as 0 or 255, as all that lies
beyond the limit then does too. That leaves NaN, which is simply tried. `evaluate.py` does the trying.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction, Users
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import FLOAT, I8, I32
from rsbuild.compiler.ir.values import Constant, Value, constant, number_of
from rsbuild.compiler.vectorize.memory import constant_offset
from rsbuild.compiler.vectorize.prepare.evaluate import Column, evaluate
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, applied, find_pixels
from rsbuild.compiler.vectorize.prepare.ranges import Ranges

Users: TypeAlias = Users

_LEAST_CHANNELS = 2  # of a pixel, that must be clamped for its narrowing to pay
_ORDERINGS = ("lt", "le", "gt", "ge")  # how the predicates of a clamp end


class _Step(NamedTuple):
    """An operation on one float and constants."""

    input: Value
    instructions: list[Instruction]  # the last gives the result
    limit: float | None = None  # if it is a clamp

    def on(self, column: Column | None) -> Column | None:
        known = {self.input: column or []}
        for instruction in self.instructions:
            known[instruction] = evaluate(instruction, known) or []
        return known[self.instructions[-1]] or None

    def emit(self, builder: Builder, value: Value) -> Value:
        copies = {self.input: value}
        for old in self.instructions:
            copies[old] = builder.emit(old.copy_with(copies))
        return copies[self.instructions[-1]]


def _step(value: Value) -> _Step | None:
    if not isinstance(value, Instruction) or value.type.scalar is not FLOAT:
        return None
    if value.op is Op.SELECT:
        tested = _tested(value)
        is_clamp = tested and set(value.choices) == set(tested.operands)
        return _Step(tested.left, [tested, value], number_of(tested.right)) if tested and is_clamp else None
    if value.operation not in (Op.FADD, Op.FMUL, Intrinsic.FMA, Intrinsic.MINNUM, Intrinsic.MAXNUM):
        return None
    source, *others = value.arguments if value.intrinsic else value.operands
    numbers = [n for other in others if isinstance(other, Constant) and (n := number_of(other)) is not None]
    if len(numbers) < len(others) or not all(map(math.isfinite, numbers)):
        return None
    if value.intrinsic in (Intrinsic.MINNUM, Intrinsic.MAXNUM):
        return _Step(source, [value], numbers[0])
    return _Step(source, [value]) if value.op is Op.FADD or numbers[0] > 0 else None


def _tested(select: Instruction) -> Instruction | None:
    """The condition, if it compares a float with a constant that is one of the choices."""
    test = select.condition
    if not isinstance(test, Instruction) or test.op is not Op.FCMP or not test.predicate.text.endswith(_ORDERINGS):
        return None
    limit = number_of(test.right)
    return test if limit is not None and math.isfinite(limit) and test.right in select.choices else None


def unnest_clamps(module: Module, function: Function) -> None:
    """Rewrites `v < 1 ? (v > 0 ? v : 0) : 1` as one clamp after another, each of which may be a single instruction.

    Where the outer test passes, the inner clamp sees v as before. Elsewhere it sees the outer limit, and must keep it.
    """

    def rule(builder: Builder, old: Instruction) -> Value:
        test = _tested(old)
        for inner in filter(None, map(_step, old.choices if test else ())):
            assert test
            limit = number_of(test.right) or 0
            is_nested = inner.input is test.left and inner.limit not in (None, limit)
            if is_nested and list(inner.on([limit]) or []) == [limit]:
                operands = [test.left if operand is inner.instructions[-1] else operand for operand in old.operands]
                return inner.emit(builder, builder.emit(old.copy(operands)))
        return builder.emit(old)

    rewrite(module, function, rule, only=function.find(Op.SELECT))


def clamp_as_integers(module: Module, function: Function) -> bool:
    """Returns whether it changed anything."""
    ranges, users = Ranges(function), function.users()
    groups = [pixel.channels for pixel in find_pixels(function, ranges)]
    groups += [[i.source] * _LEAST_CHANNELS for i in function.find(Op.TRUNC) if makes_whole_bytes(i, users)]
    chosen: dict[Value, _Route] = {}
    for channels in groups:
        routes = [(channel, route) for channel in channels if (route := _route(channel, ranges))]
        if len(routes) >= _LEAST_CHANNELS:
            chosen.update(routes)

    if chosen:
        rewrite(module, function, lambda builder, old: chosen[old].emit(builder), Numbering, only=chosen)
        remove_unused(function)
    return bool(chosen)


def makes_whole_bytes(cast: Instruction, users: Users) -> bool:
    """Whether this cuts integers to bytes that stay side by side. A lone field is joined to its cell in 32 bits."""
    if cast.op is not Op.TRUNC or cast.type.scalar is not I8:
        return False
    return cast.type.is_vector or all(user.op is Op.STORE and not _is_field(user, users) for user in users[cast])


def _is_field(store: Instruction, users: Users) -> bool:
    root, offset = constant_offset(store.address)
    return bool(offset) or any(user.op is Op.GETELEMENTPTR for user in users[root])


class _Route(NamedTuple):
    """A float's way to a byte, less its clamps."""

    source: Value
    arithmetic: list[_Step]
    nan_is_highest: bool

    def emit(self, builder: Builder) -> Value:
        value = self.source
        for step in self.arithmetic:
            value = step.emit(builder, value)
        if self.nan_is_highest:
            value = builder.select(builder.compare(Predicate.OLT, value, BYTE_MAX), value, BYTE_MAX)
        type = value.type.with_scalar(I32)
        whole = builder.intrinsic(Intrinsic.FPTOSI_SAT, type, [value], [type, value.type])
        natural = builder.apply(Intrinsic.SMAX, whole, constant(type, 0))
        return builder.apply(Intrinsic.SMIN, natural, constant(type, BYTE_MAX))


def _route(channel: Value, ranges: Ranges) -> _Route | None:
    """The longest route whose clamps can all go. There must be at least one."""
    masked = applied(channel, Op.AND)
    cast = masked[0] if masked and masked[1] == BYTE_MAX else channel
    is_conversion = isinstance(cast, Instruction) and cast.operation in (Op.FPTOSI, Intrinsic.FPTOSI_SAT)
    if not isinstance(cast, Instruction) or not is_conversion or cast.type.scalar is not I32:
        return None
    best, steps, value = None, list[_Step](), cast.source
    while step := _step(value):
        steps.insert(0, step)
        value = step.input
        arithmetic = [each for each in steps if each.limit is None]
        if step.limit is None:
            continue
        if not _is_idle(step, arithmetic):
            break
        known = ranges.of(value)
        ends = _results(steps, [known.low, known.high] if known else [-math.inf, math.inf, math.nan])
        if ends and all(0 <= end <= BYTE_MAX for end in ends) and ends[2:] in ([], [0], [BYTE_MAX]):
            best = _Route(value, arithmetic, ends[2:] == [BYTE_MAX])
    return best


def _results(steps: Sequence[_Step], numbers: Column) -> list[float]:
    """What the steps and a conversion make of some floats. It is empty if that is not known."""
    column: Column | None = numbers
    for step in steps:
        column = step.on(column)
    return [0 if math.isnan(v) else v if math.isinf(v) else math.trunc(v) for v in column or []]


def _is_idle(clamp: _Step, arithmetic: Sequence[_Step]) -> bool:
    """Whether the clamp's limit, and so all that it would change, becomes a byte that is at the end of its range."""
    assert clamp.limit is not None
    lowest, outcome = clamp.on([-math.inf]), _results(arithmetic, [clamp.limit])
    if not lowest or not outcome:
        return False
    return outcome[0] <= 0 if lowest[0] == clamp.limit else outcome[0] >= BYTE_MAX
