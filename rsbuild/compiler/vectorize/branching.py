"""Says which branches are worth keeping in vector code, where lanes could as well take both sides."""

from __future__ import annotations

from rsbuild.compiler.ir.code import Block
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.parse import read_node
from rsbuild.compiler.ir.values import Int

# Skipping a region costs a test, and sometimes a wrong prediction. One with fewer instructions than this just runs.
WORTH_SKIPPING = 24
_RARE = 100  # an edge is rare if it is taken less than once in this many times


def rare_successors(module: Module, block: Block) -> list[Block]:
    """The successors that the weights on the block's branch call rare; none if it has no weights."""
    reference = block.terminator.metadata.get("!prof")
    node = read_node(module, reference) if reference else None
    if not isinstance(node, tuple):
        return []
    weights = [item.unsigned for item in node if isinstance(item, Int)]
    return [target for target, weight in zip(block.successors, weights, strict=False) if weight * _RARE < sum(weights)]


def rare_blocks(module: Module, flow: Flow) -> set[Block]:
    """The blocks that are reached only by a rare edge, such as a builtin's path for huge arguments."""
    rare: set[Block] = set()
    for block in flow.order:
        rare.update(way for way in rare_successors(module, block) if len(flow.predecessors[way]) == 1)
        if flow.parent[block] in rare:
            rare.add(block)
    return rare
