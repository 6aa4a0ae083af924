"""Makes selects fewer and cheaper. Each cell still computes the same bits.

before                                  after
c ? a * 60 : b * 60                     (c ? a : b) * 60            one multiplication for both sides
a < b ? a : b                           min(a, b)                   of integers
a < 16 ? 7 : a * 3 - 41                 max(a, 16) * 3 - 41         as LLVM found it, before it folded the 16
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Reading
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.vectorize.dataflow import cell_data
from rsbuild.compiler.vectorize.prepare.evaluate import evaluate

_EXTREMES = {
    (Reading.SIGNED, True): Intrinsic.SMIN, (Reading.SIGNED, False): Intrinsic.SMAX,
    (Reading.UNSIGNED, True): Intrinsic.UMIN, (Reading.UNSIGNED, False): Intrinsic.UMAX,
}  # fmt: skip
_MOST_STEPS = 4  # between a compared number and the select


def simplify_selects(module: Module, function: Function) -> None:
    selects = set(function.find(Op.SELECT))
    selects &= cell_data(function) if selects else set()  # the others may choose addresses, whose forms bets know
    if not selects:
        return
    uses = Counter([operand for instruction in function.instructions() for operand in instruction.operands])
    latest: dict[Value, Value] = {}

    def rule(builder: Builder, old: Instruction) -> Value:
        if not latest.keys().isdisjoint(old.operands):
            old.operands = [latest.get(operand, operand) for operand in old.operands]
        if old not in selects or old.condition.type.is_vector:
            return builder.emit(old)
        latest[old] = new = _simplest(builder, uses, *old.operands)
        uses[new] += uses[old]
        return new

    rewrite(module, function, rule)
    remove_unused(function)


def _simplest(builder: Builder, uses: Counter[Value], test: Value, yes: Value, no: Value) -> Value:
    if yes == no:
        return yes
    if isinstance(test, Instruction) and test.op is Op.ICMP and yes.type.is_int and not test.predicate.is_equality:
        found = _extreme(builder, test, yes, no) or _limited(builder, uses, test, yes, no)
        if found:
            return found
    position = _only_difference(yes, no) if uses[yes] == uses[no] == 1 else None
    if position is None:
        return builder.select(test, yes, no)
    assert isinstance(yes, Instruction) and isinstance(no, Instruction)
    operands = list(yes.operands)
    operands[position] = _simplest(builder, uses, test, yes.operands[position], no.operands[position])
    return builder.emit(yes.copy(operands))


def _only_difference(a: Value, b: Value) -> int | None:
    """The position of the one operand in which two pieces of arithmetic differ."""
    if not isinstance(a, Instruction) or not isinstance(b, Instruction) or not (a.op.is_binary or a.intrinsic):
        return None
    if a.op is not b.op or a.callee != b.callee or a.flags != b.flags or not is_pure(a):
        return None
    positions = [n for n, (left, right) in enumerate(zip(a.operands, b.operands, strict=True)) if left != right]
    if len(positions) != 1 or a.operands[positions[0]].type is not a.type:
        return None
    # A constant count or divisor is much cheaper than one that differs between lanes.
    return positions[0] if positions[0] == 0 or a.type.is_float else None


def _extreme(builder: Builder, test: Instruction, yes: Value, no: Value) -> Value | None:
    if test.operands not in ([yes, no], [no, yes]):
        return None
    takes_less = test.predicate.is_less == (yes == test.left)
    return builder.apply(_EXTREMES[test.predicate.reading, takes_less], yes, no)


def _limited(builder: Builder, uses: Counter[Value], test: Instruction, yes: Value, no: Value) -> Value | None:
    """If the constant side is what the other side gives at the limit, the number can be limited first."""
    fixed, moving = (yes, no) if isinstance(yes, Int) else (no, yes)
    limit, steps = test.right, list[Instruction]()
    while moving is not test.left and isinstance(moving, Instruction) and len(steps) < _MOST_STEPS:
        if uses[moving] > 1 or moving.op not in (Op.ZEXT, Op.ADD, Op.MUL):
            return None
        steps.insert(0, moving)
        moving = moving.left
    if moving is not test.left or not isinstance(limit, Int) or not isinstance(fixed, Int) or limit.value < 0:
        return None
    at_limit: Sequence[float] | None = [limit.value]
    for step in steps:
        if step.op is not Op.ZEXT:  # which keeps a number that is not negative, and may only come first
            at_limit = evaluate(step, {step.left: at_limit or []})
        elif step.source is not test.left:
            return None
    if at_limit != [fixed.value]:
        return None
    keeps_less = test.predicate.is_less == (fixed is no)
    value = builder.apply(_EXTREMES[test.predicate.reading, keeps_less], test.left, limit)
    for step in steps:
        value = builder.emit(step.copy([value, *step.operands[1:]]))
    return value
