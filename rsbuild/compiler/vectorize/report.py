"""Says what became of each kernel, in a script author's terms. docs/vectorization.md explains each line:

swirl: 16 cells at a time
  4 reads are made lane by lane, as their places vary
trace: scalar, because it calls rsDebug(const char*, int)
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.vectorize.analysis.addresses import is_dense
from rsbuild.compiler.vectorize.analysis.plan import Plan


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


def widened(kernel: str, plan: Plan, call_outs: Sequence[str]) -> RowVerdict:
    replays = (f"scalar where it {does}" for does in call_outs)
    return RowVerdict(kernel, plan.width, (*remarks(plan), *replays))


def left_scalar(kernel: str, reason: str) -> RowVerdict:
    return RowVerdict(kernel, 1, (reason,))


def remarks(plan: Plan) -> list[str]:
    """What costs a widened kernel most. Paths that are rarely taken do not count."""
    structure = plan.structure
    usual = (i for i in structure.instructions() if structure.block_of[i] not in structure.cold)
    counts = Counter(cost for instruction in usual if (cost := _cost_of(instruction, plan)))
    counts.update(_DIVERGENT_LOOP for _ in plan.shapes.divergent_loops)
    return [f"{count} {cost.singular if count == 1 else cost.plural}" for cost, count in counts.items()]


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
        callee = instruction.callee
        return _Cost(f"call of {callee} is made lane by lane", f"calls of {callee} are made lane by lane")
    return None
