"""Adds up the terms of an integer sum that have the same weight, and multiplies once, as a symmetric stencil invites.

    before                                  after
    %s = %a * 3 + %b * 5 - %c * 3           %s = (%a - %c) * 3 + %b * 5

Integer arithmetic wraps round, so any order gives the same bits.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction, Users
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Constant, Value, constant
from rsbuild.compiler.vectorize.dataflow import cell_data
from rsbuild.compiler.vectorize.prepare.pixels import applied

_LEAST_SAVING = 2  # multiplications


def group_weights(module: Module, function: Function) -> None:
    if sum(isinstance(product.right, Constant) for product in function.find(Op.MUL, Op.SHL)) <= _LEAST_SAVING:
        return
    users, data = function.users(), cell_data(function)
    chosen: dict[Instruction, dict[int, list[tuple[Value, int]]]] = {}
    for block in function.blocks:
        sums = {i for i in block.instructions if i.op in (Op.ADD, Op.SUB) and i.type.scalar is I32 and i in data}
        inner = {i for i in sums if len(users[i]) == 1 and users[i][0] in sums}
        for root in sums - inner:
            groups = _groups(root, inner, users)
            if sum(len(terms) - 1 for size, terms in groups.items() if size != 1) >= _LEAST_SAVING:
                chosen[root] = groups

    def rule(builder: Builder, old: Instruction) -> Value | None:
        if old not in chosen:
            builder.block.instructions.append(old)
            return None
        products = [(builder.op(Op.MUL, _sum(builder, terms), size), 1) for size, terms in chosen[old].items()]
        return _sum(builder, products)

    if chosen:
        rewrite(module, function, rule, Numbering)
        remove_unused(function)


def _groups(root: Instruction, inner: set[Instruction], users: Users) -> dict[int, list[tuple[Value, int]]]:
    """The terms of a sum, each with a sign, by the size of their weights."""
    groups, pending = defaultdict(list), list[tuple[Value, int]]([(root, 1)])
    while pending:
        term, sign = pending.pop()
        if isinstance(term, Instruction) and (term is root or term in inner):
            pending += [(term.right, sign if term.op is Op.ADD else -sign), (term.left, sign)]
            continue
        shifted = applied(term, Op.SHL)
        product = (shifted[0], 2 ** (shifted[1] % I32.bits)) if shifted else applied(term, Op.MUL)
        value, weight = product if product and len(users[term]) == 1 else (term, 1)
        groups[abs(weight)].append((value, sign if weight > 0 else -sign))
    return groups


def _sum(builder: Builder, terms: Sequence[tuple[Value, int]]) -> Value:
    total: Value = constant(terms[0][0].type, 0)
    for value, sign in sorted(terms, key=lambda term: -term[1]):
        total = builder.op(Op.ADD if sign > 0 else Op.SUB, total, value)
    return total
