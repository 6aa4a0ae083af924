"""Keeps a scalar `fmin` or `fmax` from becoming a branch on its data, on targets that have no instruction for them.

    before                                          after
    %keep = or (%a > %b), (%b is NaN)               %larger = select (%a > %b), %a, %b
    %r = select %keep, %a, %b                       %r = select (%b is NaN), %a, %larger

The optimiser joins the builtin's two choices into one, which the code generator can only make by a branch that no
processor predicts. Apart, the first is one instruction and the second nearly always goes one way. Both forms give
`%a` just if either test holds. No optimiser may follow.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import DOUBLE, FLOAT
from rsbuild.compiler.ir.values import TRUE, Value
from rsbuild.model.target import Target


def split_extremes(module: Module, target: Target) -> None:
    for function in () if target.float_minimum else module.definitions():
        if function.may_mention("fcmp uno"):
            rewrite(module, function, _split, only=function.find(Op.SELECT))


def _joined_tests(select: Instruction) -> tuple[Value, Value] | None:
    """The test for NaN and the comparison, if the instruction chooses one of two floats by either of them."""
    if select.type not in (FLOAT, DOUBLE):  # LLVM cannot fence a half
        return None
    tests = _alternatives(select.operands[0])
    for nan_test, comparison in permutations(tests, 2):
        if isinstance(nan_test, Instruction) and nan_test.op is Op.FCMP and nan_test.predicate is Predicate.UNO:
            return nan_test, comparison
    return None


def _alternatives(condition: Value) -> Sequence[Value]:
    """The two sides of `a | b`, which LLVM also writes as `a ? true : b`."""
    if isinstance(condition, Instruction) and condition.op is Op.OR:
        return condition.operands
    if isinstance(condition, Instruction) and condition.op is Op.SELECT and condition.operands[1] == TRUE:
        return condition.operands[0], condition.operands[2]
    return ()


def _split(builder: Builder, old: Instruction) -> Value:
    if not (tests := _joined_tests(old)):
        return builder.emit(old)
    nan_test, comparison = tests
    _, kept, other = old.operands
    extreme = builder.select(comparison, kept, other)
    # The fence keeps the code generator from joining the two again.
    return builder.select(nan_test, kept, builder.intrinsic("arithmetic.fence", old.type, [extreme]))
