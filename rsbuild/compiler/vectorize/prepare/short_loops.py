"""Writes out the few rounds of a loop that reads the sums which it adds to, so that each sum has a fixed place.

    before                                  after
    for (i = 0; i < 2; i++)                 if (sums[0] < cap) rsAtomicAdd(&sums[0], f(0));
        if (sums[i] < cap)                  if (sums[1] < cap) rsAtomicAdd(&sums[1], f(1));
            rsAtomicAdd(&sums[i], f(i));

`capped_sums.py` needs that. LLVM finds such a loop too long, as it reloads every global after each atomic operation.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow, Loop
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate, Update
from rsbuild.compiler.ir.values import Int, Value

_MOST_ROUNDS = 9
_LARGEST_RESULT = 1000  # instructions


def write_out_short_loops(module: Module, cell: Function) -> None:
    additions = [atomic for atomic in cell.find(Op.ATOMICRMW) if atomic.update is Update.ADD]
    read = {load.address for load in cell.find(Op.LOAD)} if additions else set()
    tested = {addition for addition in additions if addition.address in read}
    for loop in Flow(cell).loops if tested else ():
        code = [i for block in loop.blocks for i in block.instructions]
        rounds = _count_rounds(loop) if not tested.isdisjoint(code) else 0
        if 0 < rounds * len(code) <= _LARGEST_RESULT and _is_plain(loop, cell):
            _write_out(module, cell, loop, rounds)
            return  # as the other loops may have moved


def _count_rounds(loop: Loop) -> int:
    """The rounds of a loop that ends when a counter reaches a constant; 0 if it is another, or has many."""
    branch = loop.latches[0].terminator
    test = branch.operands[0] if branch.op is Op.BR and branch.operands else None
    if not isinstance(test, Instruction) or test.op is not Op.ICMP or not isinstance(test.right, Int):
        return 0
    if (test.predicate if branch.blocks[0] is loop.header else test.predicate.negated) is not Predicate.NE:
        return 0
    for phi in loop.header.phis:
        start, following = loop.start_and_next(phi) or (None, None)
        is_step = isinstance(following, Instruction) and following.op is Op.ADD and following.left is phi
        step = following.right if isinstance(following, Instruction) and is_step else None
        if test.left is following and isinstance(start, Int) and isinstance(step, Int):
            ends = (n for n in range(1, _MOST_ROUNDS + 1) if start.value + n * step.value == test.right.value)
            return next(ends, 0) if step.value else 0
    return 0


def _is_plain(loop: Loop, cell: Function) -> bool:
    """Whether the loop has no other within it, and only its last test leaves it, with no value."""
    flow, users = Flow(cell), cell.users()
    inside = {i for block in loop.blocks for i in block.instructions}
    exits = loop.exits()
    if len(exits) != 1 or loop.latches != [exits[0][0]] or exits[0][1].phis:
        return False
    is_innermost = all(flow.loop_of[block].header is loop.header for block in loop.blocks)
    is_simple = is_innermost and all(loop.start_and_next(phi) for phi in loop.header.phis)
    return is_simple and all(inside.issuperset(users[i]) for i in inside)


def _write_out(module: Module, cell: Function, loop: Loop, rounds: int) -> None:
    ((latch, after),) = loop.exits()
    copies = [{block: Block() for block in loop.blocks} for _ in range(rounds)]
    starts = [*(blocks[loop.header] for blocks in copies), after]
    carried = {phi: ends for phi in loop.header.phis if (ends := loop.start_and_next(phi))}
    values: dict[Value, Value] = {phi: start for phi, (start, _) in carried.items()}
    for blocks, following in zip(copies, starts[1:], strict=True):
        for block, copy in blocks.items():
            builder = Numbering(module, cell, copy)
            for old in block.instructions:
                if old is latch.terminator:
                    builder.jump(following)
                elif old not in carried:
                    new = old.copy_with(values)
                    new.blocks = [blocks[each] for each in old.blocks]
                    values[old] = builder.emit(new)
        values = {phi: values.get(value, value) for phi, (_, value) in carried.items()}
    at = cell.blocks.index(loop.header)
    cell.blocks[at:at] = [copy for blocks in copies for copy in blocks.values()]
    cell.blocks = [block for block in cell.blocks if block not in loop.blocks]
    for block in cell.blocks:
        block.redirect(loop.header, starts[0])
    remove_unused(cell)
