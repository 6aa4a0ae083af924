"""Finds where the lanes of a chunk part ways, and so which blocks need a mask and which phis need a blend.

    if (y > 0) a = x; else a = x + 1;       All lanes go the same way. The branch stays a branch, and whichever
                                            way they go, `a` is 0, 1, 2... from its value in lane 0.

    if (in > 0) a = x; else a = x + 1;      The lanes may part. Both sides run under masks, and `a` is a blend of
                                            two vectors, which has no shape.

Each block has an *owner*: the block at which the set of lanes that run it was last decided. Two blocks with one owner
run under the same mask, and those that the entry block owns run under none. To own itself is always safe for a block,
as it then gathers its mask from its edges. It takes its parent's owner only where it must get the same lanes or none.
"""

from __future__ import annotations

from collections.abc import Callable

from rsbuild.compiler.ir.code import Block
from rsbuild.compiler.ir.graph import Loop
from rsbuild.compiler.vectorize.analysis.structure import Structure


class Paths:
    """What is known so far. `Shapes` revisits the blocks whenever a branch turns out not to be uniform."""

    def __init__(self, structure: Structure, branches_uniformly: Callable[[Block], bool]) -> None:
        self._structure, self._branches_uniformly = structure, branches_uniformly
        self.together: set[Block] = set()  # the blocks at which all the lanes that arrive do so by one edge
        self.divergent_loops: set[Loop] = set()  # the loops that lanes may leave in different rounds
        entry = structure.order[0]
        self._owner = {entry: entry}

    def is_masked(self, block: Block) -> bool:
        return self._owner[block] is not self._structure.order[0]

    def visit(self, block: Block) -> None:
        """Decides how the lanes arrive at a block. The blocks before it in the order must have been visited."""
        structure = self._structure
        if block is structure.order[0]:
            return
        if self._arrive_together(block):
            self.together.add(block)
        else:
            self.together.discard(block)
        keeps_lanes = block in self.together or block in structure.follows
        loses_lanes_each_round = structure.loops.get(block) in self.divergent_loops
        if loses_lanes_each_round or not keeps_lanes:
            self._owner[block] = block
            return
        parent = structure.parent[block]
        if isinstance(parent, Loop):  # the lanes that leave a loop are those of the one block that enters it
            parent = structure.flow.parent[parent.header]
        self._owner[block] = self._owner[parent]

    def _arrive_together(self, block: Block) -> bool:
        """Whether one set of lanes runs all the blocks that lead here, and leaves each of them as one."""
        structure, own_loop = self._structure, self._structure.loops.get(block)
        # A loop has one back edge, so the lanes that go round again always come together.
        sources = [s for s in structure.flow.predecessors[block] if not (own_loop and s in own_loop.blocks)]
        loops_left = [loop for source in sources for loop in structure.loops_left(source, block)]
        return (
            len({self._owner[source] for source in sources}) == 1
            and all(map(self._branches_uniformly, sources))
            and self.divergent_loops.isdisjoint(loops_left)
        )

    def find_divergent_loops(self) -> bool:
        """Adds to `divergent_loops`, and returns whether it did."""
        known = len(self.divergent_loops)
        self.divergent_loops.update(loop for loop in self._structure.loops.values() if not self._ends_together(loop))
        return len(self.divergent_loops) > known

    def _ends_together(self, loop: Loop) -> bool:
        """Whether each choice to leave or go round is made by all of the loop's lanes, and alike by all."""
        deciders = [source for source, _ in loop.exits()] + loop.latches
        return all(self._branches_uniformly(b) and self._owner[b] is self._owner[loop.header] for b in deciders)
