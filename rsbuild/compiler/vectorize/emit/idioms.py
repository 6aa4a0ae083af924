"""Other ways to write an operation, which LLVM turns into better instructions on the targets that list them.

    (int)byte         ->    (int)(short)byte
    v < 9 ? v : 9     ->    minimum(v, 9)
    v / 100           ->    the high half of v * 1374389535, shifted and corrected for its sign

Each takes one of the cell's instructions, and returns its widened value, or None if the instruction is not its kind.
Each gives exactly the same bits as the plain form, for the reason in its docstring. Other files have more.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import FLOAT, I8, I16, I32, Type
from rsbuild.compiler.ir.values import (
    Constant,
    Value,
    constant,
    number_of,
)
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.dataflow import splat_source
from rsbuild.compiler.vectorize.emit.biased_bytes import convert_with_offset
from rsbuild.compiler.vectorize.emit.halves import cut_from_halves
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.packs import pack_pixel
from rsbuild.compiler.vectorize.emit.pair_products import add_products_in_pairs
from rsbuild.compiler.vectorize.emit.pixel_idioms import convert_channel, shuffle_channel, spread_bytes
from rsbuild.compiler.vectorize.emit.planes import take_from_plane
from rsbuild.compiler.vectorize.emit.vectors import concatenate, is_power_of_two, pieces
from rsbuild.compiler.vectorize.native import BLOCK_BITS, native_of
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, applied
from rsbuild.compiler.vectorize.prepare.ranges import Extreme, extreme
from rsbuild.compiler.vectorize.prepare.reciprocals import reciprocal, short_over_255
from rsbuild.compiler.vectorize.prepare.scalarize import inputs, retyped

_HALF_REGISTER_BITS = 64  # what an instruction that doubles the size of each lane takes
_QUIETENING = (Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV, Intrinsic.FMA, Intrinsic.SQRT)
_SIGNED = (Op.SDIV, Op.SREM)
_OF_BYTES = {
    Intrinsic.SMIN: Intrinsic.UMIN, Intrinsic.UMIN: Intrinsic.UMIN,
    Intrinsic.SMAX: Intrinsic.UMAX, Intrinsic.UMAX: Intrinsic.UMAX,
}  # fmt: skip
_ANY = -1  # as an index of a shuffle


def extend_stepwise(lanes: Lanes, cast: Instruction) -> Value | None:
    """Goes from bytes to 32 bits or more by instructions that only double the size of a lane.

    Each step keeps the number. At 32 bits even an unsigned byte is a valid signed number, so `sitofp` serves for both.
    """
    source, type = cast.source, lanes.wide(cast.type)
    is_extension = cast.op in (Op.ZEXT, Op.SEXT, Op.UITOFP, Op.SITOFP)
    if not is_extension or source.type.scalar is not I8 or type.element.bits < I32.bits:
        return None
    body, signed = lanes.body, cast.op in (Op.SEXT, Op.SITOFP)
    ints = None if signed or "byte-shuffle" not in lanes.target.idioms else spread_bytes(lanes, lanes.vector(source))
    ints = ints or _doubled(body, _doubled(body, lanes.vector(source), I16, signed), I32, signed)
    return body.cast(Op.SITOFP if type.is_float else cast.op, ints, type)


def _doubled(builder: Builder, vector: Value, wider: Type, signed: bool) -> Value:
    """Doubles the size of each lane, half a register at a time. A last half that is not full is padded."""
    count, step = vector.type.count, _HALF_REGISTER_BITS // vector.type.element.bits
    registers = []
    for start in range(0, count, step):
        half = builder.shuffle(vector, [n if n < count else _ANY for n in range(start, start + step)])
        registers.append(builder.resize(half, wider, signed))
    return builder.shuffle(concatenate(builder, registers), range(count))


def extreme_of_bytes(lanes: Lanes, extreme: Instruction) -> Value | None:
    """Takes the least or greatest of two channels before they are extended, which keeps their order."""
    if extreme.type is not I16 or extreme.intrinsic not in _OF_BYTES:
        return None
    left, right = (_byte_behind(lanes.vector(operand)) for operand in extreme.arguments)
    return left and right and lanes.body.resize(lanes.body.apply(_OF_BYTES[extreme.intrinsic], left, right), I16)


def _byte_behind(value: Value) -> Value | None:
    is_extended = isinstance(value, Instruction) and value.op is Op.ZEXT and value.source.type.scalar is I8
    return value.source if isinstance(value, Instruction) and is_extended else None


def ordered_extreme(lanes: Lanes, select: Instruction) -> Value | None:
    """Makes one instruction of a float's minimum or maximum with a constant.

    That differs from a comparison and a choice only for a NaN, or in a tie between +0 and -0. A value with a known
    range is no NaN, and a bound other than zero makes no such tie.
    """
    if select.op is not Op.SELECT or select.type.scalar is not FLOAT:
        return None
    keeping_nan = _extreme_keeping_nan(select)
    if not (found := keeping_nan or extreme(select)):
        return None
    kind, value, bound = found
    if not abs(number_of(bound) or 0) > 0 or not (keeping_nan or lanes.ranges.of(value)):
        return None
    operands = [lanes.vector(value), lanes.vector(bound)]
    return lanes.body.intrinsic(Intrinsic.MINIMUM if kind == "min" else Intrinsic.MAXIMUM, operands[0].type, operands)


def _extreme_keeping_nan(select: Instruction) -> Extreme | None:
    """Reads `v > 9 ? 9 : v`, where v is a product or the like. The instruction passes such a quiet NaN on as it is."""
    test, value = select.condition, select.if_false
    if not isinstance(test, Instruction) or test.operands != [value, select.if_true]:
        return None
    if not isinstance(value, Instruction) or value.operation not in _QUIETENING or test.op is not Op.FCMP:
        return None
    if test.predicate in (Predicate.OGT, Predicate.OGE):
        return Extreme("min", value, select.if_true)
    return Extreme("max", value, select.if_true) if test.predicate in (Predicate.OLT, Predicate.OLE) else None


def convert_rounding_down(lanes: Lanes, cast: Instruction) -> Value | None:
    """Does `(int)floor(v)` in one instruction, which saturates and makes 0 of a NaN as the conversion does."""
    if cast.operation not in (Op.FPTOSI, Intrinsic.FPTOSI_SAT) or cast.type.scalar is not I32:
        return None
    native, floor = native_of(lanes.target), cast.source
    name = native.neon.floor_to_int if native and native.neon else ""
    if not name or not isinstance(floor, Instruction) or floor.intrinsic is not Intrinsic.FLOOR:
        return None
    if floor.type.scalar is not FLOAT or not is_power_of_two(floor.type.lanes):
        return None
    body, ints = lanes.body, types.vector(I32, BLOCK_BITS // I32.bits)
    registers = pieces(body, lanes.vector(floor.source), ints.count)
    return concatenate(body, [body.intrinsic(name, ints, [floats], [ints, floats.type]) for floats in registers])


def divide_by_multiplying(lanes: Lanes, division: Instruction) -> Value | None:
    """Divides by a constant with NEON's multiplication that keeps the high half, so no lane has to be widened.

    The product rounds down, and C rounds towards zero, so a negative dividend adds its sign bit.
    """
    native, scalar = native_of(lanes.target), division.type.scalar
    found = applied(division, division.op) if division.op.is_division and scalar in (I16, I32) else None
    if found and division.op is Op.UDIV and scalar is I16 and found[1] == BYTE_MAX and _is_product_of_bytes(found[0]):
        return short_over_255(lanes.body, lanes.vector(found[0]), lanes.fenced)
    known = found and lanes.ranges.of(found[0])
    if not found or not known or not native or not native.neon or (known.low < 0 and division.op not in _SIGNED):
        return None
    body, dividend, divisor = lanes.body, lanes.vector(found[0]), found[1]
    short = reciprocal(divisor, int(known.high), scalar.bits) if known.low >= 0 and divisor > 0 else None
    doubling = _doubling_reciprocal(divisor, int(max(known.high, -known.low)), scalar.bits)
    if not doubling or (short and short.product_bits == scalar.bits) or not is_power_of_two(dividend.type.count):
        return None  # a product that fits its lane is as cheap
    factor, shift = doubling
    registers = pieces(body, dividend, min(dividend.type.count, BLOCK_BITS // scalar.bits))
    highs = [body.intrinsic(native.neon.doubled_high_half, r.type, [r, constant(r.type, factor)]) for r in registers]
    quotient = body.op(Op.ASHR, concatenate(body, highs), shift)
    if known.low < 0:
        quotient = body.op(Op.ADD, quotient, body.op(Op.LSHR, dividend, scalar.bits - 1))
    is_remainder = division.op in (Op.SREM, Op.UREM)
    return body.op(Op.SUB, dividend, body.op(Op.MUL, quotient, divisor)) if is_remainder else quotient


def _is_product_of_bytes(value: Value) -> bool:
    return isinstance(value, Instruction) and value.op is Op.MUL and all(map(_byte_behind, value.operands))


def _doubling_reciprocal(divisor: int, greatest: int, bits: int) -> tuple[int, int] | None:
    """A factor that fits a signed lane, and a shift, such that `n * factor >> (bits - 1 + shift)` divides.

    The factor is a power of two over the divisor, rounded up. That moves the quotient of any n up to `greatest` in size
    away from zero, but by less than 1 / divisor. Powers of two are left to LLVM, which only shifts.
    """
    if divisor <= 0 or is_power_of_two(divisor):
        return None
    for shift in range(divisor.bit_length()):
        scale = 2 ** (bits - 1 + shift)
        factor = scale // divisor + 1
        if factor < 2 ** (bits - 1) and greatest * (factor * divisor - scale) < scale:
            return factor, shift
    return None


def multiply_by_lane(lanes: Lanes, product: Instruction) -> Value | None:
    """Keeps four unchanging factors in one register, where a multiplication can pick a lane for itself.

    It is the same multiplication, with its operands perhaps swapped.
    """
    if product.operation not in (Op.FMUL, Intrinsic.FMA) or product.type.scalar is not FLOAT:
        return None
    left, right, *addend = inputs(product)
    for fixed, varying in ((left, right), (right, left)):
        factor = splat_source(fixed) or fixed
        is_pooled = isinstance(factor, Constant) and "constant-pool" in lanes.target.idioms
        if factor.type is FLOAT and lanes.shapes.stage(factor) is Stage.ROW and not is_pooled:
            bank, lane = lanes.factors.place_of(lanes.scalar(factor))
            type = lanes.wide(product.type)
            picked = lanes.body.shuffle(bank, [lane] * type.count)
            return retyped(lanes.body, product, [lanes.vector(varying), picked, *map(lanes.vector, addend)], type)
    return None


IDIOMS = {  # by the names that target files use
    "saturating-pack": pack_pixel,
    "structured-access": take_from_plane,
    "word-halves": cut_from_halves,
    "pair-products": add_products_in_pairs,
    "byte-shuffle": shuffle_channel,
    "scaled-conversion": convert_channel,
    "stepwise-extension": extend_stepwise,
    "ordered-extreme": ordered_extreme,
    "lane-factor": multiply_by_lane,
    "byte-extremes": extreme_of_bytes,
    "biased-bytes": convert_with_offset,
    "floor-conversion": convert_rounding_down,
    "narrow-division": divide_by_multiplying,
}
