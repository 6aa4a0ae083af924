"""Says what became of each kernel, in a script author's terms.

docs/vectorization.md explains each line. The places in brackets need source, or bitcode with debug information.

    swirl: 16 cells at a time
      4 reads of `source` are made lane by lane, as their places vary (swirl.rs:26, 27)
    trace: scalar, because it calls rsDebug(const char*, int) (swirl.rs:58)
      try this: move the call out of the kernel, or put it under a condition
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.lines import cite
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op, Update
from rsbuild.compiler.vectorize.analysis.addresses import is_dense
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.naming import function_name, variables_of
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.compiler.vectorize.prepare.tabulate import curve_called
from rsbuild.compiler.vectorize.verdict import RowVerdict


class _Cost(NamedTuple):
    """The words that follow a count. `{of}` stands for the variables concerned."""

    singular: str
    plural: str


_GATHER = _Cost(
    "read{of} is made lane by lane, as its place varies", "reads{of} are made lane by lane, as their places vary"
)
_SCATTER = _Cost("write{of} is made lane by lane, in order", "writes{of} are made lane by lane, in order")
_DIVERGENT_LOOP = _Cost("loop runs until its slowest lane is done", "loops run until their slowest lanes are done")


def widened(kernel: str, plan: Plan, call_outs: Mapping[str, Sequence[Instruction]]) -> RowVerdict:
    replays = (f"scalar where it {does}{cite(plan.facts.module, calls)}" for does, calls in call_outs.items())
    return RowVerdict(kernel, plan.width, (*remarks(plan), *replays))


def obstructed(kernel: str, obstacle: Obstacle, module: Module) -> RowVerdict:
    lines = [f"{obstacle}{cite(module, obstacle.culprits)}"]
    if variables := variables_of(obstacle.culprits):
        lines.append(f"this concerns {variables}")
    if obstacle.advice:
        lines.append(f"try this: {obstacle.advice}")
    return RowVerdict(kernel, 1, tuple(lines))


def with_inner_loops(verdict: RowVerdict, widths: Sequence[int]) -> RowVerdict:
    loops = (f"but a loop in it does {width} rounds at a time" for width in widths)
    return replace(verdict, remarks=(*verdict.remarks, *loops))


def with_idle_items(verdict: RowVerdict, width: int) -> RowVerdict:
    return replace(verdict, remarks=(*verdict.remarks, f"but idle work-items are skipped {width} at a time"))


def remarks(plan: Plan) -> list[str]:
    """What costs a widened kernel most. Paths that are rarely taken do not count."""
    structure = plan.structure
    causes: defaultdict[_Cost, list[Instruction]] = defaultdict(list)
    for instruction in structure.instructions():
        if structure.block_of[instruction] not in structure.cold and (cost := _cost_of(instruction, plan)):
            causes[cost].append(instruction)
    for loop in plan.shapes.divergent_loops:
        causes[_DIVERGENT_LOOP].append(loop.latches[0].terminator)
    return [_worded(cost, found) + cite(plan.facts.module, found) for cost, found in causes.items()]


def _worded(cost: _Cost, causes: Sequence[Instruction]) -> str:
    variables = variables_of(causes)
    words = cost.singular if len(causes) == 1 else cost.plural
    return f"{len(causes)} {words.replace('{of}', f' of {variables}' if variables else '')}"


def _cost_of(instruction: Instruction, plan: Plan) -> _Cost | None:
    """Nothing unless the instruction is done lane by lane."""
    shapes = plan.shapes
    if shapes.of(instruction) or instruction.update is Update.CAPPED_ADD:  # it is done once for all the lanes
        return None
    if access := plan.memory.accesses.get(instruction):
        address_shape = shapes.of(access.address)
        if not access.writes:
            return None if is_dense(access, address_shape) or access in plan.walks else _GATHER
        return _SCATTER if instruction in plan.serial or not address_shape else None
    if instruction.op is Op.CALL and not is_pure(instruction) and not curve_called(plan.facts.module, instruction):
        callee = function_name(instruction.callee)
        return _Cost(f"call of {callee} is made lane by lane", f"calls of {callee} are made lane by lane")
    return None
