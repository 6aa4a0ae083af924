"""Tests a loop's limit on its rounds, which is the same for all cells, apart from what each cell has found.

    before                                  after
    %more = and %small, (%i < %most)        if (!(%i < %most)) leave, with %why = false
    if (!%more) leave                       if (!%small) leave, with %why = true
    %why = phi [%i < %most]

LLVM joins the two tests of `while (small && i < most)`. The limit would then be spread over the lanes in each round,
and noted for those that leave. Apart, it is an ordinary branch. Each cell leaves in the same round as before.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow, Loop
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I1, VOID
from rsbuild.compiler.ir.values import FALSE, TRUE, Value
from rsbuild.compiler.vectorize.dataflow import varying_values


def split_round_limits(function: Function) -> None:
    joined = [branch for branch in function.find(Op.BR) if branch.operands and _parts(branch.condition)]
    if not joined or not (loops := Flow(function).loops):
        return
    varying = varying_values(function)
    for loop in loops:
        if len(exits := loop.exits()) != 1:
            continue
        ((source, target),) = exits
        if source.terminator not in joined or source.successors != [loop.header, target]:
            continue
        parts = _parts(source.terminator.condition)
        for limit, finding in (parts, parts[::-1]):
            is_limit = isinstance(limit, Instruction) and limit.op is Op.ICMP and limit not in varying
            if is_limit and finding in varying and target not in loop.blocks:
                _split(function, loop, source, limit, finding)


def _parts(test: Value) -> list[Value]:
    """The two sides of `a & b`, which LLVM also writes as `a ? b : false`."""
    if not isinstance(test, Instruction) or test.type is not I1:
        return []
    return test.operands[:2] if test.op is Op.AND or (test.op is Op.SELECT and test.if_false == FALSE) else []


def _split(function: Function, loop: Loop, source: Block, limit: Value, finding: Value) -> None:
    (header, target), second, spent, found = source.successors, Block(), Block(), Block()
    source.instructions[-1] = Instruction(Op.BR, VOID, [limit], blocks=[second, spent])
    second.instructions.append(Instruction(Op.BR, VOID, [finding], blocks=[header, found]))
    loop.header.replace_source(source, second)
    for phi in target.phis:
        position = phi.blocks.index(source)
        value, _ = phi.operands.pop(position), phi.blocks.pop(position)
        for way, before, outcome in ((spent, source, FALSE), (found, second, TRUE)):
            own = outcome if value is limit else value
            if isinstance(own, Instruction):  # it may leave its loop only through a phi
                way.instructions.append(own := Instruction(Op.PHI, phi.type, [value], blocks=[before]))
            phi.operands.append(own)
            phi.blocks.append(way)
    for way in (spent, found):
        way.instructions.append(Instruction(Op.BR, VOID, blocks=[target]))
    after = function.blocks.index(source) + 1
    function.blocks[after:after] = [second, spent, found]
