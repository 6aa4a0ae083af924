"""Tells whether a variable is only scratch, in that no cell reads what another has left there.

    before, in each cell            after, in each cell                 and at the end of the row
    last = v;                       own[lane] = v; when[lane] = x;      last = own[the lane with the greatest `when`];
    w = last * 2;                   w = own[lane] * 2;

If every read comes after a write by the same cell, each lane can have its own copy. All that is left to get right is
the value that the variable ends with, which is the one from the last cell to write it. `reductions.py` does both.
"""

from __future__ import annotations

from collections.abc import Collection

from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.opcodes import Op


def is_written_first(flow: Flow, accesses: Collection[Instruction]) -> bool:
    """Whether, on every path through the cell, each load among the accesses comes after one of the stores."""
    if any(access.op not in (Op.LOAD, Op.STORE) for access in accesses):
        return False
    written_by_end: dict[Block, bool] = {}
    for block in flow.order:
        # Only back edges come from blocks not yet seen. What was written before a loop stays written in its next round.
        ways_in = [written_by_end[source] for source in flow.predecessors[block] if source in written_by_end]
        written = bool(ways_in) and all(ways_in)
        for instruction in block.instructions:
            if instruction in accesses:
                if instruction.op is Op.LOAD and not written:
                    return False
                written = True
        written_by_end[block] = written
    return True
