"""Keeps a count of 64 bits in lanes of 32, which halves its registers and lets a mask be added to it as it is.

    before                                  after
    if (valid) total->readings++;           if (valid) own[lane]++;     with `own` of 32 bits

A row has fewer than 2**31 cells, so lanes cannot overflow, even together, if each cell adds at most 1.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rsbuild.compiler.ir.code import Function, Instruction, Users
from rsbuild.compiler.ir.graph import Flow, reverse_postorder
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I1, I32, I64
from rsbuild.compiler.ir.values import Int, Value, i32
from rsbuild.compiler.vectorize.prepare.total import Total


def count_in_words(function: Function, totals: Sequence[Total]) -> list[Total]:
    """Returns the totals as they now are."""
    wide = {total for total in totals if total.type is I64 and total.kind is Op.ADD}
    if not wide or Flow(function).loops:
        return list(totals)
    users = function.users()
    return [_narrowed(total, users) if total in wide else total for total in totals]


def _is_flag(value: Value) -> bool:
    return isinstance(value, Instruction) and value.op is Op.ZEXT and value.source.type is I1


def _narrowed(total: Total, users: Users) -> Total:
    def onwards(value: Instruction) -> list[Instruction]:
        return [user for user in users[value] if user.op is not Op.STORE]

    # Its loads, and what leads from them to its stores. `reductions.py` has shown that nothing else uses these.
    chain = reverse_postorder(total.slot, onwards)[1:]
    steps = [link for link in chain if link.op not in (Op.LOAD, Op.SELECT, Op.PHI)]
    if [step.op for step in steps] != [Op.ADD]:
        return total
    (step,) = steps
    position = 1 if step.left in chain else 0
    amount = step.operands[position]
    if amount == Int(I64, 1):
        step.operands[position] = i32(1)
    elif _is_flag(amount) and users[amount] == [step]:
        step.operands[position].type = I32
    else:
        return total
    for link in chain:
        link.type = I32
    total.slot.element = I32
    return replace(total, type=I32, stored_type=I64)
