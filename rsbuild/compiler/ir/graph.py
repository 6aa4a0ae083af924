"""Control-flow analyses: order, dominators and natural loops."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.values import Value

N = TypeVar("N", bound=Hashable)

_ROUNDS = 8  # that a loop is taken to make


def reachable(starts: Iterable[N], following: Callable[[N], Iterable[N]]) -> set[N]:
    """These nodes of any graph, and all that they lead to."""
    found, pending = set[N](), list(starts)
    for node in pending:  # which grows
        if node not in found:
            found.add(node)
            pending += following(node)
    return found


def reverse_postorder(entry: N, successors: Callable[[N], Iterable[N]]) -> list[N]:
    order, seen, stack = [], {entry}, [(entry, iter(successors(entry)))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen:
                seen.add(node)
                stack.append((node, iter(successors(node))))
                break
        else:
            order.append(stack.pop()[0])
    return order[::-1]


class Dominators(Generic[N]):
    """The dominator tree of any graph, by Cooper, Harvey and Kennedy's iteration."""

    def __init__(self, entry: N, successors: Callable[[N], Iterable[N]]) -> None:
        self.order = reverse_postorder(entry, successors)
        self.position = {node: n for n, node in enumerate(self.order)}
        self.predecessors: dict[N, list[N]] = {node: [] for node in self.order}
        for node in self.order:
            for successor in dict.fromkeys(successors(node)):
                self.predecessors[successor].append(node)
        self.parent = {entry: entry}
        while self._refine():
            pass

    def _refine(self) -> bool:
        """Goes through the nodes once, and says whether it must again. Once is enough where no edge leads back."""
        parents, position = self.parent, self.position
        changed = leads_back = False
        for node in self.order[1:]:
            parent, *others = sources = self.predecessors[node]  # the first is the earliest, so it has been seen
            leads_back |= position[sources[-1]] >= position[node]
            for other in others:
                if other in parents:
                    parent = self.common(parent, other)
            if parents.get(node) != parent:
                parents[node], changed = parent, True
        return changed and leads_back

    def common(self, a: N, b: N) -> N:
        """The nearest node that dominates both."""
        while a != b:
            if self.position[a] > self.position[b]:
                a = self.parent[a]
            else:
                b = self.parent[b]
        return a

    def dominates(self, a: N, b: N) -> bool:
        while self.position[b] > self.position[a]:
            b = self.parent[b]
        return a == b


@dataclass(eq=False)
class Loop:
    header: Block
    latches: list[Block]
    blocks: dict[Block, None] = field(default_factory=dict)  # an ordered set, inner loops included
    parent: Loop | None = None

    def start_and_next(self, phi: Instruction) -> tuple[Value, Value] | None:
        """What a phi of the header is on entry and after a round, if there is one way in and one way back."""
        by_source = {source: value for value, source in phi.incoming}
        if len(phi.blocks) != 2 or len(self.latches) != 1:
            return None
        following = by_source.pop(self.latches[0])
        (start,) = by_source.values()
        return start, following

    def exits(self) -> list[tuple[Block, Block]]:
        return [(b, s) for b in self.blocks for s in dict.fromkeys(b.successors) if s not in self.blocks]


class Flow(Dominators[Block]):
    """The reachable blocks of a function, with their dominators and loops."""

    def __init__(self, function: Function) -> None:
        super().__init__(function.blocks[0], lambda block: block.instructions[-1].blocks[::-1])
        self.reducible = True
        self.loops: list[Loop] = []  # outer before inner
        self.loop_of: dict[Block, Loop] = {}  # the innermost
        for header, sources in self.predecessors.items():
            if not sources or self.position[sources[-1]] < self.position[header]:  # they are in order
                continue
            back = [p for p in sources if self.position[p] >= self.position[header]]
            latches = [p for p in back if self.dominates(header, p)]
            self.reducible &= len(back) == len(latches)
            if latches:
                self._add_loop(header, latches)

    def loops_around(self, block: Block) -> list[Loop]:
        """From the innermost outwards."""
        loops, loop = [], self.loop_of.get(block)
        while loop:
            loops.append(loop)
            loop = loop.parent
        return loops

    def frequency(self, block: Block) -> int:
        """A guess at how often a block runs, for weighing costs."""
        return int(_ROUNDS ** len(self.loops_around(block)))

    def _add_loop(self, header: Block, latches: list[Block]) -> None:
        members = reachable([header, *latches], lambda block: () if block is header else self.predecessors[block])
        blocks = dict.fromkeys(sorted(members, key=self.position.__getitem__))
        self.loops.append(loop := Loop(header, latches, blocks, self.loop_of.get(header)))
        self.loop_of.update(dict.fromkeys(blocks, loop))
