"""Sorts small tags in the place of large values, where comparisons of short keys move those about many times.

    before                                      after
    if (key[j] < key[i])                        if (key[j] < key[i])
        swap(pixel[i], pixel[j]);                   swap(tag[i], tag[j]);           which start as 0, 1, 2, ...
    return pixel[4];                            return the pixel whose number is tag[4];

A tag has 16 bits, as the keys do, so a register holds twice as many and no mask has to be extended. The same selects
move the tags as moved the values, so each tag is the number of the value that would have stood there.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.graph import reachable
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I16, I32
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.vectorize.dataflow import webs

_FEWEST_SELECTS = 8
_MOST_TAGS = 2**I16.bits


def sort_tags(module: Module, function: Function) -> None:
    selects = [instruction for instruction in function.find(Op.SELECT) if _moves_payload(instruction)]
    if len(selects) < _FEWEST_SELECTS:
        return
    users, members = function.users(), set[Value](selects)
    moves = [i for i in function.find(Op.SELECT, Op.FREEZE) if (i.source if i.op is Op.FREEZE else i) in members]
    members.update(moves)
    for web in webs(moves, members.__contains__):
        inside = set(web)
        payloads = list(dict.fromkeys(value for move in web for value in _moved(move) if value not in inside))
        results = {move: _origins(move, inside) for move in web if not inside.issuperset(users[move])}
        choices = sum(len(origins) - 1 for origins in results.values())  # that it takes to look the tags up
        if 2 * choices < sum(move.op is Op.SELECT for move in web) and len(payloads) <= _MOST_TAGS:
            _replace(module, function, inside, payloads, results)
            users = function.users()


def _moves_payload(select: Instruction) -> bool:
    if select.type.is_pointer or select.type.lanes * select.type.scalar.bits < I32.bits:
        return False
    test = select.condition
    return isinstance(test, Instruction) and test.op is Op.ICMP and test.left.type is I16


def _moved(move: Instruction) -> list[Value]:
    return move.choices if move.op is Op.SELECT else move.operands


def _origins(result: Instruction, web: set[Instruction]) -> set[Value]:
    """The payloads that can reach a result."""
    reached = reachable(_moved(result), lambda v: _moved(v) if isinstance(v, Instruction) and v in web else ())
    return reached - web


def _replace(
    module: Module,
    function: Function,
    web: set[Instruction],
    payloads: Sequence[Value],
    results: dict[Instruction, set[Value]],
) -> None:
    tags: dict[Value, Value] = {payload: Int(I16, number) for number, payload in enumerate(payloads)}
    tags |= {move: move.copy(move.operands, I16) for move in web}

    def rule(builder: Builder, old: Instruction) -> Value | None:
        tag = tags[old]
        assert isinstance(tag, Instruction)
        tag.operands[-len(_moved(old)) :] = [tags[value] for value in _moved(old)]
        tag.flags = ()
        builder.emit(tag)
        if old not in results:
            return None
        candidates = {number: payload for number, payload in enumerate(payloads) if payload in results[old]}
        return builder.unary(Op.FREEZE, _look_up(builder, builder.resize(tag, I32), candidates))

    rewrite(module, function, rule, only=web)
    remove_unused(function)


def _look_up(builder: Builder, tag: Value, candidates: dict[int, Value]) -> Value:
    """Each bit of the tag halves the candidates, from the lowest bit up."""
    bit = 1
    while len(candidates) > 1:
        is_clear = builder.compare(Predicate.EQ, builder.op(Op.AND, tag, bit), 0)
        halved = {}
        for number in range(ceil((max(candidates) + 1) / 2)):
            even, odd = candidates.get(2 * number), candidates.get(2 * number + 1)
            if chosen := builder.select(is_clear, even, odd) if even and odd else even or odd:
                halved[number] = chosen
        candidates, bit = halved, 2 * bit
    (payload,) = candidates.values()
    return payload
