"""Gives each way out of a loop a block of its own, where one of them hands on the loop's counter.

    before                                  after
    end: r = phi [i, found], [0, spent]     found.out: j = phi [i, found]
                                            spent.out: k = phi [0, spent]
                                            end: r = phi [j, found.out], [k, spent.out]

`emit/loop_exits.py` can then work out `j` after the loop. Each cell takes the same path as before, with one more jump.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.counters import steps_by_constant
from rsbuild.compiler.ir.graph import Flow, Loop
from rsbuild.compiler.ir.numbering import split_constant
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I32, VOID


def separate_exits(function: Function) -> None:
    if not any(_is_int_counter(phi) for phi in function.find(Op.PHI)):
        return
    flow = Flow(function)
    for loop in flow.loops:
        for target in dict.fromkeys(target for _, target in loop.exits()):
            sources = flow.predecessors.get(target, [])
            is_own = all(flow.loop_of.get(s) is loop and s.successors.count(target) == 1 for s in sources)
            if is_own and any(_mixes_counter(phi, loop) for phi in target.phis):
                for source in sources:
                    _split_edge(function, source, target)


def _mixes_counter(phi: Instruction, loop: Loop) -> bool:
    ways = set(map(split_constant, phi.operands))
    counters = set(filter(_is_int_counter, loop.header.phis))
    return len(ways) > 1 and any(value in counters for value, _ in ways)


def _is_int_counter(phi: Instruction) -> bool:
    return phi.type is I32 and steps_by_constant(phi)


def _split_edge(function: Function, source: Block, target: Block) -> None:
    between = Block()
    for phi in target.phis:
        position = phi.blocks.index(source)
        phi.blocks[position] = between
        if isinstance(value := phi.operands[position], Instruction):  # it may leave its loop only through a phi
            phi.operands[position] = own = Instruction(Op.PHI, phi.type, [value], blocks=[source])
            between.instructions.append(own)
    between.instructions.append(Instruction(Op.BR, VOID, blocks=[target]))
    source.redirect(target, between)
    function.blocks.insert(function.blocks.index(target), between)
