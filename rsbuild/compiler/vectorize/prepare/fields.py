"""Writes the addresses of neighbouring stores as one address and constants, so that they make one stream.

    before                                  after
    rgb[3 * x] = r;                         p = &rgb[3 * x];  p[0] = r;
    rgb[3 * x + 1] = g;                     p[1] = g;

Their indices differ by a constant, modulo 2**32. Both accesses are made, and within one object, which is smaller than
2**31 bytes. So that constant is the true distance between them.
"""

from __future__ import annotations

from collections import defaultdict

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.vectorize.memory import CellMemory, Storage, constant_offset, terms_of

_FARTHEST = 32  # bytes; accesses that are further apart are more likely to be in different rows than in one cell


def join_fields(cell: Function, memory: CellMemory) -> bool:
    """Returns whether the cell changed."""
    written = [write.origin for write in memory.writes if write.within(Storage.ALLOCATION, Storage.LOOSE)]
    origins = {origin for origin in written if origin and written.count(origin) > 1}
    if not origins:
        return False
    flow, moves = Flow(cell), dict[Instruction, tuple[Value, int]]()
    leaders: defaultdict[object, list[tuple[Value, int, Block]]] = defaultdict(list)
    for block in flow.order:
        for access in filter(None, map(memory.accesses.get, block.instructions)):
            if access.origin not in origins:
                continue
            terms = terms_of(access.address)
            offset = terms.pop(None, 0)
            earlier = leaders[frozenset(terms.items()), flow.loop_of.get(block)]
            near = (each for each in earlier if abs(offset - each[1]) <= _FARTHEST and flow.dominates(each[2], block))
            if not (leader := next(near, None)):
                earlier.append((access.address, offset, block))
            elif constant_offset(leader[0])[0] is not constant_offset(access.address)[0]:
                moves[access.instruction] = leader[0], offset - leader[1]

    def rule(builder: Builder, old: Instruction) -> Value:
        if old in moves:
            address, distance = moves[old]
            old.address = builder.offset(address, Int(memory.layout.index, distance))
        return builder.emit(old)

    if moves:
        rewrite(memory.module, cell, rule)
        remove_unused(cell)
    return bool(moves)
