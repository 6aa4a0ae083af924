"""The idiom for x86's instructions that multiply narrow lanes and add the products in pairs.

    2 * r + 5 * g + b, of one pixel     ->    pmaddwd(pmaddubsw(pixel, 2 5 1 0), 1 1)
    77 * r + 150 * g + 29 * b           ->    the same on the bytes less 128, and then 128 * 256 is added
    gx * gx + gy * gy, of shorts        ->    pmaddwd(gx gy, gx gy)

A sum is read as *terms*, each a value times a constant. Integers wrap, so terms may be added in any order. `pmaddwd` is
exact for any shorts. `pmaddubsw` saturates at a short, so it is only given weights with which no two bytes get there.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I8, I16, I32, Type
from rsbuild.compiler.ir.values import Aggregate, Int, Value, constant
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.tap_pairs import weigh_two_taps
from rsbuild.compiler.vectorize.emit.vectors import concatenate, pieces
from rsbuild.compiler.vectorize.native import native_of
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, CHANNELS, applied

_SUMS = (Op.ADD, Op.SUB)
_PIXEL = types.vector(I8, CHANNELS)
_SHORT_MAX, _HALF_BYTE = 2**15 - 1, 128
_DEPTH = 32  # additions that are looked through


def add_products_in_pairs(lanes: Lanes, old: Instruction) -> Value | None:
    if weighed := weigh_two_taps(lanes, old):
        return weighed
    if old.op not in _SUMS or old.type not in (I16, I32) or _is_part_of_sum(lanes, old):
        return None
    native = native_of(lanes.target)
    if not native or not native.pair_products or not native.shuffle.is_in(lanes.target):
        return None
    terms: defaultdict[Value, int] = defaultdict(int)
    _collect(lanes, old, 1, terms, _DEPTH)
    products = _Products(lanes, native.pair_products, min(native.widest(lanes.target), lanes.width * I32.bits))
    parts = products.of_pixels(terms)
    if old.type is I32:
        parts += products.of_byte_pairs(terms) + products.of_shorts(terms)
    if not parts:
        return None
    body = lanes.body
    total = body.resize(body.combine(Op.ADD, parts), old.type)
    for value, weight in terms.items():
        term = body.op(Op.MUL, lanes.vector(value), abs(weight))
        total = body.op(Op.SUB if weight < 0 else Op.ADD, total, term)
    return total


def _is_part_of_sum(lanes: Lanes, value: Instruction) -> bool:
    users = lanes.users[value]
    return len(users) == 1 and users[0].op in _SUMS


def _collect(lanes: Lanes, value: Value, weight: int, terms: defaultdict[Value, int], depth: int) -> None:
    """Adds a value's terms. A sum that something else needs is left whole, as it is computed in any case."""
    is_open = depth > 0 and lanes.shapes.of(value) is None
    is_own = depth == _DEPTH or len(lanes.users[value]) == 1
    if is_open and is_own and isinstance(value, Instruction) and value.op in _SUMS:
        _collect(lanes, value.left, weight, terms, depth - 1)
        _collect(lanes, value.right, -weight if value.op is Op.SUB else weight, terms, depth - 1)
    elif is_open and (scaled := applied(value, Op.MUL)):
        _collect(lanes, scaled[0], weight * scaled[1], terms, depth - 1)
    elif is_open and (shifted := applied(value, Op.SHL)) and 0 <= shifted[1] < value.type.bits:
        _collect(lanes, shifted[0], weight << shifted[1], terms, depth - 1)
    else:
        terms[value] += weight


def _bits_of(value: Value) -> tuple[Value, int, int]:
    """Reads an unsigned value as some bits of another: that one, the first bit, and their number."""
    if isinstance(value, Instruction) and value.op in (Op.ZEXT, Op.TRUNC):
        whole, start, count = _bits_of(value.source)
        return whole, start, min(count, value.type.bits)
    if isinstance(value, Instruction) and value.op is Op.EXTRACTELEMENT and value.source.type is _PIXEL:
        index = value.lane_index
        return (value.source, index.value * I8.bits, I8.bits) if isinstance(index, Int) else (value, 0, I8.bits)
    if (shifted := applied(value, Op.LSHR)) and shifted[1] >= 0:
        whole, start, count = _bits_of(shifted[0])
        return whole, start + shifted[1], count - shifted[1]
    if (masked := applied(value, Op.AND)) and masked[1] == BYTE_MAX:
        whole, start, count = _bits_of(masked[0])
        return whole, start, min(count, I8.bits)
    return value, 0, value.type.bits


def _byte_plus(value: Value) -> tuple[Value, int]:
    """Reads an int as an unsigned byte plus a small constant, however it was extended. Anything else is itself."""
    short = _short_in(value) or value
    unsigned, offset = applied(short, Op.ADD) or (short, 0)
    whole, start, count = _bits_of(unsigned)
    is_byte = whole.type is I8 and (start, count) == (0, I8.bits) and unsigned.type.bits > I8.bits
    return (whole, offset) if is_byte and abs(offset) <= BYTE_MAX else (value, 0)


def _short_in(value: Value) -> Value | None:
    """The signed short that an int was extended from, or a constant that fits one."""
    if isinstance(value, Int):
        return Int(I16, value.value) if abs(value.value) <= _SHORT_MAX else None
    is_extended = isinstance(value, Instruction) and value.op is Op.SEXT and value.source.type is I16
    return value.source if isinstance(value, Instruction) and is_extended else None


class _Products:
    """Each method takes out of `terms` those that it computes, and returns their sums as vectors of ints."""

    def __init__(self, lanes: Lanes, names: Mapping[tuple[int, int], str], register_bits: int) -> None:
        self._lanes, self._body, self._names, self._register_bits = lanes, lanes.body, names, register_bits

    def of_pixels(self, terms: dict[Value, int]) -> list[Value]:
        by_pixel: defaultdict[Value, dict[Value, int]] = defaultdict(dict)  # each term's channel
        for value in terms:
            whole, start, count = _bits_of(value)
            if whole.type in (I32, _PIXEL) and count == I8.bits and start in range(0, I32.bits, I8.bits):
                by_pixel[whole][value] = start // I8.bits
        sums = []
        for pixel, channels in by_pixel.items():
            weights = [sum(terms[value] for value in channels if channels[value] == n) for n in range(CHANNELS)]
            is_worthwhile = sum(map(bool, weights)) >= 3 and self._lanes.shapes.of(pixel) is None
            if is_worthwhile and (total := self._weigh(pixel, weights)):
                sums.append(total)
                for value in channels:
                    del terms[value]
        return sums

    def _weigh(self, pixel: Value, weights: Sequence[int]) -> Value | None:
        body = self._body
        octets = body.cast(Op.BITCAST, self._lanes.vector(pixel), self._lanes.wide(_PIXEL))
        heaviest_pair = max(sum(map(abs, weights[start : start + 2])) for start in (0, 2))
        if heaviest_pair < _HALF_BYTE:  # its first operand is read as unsigned, and its second as signed
            return self._add_pairs(self._multiply(octets, self._repeated(I8, weights)))
        if heaviest_pair <= BYTE_MAX and min(weights) >= 0:
            centred = self._multiply(self._repeated(I8, weights), body.op(Op.XOR, octets, _HALF_BYTE))
            return body.op(Op.ADD, self._add_pairs(centred), _HALF_BYTE * sum(weights))
        if max(map(abs, weights)) > _SHORT_MAX:
            return None
        shorts = body.cast(Op.BITCAST, octets, self._lanes.wide(types.vector(I16, 2)))
        even = self._multiply(body.op(Op.AND, shorts, BYTE_MAX), self._repeated(I16, weights[::2]))
        odd = self._multiply(body.op(Op.LSHR, shorts, I8.bits), self._repeated(I16, weights[1::2]))
        return body.op(Op.ADD, even, odd)

    def of_byte_pairs(self, terms: dict[Value, int]) -> list[Value]:
        weights: defaultdict[tuple[Value, int], list[int]] = defaultdict(lambda: [0, 0])
        for value, weight in list(terms.items()):
            byte, offset = _byte_plus(value)
            pairs, position = self._lanes.byte_pairs.get(byte, (None, 0))
            if pairs and abs(weight) <= _SHORT_MAX and not weights[pairs, offset][position]:
                weights[pairs, offset][position] = terms.pop(value)
        body = self._body
        return [
            self._multiply(body.op(Op.ADD, body.resize(pairs, I16), offset), self._repeated(I16, both))
            for (pairs, offset), both in weights.items()
        ]

    def of_shorts(self, terms: dict[Value, int]) -> list[Value]:
        factors: dict[Value, tuple[Value, Value]] = {}
        for value, weight in terms.items():
            is_product = isinstance(value, Instruction) and value.op is Op.MUL and weight == 1
            ints = value.operands if isinstance(value, Instruction) and is_product else [value, Int(I32, weight)]
            left, right = map(_short_in, ints)
            if not left and (scaled := self._scaled_short(value)):
                left, weight = scaled[0], weight * scaled[1]
                right = _short_in(Int(I32, weight)) if abs(weight) <= _SHORT_MAX else None
            if left and right and not isinstance(left, Int) and (is_product or abs(weight) > 1):
                factors[value] = left, right
        sums, found = [], list(factors)
        for first, second in zip(found[::2], found[1::2], strict=False):
            sides = zip(factors[first], factors[second], strict=True)
            sums.append(self._multiply(*(self._side_by_side(a, b) for a, b in sides)))
            del terms[first], terms[second]
        return sums

    def _scaled_short(self, value: Value) -> tuple[Value, int] | None:
        """Reads an unsigned short as a small one times a constant, if that product cannot wrap."""
        if not isinstance(value, Instruction) or value.op is not Op.ZEXT or value.source.type is not I16:
            return None
        short, factor = applied(value.source, Op.MUL) or (value.source, 1)
        is_small = factor > 0 and self._lanes.ranges.fits(short, 0, min(_SHORT_MAX, (2 * _SHORT_MAX + 1) // factor))
        return (short, factor) if is_small else None

    def _side_by_side(self, a: Value, b: Value) -> Value:
        if isinstance(a, Int) and isinstance(b, Int):
            return self._repeated(I16, [a.value, b.value])
        return self._lanes.interleave([self._lanes.vector(a), self._lanes.vector(b)])

    def _repeated(self, type: Type, numbers: Sequence[int]) -> Value:
        elements = [Int(type, number) for number in numbers] * self._lanes.width
        return Aggregate(types.vector(type, len(elements)), elements)

    def _add_pairs(self, shorts: Value) -> Value:
        return self._multiply(shorts, constant(shorts.type, 1))

    def _multiply(self, left: Value, right: Value) -> Value:
        """The result has half as many lanes, of twice the size."""
        body, bits = self._body, left.type.element.bits
        count, name = self._register_bits // bits, self._names[self._register_bits, bits]
        type = types.vector(types.integer(2 * bits), count // 2)
        registers = zip(pieces(body, left, count), pieces(body, right, count), strict=True)
        return concatenate(body, [body.intrinsic(name, type, operands, overloads=[]) for operands in registers])
