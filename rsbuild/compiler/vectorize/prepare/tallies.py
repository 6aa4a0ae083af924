"""Keeps totals in fewer or narrower lanes than the script's variables have.

    before                                  in each cell            at the end of the row
    if (c) { sum += y; top = min(top, y);   if (c) count++;         sum += count * y;  n += count;
             n++; }                                                 if (count) top = min(top, y);
    least = min(least, byte + byte);        the same in 16 bits     if (it has changed) least = min(least, it);

An amount that is the same all through the row only has to be counted. A row has fewer than 2**31 cells, so a count
outside any loop cannot wrap. An extreme of shorts is a short, and none of them can be mistaken for the starting value.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rsbuild.compiler.ir.code import Block, Function, Instruction, Users
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.types import I16, I32
from rsbuild.compiler.ir.values import Argument, Int, Value, i32
from rsbuild.compiler.vectorize.prepare.ranges import Ranges
from rsbuild.compiler.vectorize.prepare.total import Total

_SIGNED, _UNSIGNED = (Intrinsic.SMIN, Intrinsic.SMAX), (Intrinsic.UMIN, Intrinsic.UMAX)
_GREATEST = 2**15 - 2  # in size, of a short that is no starting value


class _Update(NamedTuple):
    """`if (condition == wanted) total = combine(total, amount)`, as a total's only load and only store."""

    block: Block
    condition: Value | None
    wanted: bool
    amount: Value
    store: Instruction


def shrink_totals(module: Module, function: Function, totals: Sequence[Total]) -> list[Total]:
    """Returns the totals as they now are. Those that are counted under one condition share a slot."""
    users, flow, ranges = function.users(), Flow(function), Ranges(function)
    blocks = {i: block for block in flow.order if block not in flow.loop_of for i in block.instructions}
    counters: dict[tuple[object, ...], Instruction] = {}
    results = []
    for total in totals:
        update = _update_of(total, users, blocks)
        if update and isinstance(update.amount, Argument | Int) and update.amount is not function.arguments[0]:
            slot = counters.setdefault((update.block, update.condition, update.wanted), total.slot)
            if slot is total.slot:
                _rewrite(module, function, update, replace(total, kind=Op.ADD), i32(1))
            else:
                update.block.instructions.remove(update.store)
            results.append(replace(total, slot=slot, counted=update.amount))
        elif update and (short := _short_behind(update.amount, total, ranges)):
            total.slot.element = I16
            results.append(replace(total, type=I16, stored_type=total.type))
            _rewrite(module, function, update, results[-1], short)
        else:
            results.append(total)
    remove_unused(function, kept={total.origin for total in totals})
    return results


def _update_of(total: Total, users: Users, blocks: Mapping[Instruction, Block]) -> _Update | None:
    accesses = users[total.slot]
    is_plain = total.type is I32 and not total.stored_type and total.kind in (Op.ADD, *_SIGNED, *_UNSIGNED)
    if not is_plain or [access.op for access in accesses] != [Op.LOAD, Op.STORE] or accesses[1] not in blocks:
        return None
    (old, store), condition, wanted = accesses, None, True
    new = store.stored_value
    if isinstance(new, Instruction) and new.op is Op.SELECT and old in new.choices:
        condition, wanted = new.condition, new.if_false is old
        new = new.if_true if wanted else new.if_false
    if not isinstance(new, Instruction) or new.operation is not total.kind or old not in (new.left, new.right):
        return None
    return _Update(blocks[store], condition, wanted, new.right if new.left is old else new.left, store)


def _short_behind(amount: Value, total: Total, ranges: Ranges) -> Value | None:
    """The 16-bit form of a candidate for an extreme, if the cell has one."""
    if total.kind is Op.ADD or not isinstance(amount, Instruction) or amount.op not in (Op.ZEXT, Op.SEXT):
        return None
    fits = ranges.fits(amount, -_GREATEST if total.kind in _SIGNED else 0, _GREATEST)
    return amount.source if fits and amount.source.type is I16 else None


def _rewrite(module: Module, function: Function, update: _Update, total: Total, amount: Value) -> None:
    with inserting(module, function, update.block, update.store) as builder:
        old = builder.load(total.type, total.slot)
        new = total.combine(builder, old, amount)
        choices = (new, old) if update.wanted else (old, new)
        update.store.operands[0] = builder.select(update.condition, *choices) if update.condition else new
    update.store.align = 0
