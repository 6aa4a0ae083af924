"""Gives divisions, shifts, conversions and choices of a lane a result for every operand."""

from __future__ import annotations

from collections.abc import Iterable

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.conversions import to_integer
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.values import Constant, Value, constant, number_of, zero


def define_arithmetic(module: Module, functions: Iterable[Function]) -> None:
    for function in functions:
        rewrite(module, function, lambda builder, old: _RULES[old.op](builder, old), only=function.find(*_RULES))


def _divide(builder: Builder, division: Instruction) -> Value:
    """`x / 0` is 0 and `x % 0` is x. `INT_MIN / -1` wraps to INT_MIN, and leaves no remainder.

    The guards look at the divisor alone, so they leave the loop if it does not change.
    """
    dividend, divisor = division.operands
    if isinstance(divisor, Constant) and number_of(divisor) not in (None, 0, -1):
        return builder.emit(division)
    by_zero = builder.compare(Predicate.EQ, divisor, 0)
    signed = division.op in (Op.SDIV, Op.SREM)
    may_trap = builder.compare(Predicate.ULE, builder.op(Op.ADD, divisor, 1), 1) if signed else by_zero  # by -1 or by 0
    division.right = builder.select(may_trap, constant(divisor.type, 1), divisor)
    result = builder.emit(division.copy(division.operands))
    if division.op in (Op.SREM, Op.UREM):
        return builder.select(by_zero, dividend, result)
    if signed:  # to divide by 0 or by -1 is to multiply by it
        negated = builder.op(Op.SUB, zero(result.type), result)
        return builder.select(may_trap, builder.op(Op.AND, negated, divisor), result)
    return builder.select(by_zero, zero(result.type), result)


def _shift(builder: Builder, shift: Instruction) -> Value:
    """The count is taken modulo the width. The front end has promoted a scalar, and a vector's lanes never are."""
    count, width = shift.right, shift.type.scalar.bits
    known = number_of(count)
    if known is None or not 0 <= known < width:
        shift.right = builder.op(Op.UREM, count, width)
    return builder.emit(shift)


def _convert(builder: Builder, cast: Instruction) -> Value:
    return to_integer(builder, cast.source, cast.type.scalar, signed=cast.op is Op.FPTOSI)


def _index_lane(builder: Builder, access: Instruction) -> Value:
    """A lane past the end of a vector reads as zero, and a write to it is dropped."""
    vector, index = access.source, access.lane_index
    if isinstance(index, Constant) and 0 <= (number_of(index) or 0) < vector.type.count:
        return builder.emit(access)
    inside = builder.compare(Predicate.ULT, index, vector.type.count)
    otherwise = zero(access.type) if access.op is Op.EXTRACTELEMENT else vector
    return builder.select(inside, builder.emit(access.copy(access.operands)), otherwise)


_RULES = {
    **dict.fromkeys((Op.SDIV, Op.UDIV, Op.SREM, Op.UREM), _divide),
    **dict.fromkeys((Op.SHL, Op.LSHR, Op.ASHR), _shift),
    **dict.fromkeys((Op.FPTOSI, Op.FPTOUI), _convert),
    **dict.fromkeys((Op.EXTRACTELEMENT, Op.INSERTELEMENT), _index_lane),
}
