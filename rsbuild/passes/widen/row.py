"""Builds the widened row: the loop over chunks, and the calls to the scalar loop for whatever it leaves."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

from rsbuild.abi import MAX_ALLOCATION_BYTES
from rsbuild.ir.builder import Builder
from rsbuild.ir.code import Block, Function
from rsbuild.ir.numbering import remove_unused
from rsbuild.ir.types import I32, VOID, Type
from rsbuild.ir.values import Value, i32
from rsbuild.passes.widen.emit import Emitter
from rsbuild.passes.widen.guards import Guards
from rsbuild.passes.widen.lanes import Lanes, Variable
from rsbuild.passes.widen.masks import split_masks
from rsbuild.passes.widen.plan import Plan
from rsbuild.passes.widen.reductions import Total
from rsbuild.passes.widen.shapes import Stage
from rsbuild.passes.widen.tallies import SHORTEST_ROW
from rsbuild.target import Target

_LONGEST_DETOUR = 64  # cells done by the scalar loop between two attempts, when bets keep being lost


def build_row(
    name: str,
    scalar: Function,
    plan: Plan,
    totals: Sequence[Total],
    mask_type: Type,
    target: Target,
    *,
    fallback_is_wide: bool = False,
) -> Function:
    cell, width = plan.shapes.cell, plan.shapes.cell.width
    start, stop, *shared = arguments = [copy(argument) for argument in scalar.arguments]
    for argument in arguments:
        argument.attributes = []
    function = Function(name, VOID, arguments, "internal")
    function.attributes = ["nounwind"]
    outer = Builder(cell.memory.module, function)
    lanes = Lanes(plan.shapes, function, mask_type)
    guards = Guards(lanes, plan, start, stop)
    row, chunk, body = (lanes.builders[stage] for stage in Stage)
    blocks = {stage: builder.block for stage, builder in lanes.builders.items()}
    more, finish, rest = Block("more"), Block("finish"), Block("rest")

    position, detour = Variable(outer, I32, mask_type), Variable(outer, I32, mask_type)
    kept = [Variable(outer, lanes.wide(total.type), mask_type) for total in totals]
    position.set(start)
    detour.set(shortest := i32(width if fallback_is_wide else 1))
    for total, variable in zip(totals, kept, strict=True):
        variable.set(lanes.repeat(total.identity, outer))
    last = outer.op("sub", stop, width)  # the last x at which a chunk can start
    fits = outer.op("and", outer.compare("ule", start, last), outer.compare("ule", last, MAX_ALLOCATION_BYTES))
    if plan.tallies:
        fits = outer.op("and", fits, outer.compare("uge", outer.op("sub", stop, start), SHORTEST_ROW))
    outer.branch(fits, blocks[Stage.ROW], rest)

    for builder in (row, chunk, body):
        builder.enter(builder.block)
    x = chunk.load(I32, position.slot)
    lanes.scalars.update(zip(cell.function.arguments, [x, *shared], strict=True))
    emitter = Emitter(lanes, plan, guards, target)
    emitter.prepare()
    for total, variable in zip(totals, kept, strict=True):  # a lost bet must leave them as they were
        body.store(body.load(variable.type, variable.slot), lanes.scalar(total.slot), 1)
    tables = [tally.open(row) for tally in plan.tallies]
    emitter.run(tables)
    guards.settle(Stage.ROW, blocks[Stage.CHUNK], rest)
    guards.settle(Stage.CHUNK, blocks[Stage.BODY], guards.lost)

    outer.block = body.block
    for total, variable in zip(totals, kept, strict=True):
        variable.set(outer.load(variable.type, lanes.scalar(total.slot), 1))
    position.set(outer.op("add", x, width, "nuw", "nsw"))
    detour.set(shortest)
    outer.branch(outer.compare("ule", position.get(), last), blocks[Stage.CHUNK], finish, likely=True)

    if guards.can_lose:  # go on to the next multiple of a step that doubles each time
        outer.enter(guards.lost)
        step = detour.get()
        resume = outer.intrinsic("umin", I32, [outer.op("add", outer.op("or", x, outer.op("sub", step, 1)), 1), stop])
        outer.call(scalar, [x, resume, *shared])
        position.set(resume)
        detour.set(outer.intrinsic("umin", I32, [outer.op("shl", step, 1), i32(_LONGEST_DETOUR)]))
        outer.jump(more)
        outer.enter(more)
        outer.branch(outer.compare("ule", position.get(), last), blocks[Stage.CHUNK], finish)

    outer.enter(finish)
    for total, variable in zip(totals, kept, strict=True):
        total.deposit(outer, _across_lanes(outer, total, variable.get()))
    for tally, table in zip(plan.tallies, tables, strict=True):
        tally.close(outer, table, lanes.scalar(tally.pointer))
    outer.jump(rest)
    outer.enter(rest)
    with outer.when(outer.compare("ult", resume := position.get(), stop)):
        outer.call(scalar, [resume, stop, *shared])
    outer.ret()
    remove_unused(function)
    split_masks(cell.memory.module, function, target)
    return function


def _across_lanes(builder: Builder, total: Total, vector: Value) -> Value:
    while vector.type.count > total.type.lanes:
        half = vector.type.count // 2
        vector = total.combine(
            builder, builder.shuffle(vector, range(half)), builder.shuffle(vector, range(half, 2 * half))
        )
    return vector if total.type.is_vector else builder.extract(vector, 0)
