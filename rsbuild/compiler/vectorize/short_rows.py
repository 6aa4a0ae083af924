"""Sends a row that is shorter than a chunk straight to the scalar row.

    expand -> wide row -> scalar row        ->      expand -> scalar row, if stop - start < WIDTH
                                                           -> wide row, otherwise

The wide row would do nothing but pass it on, after saving registers and setting up its stack, which takes as long as
several small cells. This is safe for any length, since the scalar row can do any cells.
"""

from __future__ import annotations

from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import VOID
from rsbuild.compiler.ir.values import Argument
from rsbuild.compiler.passes.debug_lines import adopt_lines
from rsbuild.compiler.passes.rows import Row


def divert_short_rows(module: Module, row: Row, wide: Function, width: int) -> None:
    """`row.loop` is the scalar row by now, and `width` that of the narrowest vector row."""
    expand = module.functions.get(f"{row.name}.expand")
    if not expand:
        return
    start, stop, *_ = arguments = [Argument(argument.type, argument.name) for argument in wide.arguments]
    entrance = Function(f"{row.name}.entrance", VOID, arguments, "internal")
    entrance.attributes = Attributes("nounwind").plus("alwaysinline")
    expand.substitute({wide.symbol: entrance.symbol})
    builder = Builder(module, module.add(entrance))
    with builder.when(builder.compare(Predicate.UGE, builder.op(Op.SUB, stop, start), width), likely=False):
        builder.call(wide, arguments)
        builder.ret()
        builder.block = builder.new_block()
    builder.call(row.loop, arguments)
    builder.ret()
    adopt_lines(module, entrance)
