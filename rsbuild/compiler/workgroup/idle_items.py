"""Ends a row after the last work-item that has something of its own to do, as in each step of a tree of sums.

    if (get_local_id(0) < half) sums[id] += sums[id + half];        row(0, local_size)    ->    row(0, half + 1)
    half /= 2;

A work-item is *idle* if its id fails every such test in the region. If nothing else on their way depends on the id, all
idle work-items store the same values in the same places, so the first of them serves for the rest.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import reverse_postorder
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Int, Value, i32
from rsbuild.compiler.passes.rows import GROUP_FUNCTION, find_rows

_SHORT_ROW = 16  # a known width of at most this is worth more than a few skipped work-items
_STRICT = (Predicate.ULT, Predicate.SLT)
_INCLUSIVE = (Predicate.ULE, Predicate.SLE, Predicate.EQ)
_REPEATABLE = (Op.BR, Op.SWITCH, Op.RET, Op.STORE)  # to do these twice with the same operands is to do them once


class _Test(NamedTuple):
    """A branch that only work-items with `x PREDICATE bound` take."""

    predicate: Predicate
    bound: Value
    otherwise: Block


@dataclass(frozen=True)
class _Limit:
    cell: Function
    tests: list[_Test]
    recipe: list[Instruction]  # what the cell computes from the row's parameters alone, the bounds included
    stores: bool  # whether idle work-items do


def skip_idle_items(module: Module) -> None:
    limits = {row.loop.name: limit for row in find_rows(module) if (limit := _find_limit(row.cell))}

    def rule(builder: Builder, old: Instruction) -> Value:
        if old.op is Op.CALL and old.callee in limits:
            _start, width, *shared = old.arguments
            if not isinstance(width, Int) or width.value > _SHORT_ROW:
                old.operands[1] = _items_to_run(builder, limits[old.callee], width, shared)
        return builder.emit(old)

    for function in module.definitions() if limits else ():
        if GROUP_FUNCTION in function.attributes:
            rewrite(module, function, rule)


def _find_limit(cell: Function) -> _Limit | None:
    x, blocks = cell.arguments[0], reverse_postorder(cell.blocks[0], lambda block: block.successors)
    recipe: dict[Instruction, None] = {}

    def is_common(value: Value) -> bool:
        return value in recipe if isinstance(value, Instruction) else value is not x

    for instruction in (i for block in blocks for i in block.instructions):
        if is_pure(instruction) and not instruction.op.is_division and all(map(is_common, instruction.operands)):
            recipe[instruction] = None
    tests = {block: test for block in blocks if (test := _as_test(block, x)) and is_common(test.bound)}
    way = reverse_postorder(blocks[0], lambda block: [tests[block].otherwise] if block in tests else block.successors)
    met = [tests[block] for block in way if block in tests]
    if not met or not _all_do_alike(way, x, {block.terminator for block in tests}):
        return None
    return _Limit(cell, met, list(recipe), any(i.op is Op.STORE for block in way for i in block.instructions))


def _as_test(block: Block, x: Value) -> _Test | None:
    branch = block.terminator
    test = branch.condition if branch.op is Op.BR and branch.operands else None
    if not isinstance(test, Instruction) or test.op is not Op.ICMP:
        return None
    for otherwise, holds in zip(block.successors, (test.predicate.negated, test.predicate), strict=True):
        for own, bound, predicate in ((test.left, test.right, holds), (test.right, test.left, holds.swapped)):
            is_x = own is x or (isinstance(own, Instruction) and own.op in (Op.ZEXT, Op.SEXT) and own.source is x)
            if is_x and predicate in (*_STRICT, *_INCLUSIVE):
                return _Test(predicate, bound, otherwise)
    return None


def _all_do_alike(way: list[Block], x: Value, decided: set[Instruction]) -> bool:
    """Whether all work-items on this way have the same effects. They all go alike at the `decided` branches."""
    alike: set[Value] = set()
    for instruction in (i for block in way for i in block.instructions):
        op, operands = instruction.op, instruction.operands
        if op is Op.PHI:
            operands = [value for value, source in instruction.incoming if source in way]
        is_alike = all(value in alike if isinstance(value, Instruction) else value is not x for value in operands)
        if op is Op.PHI or is_pure(instruction):
            alike.update([instruction] if is_alike else [])
        elif not (op.is_debug or instruction in decided):
            is_harmless = op is Op.LOAD or (op in _REPEATABLE and is_alike)
            if instruction.flags or not is_harmless:  # the flags mark an access that is volatile or atomic
                return False
    return True


def _items_to_run(builder: Builder, limit: _Limit, width: Value, shared: list[Value]) -> Value:
    values: dict[Value, Value] = dict(zip(limit.cell.arguments[1:], shared, strict=True))
    for instruction in limit.recipe:  # the optimiser drops those that no bound needs
        copy = instruction.copy_with(values)
        copy.metadata = {}
        values[instruction] = builder.emit(copy)
    count: Value = i32(0)
    for predicate, bound, _ in limit.tests:
        bound = builder.unary(Op.FREEZE, values.get(bound, bound))  # it may be poison if its test is not reached
        if predicate.is_signed:
            bound = builder.intrinsic("smax", bound.type, [bound, Int(bound.type, 0)])
        busy = builder.resize(builder.intrinsic("umin", bound.type, [bound, builder.resize(width, bound.type)]), I32)
        count = builder.intrinsic("umax", I32, [count, builder.op(Op.ADD, busy, int(predicate in _INCLUSIVE))])
    return builder.intrinsic("umin", I32, [builder.op(Op.ADD, count, int(limit.stores)), width])
