"""Turns a colour into bytes before its paths meet, if all paths but one bring a colour that is the same for each cell.

    before                                  after
    if (low) c = first;                     if (low) p = convert_uchar4(first);     (once for the row)
    else     c = mix(a, b, t);              else     p = convert_uchar4(mix(a, b, t));
    p = convert_uchar4(c);

Each path computes what it did before, but the lanes then choose between whole pixels, and not between sixteen bytes.
"""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.compiler.ir.code import Block, Function, Instruction, Users
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure, remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.types import I8
from rsbuild.compiler.ir.values import Constant, Value
from rsbuild.compiler.vectorize.dataflow import varying_values

_LONGEST = 12  # instructions from a colour to its bytes


def cast_before_joining(module: Module, cell: Function) -> None:
    joins = [(b, phi) for b in cell.blocks for phi in b.phis if phi.type.is_vector and phi.type.is_float]
    if not joins:
        return
    flow, varying = Flow(cell), varying_values(cell)
    for block, phi in joins:
        is_plain = not any(part in flow.loop_of for part in (block, *phi.blocks)) and len(set(phi.blocks)) > 1
        if is_plain and sum(value in varying for value in phi.operands) <= 1:
            steps = _way_to_bytes(phi, block, cell.users())
            if steps:
                _move_up(module, cell, block, phi, steps)


def _way_to_bytes(phi: Instruction, block: Block, users: Users) -> list[Instruction]:
    """The instructions that make bytes of the phi and constants alone, if nothing else needs what they compute."""
    steps: list[Instruction] = []
    known: set[Value] = {phi}
    for step in block.instructions:
        operands = [operand for operand in step.operands if not isinstance(operand, Constant)]
        if is_pure(step) and not step.op.is_division and operands and known.issuperset(operands):
            steps.append(step)
            if step.type.scalar is I8:
                is_private = all(user in steps or user.op.is_debug for value in known for user in users[value])
                return steps if is_private and len(steps) <= _LONGEST else []
            known.add(step)
    return []


def _move_up(module: Module, cell: Function, block: Block, phi: Instruction, steps: Sequence[Instruction]) -> None:
    pixels: dict[Block, Value] = {}
    for colour, source in phi.incoming:
        copies: dict[Value, Value] = {phi: colour}
        with inserting(module, cell, source, before=source.terminator) as builder:
            for step in steps:
                copies[step] = builder.emit(step.copy_with(copies))
        pixels.setdefault(source, copies[steps[-1]])
    chosen = Instruction(Op.PHI, steps[-1].type, [pixels[source] for source in phi.blocks], blocks=phi.blocks)
    block.instructions.insert(0, chosen)
    cell.substitute({steps[-1]: chosen})
    remove_unused(cell)
