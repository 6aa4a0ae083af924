"""Finds out that a polynomial of a byte is itself a byte, by trying all 256, and masks it so that `Ranges` can tell.

    before                                  after
    t * t * (768 - 2 * t) >> 16             (t * t * (768 - 2 * t) >> 16) & 255

Bounds that take each factor by itself give 762 for that easing curve, and so keep the blends that it weighs in 32 bits.
The mask changes none of the 256 results.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.prepare.evaluate import Column, evaluate
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX
from rsbuild.compiler.vectorize.prepare.ranges import Ranges


def bound_polynomials(module: Module, function: Function) -> None:
    ranges, found = Ranges(), list[Instruction]()
    squared = dict.fromkeys(i.left for i in function.find(Op.MUL) if i.left is i.right and i.type is I32)
    for byte in (value for value in squared if ranges.fits(value, 0, BYTE_MAX)):
        columns: dict[Value, Column] = {byte: range(BYTE_MAX + 1)}
        for step in function.find(Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.LSHR, Op.ASHR):
            if step.type is I32 and step is not byte and (column := evaluate(step, columns)):
                columns[step] = column
                is_byte = step.op in (Op.LSHR, Op.ASHR) and min(column) >= 0 and max(column) <= BYTE_MAX
                if is_byte and not ranges.fits(step, 0, BYTE_MAX):
                    found.append(step)

    def rule(builder: Builder, old: Instruction) -> Value:
        return builder.op(Op.AND, builder.emit(old.copy(old.operands)), BYTE_MAX)

    rewrite(module, function, rule, only=found)
