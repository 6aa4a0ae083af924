"""Bounds on values, as far as the way they are computed shows them."""

from __future__ import annotations

import math
from dataclasses import dataclass

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.conversions import SATURATING
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.values import Constant, Value, number_of

_DEPTH = 12  # instructions that are looked through
_ROUNDING = {16: 2**-9, 32: 2**-21, 64: 2**-21}  # more than the relative error of one operation


@dataclass(frozen=True)
class Range:
    """Of an integer read as signed, or of a float that is never NaN; in every lane of a short vector."""

    low: float
    high: float

    def within(self, low: float, high: float) -> bool:
        return low <= self.low and self.high <= high


class Ranges:
    def __init__(self) -> None:
        self._known: dict[Value, Range | None] = {}

    def of(self, value: Value, depth: int = _DEPTH) -> Range | None:
        """Nothing only for a pointer, or a float that may be NaN."""
        if value not in self._known:
            self._known[value] = whole = _whole(value)  # what a loop's way back to this value sees
            found = None
            if isinstance(value, Constant) and (number := number_of(value)) is not None and not math.isnan(number):
                found = Range(number, number)
            elif isinstance(value, Instruction) and depth and not value.type.is_pointer:
                found = self._computed(value, depth - 1)
            self._known[value] = found if found and (not whole or found.within(whole.low, whole.high)) else whole
        return self._known[value]

    def fits(self, value: Value, low: float, high: float) -> bool:
        known = self.of(value)
        return bool(known and known.within(low, high))

    def _computed(self, value: Instruction, depth: int) -> Range | None:
        if limit := extreme(value):
            kind, x, y = limit
            a, b = self.of(x, depth), self.of(y, depth)
            a = a or Range(-math.inf, math.inf)  # a NaN gives way to the limit
            pick = min if kind == "min" else max
            return b and Range(pick(a.low, b.low), pick(a.high, b.high))
        op = value.operation
        if op in (Op.PHI, Op.SELECT):
            choices = [self.of(v, depth) for v in value.operands[op is Op.SELECT :]]
            known = [choice for choice in choices if choice]
            return Range(min(r.low for r in known), max(r.high for r in known)) if known == choices else None
        if op is Intrinsic.FPTOSI_SAT:
            return _saturated(self.of(value.operands[0], depth), value)
        if op not in _UNDERSTOOD or not (a := self.of(value.operands[0], depth)):
            return None
        if op in (Op.ZEXT, Op.UITOFP):
            a = a if a.low >= 0 else Range(0, 2 ** value.operands[0].type.scalar.bits - 1)
        if len(value.operands) == 1:
            return (
                Range(math.trunc(a.low), math.trunc(a.high)) if op is Op.FPTOSI and _finite(a) else _rounded(a, value)
            )
        b = self.of(value.operands[1], depth)
        if not b or not _finite(a) or not _finite(b):
            return None
        if op is Intrinsic.FMA:
            product, c = _binary(Op.MUL, a, b, 0), self.of(value.operands[2], depth)
            return _rounded(product and c and _binary(Op.ADD, product, c, 0), value)
        return _rounded(_binary(_AS_EXACT.get(op, op), a, b, value.type.scalar.bits), value)


_AS_EXACT: dict[Operation, Op] = {Op.FADD: Op.ADD, Op.FSUB: Op.SUB, Op.FMUL: Op.MUL}
_UNDERSTOOD = (
    Op.ZEXT, Op.SEXT, Op.TRUNC, Op.SITOFP, Op.UITOFP, Op.FPTOSI,
    Op.ADD, Op.SUB, Op.MUL, Op.FADD, Op.FSUB, Op.FMUL, Intrinsic.FMA,
    Op.SHL, Op.LSHR, Op.AND, Op.OR, Intrinsic.UMIN, Op.UREM,
)  # fmt: skip


def _whole(value: Value) -> Range | None:
    half = 1 << max(value.type.scalar.bits - 1, 0)
    return Range(-half, half - 1) if value.type.is_int else None


def _saturated(real: Range | None, value: Value) -> Range | None:
    whole = _whole(value)
    if not real or not whole:
        return None
    low, high = (math.trunc(min(max(end, whole.low), whole.high)) for end in (real.low, real.high))
    return Range(low, high)


def _finite(known: Range) -> bool:
    return known.within(-1e30, 1e30)


def _rounded(exact: Range | None, value: Value) -> Range | None:
    if not exact or not value.type.is_float:
        return exact
    if not exact.within(-6e4, 6e4):  # it could overflow a half
        return None
    tiny = 1e-4  # and a subnormal result may be flushed to zero
    error = _ROUNDING[value.type.scalar.bits]
    low, high = exact.low - abs(exact.low) * error, exact.high + abs(exact.high) * error
    return Range(0 if 0 < low < tiny else low, 0 if -tiny < high < 0 else high)


def _binary(op: Operation, a: Range, b: Range, bits: int) -> Range | None:
    if op is Op.SHL and b.low == b.high and 0 <= b.low < bits:
        op, b = Op.MUL, Range(2**b.low, 2**b.low)
    if op is Op.ADD:
        return Range(a.low + b.low, a.high + b.high)
    if op is Op.SUB:
        return Range(a.low - b.high, a.high - b.low)
    if op is Op.MUL:
        corners = [p * q for p in (a.low, a.high) for q in (b.low, b.high)]
        return Range(min(corners), max(corners))
    if op is Op.LSHR and b.within(0, bits - 1):
        return Range(0, int(a.high if a.low >= 0 else 2**bits - 1) >> int(b.low))
    naturals = [known.high for known in (a, b) if known.low >= 0]
    if op in (Op.AND, Intrinsic.UMIN) and naturals:
        return Range(0, min(naturals))
    if op is Op.OR and len(naturals) == 2:
        return Range(0, 2 ** int(max(naturals)).bit_length() - 1)
    return Range(0, b.high - 1) if op is Op.UREM and b.low > 0 else None


def extreme(value: Value) -> tuple[str, Value, Value] | None:
    """Reads `min` or `max` of a value and a limit, in each form that gives the limit for a NaN."""
    if not isinstance(value, Instruction):
        return None
    if (name := value.intrinsic) in (Intrinsic.SMIN, Intrinsic.SMAX, Intrinsic.MINNUM, Intrinsic.MAXNUM):
        return "min" if name in (Intrinsic.SMIN, Intrinsic.MINNUM) else "max", value.operands[0], value.operands[1]
    test = value.operands[0] if value.op is Op.SELECT else None
    if isinstance(test, Instruction) and test.op is Op.FCMP and test.operands == value.operands[1:]:
        kind = {Predicate.OLT: "min", Predicate.OGT: "max"}.get(test.predicate)
        return (kind, test.operands[0], test.operands[1]) if kind else None
    return None


def drop_idle_limits(function: Function) -> None:
    """Removes the clamps and masks that cannot change their operand, as when a clamped colour is packed."""
    ranges = Ranges()
    for cast in function.instructions():
        if cast.intrinsic in SATURATING and _cannot_saturate(cast, ranges):
            cast.op, cast.operands = Op.FPTOSI, cast.arguments
        if cast.op is Op.FPTOSI:
            cast.operands[0] = _before_truncation(cast.operands[0], ranges)
    function.substitute({i: operand for i in function.instructions() if (operand := _unchanged(i, ranges))})
    remove_unused(function)


def _cannot_saturate(cast: Instruction, ranges: Ranges) -> bool:
    """Whether the plain signed conversion, which is the cheapest, gives the same."""
    half = 2 ** (cast.type.scalar.bits - 1)
    return ranges.fits(cast.operands[0], -half if cast.intrinsic is Intrinsic.FPTOSI_SAT else 0, half - 1)


def _before_truncation(value: Value, ranges: Ranges) -> Value:
    """`(int)min(v, 255.0f)` is `(int)v` for any v below 256."""
    limit = extreme(value)
    top = number_of(limit[2]) if limit and limit[0] == "min" else None
    idle = limit and top is not None and 0 <= top < 2**16 and ranges.fits(limit[1], -math.inf, math.floor(top) + 0.99)
    return limit[1] if limit and idle else value


def _unchanged(instruction: Instruction, ranges: Ranges) -> Value | None:
    if limit := extreme(instruction):
        kind, a, b = limit[0], ranges.of(limit[1]), ranges.of(limit[2])
        return limit[1] if a and b and (a.high < b.low if kind == "min" else a.low > b.high) else None
    mask = int(number_of(instruction.operands[1]) or 0) if instruction.op is Op.AND else 0
    idle = mask > 0 and not mask & mask + 1 and ranges.fits(instruction.operands[0], 0, mask)
    return instruction.operands[0] if idle else None
