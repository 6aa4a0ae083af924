"""Adds up a loop's bytes in 16 bits, and moves that part to the real sum before it can overflow.

    before                                  after
    for (...)                               for (...) {
        sum += byte;                            if (++rounds % 256 == 0) { sum += part; part = 0; }
                                                part += byte;
                                            }
                                            sum += part;

256 bytes come to less than 2**16. Nothing else in the loop may read the sum, as there it now lacks the part.
"""

from __future__ import annotations

from typing import NamedTuple

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction, Users
from rsbuild.compiler.ir.graph import Flow, Loop
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.types import I8, I16, I32
from rsbuild.compiler.ir.values import Value, i32, zero
from rsbuild.compiler.vectorize.dataflow import cell_data
from rsbuild.compiler.vectorize.prepare.pixels import field_of

_ROUNDS = 256


class _Sum(NamedTuple):
    phi: Instruction
    addition: Instruction
    byte: Instruction  # extended to 32 bits
    results: list[Instruction]  # the phis by which it leaves the loop


def sum_in_shorts(module: Module, function: Function) -> None:
    if not any(phi.type.scalar is I32 and _byte_added(phi) for phi in function.find(Op.PHI)):
        return
    flow, users, data = Flow(function), function.users(), cell_data(function)
    for loop in flow.loops:
        is_innermost = all(flow.loop_of.get(block) is loop for block in loop.blocks)
        sums = [found for phi in loop.header.phis if phi in data and (found := _as_sum(phi, loop, users))]
        if is_innermost and sums:
            _split(module, function, loop, sums)


def _byte_added(phi: Instruction) -> tuple[Instruction, Instruction] | None:
    """An operand that is the phi plus a byte, and that byte."""
    for addition in phi.operands:
        if isinstance(addition, Instruction) and addition.op is Op.ADD and phi in addition.operands:
            byte = addition.right if addition.left is phi else addition.left
            if isinstance(byte, Instruction) and _is_byte(byte):
                return addition, byte
    return None


def _is_byte(value: Instruction) -> bool:
    field = field_of(value)
    return field.bits == I8.bits if field else value.op is Op.ZEXT and value.source.type.scalar is I8


def _as_sum(phi: Instruction, loop: Loop, users: Users) -> _Sum | None:
    found, ends = _byte_added(phi), loop.start_and_next(phi)
    if phi.type.scalar is not I32 or not found or not ends or [ends[1]] != users[phi] or ends[1] is not found[0]:
        return None
    results = [user for user in users[found[0]] if user is not phi]
    leaving = {result for _, target in loop.exits() for result in target.phis if len(result.blocks) == 1}
    return _Sum(phi, *found, results) if leaving.issuperset(results) else None


def _split(module: Module, function: Function, loop: Loop, sums: list[_Sum]) -> None:
    header, latch = loop.header, loop.latches[0]
    flush, rest = _cut_after_phis(function, header)
    latch = rest if latch is header else latch
    sources = sums[0].phi.blocks

    def carried(start: Value) -> Instruction:
        """A phi of the header, whose value on the way back is yet to be set."""
        header.instructions.insert(0, phi := Instruction(Op.PHI, start.type, [start, start], blocks=sources))
        return phi

    def joined(kept: Value, flushed: Value) -> Instruction:
        rest.instructions.insert(0, phi := Instruction(Op.PHI, kept.type, [kept, flushed], blocks=[header, flush]))
        return phi

    back, flushing, rounds = sources.index(latch), Builder(module, function, flush), carried(i32(0))
    with inserting(module, function, latch, latch.terminator) as builder:
        rounds.operands[back] = builder.op(Op.ADD, rounds, 1)
    for phi, addition, byte, results in sums:
        part = carried(zero(phi.type.with_scalar(I16)))
        total = joined(phi, flushing.op(Op.ADD, phi, flushing.resize(part, I32)))
        phi.operands[phi.blocks.index(latch)] = total
        kept = joined(part, zero(part.type))
        block = function.block_of(addition)
        with inserting(module, function, block, addition) as builder:
            short = builder.resize(byte.source if byte.op is Op.ZEXT else byte, I16)
            part.operands[back] = builder.op(Op.ADD, kept, short)
        block.instructions.remove(addition)
        for result in results:
            _add_up(module, function, result, total, part.operands[back])
    flushing.jump(rest)
    testing = Builder(module, function, header)
    in_period = testing.op(Op.AND, rounds, _ROUNDS - 1)
    testing.branch(testing.compare(Predicate.EQ, in_period, _ROUNDS - 1), flush, rest, likely=False)


def _cut_after_phis(function: Function, header: Block) -> tuple[Block, Block]:
    """Returns a new empty block, and one with all but the header's phis."""
    count, position = len(header.phis), function.blocks.index(header) + 1
    function.blocks[position:position] = flush, rest = Block("flush"), Block()
    header.instructions, rest.instructions = header.instructions[:count], header.instructions[count:]
    for successor in rest.successors:
        successor.replace_source(header, rest)
    return flush, rest


def _add_up(module: Module, function: Function, result: Instruction, total: Value, part: Value) -> None:
    """Puts the sum of the two in the place of a phi after the loop."""
    block = function.block_of(result)
    phis = [Instruction(Op.PHI, value.type, [value], blocks=result.blocks) for value in (total, part)]
    block.instructions.remove(result)
    block.instructions[:0] = phis
    with inserting(module, function, block, block.instructions[len(block.phis)]) as builder:
        whole = builder.op(Op.ADD, phis[0], builder.resize(phis[1], I32))
    function.substitute({result: whole})
