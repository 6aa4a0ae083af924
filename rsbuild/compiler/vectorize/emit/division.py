"""Widens the division of integers, for which no vector unit has an instruction.

    byte * byte / 255      ->    byte * byte * 32897 >> 23          a small number by a constant
    v / 100                ->    left to LLVM, which multiplies     any number by a constant
    small / count          ->    (small + 0.5) * (1.0 / count)      after a test that the lanes are small
    v / count              ->    the high half of v * m, shifted    with m worked out once for all lanes
    byte * 255 / other     ->    a division of floats               a small number by anything
    v / count              ->    one doubling multiplication        on NEON, after a test of the sizes
    v / other              ->    a division of doubles

Each is exact, for the reason in its docstring or in `reciprocals.py`.
Inactive lanes take part, so none of these forms may trap.
"""

from __future__ import annotations

from functools import partial

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import can_trap
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import DOUBLE, FLOAT, I16, I32, I64
from rsbuild.compiler.ir.values import FALSE, Constant, Int, Value, constant, i32, number_of
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.gathers import first_that_holds
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.emit.short_division import real_quotient
from rsbuild.compiler.vectorize.emit.vectors import concatenate, is_power_of_two, pieces
from rsbuild.compiler.vectorize.native import native_of
from rsbuild.compiler.vectorize.prepare.ranges import EXACT_IN_FLOAT
from rsbuild.compiler.vectorize.prepare.reciprocals import reciprocal
from rsbuild.model.target import Target

_SMALL_DIVIDEND, _DOUBLING_LIMIT = 1 << 21, 1 << 30
_USUAL_DIVIDEND = 1 << 12
_SIGNED, _REMAINDERS = (Op.SDIV, Op.SREM), (Op.SREM, Op.UREM)


def divide(lanes: Lanes, target: Target, old: Instruction, mask: Mask) -> Value:
    body, dividend = lanes.body, lanes.vector(old.left)
    if can_trap(old):
        ways = _by_doubled_high_half, _by_uniform_divisor, _by_row_divisor, _through_reals
        quotient = next(filter(None, (way(lanes, target, old) for way in ways)), None)
    else:
        quotient = _small_by_constant(lanes, old)
        if quotient is None and target.memory_operands and _is_usually_small(old):  # ARM has a high half
            return _usual_remainder(lanes, target, old, mask)
    if quotient is None:
        return _by_llvm(lanes, target, old, mask)
    if old.op in _REMAINDERS:
        return body.op(Op.SUB, dividend, body.op(Op.MUL, quotient, lanes.vector(old.right)))
    return quotient


def _by_llvm(lanes: Lanes, target: Target, old: Instruction, mask: Mask) -> Value:
    """LLVM divides by a variable lane by lane. By a constant it multiplies, but only does that well in one register."""
    body, dividend, divisor = lanes.body, lanes.vector(old.left), lanes.vector(old.right)
    if can_trap(old):
        return body.op(old.op, dividend, lanes.blend(mask, divisor, constant(divisor.type, 1)))
    assert isinstance(divisor, Constant)
    count = min(dividend.type.count, max(target.vector_bits // dividend.type.element.bits, old.type.lanes))
    in_a_piece = body.pack([divisor.lane(n) for n in range(count)])
    return concatenate(body, [body.op(old.op, piece, in_a_piece) for piece in pieces(body, dividend, count)])


def _is_usually_small(old: Instruction) -> bool:
    """As in `(int)(hue / 60) % 6`, which only wraps a number that has gone a little way round a circle."""
    is_converted = isinstance(old.left, Instruction) and old.left.intrinsic is Intrinsic.FPTOSI_SAT
    divisor = int(number_of(old.right) or 0)
    is_plain = old.op is Op.SREM and old.type is I32 and not is_power_of_two(divisor)
    return is_converted and is_plain and 0 < divisor < _USUAL_DIVIDEND // 8


def _usual_remainder(lanes: Lanes, target: Target, old: Instruction, mask: Mask) -> Value:
    body, divisor = lanes.body, int(number_of(old.right) or 0)
    dividend, found = body.unary(Op.FREEZE, lanes.vector(old.left)), reciprocal(divisor, _USUAL_DIVIDEND - 1, I32.bits)
    assert found

    def multiplied() -> Value:
        quotient = body.op(Op.LSHR, body.op(Op.MUL, dividend, found.factor), found.shift)
        return body.op(Op.SUB, dividend, body.op(Op.MUL, quotient, divisor))

    bits = body.combine(Op.OR, pieces(body, dividend, min(lanes.width, target.vector_bits // I32.bits)))
    are_small = lanes.all(body.compare(Predicate.EQ, body.op(Op.AND, bits, -_USUAL_DIVIDEND), 0))
    return first_that_holds(lanes, old.type, [(are_small, multiplied)], partial(_by_llvm, lanes, target, old, mask))


def _small_by_constant(lanes: Lanes, old: Instruction) -> Value | None:
    body, scalar, divisor = lanes.body, old.type.scalar, int(number_of(old.right) or 0)
    known = lanes.ranges.of(old.left)
    if scalar not in (I16, I32) or not known or divisor <= 0 or is_power_of_two(divisor):
        return None
    if known.low < 0 and old.op in _SIGNED:
        return None
    found = reciprocal(divisor, int(known.high) if known.low >= 0 else 2**scalar.bits - 1, scalar.bits)
    if not found:
        return None
    product = body.op(Op.MUL, body.resize(lanes.vector(old.left), types.integer(found.product_bits)), found.factor)
    low_bits = found.product_bits - scalar.bits
    high = body.resize(body.op(Op.LSHR, product, low_bits), scalar)
    return body.op(Op.LSHR, body.unary(Op.FREEZE, high) if low_bits else high, found.shift - low_bits)


def _by_doubled_high_half(lanes: Lanes, target: Target, old: Instruction) -> Value | None:
    """On NEON, one multiplication and one shift divide n by d, if n is under 2**30 in size and d is from 2 to 2**30.

    With 2**s the least power of two from d up, the factor is 2**(30 + s) / d + 1, rounded down, which is below 2**31.
    That moves n / d away from zero, but by less than 1 / d. The product rounds down, so a negative n adds its sign bit.
    """
    native, stage, signed = native_of(target), lanes.shapes.stage(old.right), old.op in _SIGNED
    if not native or not native.neon or "narrow-division" not in target.idioms or old.type.scalar is not I32:
        return None
    can_prepare = stage is Stage.ROW or target.bits == I64.bits  # a long division is a slow call on a 32-bit target
    if not lanes.shapes.is_uniform(old.right) or not can_prepare or not is_power_of_two(old.type.lanes):
        return None
    body, early, name = lanes.body, lanes.builders[stage], native.neon.doubled_high_half
    divisor = lanes.scalar(old.right)
    first = early.unary(Op.FREEZE, early.extract(divisor, 0) if divisor.type.is_vector else divisor)
    suits = early.compare(Predicate.ULE, early.op(Op.SUB, first, 2), _DOUBLING_LIMIT - 2)
    for channel in range(1, divisor.type.lanes):
        same = early.compare(Predicate.EQ, early.unary(Op.FREEZE, early.extract(divisor, channel)), first)
        suits = early.op(Op.AND, suits, same)
    safe = early.select(suits, first, 2)
    bits = early.op(Op.SUB, i32(I32.bits), early.intrinsic(Intrinsic.CTLZ, I32, [early.op(Op.SUB, safe, 1), FALSE]))
    scale = early.op(Op.SHL, Int(I64, _DOUBLING_LIMIT), early.resize(bits, I64))
    factor = early.op(Op.ADD, early.resize(early.op(Op.UDIV, scale, early.resize(safe, I64)), I32), 1)
    count = target.vector_bits // I32.bits
    factors, shifts = early.splat(factor, count), early.splat(early.op(Op.SUB, bits, 1), count)

    dividends = list(pieces(body, body.unary(Op.FREEZE, lanes.vector(old.left)), count))
    least = 1 - _DOUBLING_LIMIT // 2 if signed and not lanes.ranges.fits(old.left, 0, 2**I32.bits) else 0
    if not lanes.ranges.fits(old.left, least, _DOUBLING_LIMIT - 1):
        seen = body.combine(Op.OR, (body.op(Op.SUB, dividend, least) for dividend in dividends))
        suits = body.op(Op.AND, suits, lanes.all(body.compare(Predicate.ULT, seen, _DOUBLING_LIMIT)))

    def quotient(dividend: Value) -> Value:
        floor = body.op(Op.ASHR, body.intrinsic(name, dividend.type, [dividend, factors]), shifts)
        return body.op(Op.ADD, floor, body.op(Op.LSHR, dividend, I32.bits - 1)) if least else floor

    def otherwise() -> Value | None:
        return _by_row_divisor(lanes, target, old) if stage is Stage.ROW else _through_reals(lanes, target, old)

    return first_that_holds(
        lanes, old.type, [(suits, lambda: concatenate(body, [*map(quotient, dividends)]))], otherwise
    )


def _by_uniform_divisor(lanes: Lanes, target: Target, old: Instruction) -> Value | None:
    """Multiplies by a float's reciprocal, if the dividends are as small as sums of pixels are.

    (n + 0.5) / d is at least 0.5 / d away from a whole number, and on the same side of it as n / d. Two roundings move
    it by little more than n / d * 2**-23, which is less. A negative n has 0.5 subtracted instead.
    """
    body, signed, stage = lanes.body, old.op in _SIGNED, lanes.shapes.stage(old.right)
    if old.type.scalar is not I32 or not lanes.shapes.is_uniform(old.right) or not target.vector_doubles:
        return None
    is_positive = not signed or lanes.ranges.fits(old.left, 0, 2**I32.bits)
    least = 0 if is_positive else -_SMALL_DIVIDEND
    is_small = lanes.ranges.fits(old.left, least, _SMALL_DIVIDEND - 1)
    if not is_small and stage is Stage.ROW and not target.memory_operands:  # ARM finds a high half as cheaply
        return None
    early, dividend = lanes.builders[stage], body.unary(Op.FREEZE, lanes.vector(old.left))
    divisor = early.cast(Op.SITOFP if signed else Op.UITOFP, lanes.scalar(old.right), old.type.with_scalar(FLOAT))
    inverse = lanes.repeat(early.op(Op.FDIV, constant(divisor.type, 1), divisor), early)

    def multiplied() -> Value:
        real, half = body.cast(Op.SITOFP, dividend, inverse.type), constant(inverse.type, 0.5)
        nudged = body.op(Op.FADD, real, half if is_positive else body.apply(Intrinsic.COPYSIGN, half, real))
        return body.unary(Op.FREEZE, body.cast(Op.FPTOSI, body.op(Op.FMUL, nudged, inverse), dividend.type))

    if is_small:
        return multiplied()
    count = min(dividend.type.count, target.vector_bits // I32.bits)
    bits = body.combine(Op.OR, pieces(body, body.op(Op.SUB, dividend, least), count))
    are_small = lanes.all(body.compare(Predicate.EQ, body.op(Op.AND, bits, least - _SMALL_DIVIDEND), 0))
    otherwise = _by_row_divisor if stage is Stage.ROW else _through_reals  # so that no chunk prepares for it in vain
    return first_that_holds(lanes, old.type, [(are_small, multiplied)], partial(otherwise, lanes, target, old))


def _by_row_divisor(lanes: Lanes, target: Target, old: Instruction) -> Value | None:
    """Divides by multiplying, as in figure 4.1 of Granlund and Montgomery's "Division by invariant integers".

    That is exact for all unsigned numbers. Signed ones are divided by their sizes, and the sign is then put back.
    """
    stage = lanes.shapes.stage(old.right)
    if old.type.scalar is not I32 or not lanes.shapes.is_uniform(old.right):
        return None
    row, body, signed = lanes.builders[stage], lanes.body, old.op in _SIGNED
    dividend, divisor = lanes.vector(old.left), row.unary(Op.FREEZE, lanes.scalar(old.right))
    size = _size(row, divisor) if signed else divisor
    factor, first_shift, second_shift = (lanes.repeat(part, row) for part in _reciprocal(row, size))
    may_be_negative = signed and not lanes.ranges.fits(old.left, 0, 2**I32.bits)
    number = _size(body, dividend) if may_be_negative else dividend

    high = _high_half(body, number, factor, min(number.type.count, target.vector_bits // I32.bits))
    rest = body.op(Op.LSHR, body.op(Op.SUB, number, high), first_shift)
    quotient = body.op(Op.LSHR, body.op(Op.ADD, high, rest), second_shift)
    if not signed:
        return quotient
    sign = lanes.repeat(row.op(Op.ASHR, divisor, I32.bits - 1), row)  # -1 where the quotient is negative
    if may_be_negative:
        sign = body.op(Op.XOR, sign, body.op(Op.ASHR, dividend, I32.bits - 1))
    return body.op(Op.SUB, body.op(Op.XOR, quotient, sign), sign)


def _size(builder: Builder, number: Value) -> Value:
    """The absolute value, which is right for the least int too if it is read as unsigned."""
    return builder.intrinsic(Intrinsic.ABS, number.type, [number, FALSE])


def _reciprocal(builder: Builder, divisor: Value) -> tuple[Value, Value, Value]:
    """The factor and the two shifts. This runs even if no cell divides, so a divisor of 0 is taken as 1."""
    one = constant(divisor.type, 1)
    divisor = builder.select(builder.compare(Predicate.EQ, divisor, 0), one, divisor)
    zeros = builder.intrinsic(Intrinsic.CTLZ, divisor.type, [builder.op(Op.SUB, divisor, 1), FALSE])
    bits = builder.op(Op.SUB, constant(divisor.type, I32.bits), zeros)  # log2 of the divisor, rounded up
    long_one, long_bits, long_divisor = (builder.resize(value, I64) for value in (one, bits, divisor))
    shortfall = builder.op(Op.SUB, builder.op(Op.SHL, long_one, long_bits), long_divisor)
    factor = builder.resize(builder.op(Op.UDIV, builder.op(Op.SHL, shortfall, I32.bits), long_divisor), I32)
    first_shift = builder.apply(Intrinsic.UMIN, bits, one)
    return builder.op(Op.ADD, factor, 1), first_shift, builder.op(Op.SUB, bits, first_shift)


def _high_half(builder: Builder, a: Value, b: Value, count: int) -> Value:
    """The top 32 bits of each unsigned product, for `count` lanes at a time. All pieces of `b` are alike."""
    factor = builder.resize(builder.shuffle(b, range(count)), I64)
    products = (builder.op(Op.MUL, builder.resize(piece, I64), factor) for piece in pieces(builder, a, count))
    return concatenate(builder, [builder.resize(builder.op(Op.LSHR, each, I32.bits), I32) for each in products])


def _through_reals(lanes: Lanes, target: Target, old: Instruction) -> Value | None:
    """Divides floats if the dividend is below 2**24, and otherwise doubles, which are good for up to 2**53.

    A quotient a / b that is not whole is at least 1 / b away from a whole number. Rounding moves it by no more than
    a / b * 2**-24, or 2**-53, which is less. So truncation gives the same integer as it would without the rounding.
    A divisor too large for a float to hold gives a quotient of 0, however it is rounded.
    """
    body, signed, bits = lanes.body, old.op in _SIGNED, old.type.scalar.bits
    if bits > I32.bits:
        return None
    largest = EXACT_IN_FLOAT - 1
    is_small = bits < I32.bits or lanes.ranges.fits(old.left, -largest if signed else 0, largest)
    a, b = (body.resize(lanes.vector(operand), I32, signed) for operand in old.operands)
    if is_small and target.vector_division:
        if not signed:  # so that it can be read as signed, which is cheaper
            b = body.apply(Intrinsic.UMIN, b, constant(b.type, EXACT_IN_FLOAT))
        return body.resize(real_quotient(body, a, b, FLOAT, signed=True), old.type.scalar)
    if target.vector_doubles:
        return body.resize(real_quotient(body, a, b, DOUBLE, signed), old.type.scalar)
    return None
