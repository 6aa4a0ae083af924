"""Lays a cell's blocks out in one line, along which every lane can travel together.

Lanes cannot branch separately, so the vector code visits the blocks in one order, and a mask says which lanes really
are in each. Here is a cell, and its order, with each block indented under its *parent*:

    A; if (p) { B; if (q) C; } else { D; }          A
    do { E; if (r) break; F; } while (s);               B           depth 1
    G;                                                      C       depth 2
                                                        D           depth 1
                                                        E           follows A
                                                            F       depth 1
                                                        G           follows the loop of E and F

A block's parent is its immediate dominator. If that lies in a loop which the block is outside, the parent is instead
the loop as a whole, and the outermost if several are left. The order is the preorder of this tree, with siblings in
reverse postorder. The emitter relies on three things, which that gives:

1. Every edge but a loop's back edge leads forwards. The source of such an edge lies under the target's parent, and so
   is that parent or lies under one of the target's siblings, which reverse postorder puts first. By the time that a
   block's turn comes, all the lanes that will enter it are therefore known.
2. A loop's blocks are next to one another, as those that its exits lead to hang from the loop and come after it.
   So the loop can go round until its last lane has left, while the lanes that left early wait.
3. A block is followed at once by its *region*, which is all that lies under it. Any use of a value is in the region
   of the block that computes it, or in a phi on an edge out of that region. So a region that no lane enters can be
   skipped, and nothing will miss its values.

These hold only if each loop has one way in and one back edge, and if values leave loops through phis alone. LLVM
brings nearly every cell into that form, and any other stays scalar.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow, Loop
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.vectorize.branching import rare_successors
from rsbuild.compiler.vectorize.obstacle import Obstacle

_DEEPEST = 100  # conditions within conditions; the emitter recurses once for each


class Structure:
    """The order of a cell's blocks, and the tree that it comes from."""

    def __init__(self, module: Module, function: Function) -> None:
        self.flow = Flow(function)
        if not self.flow.reducible or any(len(loop.latches) > 1 for loop in self.flow.loops):
            raise Obstacle("a goto jumps into one of its loops")
        self.loops = {loop.header: loop for loop in self.flow.loops}
        self.parent = {block: self._find_parent(block) for block in self.flow.order[1:]}
        self.children: defaultdict[Block | Loop, list[Block]] = defaultdict(list)
        for block, parent in self.parent.items():
            self.children[parent].append(block)

        self.order = self._preorder()
        self.position = {block: n for n, block in enumerate(self.order)}
        self._region_ends = self._find_region_ends()
        self.block_of = {instruction: block for block in self.order for instruction in block.instructions}
        if self.loops and not all(map(self._reads_loops_through_phis, self.block_of)):
            raise Obstacle("a path through one of its loops either ends the loop or calls out of the script")

        # The blocks that every lane reaches if it reaches their parent. They need no mask of their own.
        self.follows = set(filter(self._follows_parent, self.order[1:]))
        self.depth = self._count_conditions()
        self.cold = self._find_cold_blocks(module)
        self._after_call_out = self.after({i for i in self.block_of if i.op is Op.EXPECT})

    def instructions(self) -> Iterator[Instruction]:
        """The cell's instructions, in the order of their blocks."""
        return iter(self.block_of)

    def region(self, block: Block) -> list[Block]:
        """The block and all that lies under it. For a loop's header, that includes what hangs from the loop."""
        return self.order[self.position[block] : self._region_ends[block]]

    @staticmethod
    def head(node: Block | Loop) -> Block:
        """The first block of a node of the tree."""
        return node.header if isinstance(node, Loop) else node

    def loops_left(self, source: Block, target: Block) -> list[Loop]:
        """The loops that hold `source` but not `target`, from the innermost outwards."""
        return [loop for loop in self.flow.loops_around(source) if target not in loop.blocks]

    def in_loop(self, instruction: Instruction) -> bool:
        return self.block_of[instruction] in self.flow.loop_of

    def is_unconditional(self, instruction: Instruction) -> bool:
        """Whether every lane of a chunk that is not replayed runs the instruction."""
        return self.depth[self.block_of[instruction]] == 0

    def is_certain(self, instruction: Instruction) -> bool:
        """Whether the script runs the instruction for every cell, counting the cells that call out."""
        return self.is_unconditional(instruction) and instruction not in self._after_call_out

    def after(self, effects: set[Instruction]) -> set[Instruction]:
        """The instructions that the vector code may run once one of `effects` has happened in any lane.

        That is all that comes later in the order, even the other side of a branch, as the vector code runs both sides.
        If the first effect is in a loop, the next round comes after it too, so the whole outermost loop counts.
        """
        instructions = list(self.block_of)
        first = next((instruction for instruction in instructions if instruction in effects), None)
        if first is None:
            return set()
        if loops := self.flow.loops_around(self.block_of[first]):
            top_of_outermost = loops[-1].header.instructions[0]
            return set(instructions[instructions.index(top_of_outermost) :])
        return set(instructions[instructions.index(first) + 1 :])

    def _find_parent(self, block: Block) -> Block | Loop:
        dominator = self.flow.parent[block]
        left = self.loops_left(dominator, block)
        return left[-1] if left else dominator

    def _below(self, block: Block) -> list[Block]:
        """A block's children. Those of a header are its own, which are in the loop, and then those of the loop."""
        after_loop = self.children[self.loops[block]] if block in self.loops else []
        return self.children[block] + after_loop

    def _preorder(self) -> list[Block]:
        order, pending = [], [self.flow.order[0]]
        while pending:
            block = pending.pop()
            order.append(block)
            pending += reversed(self._below(block))
        return order

    def _find_region_ends(self) -> dict[Block, int]:
        """For each block, the first position in the order that is past its region."""
        ends: dict[Block, int] = {}
        for block in reversed(self.order):
            below = self._below(block)
            ends[block] = ends[below[-1]] if below else self.position[block] + 1
        return ends

    def _reads_loops_through_phis(self, user: Instruction) -> bool:
        """Whether the instruction takes no value straight out of a loop.

        A lane that leaves a loop early must keep the value that it had then, while other lanes go on and overwrite
        the vector. The phi at the exit keeps it. Cutting a call-out can move an exit to a block with no such phis.
        """
        # A phi reads each operand at the end of the block that the operand comes from.
        uses = user.incoming if user.op is Op.PHI else [(operand, self.block_of[user]) for operand in user.operands]
        return not any(
            self.loops_left(self.block_of[value], place) for value, place in uses if isinstance(value, Instruction)
        )

    def _follows_parent(self, block: Block) -> bool:
        """Whether every lane that reaches the block's parent goes on to reach the block.

        Take the stretch of the order from the parent up to the block. A lane at the parent is inside it. If no block
        of the stretch returns, and each edge either stays inside or leads to the block, then the lane has no other
        way out. It might still circle for ever, but only in an inner loop, and then the scalar row would hang too.
        """
        start, stop = self.position[self.head(self.parent[block])], self.position[block]

        def stays_on_course(target: Block) -> bool:
            if target is block:
                return True
            # This edge starts the next round of a loop that holds the block, so the present round misses the block.
            restarts = target in self.loops and block in self.loops[target].blocks
            return start <= self.position[target] < stop and not restarts

        stretch = self.order[start:stop]
        return all(source.successors and all(map(stays_on_course, source.successors)) for source in stretch)

    def _count_conditions(self) -> dict[Block, int]:
        """For each block, the number of conditions that it lies under."""
        depth = {self.order[0]: 0}
        for block in self.order[1:]:
            depth[block] = depth[self.head(self.parent[block])] + (0 if block in self.follows else 1)
        if max(depth.values()) > _DEEPEST:
            raise Obstacle("its branches nest too deeply")
        return depth

    def _find_cold_blocks(self, module: Module) -> set[Block]:
        """The blocks that are reached only by a rare edge, such as a builtin's path for huge arguments."""
        cold: set[Block] = set()
        for block in self.order:
            for rare in rare_successors(module, block):
                if len(self.flow.predecessors[rare]) == 1:
                    cold.update(self.region(rare))
        return cold
