"""Keeps a choice between a float and zero from becoming ARM's minimum or maximum, where that gives the other zero.

    before                                  after
    %r = select (%v < 0.0), %v, 0.0         %r = select (%v < -0.0), %v, 0.0

For a %v of -0.0 the choice is 0.0, but LLVM's code generator would use `fminnm`, which gives -0.0. It leaves the choice
alone if the two zeros differ, and no comparison can tell them apart. No optimiser may follow.
"""

from __future__ import annotations

import math

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.values import Value, constant, number_of
from rsbuild.model.target import Target


def keep_signed_zeros(module: Module, target: Target) -> None:
    for function in module.definitions() if target.float_minimum else ():
        if function.may_mention("0.000000e+00") or function.may_mention("zeroinitializer"):
            rewrite(module, function, _compare_with_other_zero, only=[*filter(_is_at_risk, function.find(Op.SELECT))])


def _is_at_risk(select: Instruction) -> bool:
    """Only a choice that turns NaN into the zero is taken for one of those instructions."""
    test = select.condition
    if not isinstance(test, Instruction) or test.op is not Op.FCMP or number_of(test.right) != 0:
        return False
    if test.predicate in (Predicate.ULT, Predicate.UGT):  # a tie keeps the float, whichever its sign
        return select.if_false is test.left and number_of(select.if_true) == 0
    if test.predicate not in (Predicate.OLT, Predicate.OGT) or select.if_true is not test.left:
        return False
    chosen = number_of(select.if_false)
    return chosen == 0 and (math.copysign(1, chosen) > 0) == (test.predicate is Predicate.OLT)


def _compare_with_other_zero(builder: Builder, select: Instruction) -> Value:
    test = select.condition
    assert isinstance(test, Instruction)
    chosen = number_of(select.if_false if select.if_true is test.left else select.if_true)
    assert chosen is not None
    other = constant(test.right.type, -float(chosen))
    return builder.emit(select.copy([builder.emit(test.copy([test.left, other])), *select.choices]))
