"""Guesses the length of a copy that only the runtime knows, so that it can become plain loads and stores.

    before                                  after
    uchar4 pixel = ...;                     expect(the cells of `a` have 4 bytes);
    rsSetElementAt(a, &pixel, x, y);        memcpy(the cell's address, &pixel, 4);

The untyped `rsSetElementAt` copies as many bytes as the allocation's cells have. That is nearly always the size of the
variable or cell that it is given. If it is not, `expect` sends the cells to the scalar row.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import COPIES
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.pointers import origins
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.tags import Tags
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.passes.rows import Purpose

_USUAL_CELL = 4  # bytes


def guess_copy_lengths(module: Module, cell: Function) -> None:
    tags = Tags(module)

    def is_untyped(instruction: Instruction) -> bool:
        length = instruction.arguments[2] if instruction.intrinsic in COPIES else None
        return isinstance(length, Instruction) and length.op is Op.LOAD and tags.is_header(length)

    def rule(builder: Builder, old: Instruction) -> Value:
        if is_untyped(old):
            _, source, length, _ = old.arguments
            guess = old.operands[2] = Int(length.type, _likely_length(source, Layout(module)))
            builder.expect(builder.compare(Predicate.EQ, length, guess))
        return builder.emit(old)

    if any(map(is_untyped, cell.instructions())):
        rewrite(module, cell, rule)


def _likely_length(source: Value, layout: Layout) -> int:
    if isinstance(source, Instruction) and source.op is Op.ALLOCA and source.element.kind != "array":
        return layout.size(source.element)
    return Purpose.of(origins(source)[0]).cell_size or _USUAL_CELL
