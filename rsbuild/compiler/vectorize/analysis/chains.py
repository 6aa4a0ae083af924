"""Marks the cells whose work is mostly one long chain of floats, which `emit/stages.py` will cut into stages.

Stages overlap the chunks of a row, so such a cell needs fewer registers for each value than `width.py` gives it, and
then has half the code. All of this is a matter of speed, and the limits are rules of thumb.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.vectorize.analysis.cost import is_slow
from rsbuild.compiler.vectorize.analysis.width import cycles_of, longest_chain
from rsbuild.compiler.vectorize.branching import rare_blocks
from rsbuild.compiler.vectorize.dataflow import varying_values
from rsbuild.compiler.vectorize.memory import CellMemory, Storage

IN_STAGES = "rsbuild-in-stages"  # the attribute that marks one

_TAKES_NO_TIME = (Op.ICMP, Op.FCMP, Op.TRUNC, Op.SEXT, Op.BITCAST, Op.FREEZE, Op.SHUFFLEVECTOR, Op.INSERTELEMENT)
_SHORTEST = 100  # cycles; the processor sees past a shorter chain
_SHORTEST_IF_IT_STALLS = 50  # as on a division or a gather
_CYCLES_FOR_EACH_STEP = 1.05  # a chain that is shorter than this is hidden by the rest of the cell's work
_INTEGER_PRODUCT = 4  # cycles
_REGISTERS = 2  # for each value
_MOST_MASKED = 48  # instructions


def plan_stages(cell: Function, memory: CellMemory, width: int) -> int:
    """Returns the width to use. It stays as it is if a gather or a guard may keep much of the work in one stage."""
    # ARM's little cores never look ahead, and its big ones are short of instructions to start, not of time.
    if not memory.target.memory_operands or not cell.find(Op.FMUL, Op.FDIV):
        return width
    flow, varying = Flow(cell), varying_values(cell)
    rare = rare_blocks(memory.module, flow)
    work = {block: [i for i in block.instructions if i in varying] for block in flow.order if block not in rare}
    masked: set[Block] = set()  # what only some cells run is hard to cut, as each of its results must be blended
    for block in work:
        parent = flow.parent[block]
        parts_cells = parent.terminator in varying and rare.isdisjoint(parent.successors)
        if parent in masked or (parts_cells and flow.predecessors[block] == [parent]):
            masked.add(block)
    is_pointwise = all(access.within(Storage.CELLS) for step, access in memory.accesses.items() if step in varying)
    stalls = not is_pointwise or any(is_slow(step) for steps in work.values() for step in steps)
    shortest = _SHORTEST_IF_IT_STALLS if stalls else _SHORTEST
    if sum(len(work[block]) for block in masked) > _MOST_MASKED or not _is_one_chain(work, flow, shortest):
        return width
    cell.attributes = cell.attributes.with_text(IN_STAGES, "true")
    if not is_pointwise or cell.find(Op.EXPECT, Op.COUNT_BIN):
        return width
    return min(width, memory.target.vector_bits * _REGISTERS // I32.bits)


def cycles(step: Instruction) -> int:
    """Before its result can be used. A comparison takes none, being part of the minimum or the mask that uses it."""
    if step.op in (Op.MUL, Op.UREM, Op.SREM, Op.UDIV, Op.SDIV):
        return _INTEGER_PRODUCT
    return 0 if step.op in _TAKES_NO_TIME else cycles_of(step)


def _is_one_chain(work: Mapping[Block, Sequence[Instruction]], flow: Flow, shortest: int) -> bool:
    own = {
        step: 0 if block in flow.loop_of or step.type.is_pointer else cycles(step)
        for block, steps in work.items()
        for step in steps
    }
    count = sum(step.type.lanes for step in own if own[step])
    return longest_chain(own) >= max(shortest, _CYCLES_FOR_EACH_STEP * count)
