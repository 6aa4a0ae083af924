"""Does a sum of floats in integers when no step of it can round, as in a stencil with weights such as 3 or 0.25.

    before                                  after
    %s = (float)%a * 0.25                   %n = %a + %b * 2 + %c
       + (float)%b * 0.5                    %s = (float)%n * 0.25
       + (float)%c * 0.25

That converts once and not for each tap, and `narrow.py` can then often do the sum in 16 bits.

Each value is followed as a whole number of *units*, where the unit is a power of two. While that number is at most
2**24, a float holds it exactly, so float and integer arithmetic agree. Only floats have a negative zero, so a value
that might be one is never replaced, though a later sum that cannot be one is.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import FLOAT, I32
from rsbuild.compiler.ir.values import Value, constant, number_of
from rsbuild.compiler.vectorize.dataflow import webs
from rsbuild.compiler.vectorize.prepare.ranges import EXACT_IN_FLOAT, Ranges

_CONVERSIONS = (Op.SITOFP, Op.UITOFP)
_MOST_PLACES = 24  # which keeps every value far from the subnormal floats
_LEAST_SAVING = 2  # conversions


@dataclass(frozen=True)
class _Whole:
    """A float that is from `low` to `high` units of 2**-places."""

    low: int
    high: int
    places: int = 0
    may_be_negative_zero: bool = False

    @property
    def is_exact(self) -> bool:
        return max(-self.low, self.high) <= EXACT_IN_FLOAT and self.places <= _MOST_PLACES

    def __neg__(self) -> _Whole:
        return replace(self, low=-self.high, high=-self.low, may_be_negative_zero=self.low <= 0 <= self.high)

    def __add__(self, other: _Whole) -> _Whole:
        places = max(self.places, other.places)
        low = sum(term.low << (places - term.places) for term in (self, other))
        high = sum(term.high << (places - term.places) for term in (self, other))
        return _Whole(low, high, places, self.may_be_negative_zero and other.may_be_negative_zero)

    def __mul__(self, other: _Whole) -> _Whole:
        corners = [p * q for p in (self.low, self.high) for q in (other.low, other.high)]
        has_sign = any(factor.low < 0 or factor.may_be_negative_zero for factor in (self, other))
        return _Whole(min(corners), max(corners), self.places + other.places, has_sign)


def sum_in_integers(module: Module, function: Function) -> None:
    if len(function.find(*_CONVERSIONS)) < _LEAST_SAVING:
        return
    wholes = _find_wholes(function)
    users, chosen = function.users(), set[Value]()
    for web in webs(wholes, wholes.__contains__):
        leaving = {i for i in web if not all(user in wholes for user in users[i])}
        saved = sum(i.op in _CONVERSIONS and i not in leaving for i in web)
        added = sum(1 + bool(wholes[i].places) for i in leaving if i.op not in _CONVERSIONS)
        if saved - added >= _LEAST_SAVING:
            chosen.update(web)
    if chosen:
        rewrite(module, function, _Rewriter({i: wholes[i] for i in wholes if i in chosen}).rule, Numbering)
        remove_unused(function)


def _find_wholes(function: Function) -> dict[Instruction, _Whole]:
    ranges, wholes = Ranges(), dict[Instruction, _Whole]()
    for instruction in function.instructions():
        if instruction.type.scalar is not FLOAT:
            continue
        whole = _converted(instruction, ranges) if instruction.op in _CONVERSIONS else _computed(instruction, wholes)
        if whole and whole.is_exact:
            wholes[instruction] = whole
    return wholes


def _converted(cast: Instruction, ranges: Ranges) -> _Whole | None:
    known = ranges.of(cast.source)
    if known and cast.op is Op.UITOFP and known.low < 0:
        return _Whole(0, 2**cast.source.type.scalar.bits - 1)
    return _Whole(int(known.low), int(known.high)) if known else None


def _of_operand(value: Value, wholes: dict[Instruction, _Whole]) -> _Whole | None:
    if isinstance(value, Instruction):
        return wholes.get(value)
    number = number_of(value)
    if number is None or not math.isfinite(number):
        return None
    units, unit = number.as_integer_ratio()
    return _Whole(units, units, unit.bit_length() - 1, number == 0 and math.copysign(1, number) < 0)


def _computed(instruction: Instruction, wholes: dict[Instruction, _Whole]) -> _Whole | None:
    operation = instruction.operation
    if operation not in (Op.FADD, Op.FSUB, Op.FMUL, Op.FNEG, Intrinsic.FMA):
        return None
    inputs = instruction.arguments if instruction.intrinsic else instruction.operands
    operands = [whole for value in inputs if (whole := _of_operand(value, wholes))]
    if len(operands) < len(inputs):
        return None
    a, *others = operands
    if operation is Op.FNEG:
        return -a
    if operation is Intrinsic.FMA:
        return a * others[0] + others[1]
    return a * others[0] if operation is Op.FMUL else a + (others[0] if operation is Op.FADD else -others[0])


class _Rewriter:
    """Gives each float an integer twin. Whichever of the two ends up unused is then removed."""

    def __init__(self, wholes: dict[Instruction, _Whole]) -> None:
        self._wholes = wholes
        self._units: dict[Value, Value] = {}

    def rule(self, builder: Builder, old: Instruction) -> Value | None:
        whole = self._wholes.get(old)
        if whole:
            self._units[old] = self._twin(builder, old, whole.places)
        if not whole or whole.may_be_negative_zero or old.op in _CONVERSIONS:
            builder.block.instructions.append(old)
            return None
        converted = builder.cast(Op.SITOFP, self._units[old], old.type)
        return builder.op(Op.FMUL, converted, 2.0**-whole.places) if whole.places else converted

    def _twin(self, builder: Builder, old: Instruction, places: int) -> Value:
        """Steps on the way may wrap round, which does no harm to a result that fits."""
        if old.op in _CONVERSIONS:
            return builder.resize(old.source, I32, signed=old.op is Op.SITOFP)
        if old.op is Op.FNEG:
            return builder.op(Op.MUL, self._units[old.source], -1)
        if old.op in (Op.FADD, Op.FSUB):
            a, b = (self._product(builder, [operand], places) for operand in old.operands)
            return builder.op(Op.ADD if old.op is Op.FADD else Op.SUB, a, b)
        product = self._product(builder, [old.left, old.right], places)
        if old.op is Op.FMUL:
            return product
        return builder.op(Op.ADD, self._product(builder, [old.arguments[2]], places), product)

    def _product(self, builder: Builder, factors: list[Value], places: int) -> Value:
        """The product of one or two floats, in units of 2**-places."""
        scale, result = 1, None
        for factor in factors:
            whole = _of_operand(factor, self._wholes)
            assert whole
            places -= whole.places
            if factor not in self._units:  # a constant
                scale *= whole.low
            else:
                result = builder.op(Op.MUL, result, self._units[factor]) if result else self._units[factor]
        scale <<= places
        return builder.op(Op.MUL, result, scale) if result else constant(factors[0].type.with_scalar(I32), scale)
