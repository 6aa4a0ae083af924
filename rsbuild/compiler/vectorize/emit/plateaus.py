"""Computes only once what follows from a coarse coordinate, in the chunks whose lanes agree on that.

    i = x >> shift;                         if (all lanes have the same i)
    h = hash(i, y >> shift);        ->          h = splat(hash(i[0], y >> shift));
                                            else
                                                h = hash(i, y >> shift);

Noise, mosaics and patterns do much for each square of a grid. The coordinate is the *level*, and the arithmetic that
differs between cells only by way of it is its *plateau*. That touches no memory and cannot trap, so it may all run as
soon as the level is known, and equal levels give equal results.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.conversions import TO_INTEGER
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import can_trap, is_pure
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import FLOAT, I32
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.shapes import Shapes, Stage
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.memory import shift_factor
from rsbuild.compiler.vectorize.prepare.scalarize import inputs

_SHIFTS, _DIVISIONS = (Op.LSHR, Op.ASHR), (Op.UDIV, Op.SDIV)
_ROUNDINGS = (*TO_INTEGER, Intrinsic.FLOOR)
_KEEP_SMOOTH = (Op.SITOFP, Op.UITOFP, Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV, Intrinsic.FMA)
_DEPTH = 6  # steps from x to a float that is rounded
_LEAST_SAVING = 16  # instructions, after two for each result


class Plateau(NamedTuple):
    level: Instruction
    steps: list[Instruction]  # in order, with the uniform values that they need and that come after the level


def find_plateaus(plan: Plan, *, with_floats: bool) -> dict[Instruction, Plateau]:
    """By the level and by each step that is not uniform. `with_floats` says that scalar and vector floats agree."""
    shapes, found = plan.shapes, dict[Instruction, Plateau]()
    for level in plan.facts.function.find(*_SHIFTS, *_DIVISIONS, Op.FPTOSI, Op.FPTOUI, Op.CALL):
        if level in found or level in plan.serial or shapes.of(level) or not _is_level(level, shapes):
            continue
        steps = _steps(level, plan.structure.block_of[level], plan, with_floats)
        varying = {step for step in steps if not shapes.of(step)}
        results = [step for step in varying if not varying.issuperset(plan.users[step])]
        if len(varying) - 2 * len(results) >= _LEAST_SAVING:
            found |= dict.fromkeys((level, *varying), Plateau(level, steps))
    return found


def _is_level(value: Instruction, shapes: Shapes) -> bool:
    """Whether a value rounds a coordinate, so that it may well stay the same for a whole chunk."""
    if value.type not in (I32, FLOAT):
        return False
    if value.operation in _ROUNDINGS:
        return _is_smooth(value.source, shapes, _DEPTH)
    shape = shapes.of(value.left) if value.op in (*_SHIFTS, *_DIVISIONS) and shapes.is_uniform(value.right) else None
    if not shape or not isinstance(value.right, Int):
        return bool(shape)
    return max(shape) - min(shape) < (shift_factor(value.right) if value.op in _SHIFTS else value.right.value)


def _is_smooth(value: Value, shapes: Shapes, depth: int) -> bool:
    if shapes.of(value):
        return True
    if not depth or not isinstance(value, Instruction) or value.operation not in _KEEP_SMOOTH:
        return False
    return all(_is_smooth(operand, shapes, depth - 1) for operand in inputs(value))


def _steps(level: Instruction, block: Block, plan: Plan, with_floats: bool) -> list[Instruction]:
    shapes, later = plan.shapes, block.instructions[block.instructions.index(level) + 1 : -1]
    unknown, decided = {step for step in later if shapes.stage(step) is Stage.BODY}, set[Value]([level])

    def is_known(value: Value) -> bool:
        return value in decided or (shapes.is_uniform(value) and value not in unknown)

    steps = []
    for step in later:
        if not is_pure(step) or can_trap(step) or shapes.bets(step) or not all(map(is_known, inputs(step))):
            continue
        types = [value.type for value in (step, *inputs(step))]
        if not any(t.is_vector or t.is_pointer or t.is_aggregate or (t.is_float and not with_floats) for t in types):
            decided.add(step)
            steps.append(step)
    return steps


def emit_plateau(lanes: Lanes, plateau: Plateau, widen: Callable[[Instruction], Value]) -> Value:
    """Emits the level and all the steps, and returns the level. An idiom may look back at any step, so all are kept."""
    body, level = lanes.body, plateau.level
    levels = lanes.vectors[level] = body.unary(Op.FREEZE, widen(level))
    scalars: dict[Value, Value] = {level: body.extract(levels, 0)}

    def run_once(step: Instruction) -> Value:
        return body.emit(step.copy([scalars.get(v) or lanes.scalar(v) for v in step.operands]))

    results = {step: lanes.variable(lanes.wide(step.type)) for step in plateau.steps if not lanes.shapes.of(step)}
    for step in plateau.steps:
        if step not in results and lanes.shapes.stage(step) is Stage.BODY:
            lanes.scalars[step] = run_once(step)
    bits = (body.cast(Op.BITCAST, v, lanes.wide(I32)) for v in (levels, lanes.repeat(scalars[level], body)))
    flat, uneven, after = Block(), Block(), Block()
    body.branch(lanes.all(body.compare(Predicate.EQ, *bits)), flat, uneven)
    for start in (flat, uneven):
        body.enter(start)
        with body.scope():
            for step, result in results.items():
                if start is flat:
                    scalars[step] = run_once(step)
                lanes.vectors[step] = lanes.repeat(scalars[step], body) if start is flat else widen(step)
                result.set(lanes.vectors[step])
            body.jump(after)
    body.enter(after)
    lanes.vectors.update((step, result.get()) for step, result in results.items())
    return levels
