"""Makes one instruction of the rounded product of 16-bit fixed-point vectors, for which LLVM would use up to eight.

    before                                              after
    %p = mul (sext <8 x i16> %a), (sext <8 x i16> %b)
    %r = trunc ((%p + 16384) >> 15) to <8 x i16>        %r = pmulhrsw(%a, %b), or sqrdmulh(%a, %b)

The product of -32768 with itself does not fit. The code above wraps it round, as x86 does, but ARM saturates it, so
there one factor must be known never to be -32768. A shorter shift will do too, if a factor has room to be doubled for
each bit that is missing.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I16, I32
from rsbuild.compiler.ir.values import Aggregate, Constant, Value, constant, number_of
from rsbuild.compiler.passes.select_features import SCALAR_FLOATS
from rsbuild.compiler.vectorize.emit.vectors import concatenate, is_power_of_two, pieces
from rsbuild.compiler.vectorize.native import BLOCK_BITS, Native, native_of
from rsbuild.compiler.vectorize.prepare.pixels import applied
from rsbuild.compiler.vectorize.prepare.ranges import Ranges
from rsbuild.model.target import Target

_FRACTION_BITS = 15
_LEAST, _MOST = -(2**15), 2**15 - 1
_FEWEST_LANES = BLOCK_BITS // I16.bits


def use_rounded_products(module: Module, target: Target) -> None:
    native = native_of(target)
    if native and native.shuffle.is_in(target):  # the two instructions came to each family together
        for function in module.definitions():
            if function.may_mention(f" x {I16}>") and SCALAR_FLOATS not in function.attributes:
                rule = partial(_replace, native, native.widest(target), Ranges())
                rewrite(module, function, rule, only=function.find(Op.TRUNC))


class _Product(NamedTuple):
    """`(short)((left * (right << doublings) + 16384) >> 15)`, of ints."""

    left: Value
    right: Value
    doublings: int


def _replace(native: Native, register_bits: int, ranges: Ranges, builder: Builder, old: Instruction) -> Value:
    found = _read(old)
    if not found:
        return builder.emit(old)
    for left, right in ((found.left, found.right), (found.right, found.left)):
        bounds = [_bounds(ranges, left), tuple(end << found.doublings for end in _bounds(ranges, right))]
        may_saturate = native.saturates_products and all(low == _LEAST for low, _ in bounds)
        if all(low >= _LEAST and high <= _MOST for low, high in bounds) and not may_saturate:
            left, right = _as_shorts(builder, left), _as_shorts(builder, right)
            right = builder.op(Op.SHL, right, found.doublings) if found.doublings else right
            lanes = min(old.type.count, register_bits // I16.bits)
            name = native.rounded_products[lanes * I16.bits]
            pairs = zip(list(pieces(builder, left, lanes)), list(pieces(builder, right, lanes)), strict=True)
            products = (builder.intrinsic(name, a.type, [a, b], overloads=[]) for a, b in pairs)
            return concatenate(builder, [builder.unary(Op.FREEZE, product) for product in products])
    return builder.emit(old)


def _read(cut: Instruction) -> _Product | None:
    """Either kind of shift will do, as the cut drops all the bits that it brings in."""
    if cut.op is not Op.TRUNC or not cut.type.is_vector or cut.type.scalar is not I16:
        return None
    if cut.source.type.scalar is not I32 or cut.type.count < _FEWEST_LANES or not is_power_of_two(cut.type.count):
        return None
    shifted = applied(_thawed(cut.source), Op.LSHR) or applied(_thawed(cut.source), Op.ASHR)
    rounded = shifted and applied(_thawed(shifted[0]), Op.ADD)
    if not shifted or not rounded or shifted[1] > _FRACTION_BITS or 2 * rounded[1] != 2 ** shifted[1]:
        return None
    product, doublings = _thawed(rounded[0]), _FRACTION_BITS - shifted[1]
    if doubled := applied(product, Op.SHL):  # how LLVM writes a product with a power of two
        product, doublings = _thawed(doubled[0]), doublings + doubled[1]
    if isinstance(product, Instruction) and product.op is Op.MUL:
        return _Product(product.left, product.right, doublings)
    return _Product(product, constant(product.type, 1), doublings) if doubled else None


def _thawed(value: Value) -> Value:
    """A `freeze` differs from its operand only where any number will do, and the new result is frozen in its place."""
    return value.source if isinstance(value, Instruction) and value.op is Op.FREEZE else value


def _is_rearrangement(value: Instruction) -> bool:
    return value.op is Op.SHUFFLEVECTOR and isinstance(value.right, Constant) and value.right.is_undefined


def _bounds(ranges: Ranges, value: Value) -> tuple[int, int]:
    """Unlike `ranges`, this ignores lanes that are poison, and so looks through a `freeze` too."""
    if isinstance(value, Instruction):
        if value.op in (Op.FREEZE, Op.SEXT) or _is_rearrangement(value):
            return _bounds(ranges, value.operands[0])
        if value.op is Op.ZEXT and (inner := _bounds(ranges, value.source))[0] >= 0:
            return inner
        if value.intrinsic is Intrinsic.SMAX and isinstance(value.right, Aggregate):
            limits = [int(number) for lane in value.right.elements if (number := number_of(lane)) is not None]
            low, high = _bounds(ranges, value.left)
            return max(low, min(limits, default=low)), max([high, *limits])
    known = ranges.of(value)
    assert known
    return int(known.low), int(known.high)


def _as_shorts(builder: Builder, ints: Value) -> Value:
    """Goes back to the lanes that were extended, which may be outside the loop, where LLVM would not look."""
    if isinstance(ints, Instruction):
        if ints.op in (Op.SEXT, Op.ZEXT):
            return builder.resize(ints.source, I16, signed=ints.op is Op.SEXT)
        if _is_rearrangement(ints):
            return builder.shuffle(_as_shorts(builder, ints.left), ints.indices)
    return builder.resize(ints, I16)
