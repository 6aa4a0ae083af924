"""Lays a cell's blocks out in one line, along which every lane can travel together.

A block is followed by all that it dominates, so a skipped block skips every use of its values. A loop counts as one
node: the blocks that its exits lead to come after it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import repeat

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow, Loop
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.parse import read_node
from rsbuild.compiler.ir.values import Int
from rsbuild.compiler.vectorize.obstacle import Obstacle

_DEEPEST = 100


class Structure:
    def __init__(self, module: Module, function: Function) -> None:
        flow = self.flow = Flow(function)
        if not flow.reducible or any(len(loop.latches) > 1 for loop in flow.loops):
            raise Obstacle("a goto jumps into one of its loops")
        self.loops = {loop.header: loop for loop in flow.loops}
        self.parent: dict[Block, Block | Loop] = {}
        self.children: defaultdict[Block | Loop, list[Block]] = defaultdict(list)
        for block in flow.order[1:]:
            left = self.loops_left(flow.parent[block], block)
            self.parent[block] = left[-1] if left else flow.parent[block]
            self.children[self.parent[block]].append(block)

        self.order: list[Block] = []
        pending = [flow.order[0]]
        while pending:
            self.order.append(block := pending.pop())
            pending += reversed(self._below(block))
        self.position = {block: n for n, block in enumerate(self.order)}
        self._end: dict[Block, int] = {}
        for block in reversed(self.order):
            self._end[block] = max((self._end[child] for child in self._below(block)), default=self.position[block] + 1)
        self.block_of = {instruction: block for block in self.order for instruction in block.instructions}

        if not all(map(self._leaves_loops_by_phis, self.block_of)):
            raise Obstacle("a path through one of its loops either ends the loop or calls out of the script")
        self.follows = {block for block in self.order[1:] if self._follows(block)}  # all that reach its parent reach it
        self.depth = {self.order[0]: 0}  # the conditions that it lies under
        for block in self.order[1:]:
            self.depth[block] = self.depth[self.head(self.parent[block])] + (block not in self.follows)
        if max(self.depth.values()) > _DEEPEST:
            raise Obstacle("its branches nest too deeply")
        self._after_call_out = self.after({instruction for instruction in self.block_of if instruction.op is Op.EXPECT})
        self.cold: set[Block] = set()  # rarely reached, by the word of the builtin that they come from
        for block in self.order:
            self.cold.update(b for rare in _rare_successors(module, block) for b in self._only_by_way_of(rare))

    def _leaves_loops_by_phis(self, user: Instruction) -> bool:
        """Those phis keep each lane's last value. Cutting a call-out can move an exit to where there are none."""
        places = user.blocks if user.op is Op.PHI else repeat(self.block_of[user])
        used = ((v, place) for v, place in zip(user.operands, places, strict=False) if isinstance(v, Instruction))
        return not any(self.loops_left(self.block_of[value], place) for value, place in used)

    def _only_by_way_of(self, block: Block) -> list[Block]:
        return self.region(block) if len(self.flow.predecessors[block]) == 1 else []

    @staticmethod
    def head(node: Block | Loop) -> Block:
        return node.header if isinstance(node, Loop) else node

    def _below(self, block: Block) -> list[Block]:
        return self.children[block] + (self.children[self.loops[block]] if block in self.loops else [])

    def loops_left(self, source: Block, target: Block) -> list[Loop]:
        return [loop for loop in self.flow.loops_around(source) if target not in loop.blocks]

    def _follows(self, block: Block) -> bool:
        start, stop = self.position[self.head(self.parent[block])], self.position[block]
        return all(
            between.successors
            and all(
                start <= self.position[s] <= stop
                and (s is block or s not in self.loops or block not in self.loops[s].blocks)
                for s in between.successors
            )
            for between in self.order[start:stop]
        )

    def region(self, block: Block) -> list[Block]:
        """The block and all that comes with it."""
        return self.order[self.position[block] : self._end[block]]

    def instructions(self) -> Iterator[Instruction]:
        return iter(self.block_of)

    def is_unconditional(self, instruction: Instruction) -> bool:
        return not self.depth[self.block_of[instruction]]

    def is_certain(self, instruction: Instruction) -> bool:
        """Whether the script runs it for every cell, counting the cells that call out."""
        return self.is_unconditional(instruction) and instruction not in self._after_call_out

    def in_loop(self, instruction: Instruction) -> bool:
        return self.block_of[instruction] in self.flow.loop_of

    def after(self, effects: set[Instruction]) -> set[Instruction]:
        """The instructions that some lane may reach once one of `effects` has happened."""
        first = next((i for i in self.block_of if i in effects), None)
        if first is None:
            return set()
        instructions = list(self.block_of)
        if loops := self.flow.loops_around(self.block_of[first]):
            return set(instructions[instructions.index(loops[-1].header.instructions[0]) :])
        return set(instructions[instructions.index(first) + 1 :])


def _rare_successors(module: Module, block: Block) -> list[Block]:
    node = read_node(module, block.terminator.metadata["!prof"]) if block.terminator.metadata else None
    weights = [item.unsigned for item in node if isinstance(item, Int)] if isinstance(node, tuple) else []
    return [
        successor for successor, weight in zip(block.successors, weights, strict=False) if weight * 100 < sum(weights)
    ]
