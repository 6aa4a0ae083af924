"""Writes the function that looks, at run time, for a formula in 16 bits that gives the 256 bytes of a straight line.

    y = ((x * scale + start) * factor >> 16) - drop             and then saturated to a byte

The start is a product of two bytes, so that one instruction which multiplies and adds in pairs does the inner bracket.

This is `(x * A + B) >> 16`, where A is `scale * factor` and B is `start * factor - (drop << 16)`. The function tries a
few values of A near the line's slope. For each, every byte bounds B from both sides, and a search through the starts
finds a B between the bounds. It then tries the formula on all 256 bytes, so nothing else here has to be exact.

It fails if the floats' rounding has bent the line, as it may where a product is very nearly whole.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rsbuild.compiler.builtins.expr import Body, Expr, Precision, where
from rsbuild.compiler.builtins.families.common import clamp, maximum, minimum
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.types import FLOAT, I1, I8, I16, I32, PTR
from rsbuild.compiler.ir.values import FALSE, TRUE, Argument, Value, i32
from rsbuild.compiler.vectorize.emit.stack_variable import StackVariable
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, CHANNELS
from rsbuild.model.target import Target

TERM_SIZE = 2 * CHANNELS  # bytes: a short for each channel

_NAME = "rsbuild.fit_line"
_FRACTION = I16.bits
_ONE = 1 << _FRACTION
_STEEPEST = 60  # so that the scale fits a signed byte, and leaves room for a start
_SCALES = 4  # that are tried, each with the factor below the slope and the one above
_STARTS = 64 << I8.bits  # pairs of bytes
_UNBOUNDED = 2**29


class Formula(NamedTuple):
    """Its terms are unsigned shorts."""

    partner: Expr  # the byte that stands beside x
    weights: Expr  # of x and of its partner, as two signed bytes
    factor: Expr
    drop: Expr

    def finish(self, weighed: Expr) -> Expr:
        """Goes on from the inner bracket, as far as the signed short that is to be saturated."""
        product = weighed.to("uint") * self.factor.to("uint")
        return ((product >> _FRACTION).to("ushort") - self.drop).bits


def line_fitter(module: Module, target: Target) -> Function:
    """`bool fit(const uchar *table, float slope, ushort *terms)`, for one of the four channels in each."""
    if _NAME not in module.functions:
        function = Function(_NAME, I1, [Argument(PTR), Argument(FLOAT), Argument(PTR)], "internal")
        _Fitter(module.add(function), Body(Builder(module, function), target, Precision.FULL)).write()
    return module.functions[_NAME]


class _Fitter:
    def __init__(self, function: Function, body: Body) -> None:
        self._body, self._builder = body, body.builder
        self._table, self._slope, self._terms = function.arguments

    def write(self) -> None:
        slope = Expr(self._body, self._slope)
        falls, steepness = slope < 0, minimum(abs(slope), _STEEPEST)
        flip = where(falls, self._int(i32(BYTE_MAX)), 0)  # a line that falls is read from its end
        with self._each(2 * _SCALES) as attempt:
            scale = steepness.to("int") + 1 + (attempt >> 1)
            factor = (steepness * _ONE / scale.to("float")).to("int") + (attempt & 1)
            low, high = self._bounds(scale * factor, flip)
            with self._builder.when((low < high).value), self._each(_STARTS) as pair:
                partner, weight = pair & BYTE_MAX, pair >> I8.bits
                start = partner * weight - flip * scale  # at the end from which the line is read
                above = start * factor - low
                with self._builder.when((((above & (_ONE - 1)) < high - low) & (start >= 0)).value):
                    weights = where(falls, -scale, scale) & BYTE_MAX | weight << I8.bits
                    terms = partner, weights, factor, above >> _FRACTION
                    self._builder.ret(self._keep(Formula(*(term.to("ushort") for term in terms))))
                    self._builder.enter(Block())
        self._builder.ret(FALSE)

    def _bounds(self, rise: Expr, flip: Expr) -> tuple[Expr, Expr]:
        """The least B, and one more than the greatest. A byte of 0 or 255 may be saturated, so it bounds one side."""
        low, high = (StackVariable(self._builder, I32, I32) for _ in range(2))
        low.set(i32(-_UNBOUNDED))
        high.set(i32(_UNBOUNDED))
        with self._each(BYTE_MAX + 1) as x:
            y = self._entry(x ^ flip)
            least = (y << _FRACTION) - x * rise
            low.set(maximum(self._int(low.get()), where(y > 0, least, -_UNBOUNDED)).value)
            high.set(minimum(self._int(high.get()), where(y < BYTE_MAX, least + _ONE, _UNBOUNDED)).value)
        return self._int(low.get()), self._int(high.get())

    def _keep(self, formula: Formula) -> Value:
        """Stores the terms, and returns whether they give every byte."""
        builder, is_right = self._builder, StackVariable(self._builder, I1, I32)
        for position, term in enumerate(formula):
            builder.store(term.value, builder.offset(self._terms, position * TERM_SIZE))
        is_right.set(TRUE)
        scale, weight = (half.to("char").to("int") for half in (formula.weights, formula.weights >> I8.bits))
        with self._each(BYTE_MAX + 1) as x:
            weighed = clamp(x * scale + formula.partner.to("int") * weight, -_ONE // 2, _ONE // 2 - 1).to("ushort")
            y = clamp(formula.finish(weighed).to("int"), 0, BYTE_MAX)
            is_right.set((y.equals(self._entry(x)) & Expr(self._body, is_right.get())).value)
        return is_right.get()

    def _entry(self, x: Expr) -> Expr:
        address = self._builder.offset(self._table, (x * CHANNELS).value)
        return Expr(self._body, self._builder.load(I8, address)).to("int")

    @contextmanager
    def _each(self, count: int) -> Iterator[Expr]:
        with self._builder.loop(i32(0), count) as index:
            yield self._int(index)

    def _int(self, value: Value) -> Expr:
        return Expr(self._body, value, signed=True)
