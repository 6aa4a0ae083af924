"""Finds the pixels in which each channel is a straight line through the same channel of an input, worked out in floats.

    out.rgb = convert_uchar3(clamp(convert_float3(in.rgb) * gain + lift, 0.f, 255.f));  out.a = 255;

That is the form of brightness, contrast, exposure and white balance. `emit/lines.py` does it in 16 bits where that
gives the same bytes. It tries all 256, so it relies on one thing alone: that each channel depends on nothing but its
own byte and the row's *settings*. Whether the steps really make a straight line only bears on speed.
"""

from __future__ import annotations

from typing import NamedTuple

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I8, I32
from rsbuild.compiler.ir.values import Constant, Value
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.dataflow import splat_source
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, CHANNELS, byte_of, pixel_of
from rsbuild.compiler.vectorize.prepare.ranges import Ranges
from rsbuild.compiler.vectorize.prepare.scalarize import inputs
from rsbuild.compiler.vectorize.prepare.tabulate import is_same_in_all_rows

_TO_INTEGER = (Op.FPTOSI, Intrinsic.FPTOSI_SAT, Intrinsic.FPTOUI_SAT)
_STEPS = {
    *_TO_INTEGER, Op.SITOFP, Op.UITOFP, Op.FPEXT, Op.FPTRUNC, Op.ZEXT, Op.SEXT, Op.TRUNC, Op.FREEZE, Op.AND, Op.ADD,
    Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV, Intrinsic.FMA,
    Op.SELECT, Intrinsic.SMIN, Intrinsic.SMAX, Intrinsic.UMIN, Intrinsic.UMAX,
}  # fmt: skip


class Slope(NamedTuple):
    """The product of the factors, over that of the divisors. It is 0 if the channel does not depend on its byte."""

    sign: int
    factors: list[Value]
    divisors: list[Value]


class Line(NamedTuple):
    source: Instruction  # the input, which has the type of the result
    steps: list[Instruction]  # in order, from there to the result
    private: list[Instruction]  # those of them that serve nothing else
    settings: list[Value]  # the other values that they use, apart from constants
    slopes: list[Slope]  # one for each channel, or one for all those of a short vector


def find_lines(plan: Plan, ranges: Ranges) -> dict[Instruction, Line]:
    """By their results."""
    finder = _Finder(plan, ranges)
    ends = (i for i in plan.structure.instructions() if i.op in (Op.OR, Op.TRUNC) and not plan.shapes.of(i))
    return {end: line for end in ends if end not in plan.serial and (line := finder.line_to(end))}


class _Chain(NamedTuple):
    source: Value | None
    slope: Slope


class _Finder:
    def __init__(self, plan: Plan, ranges: Ranges) -> None:
        self._plan, self._shapes, self._ranges = plan, plan.shapes, ranges

    def line_to(self, end: Instruction) -> Line | None:
        if end.type.scalar is I8 and CHANNELS % end.type.lanes == 0:
            found = [self._chain(end, None)]
        elif pixel := pixel_of(end, self._ranges):
            found = [self._chain(channel, position) for position, channel in enumerate(pixel.channels)]
        else:
            return None
        chains = [chain for chain in found if chain]
        origins = {chain.source for chain in chains if chain.source}
        source = origins.pop() if len(origins) == 1 and len(chains) == len(found) else None
        if not isinstance(source, Instruction) or source.op is not Op.LOAD or source.type is not end.type:
            return None
        return self._line(source, end, [chain.slope for chain in chains])

    def _line(self, source: Instruction, end: Instruction, slopes: list[Slope]) -> Line | None:
        plan, needed, steps = self._plan, {end}, list[Instruction]()
        for step in reversed(plan.structure.block_of[end].instructions):
            if step in needed and step is not source and not self._is_setting(step):
                steps.insert(0, step)
                needed.update(v for v in step.operands if isinstance(v, Instruction))
        used = [v for step in steps for v in inputs(step) if v not in steps and v is not source]
        settings = [value for value in dict.fromkeys(used) if not isinstance(value, Constant)]
        if not all(map(self._is_setting, settings)) or not is_same_in_all_rows(settings):
            return None
        private = [end]
        for step in reversed(steps[:-1]):
            if all(user in private for user in plan.users[step]):
                private.insert(0, step)
        floats = {step for step in steps if step.type.is_float}
        return Line(source, steps, private, settings, slopes) if floats and floats.issubset(private) else None

    def _is_setting(self, value: Value) -> bool:
        """A vector that is made in any other way may have channels of poison."""
        shapes, is_load = self._shapes, isinstance(value, Instruction) and value.op is Op.LOAD
        is_whole = not value.type.is_vector or isinstance(value, Constant) or is_load or bool(splat_source(value))
        return shapes.is_setting(value) and is_whole

    def _chain(self, value: Value, position: int | None) -> _Chain | None:
        """Walks back to the byte at a position in a word, or to a load of bytes if there is no position."""
        if self._is_setting(value):
            return _Chain(None, Slope(0, [], []))
        sign, factors, divisors, conversions = 1, list[Value](), list[Value](), 0
        while not (source := self._source(value, position)):
            if not isinstance(value, Instruction) or value.operation not in _STEPS:
                return None
            operands = self._moving_operands(value)
            conversions += value.operation in _TO_INTEGER
            if len(operands) != 1 or conversions > 1 or (value.op is Op.FDIV and value.right in operands):
                return None
            (moving,) = operands
            if value.operation in (Op.FMUL, Intrinsic.FMA) and moving in (value.left, value.right):
                factors.append(value.right if moving is value.left else value.left)
            elif value.op is Op.FDIV:
                divisors.append(value.right)
            elif value.op is Op.FSUB and moving is value.right:
                sign = -sign
            value = moving
        return _Chain(source, Slope(sign, factors, divisors))

    def _source(self, value: Value, position: int | None) -> Value | None:
        if position is None:
            return value if isinstance(value, Instruction) and value.op is Op.LOAD else None
        word, place = byte_of(value)
        is_loaded = isinstance(word, Instruction) and word.op is Op.LOAD and word.type is I32
        is_byte = value.type is I8 or (value.type.kind == "int" and self._ranges.fits(value, 0, BYTE_MAX))
        return word if is_loaded and is_byte and place == position else None

    def _moving_operands(self, step: Instruction) -> list[Value]:
        """Those that are no settings. A clamp has one, although it both compares it and chooses it."""
        if step.op is not Op.SELECT:
            return [operand for operand in inputs(step) if not self._is_setting(operand)]
        test = step.condition
        is_clamp = isinstance(test, Instruction) and test.op is Op.FCMP and set(test.operands) == set(step.choices)
        return [choice for choice in step.choices if not self._is_setting(choice)] if is_clamp else []
