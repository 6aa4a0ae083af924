"""Works out, while compiling, what an instruction gives for each of a list of operands.

    fmul float %v, 0.5      with %v as [0, 1, 255]      gives [0, 0.5, 127.5]

Integers are read as signed, and floats are rounded as the target rounds them. The answer is None wherever targets might
differ, as for a subnormal float, and for any instruction that this file does not know.
"""

from __future__ import annotations

import math
import operator
import struct
from array import array
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import DOUBLE, FLOAT, I32, Type
from rsbuild.compiler.ir.values import Value, number_of

Column: TypeAlias = Sequence[float]

LEAST_NORMAL = 2.0**-126
_INT_MIN, _INT_MAX = -(2**31), 2**31 - 1


def _fused(a: float, b: float, c: float) -> float:
    """a * b + c, as a double that rounds to the right float: if it is not exact, its last bit is made odd."""
    product = a * b  # which is exact, for two floats
    total = product + c
    error = math.fsum((product, c, -total)) if math.isfinite(total) else 0
    is_even = not struct.pack("<d", total)[0] & 1
    return math.nextafter(total, math.copysign(math.inf, error)) if error and is_even else total


def _saturated(real: float) -> int:
    return 0 if math.isnan(real) else int(min(max(real, _INT_MIN), _INT_MAX))


def _ignoring_nan(pick: Callable[..., float]) -> Callable[..., float]:
    """It takes -0 to be less than +0."""

    def extreme(*operands: float) -> float:
        numbers = [number for number in operands if not math.isnan(number)]
        return pick(numbers, key=lambda number: (number, math.copysign(1, number)), default=math.nan)

    return extreme


def _same(number: float) -> float:
    return number


_FUNCTIONS: dict[Operation, Callable[..., Any]] = {
    Op.ADD: operator.add, Op.SUB: operator.sub, Op.MUL: operator.mul, Op.AND: operator.and_, Op.XOR: operator.xor,
    Op.SHL: lambda number, count: number << count % I32.bits, Op.ASHR: lambda number, count: number >> count % I32.bits,
    Op.LSHR: lambda number, count: number % 2**I32.bits >> count % I32.bits,
    Op.FADD: operator.add, Op.FSUB: operator.sub, Op.FMUL: operator.mul, Op.FDIV: operator.truediv,
    Op.FNEG: operator.neg, Intrinsic.FABS: abs, Intrinsic.FMA: _fused,
    Intrinsic.SMIN: min, Intrinsic.SMAX: max, Intrinsic.UMIN: partial(min, key=lambda number: number % 2**I32.bits),
    Intrinsic.MINNUM: _ignoring_nan(min), Intrinsic.MAXNUM: _ignoring_nan(max),
    Op.SITOFP: float, Op.FPEXT: _same, Op.FPTRUNC: _same, Op.FPTOSI: _saturated, Intrinsic.FPTOSI_SAT: _saturated,
    Op.SELECT: lambda condition, yes, no: yes if condition else no,
}  # fmt: skip
_RELATIONS: dict[str, Callable[[float, float], bool]] = {
    "eq": operator.eq, "ne": operator.ne, "lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge,
}  # fmt: skip


def evaluate(instruction: Instruction, known: Mapping[Value, Column]) -> Column | None:
    """`known` has a column of numbers for each operand that is not a constant. The columns have one length."""
    function = _comparison(instruction) if instruction.op is Op.FCMP else _FUNCTIONS.get(instruction.operation)
    inputs = instruction.arguments if instruction.intrinsic else instruction.operands
    length = next((len(known[value]) for value in inputs if value in known), 0)
    columns = [known[value] if value in known else _repeated(value, length) for value in inputs]
    if not function or not length or not all(columns) or not _has_known_types(instruction):
        return None
    try:
        return _fitted(list(map(function, *columns)), instruction.type.scalar)
    except ZeroDivisionError:
        return None


def _has_known_types(instruction: Instruction) -> bool:
    scalar = instruction.type.scalar
    if instruction.intrinsic is Intrinsic.FMA:
        return scalar is FLOAT
    return instruction.op is Op.FCMP or scalar in (I32, FLOAT, DOUBLE)


def _repeated(value: Value, length: int) -> Column:
    number = number_of(value)
    return [] if number is None or 0 < abs(number) < LEAST_NORMAL else [number] * length


def _comparison(instruction: Instruction) -> Callable[[float, float], bool] | None:
    """A predicate such as `olt` is ordered, and so false for NaN. One such as `ult` is true for it."""
    text = instruction.predicate.text
    relation = _RELATIONS.get(text[1:])
    if not relation:
        return None
    return lambda a, b: text[0] == "u" if math.isnan(a) or math.isnan(b) else relation(a, b)


def _fitted(numbers: list[float], type: Type) -> Column | None:
    """Wraps or rounds exact results. For + - * and /, to round to a double first does not change the float."""
    if type is I32:
        return [(number - _INT_MIN) % 2**I32.bits + _INT_MIN for number in numbers]
    if any(0 < abs(number) < LEAST_NORMAL for number in numbers):
        return None
    return array("f", numbers) if type is FLOAT else numbers
