"""What became of each kernel, in a script author's terms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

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


def remarks(plan: Plan) -> list[str]:
    """What costs a widened kernel most."""
    counts = Counter(_costs(plan))
    return [f"{count} {one if count == 1 else many}" for (one, many), count in counts.items()]


def _costs(plan: Plan) -> Iterator[tuple[str, str]]:
    shapes, facts = plan.shapes, plan.shapes.facts
    for instruction in facts.structure.instructions():
        access = facts.memory.accesses.get(instruction)
        if facts.structure.block_of[instruction] in facts.structure.cold or shapes.of(instruction):
            continue
        if access and instruction.op is Op.LOAD and not is_dense(access, shapes.of(access.address)):
            yield "read is made lane by lane, as its place varies", "reads are made lane by lane, as their places vary"
        elif access and access.writes and (instruction in plan.serial or not shapes.of(access.address)):
            yield "write is made lane by lane, in order", "writes are made lane by lane, in order"
        elif instruction.op is Op.CALL and not is_pure(instruction):
            yield (
                f"call of {instruction.callee} is made lane by lane",
                f"calls of {instruction.callee} are made lane by lane",
            )
    for _ in shapes.divergent_loops:
        yield "loop runs until its slowest lane is done", "loops run until their slowest lanes are done"
