"""Spares the divider of floats, which is several times slower than anything else in a vector unit.

    before                                  after
    if (c) h = a / d;                       n = c ? a : b
    else   h = b / d + 2.0;                 h = n / d + (c ? -0.0 : 2.0)

Lanes take both sides of a branch, so to choose first and then divide saves a division. Each cell still does the same
operations on the same numbers. A side that lacks a step is given one that changes nothing, such as adding -0.0.

    (float)%n / 9.0                         %q = (float)%n * (1 / 9.0);  fma(fma(%q, -9.0, (float)%n), 1 / 9.0, %q)

With a fused multiply-add, that is exactly the rounded quotient, as Brisebarre, Muller and Raina prove in "Accelerating
correctly rounded floating-point division when the divisor is known in advance". They assume that nothing overflows or
underflows, which holds for a whole dividend and a moderate divisor.
"""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction, Users
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import inserting, rewrite
from rsbuild.compiler.ir.types import FLOAT
from rsbuild.compiler.ir.values import Constant, Value, constant, number_of
from rsbuild.compiler.vectorize.dataflow import cell_data
from rsbuild.compiler.vectorize.prepare.scalarize import inputs
from rsbuild.model.target import Target

# The further operands with which each operation leaves its first as it is.
_NEUTRAL: dict[Operation, tuple[float, ...]] = {
    Op.FADD: (-0.0,), Op.FMUL: (1.0,), Intrinsic.FMA: (1.0, -0.0), Op.FDIV: (1.0,),
}  # fmt: skip
_MOST_STEPS = 2  # between a division and the join
_MODERATE = 2.0**40


def choose_before_dividing(module: Module, function: Function) -> None:
    divisions = set(function.find(Op.FDIV))
    if sum(not divisions.isdisjoint(block.instructions) for block in function.blocks) < 2:
        return
    flow, users, data = Flow(function), function.users(), cell_data(function)
    headers, replacements = {loop.header for loop in flow.loops}, dict[Value, Value]()
    for block in flow.order:
        is_in_one_round = all(flow.loop_of.get(p) is flow.loop_of.get(block) for p in flow.predecessors[block])
        for phi in block.phis if is_in_one_round and block not in headers else ():
            if phi in data and _divisions(phi.operands, users) >= 2:
                first = block.instructions[len(block.phis)]
                with inserting(module, function, block, first) as builder:
                    replacements[phi] = _join(builder, block, phi.blocks, phi.operands, users)
    function.substitute(replacements)
    remove_unused(function)


def _steps(value: Value, users: Users) -> list[Instruction]:
    """The instructions that lead back from a value to a division, and serve nothing else. Empty if there are none."""
    steps: list[Instruction] = []
    while isinstance(value, Instruction) and value.operation in _NEUTRAL and len(steps) <= _MOST_STEPS:
        if len(users[value]) > 1 or value.type is not FLOAT:
            break
        steps.append(value)
        if value.op is Op.FDIV:
            return steps
        value = value.left
    return []


def _divisions(values: Sequence[Value], users: Users) -> int:
    """How many lead back to a division; none if another might be a signalling NaN, which any step would change."""
    others = [value for value in values if not _steps(value, users)]
    return len(values) - len(others) if all(map(_is_quiet, others)) else 0


def _is_quiet(value: Value) -> bool:
    if isinstance(value, Instruction) and value.op is Op.SELECT:
        return all(map(_is_quiet, value.choices))
    if isinstance(value, Instruction):
        return value.operation in (*_NEUTRAL, Op.FSUB)
    number = number_of(value)
    return number is not None and (number == 0 or 1 / _MODERATE < abs(number) < _MODERATE)


def _join(
    builder: Builder,
    block: Block,
    sources: list[Block],
    values: list[Value],
    users: Users,
) -> Value:
    """Emits what a phi of the values would give. It moves the last step of the longest way past the join."""

    def phi(operands: Sequence[Value]) -> Value:
        if len(set(operands)) == 1:  # as it reaches the end of every source, it reaches this block
            return operands[0]
        block.instructions.insert(0, new := Instruction(Op.PHI, FLOAT, operands, blocks=sources))
        return new

    ways = [_steps(value, users) for value in values]
    model = max(ways, key=len)[0]
    neutral = [constant(FLOAT, number) for number in _NEUTRAL[model.operation]]
    rows = [
        inputs(way[0]) if way and way[0].operation is model.operation else [value, *neutral]
        for value, way in zip(values, ways, strict=True)
    ]
    firsts, *others = (list(column) for column in zip(*rows, strict=True))
    first = phi(firsts) if model.op is Op.FDIV else _join(builder, block, sources, firsts, users)
    return builder.emit(model.copy([first, *map(phi, others), *model.operands[len(neutral) + 1 :]]))


def divide_by_fusing(module: Module, function: Function, target: Target) -> None:
    def rule(builder: Builder, old: Instruction) -> Value:
        if old.op is not Op.FDIV or old.type.scalar is not FLOAT or not isinstance(old.right, Constant):
            return builder.emit(old)
        dividend, divisor = old.left, number_of(old.right) or 0
        is_whole = isinstance(dividend, Instruction) and dividend.op in (Op.SITOFP, Op.UITOFP)
        if not is_whole or not 1 / _MODERATE < abs(divisor) < _MODERATE:
            return builder.emit(old)
        reciprocal, negated = constant(old.type, 1 / divisor), constant(old.type, -divisor)
        estimate = builder.op(Op.FMUL, dividend, reciprocal)
        remainder = builder.intrinsic(Intrinsic.FMA, old.type, [estimate, negated, dividend])
        return builder.intrinsic(Intrinsic.FMA, old.type, [remainder, reciprocal, estimate])

    if target.fma:
        rewrite(module, function, rule)
