"""Finds the loads by which each lane walks along its own row of a matrix.

    for (j = 0; j < n; j++) sum += a[x * n + j] * v[j];

In one round the lanes' elements are far apart, but one lane's elements for the next rounds lie side by side. So they
can be loaded as vectors and transposed, which `emit/read_ahead.py` does. A load may be made early if:

- the script is sure to make it. Every lane makes it in every round, and the counter says how many rounds are left. An
  index of 32 bits or more cannot wrap on the way, as the script's next load would then leave its object.
- nothing changes the bytes meanwhile. Each of the loop's writes that could is to a place that stays the same from round
  to round, such as `total[x]`, and a check compares those places with the rows.
"""

from __future__ import annotations

from dataclasses import dataclass

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.counters import Counter, find_counter
from rsbuild.compiler.ir.graph import Loop
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Constant, Int, Value
from rsbuild.compiler.vectorize.analysis.addresses import is_dense
from rsbuild.compiler.vectorize.analysis.progressions import factors_of, pattern_of
from rsbuild.compiler.vectorize.analysis.shapes import Shapes, Stage, stride_of
from rsbuild.compiler.vectorize.memory import Access, Storage, constant_factor, sources

_SIZES = (4, 8)  # of the elements that are worth transposing, in bytes
_DEEPEST = 12  # instructions between an address and the loop's phis
_MOST_WALKS = 8  # in one cell, as each takes much code


@dataclass(frozen=True)
class Walk:
    access: Access
    counter: Counter
    writes: list[Access]  # those that must be checked

    def is_along_whole_rows(self, shapes: Shapes) -> bool:
        """Whether the number of rounds also spaces the lanes, as in `a[x * n + j]` and unlike in pooling."""
        shared = sources(factors_of(self.access.address, shapes)) & sources([self.counter.end])
        return not all(isinstance(value, Constant) for value in shared)


def find_walks(shapes: Shapes) -> dict[Access, Walk]:
    loads = (a for a in shapes.memory.accesses.values() if not a.writes and shapes.structure.in_loop(a.instruction))
    walks = [walk for access in loads if (walk := _as_walk(access, shapes))]
    return {walk.access: walk for walk in walks[:_MOST_WALKS]}


def _as_walk(access: Access, shapes: Shapes) -> Walk | None:
    load, structure, shape = access.instruction, shapes.structure, shapes.of(access.address)
    is_number = (load.type.is_int or load.type.is_float) and load.type.bits == 8 * access.size
    if not is_number or load.type.is_vector or access.size not in _SIZES or load.flags:
        return None
    if access.within(Storage.PRIVATE) or is_dense(access, shape):
        return None
    if not stride_of(shape or pattern_of(access.address, shapes)):  # so the first and last lanes are the outermost
        return None
    block = structure.block_of[load]
    loop = structure.flow.loop_of[block]
    counter = find_counter(loop)
    if not counter or not shapes.is_uniform(counter.phi) or not shapes.is_uniform(counter.end):
        return None
    if shapes.is_masked(block) or not structure.flow.dominates(block, loop.latches[0]):
        return None
    if any(i.op is Op.EXPECT for part in loop.blocks for i in part.instructions):  # it may stand for a way out
        return None
    if _advance(access.address, loop, shapes, _DEEPEST) != access.size:
        return None
    memory = shapes.memory
    writes = [w for w in memory.writes if _is_inside(w.instruction, loop, shapes) and memory.may_overlap(access, w)]
    if any(not shapes.of(write.address) or _is_inside(write.address, loop, shapes) for write in writes):
        return None
    return Walk(access, counter, writes)


def _is_inside(value: Value, loop: Loop, shapes: Shapes) -> bool:
    """Whether the vector code computes the value in the loop."""
    is_late = isinstance(value, Instruction) and shapes.stage(value) is Stage.BODY
    return is_late and any(value in block.instructions for block in loop.blocks)


def likely_advance(address: Value, loop: Loop, shapes: Shapes) -> int | None:
    """The bytes that each round adds to an address while its bets are won."""
    return _advance(address, loop, shapes, _DEEPEST, is_betting=True)


def _advance(value: Value, loop: Loop, shapes: Shapes, depth: int, *, is_betting: bool = False) -> int | None:
    """The constant that each round adds to a value, if there is one."""
    if not isinstance(value, Instruction) or not _is_inside(value, loop, shapes):
        return 0
    if not depth or (value.type.is_int and value.type.bits < I32.bits):
        return None
    if is_betting and (shaped := shapes.shaped.get(value)) and shaped.same_as:
        return _advance(shaped.same_as, loop, shapes, depth, is_betting=True)
    if value.op is Op.PHI:
        return _step_of_phi(value, loop) if value in loop.header.phis else None
    if value.op in (Op.SEXT, Op.ZEXT, Op.TRUNC):
        return _advance(value.source, loop, shapes, depth - 1, is_betting=is_betting)
    if value.op not in (Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.GETELEMENTPTR):
        return None
    left, right = (_advance(operand, loop, shapes, depth - 1, is_betting=is_betting) for operand in value.operands)
    if left is None or right is None:
        return None
    if value.op in (Op.MUL, Op.SHL):
        if (factor := constant_factor(value)) is not None:
            return left * factor
        return None if left or right else 0  # with an unknown factor, only a product that stands still is known
    return left - right if value.op is Op.SUB else left + right


def _step_of_phi(phi: Instruction, loop: Loop) -> int | None:
    following = phi.operands[phi.blocks.index(loop.latches[0])]
    if not isinstance(following, Instruction) or following.op not in (Op.ADD, Op.GETELEMENTPTR):
        return None
    previous, step = following.operands
    return step.value if previous is phi and isinstance(step, Int) else None
