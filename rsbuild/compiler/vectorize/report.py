"""Says what became of each kernel, in a script author's terms.

docs/vectorization.md explains each line. The places in brackets need source, or bitcode with debug information.

    swirl: 16 cells at a time
      4 reads are made lane by lane, as their places vary (swirl.rs:26, 27)
    trace: scalar, because it calls rsDebug(const char*, int) (swirl.rs:58)
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.lines import cite
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.vectorize.analysis.addresses import is_dense
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.model.mangling import demangle


@dataclass(frozen=True)
class RowVerdict:
    kernel: str
    width: int  # cells at a time
    remarks: tuple[str, ...]  # for a scalar kernel, the one reason

    def __str__(self) -> str:
        if self.width == 1:
            return f"{self.kernel}: scalar, because {self.remarks[0]}\n"
        return f"{self.kernel}: {self.width} cells at a time\n" + "".join(f"  {remark}\n" for remark in self.remarks)


class _Cost(NamedTuple):
    """The words that follow a count."""

    singular: str
    plural: str


_GATHER = _Cost("read is made lane by lane, as its place varies", "reads are made lane by lane, as their places vary")
_SCATTER = _Cost("write is made lane by lane, in order", "writes are made lane by lane, in order")
_DIVERGENT_LOOP = _Cost("loop runs until its slowest lane is done", "loops run until their slowest lanes are done")


def widened(kernel: str, plan: Plan, call_outs: Mapping[str, Sequence[Instruction]]) -> RowVerdict:
    replays = (f"scalar where it {does}{cite(plan.facts.module, calls)}" for does, calls in call_outs.items())
    return RowVerdict(kernel, plan.width, (*remarks(plan), *replays))


def left_scalar(kernel: str, reason: str) -> RowVerdict:
    return RowVerdict(kernel, 1, (reason,))


def obstructed(kernel: str, obstacle: Obstacle, module: Module) -> RowVerdict:
    return left_scalar(kernel, f"{obstacle}{cite(module, obstacle.culprits)}")


def remarks(plan: Plan) -> list[str]:
    """What costs a widened kernel most. Paths that are rarely taken do not count."""
    structure = plan.structure
    causes: defaultdict[_Cost, list[Instruction]] = defaultdict(list)
    for instruction in structure.instructions():
        if structure.block_of[instruction] not in structure.cold and (cost := _cost_of(instruction, plan)):
            causes[cost].append(instruction)
    for loop in plan.shapes.divergent_loops:
        causes[_DIVERGENT_LOOP].append(loop.latches[0].terminator)
    return [
        f"{len(found)} {cost.singular if len(found) == 1 else cost.plural}{cite(plan.facts.module, found)}"
        for cost, found in causes.items()
    ]


def _cost_of(instruction: Instruction, plan: Plan) -> _Cost | None:
    """Nothing unless the instruction is done lane by lane."""
    shapes = plan.shapes
    if shapes.of(instruction):  # it is done once for all the lanes
        return None
    if access := plan.memory.accesses.get(instruction):
        address_shape = shapes.of(access.address)
        if not access.writes:
            return None if is_dense(access, address_shape) else _GATHER
        return _SCATTER if instruction in plan.serial or not address_shape else None
    if instruction.op is Op.CALL and not is_pure(instruction):
        callee = demangle(instruction.callee)
        return _Cost(f"call of {callee} is made lane by lane", f"calls of {callee} are made lane by lane")
    return None
