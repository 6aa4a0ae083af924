"""Bounds on values, as far as the way they are computed shows them.

    %g = and i32 (%pixel >> 8), 255         0 to 255
    %f = sitofp i32 %g to float             0 to 255
    %h = fdiv float %f, 2.0                 0 to a little over 127.5

Bounds follow from operands alone, never from the branch that a value lies under, so they also hold in inactive lanes.
They are worked out in exact arithmetic. An integer whose exact bounds leave its type may have wrapped, and so can be
anything; a float's are rounded as it is, or else moved outwards by more than its rounding error.
"""

from __future__ import annotations

import itertools
import math
from array import array
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation
from rsbuild.compiler.ir.memo import remembered
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import FLOAT, HALF, Type
from rsbuild.compiler.ir.values import Aggregate, Value, number_of

EXACT_IN_FLOAT = 2**24  # a float holds every whole number up to this
_NOTED = "rsbuild-range"  # the attribute of a call that has its bounds
_DEPTH = 24  # instructions that are looked through
_ROUNDING = {16: 2**-9, 32: 2**-21, 64: 2**-21}  # by bits: more than the relative error of one operation
_LARGEST_OPERAND = 1e30  # arithmetic on anything larger could meet infinity, and give NaN
_LARGEST_HALF = 6e4  # a larger result could overflow
_SMALLEST_FLOAT = 1e-4  # a smaller one could be subnormal in a half, and be flushed to zero

_CASTS = {Op.ZEXT, Op.SEXT, Op.TRUNC, Op.SITOFP, Op.UITOFP, Op.FPTOSI, Op.FPEXT, Op.FPTRUNC}
_CHOICES = {Op.PHI, Op.SELECT, Op.SHUFFLEVECTOR, Op.INSERTELEMENT, Op.EXTRACTELEMENT, Op.FREEZE}
_UNARY = {Op.FNEG, Intrinsic.ABS, Intrinsic.FABS, Intrinsic.SQRT, Intrinsic.FLOOR}
_CALL_OR_SELECT = {Op.CALL, Op.SELECT}
_EXTREMES: dict[Operation, Literal["min", "max"]] = {
    Intrinsic.SMIN: "min", Intrinsic.MINNUM: "min", Intrinsic.SMAX: "max", Intrinsic.MAXNUM: "max",
}  # fmt: skip
_AS_EXACT: dict[Operation, Op] = {Op.FADD: Op.ADD, Op.FSUB: Op.SUB, Op.FMUL: Op.MUL}
_SHIFTS = (Op.SHL, Op.LSHR, Op.ASHR)
_DIVISIONS = (Op.FDIV, Op.SDIV, Op.UDIV, Op.SREM, Op.UREM)
_ON_BITS = (Op.AND, Op.OR, Op.XOR, Intrinsic.UMIN, Intrinsic.UMAX, Intrinsic.USUB_SAT)
_ARITHMETIC = {*_AS_EXACT, *_AS_EXACT.values(), Intrinsic.FMA, *_SHIFTS, *_DIVISIONS, *_ON_BITS}


class Range(NamedTuple):
    """Of an integer read as signed, or of a float that is never NaN; in every channel of a short vector."""

    low: float
    high: float

    def within(self, low: float, high: float) -> bool:
        return low <= self.low and self.high <= high

    @property
    def is_finite(self) -> bool:
        return self.low >= -_LARGEST_OPERAND and self.high <= _LARGEST_OPERAND


class Extreme(NamedTuple):
    """`min(value, limit)` or `max(value, limit)`, which gives the limit if the value is NaN."""

    kind: Literal["min", "max"]
    value: Value
    limit: Value


def extreme(value: Value) -> Extreme | None:
    """Reads each form in which a minimum or maximum is written."""
    if not isinstance(value, Instruction) or value.op not in _CALL_OR_SELECT:
        return None
    if kind := _EXTREMES.get(value.operation):
        return Extreme(kind, value.left, value.right)
    test = value.condition if value.op is Op.SELECT else None
    if isinstance(test, Instruction) and test.op is Op.FCMP and test.operands == [value.if_true, value.if_false]:
        if test.predicate is Predicate.OLT:
            return Extreme("min", test.left, test.right)
        if test.predicate is Predicate.OGT:
            return Extreme("max", test.left, test.right)
    return None


def note_range(call: Value, known: Range | None) -> Value:
    """Has a call keep the bounds of the instructions that it replaces."""
    if known and isinstance(call, Instruction):
        call.function_attributes = call.function_attributes.with_text(_NOTED, f"{known.low} {known.high}")
    return call


def _noted_range(call: Instruction) -> Range | None:
    ends = call.function_attributes.value(_NOTED).split()
    return Range(*map(int if call.type.is_int else float, ends)) if ends else None


class Ranges:
    """Remembers its answers, so it must not outlive a change to what the values mean."""

    def __init__(self, function: Function | None = None) -> None:
        """Given a function, it follows chains of any length: if one is too long, it works forwards from the start."""
        self._known: dict[Value, Range | None] = {}
        self._order = list(function.instructions()) if function else []
        self._swept = 0  # of those instructions
        self._gave_up = False

    def of(self, value: Value) -> Range | None:
        """Nothing only for a pointer, or a float that may be NaN."""
        if value in self._known:
            return self._known[value]
        self._gave_up, before = False, len(self._known)
        found = self._of(value, _DEPTH)
        if not self._gave_up or not self._order:
            return found
        while len(self._known) > before:
            self._known.popitem()
        while value not in self._known and self._swept < len(self._order):
            self._of(self._order[self._swept], _DEPTH)
            self._swept += 1
        return self._of(value, _DEPTH)

    def _of(self, value: Value, depth: int) -> Range | None:
        known = self._known
        if value not in known:
            known[value] = anything = _any_of(value.type)  # what a loop's way back to this value sees
            found = self._find(value, depth)
            if found and (not anything or (anything.low <= found.low and found.high <= anything.high)):
                known[value] = found
        return known[value]

    def fits(self, value: Value, low: float, high: float) -> bool:
        known = self.of(value)
        return bool(known and known.within(low, high))

    def _find(self, value: Value, depth: int) -> Range | None:
        if not isinstance(value, Instruction):
            return self._of_constant(value, depth)
        if value.type.is_pointer:
            return None
        if not depth:
            self._gave_up = True
            return None
        operation, depth = value.operation, depth - 1
        if operation in _ARITHMETIC:
            return self._of_arithmetic(value, operation, depth)
        if operation in _CASTS:
            source = self._of(value.source, depth)
            return source and _cast(value, source)
        if found := extreme(value):
            return self._of_extreme(found, depth)
        if operation in _CHOICES:
            return self._of_any(_sources(value), depth)
        if operation in _UNARY:
            source = self._of(value.source, depth)
            return source and _rounded(_unary(operation, source), value.type)
        if operation is Intrinsic.FPTOSI_SAT:
            return _saturated(self._of(value.source, depth), value.type)
        return _noted_range(value) if value.op is Op.CALL else None

    def _of_constant(self, value: Value, depth: int) -> Range | None:
        if isinstance(value, Aggregate) and value.type.is_vector and not value.is_splat:
            return self._of_any(value.elements, depth)
        number = number_of(value)
        return None if number is None or math.isnan(number) else Range(number, number)

    def _of_extreme(self, found: Extreme, depth: int) -> Range | None:
        value = self._of(found.value, depth) or Range(-math.inf, math.inf)  # a NaN gives way to the limit
        limit, pick = self._of(found.limit, depth), min if found.kind == "min" else max
        return limit and Range(pick(value.low, limit.low), pick(value.high, limit.high))

    def _of_any(self, values: Sequence[Value], depth: int) -> Range | None:
        known = [found for value in values if (found := self._of(value, depth))]
        if not known or len(known) < len(values):
            return None
        return Range(min(each.low for each in known), max(each.high for each in known))

    def _of_arithmetic(self, value: Instruction, operation: Operation, depth: int) -> Range | None:
        left, right = value.operands[:2]
        a = self._of(left, depth)
        b = a and self._of(right, depth)
        if not a or not b or not a.is_finite or not b.is_finite:
            return None
        if operation is Intrinsic.FMA:
            addend = self._of(value.arguments[2], depth)
            return _rounded(addend and _sum(_product(a, b), addend), value.type)
        if operation is Op.ADD and (blend := self._of_blend(value, depth)):
            return blend
        operation = _AS_EXACT.get(operation, operation)
        if operation is Op.MUL and left is right:
            a = b = _size(a)
        exact = _exact(operation, a, b, value.type.scalar.bits)
        return _rounded(exact, value.type) if operation is Op.FDIV else _rounded_once(exact, value.type)

    def _of_blend(self, total: Instruction, depth: int) -> Range | None:
        """`a * t + b * (c - t)` lies between the least and the greatest of a * c and b * c, if t is from 0 to c."""
        if not _factors(total.left) or not _factors(total.right):
            return None
        for weighted, rest in (total.operands, total.operands[::-1]):
            for (a, weight), (b, other) in itertools.product(_factors(weighted), _factors(rest)):
                whole = _complement_in(other, weight)
                known = self._of(weight, depth) if whole else None
                ends = self._of_any([a, b], depth) if known and known.within(0, whole) else None
                if ends:
                    return _product(ends, Range(whole, whole))
        return None


def _factors(value: Value) -> list[list[Value]]:
    """Those of a product, both ways round."""
    return [value.operands, value.operands[::-1]] if isinstance(value, Instruction) and value.op is Op.MUL else []


def _complement_in(value: Value, weight: Value) -> int:
    """The c for which a value is `c - weight`, given a weight from 0 to c; or 0. LLVM writes `255 - t` as `t ^ 255`."""
    if not isinstance(value, Instruction) or value.op not in (Op.SUB, Op.XOR):
        return 0
    fixed, other = value.operands if value.op is Op.SUB else value.operands[::-1]
    whole = int(number_of(fixed) or 0) if other is weight else 0
    return whole if value.op is Op.SUB or (whole + 1).bit_count() == 1 else 0


def _sources(choice: Instruction) -> list[Value]:
    """The values from which a result's channels come. A channel that comes from none is poison, and nothing uses it."""
    if choice.op in (Op.PHI, Op.SELECT, Op.FREEZE):
        return choice.choices if choice.op is Op.SELECT else choice.operands
    vectors = choice.operands if choice.op is Op.SHUFFLEVECTOR else choice.operands[:-1]
    return [vector for vector in vectors if vector.ref != "poison"]


@remembered
def _any_of(type: Type) -> Range | None:
    """All the values of a type. A float's include NaN."""
    if not type.is_int:
        return None
    half = 2 ** (type.scalar.bits - 1)
    return Range(-half, half - 1)


def _saturated(real: Range | None, type: Type) -> Range | None:
    limits = _any_of(type)
    if not real or not limits:
        return None
    low, high = (math.trunc(min(max(end, limits.low), limits.high)) for end in (real.low, real.high))
    return Range(low, high)


def _cast(cast: Instruction, source: Range) -> Range | None:
    if cast.op in (Op.ZEXT, Op.UITOFP) and source.low < 0:  # read as unsigned, it may be very large
        source = Range(0, 2**cast.source.type.scalar.bits - 1)
    if cast.op is Op.FPTOSI and source.is_finite:
        return Range(math.trunc(source.low), math.trunc(source.high))
    return (
        _rounded_once(source, cast.type) if abs(source.low) + abs(source.high) < 2**53 else _rounded(source, cast.type)
    )


def _rounded(exact: Range | None, type: Type) -> Range | None:
    """Allows for the rounding of a float result. An integer has none."""
    if not exact or not type.is_float:
        return exact
    largest = _LARGEST_HALF if type.scalar is HALF else _LARGEST_OPERAND
    if not exact.within(-largest, largest):
        return None
    error = _ROUNDING[type.scalar.bits]
    low, high = exact.low - abs(exact.low) * error, exact.high + abs(exact.high) * error
    return Range(0 if 0 < low < _SMALLEST_FLOAT else low, 0 if -_SMALLEST_FLOAT < high < 0 else high)


def _rounded_once(exact: Range | None, type: Type) -> Range | None:
    """For a sum, a product or a conversion, where rounding to a double first does not change the float."""
    loose = _rounded(exact, type)
    if not exact or not loose or type.scalar is not FLOAT:
        return loose
    nearest = array("f", (exact.low, exact.high))
    low, high = (tight if abs(tight) >= _SMALLEST_FLOAT else end for tight, end in zip(nearest, loose, strict=True))
    return Range(low, high)


def _sum(a: Range, b: Range) -> Range:
    return Range(a.low + b.low, a.high + b.high)


def _product(a: Range, b: Range) -> Range:
    corners = a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high
    return Range(min(corners), max(corners))


def _exact(operation: Operation, a: Range, b: Range, bits: int) -> Range | None:
    """The bounds of the result, before it is wrapped or rounded."""
    if operation is Op.ADD:
        return _sum(a, b)
    if operation is Op.SUB:
        return _sum(a, Range(-b.high, -b.low))
    if operation is Op.MUL:
        return _product(a, b)
    if operation in _SHIFTS:
        return _shifted(operation, a, b, bits) if b.within(0, bits - 1) else None
    if operation in _DIVISIONS:
        return _divided(operation, a, b)
    if operation is Intrinsic.USUB_SAT:
        return Range(0, a.high) if a.low >= 0 else None
    tops = [known.high for known in (a, b) if known.low >= 0]  # of the operands that are never negative
    if operation in (Op.AND, Intrinsic.UMIN):  # they give no more than either operand
        return Range(0, min(tops)) if tops else None
    if len(tops) < 2:
        return None
    if operation is Intrinsic.UMAX:
        return Range(max(a.low, b.low), max(tops))
    return Range(0, 2 ** int(max(tops)).bit_length() - 1)  # `or` and `xor` set no bit above the highest of either


def _shifted(operation: Operation, value: Range, count: Range, bits: int) -> Range | None:
    if operation is Op.SHL:
        return _product(value, Range(2**count.low, 2**count.high))
    if operation is Op.LSHR and value.low < 0:  # read as unsigned, it may be very large
        value = Range(0, 2**bits - 1)
    corners = [int(end) >> int(by) for end in (value.low, value.high) for by in (count.low, count.high)]
    return Range(min(corners), max(corners))


def _divided(operation: Operation, a: Range, b: Range) -> Range | None:
    """Only a divisor that is always positive gives bounds."""
    if b.low < _SMALLEST_FLOAT:
        return None
    if operation is Op.FDIV:
        return _product(a, Range(1 / b.high, 1 / b.low))
    if operation in (Op.SREM, Op.UREM):
        return Range(1 - b.high if operation is Op.SREM and a.low < 0 else 0, b.high - 1)
    if operation is Op.UDIV and a.low < 0:
        return None
    corners = [math.trunc(Fraction(int(p), int(q))) for p in (a.low, a.high) for q in (b.low, b.high)]
    return Range(min(corners), max(corners))


def _size(a: Range) -> Range:
    return Range(max(a.low, -a.high, 0), max(-a.low, a.high))


def _unary(operation: Operation, a: Range) -> Range | None:
    if not a.is_finite:
        return None
    if operation is Op.FNEG:
        return Range(-a.high, -a.low)
    if operation is Intrinsic.SQRT:
        return Range(0, math.sqrt(a.high)) if a.low >= 0 else None
    if operation is Intrinsic.FLOOR:  # a tiny negative number may first be flushed to zero
        return Range(math.floor(a.low), math.floor(a.high + _SMALLEST_FLOAT))
    return _size(a)
