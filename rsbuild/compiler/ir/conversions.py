"""Conversions from floats to integers that have a result for every operand."""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import FLOAT, HALF, I32, Type
from rsbuild.compiler.ir.values import Value

# Each saturating intrinsic, and the instruction that does the same for an operand that is in range.
SATURATING: dict[Operation, Op] = {Intrinsic.FPTOSI_SAT: Op.FPTOSI, Intrinsic.FPTOUI_SAT: Op.FPTOUI}
TO_INTEGER = (*SATURATING, *SATURATING.values())


def to_integer(builder: Builder, value: Value, scalar: Type, signed: bool) -> Value:
    """Converts each lane as arm64 does: it saturates and NaN gives 0, but a char or short is cut from an int."""
    if scalar.bits < I32.bits:
        return builder.resize(to_integer(builder, value, I32, signed=True), scalar)
    if value.type.scalar is HALF:  # exact, and every target converts floats
        value = builder.cast(Op.FPEXT, value, value.type.with_scalar(FLOAT))
    type = value.type.with_scalar(scalar)
    return builder.intrinsic(
        Intrinsic.FPTOSI_SAT if signed else Intrinsic.FPTOUI_SAT, type, [value], [type, value.type]
    )
