"""Narrows the high half of a product of shorts to bytes with one pack, where it is known to fit them.

    before                                              after
    %h = mul (zext <16 x i16> %a), 257 >> 16            %s = trunc %h to <16 x i16>
    %b = trunc nuw %h to <16 x i8>                      %b = packuswb(low half of %s, high half of %s)

That is how a division by 255 ends. `nuw` says that every lane fits a byte, so the pack's saturation changes nothing.
LLVM forgets that once it has made one instruction of the product, and would first mask each half.
"""

from __future__ import annotations

from functools import partial

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I8, I16, I32, vector
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.emit.vectors import pieces
from rsbuild.compiler.vectorize.native import BLOCK_BITS, Native, native_of
from rsbuild.compiler.vectorize.prepare.pixels import applied
from rsbuild.model.target import Target

_LANES = BLOCK_BITS // I8.bits


def pack_high_products(module: Module, target: Target) -> None:
    native = native_of(target)
    if native and native.truncates_slowly and "saturating-pack" in target.idioms:
        for function in module.definitions():
            if function.may_mention(str(vector(I8, _LANES))):
                cuts = list(filter(_is_high_product, function.find(Op.TRUNC)))
                rewrite(module, function, partial(_pack, native), only=cuts)


def _pack(native: Native, builder: Builder, old: Instruction) -> Value:
    return native.pack(builder, *pieces(builder, builder.resize(old.source, I16), _LANES // 2))


def _is_high_product(cut: Instruction) -> bool:
    if "nuw" in cut.flags and cut.type is vector(I8, _LANES) and cut.source.type.scalar is I32:
        product, shift = applied(cut.source, Op.LSHR) or (None, 0)
        return shift == I16.bits and isinstance(product, Instruction) and product.op is Op.MUL and _has_shorts(product)
    return False


def _has_shorts(product: Instruction) -> bool:
    left = product.left
    return isinstance(left, Instruction) and left.op is Op.ZEXT and left.source.type.scalar is I16
