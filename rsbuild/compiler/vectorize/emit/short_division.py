"""Divides a short vector of ints as doubles, two at a time, where LLVM would take each lane out and divide it alone.

A double holds any int, and a quotient that is not whole is too far from a whole number to be rounded to it. The guards
of sloppy C have already ruled out the divisors for which a conversion could overflow.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import DOUBLE, I32, Type
from rsbuild.compiler.ir.values import Constant, Value
from rsbuild.model.target import Target


def divide_short_vectors(module: Module, target: Target) -> None:
    def rule(builder: Builder, old: Instruction) -> Value:
        return real_quotient(builder, old.left, old.right, DOUBLE, signed=old.op is Op.SDIV)

    for function in module.definitions() if target.vector_doubles else ():
        if any(map(function.may_mention, ("sdiv <", "udiv <"))):
            rewrite(module, function, rule, only=[i for i in function.find(Op.SDIV, Op.UDIV) if _is_slow(i)])


def _is_slow(division: Instruction) -> bool:
    return division.type.is_vector and division.type.scalar is I32 and not isinstance(division.right, Constant)


def real_quotient(builder: Builder, a: Value, b: Value, real: Type, signed: bool) -> Value:
    """An inactive lane may divide by 0. That does not trap, and its result is frozen to some number."""
    p, q = (builder.cast(Op.SITOFP if signed else Op.UITOFP, value, a.type.with_scalar(real)) for value in (a, b))
    quotient = builder.cast(Op.FPTOSI if signed else Op.FPTOUI, builder.op(Op.FDIV, p, q), a.type)
    return builder.unary(Op.FREEZE, quotient)
