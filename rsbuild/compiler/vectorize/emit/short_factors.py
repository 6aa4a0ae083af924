"""Keeps a multiplication of shorts by a constant as one instruction.

    v * 31      is not to become      (v << 5) - v

LLVM makes that exchange for any factor next to a power of two. On x86 it takes three instructions, a copy included,
where the multiplication is as quick as the shift. A factor that is frozen before the loop is hidden from LLVM.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I16
from rsbuild.compiler.ir.values import Value, number_of
from rsbuild.compiler.vectorize.emit.vectors import is_power_of_two


def hide_short_factors(function: Function, before_loop: Block) -> None:
    hidden: dict[Value, Instruction] = {}
    for block in function.blocks[function.blocks.index(before_loop) + 1 :]:
        for product in block.instructions:
            if product.op is Op.MUL and product.type.is_vector and product.type.scalar is I16:
                size = abs(int(number_of(product.right) or 0))
                if size > 2 and (is_power_of_two(size - 1) or is_power_of_two(size + 1)):
                    frozen = Instruction(Op.FREEZE, product.type, [product.right])
                    product.right = hidden.setdefault(product.right, frozen)
    before_loop.instructions[:0] = hidden.values()
