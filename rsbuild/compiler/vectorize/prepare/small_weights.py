"""Does a stencil of bytes in 16 bits, on a bet that its weights, which are global variables, are small and exact.

    before                                      after
    s = (float)a * w[0] + (float)b * w[1]       expect(each w is n / 2**k, with n from -64 to 64)
    out = (uchar)clamp(s, 0, 255)               out = clamp((a * n[0] + b * n[1]) >> k, 0, 255)

Most filters that an app sets at run time are such: sharpening, edges, embossing and binomial blurs. The test is made
once for a row, and another row, which was built from the cell as it was, does the cells if it fails.

The sizes of the numerators must add up to at most 256. Every partial sum is then a whole number of units below 2**16
in size, so floats would not round it, in any order, fused or not. Shorts hold it if they start from a *bias*: the most
that the negative weights can take away. One weight must be positive, so that the floats cannot end as a negative zero.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import Numbering, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import inserting, rewrite
from rsbuild.compiler.ir.types import FLOAT, I8, I16, I32, Type
from rsbuild.compiler.ir.values import FALSE, Value, constant, i32, number_of
from rsbuild.compiler.vectorize.dataflow import splat_source
from rsbuild.compiler.vectorize.memory import CellMemory, constant_offset
from rsbuild.compiler.vectorize.prepare.invariants import reads_global
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, CHANNELS, byte_of, unclamped
from rsbuild.compiler.vectorize.prepare.ranges import Ranges

HEAVIEST = 64  # of the numerators; two such products fit a signed short
_HEAVIEST_SUM = 256
_MOST_PLACES = 8  # binary places of a weight
_FEWEST_TAPS, _MOST_TAPS = 5, 64
_FEWEST_CHANNELS = 3  # for which it pays to weigh whole pixels
_PIXEL = types.vector(I8, CHANNELS)
_SUMS, _PRODUCTS = (Op.FADD, Op.ADD, Intrinsic.FMA), (Op.FMUL, Op.MUL, Intrinsic.FMA)


class _Stencil(NamedTuple):
    weights: tuple[Instruction, ...]  # loads of globals
    taps: tuple[Value, ...]  # integers from 0 to 255, or short vectors of them, in the order of the code


class _Weights(NamedTuple):
    """Shorts that are computed at the top of the cell."""

    numerators: list[Value]
    places: Value
    bias: Value


def has_weighted_taps(cell: Function, memory: CellMemory) -> bool:
    return bool(_find_stencils(cell, memory))


def bet_on_small_weights(cell: Function, memory: CellMemory) -> None:
    stencils, entry = _find_stencils(cell, memory), cell.blocks[0]
    with inserting(memory.module, cell, entry, before=entry.instructions[0]) as builder:
        kinds = dict.fromkeys(stencil.weights for stencil in stencils.values())
        weights = {loads: _expect_small(builder, loads) for loads in kinds}
    rewrite(memory.module, cell, _Rewriter(stencils, weights).rule, Numbering)
    remove_unused(cell)


def _find_stencils(cell: Function, memory: CellMemory) -> dict[Value, _Stencil]:
    """By the instruction that completes each sum."""
    globals_read = {load for load in memory.accesses if load.type in (FLOAT, I32) and reads_global(load, memory)}
    if len(globals_read) < _FEWEST_TAPS:
        return {}
    ranges, users, sums = Ranges(), cell.users(), dict[Value, _Stencil]()
    for block in cell.blocks:
        for i in block.instructions:
            if i.type.scalar in (FLOAT, I32) and (found := _extended(i, sums, globals_read, ranges)):
                sums[i] = found
    position: dict[Value, int] = {value: n for n, value in enumerate(cell.instructions())}
    stencils: dict[Value, _Stencil] = {}
    for total, (weights, taps) in sums.items():
        if len(taps) >= _FEWEST_TAPS and not any(user in sums for user in users[total]):
            terms = sorted(zip(weights, taps, strict=True), key=lambda term: position[term[1]])
            stencils[total] = _Stencil(tuple(weight for weight, _ in terms), tuple(tap for _, tap in terms))
    return stencils


def _extended(
    step: Instruction, sums: Mapping[Value, _Stencil], loads: set[Instruction], ranges: Ranges
) -> _Stencil | None:
    """What an instruction computes, if it weighs a tap, adds earlier sums, or does both."""
    operation, parts = step.operation, []
    if operation in _PRODUCTS:
        for weight, value in ((step.left, step.right), (step.right, step.left)):
            load = splat_source(weight) or weight
            if isinstance(load, Instruction) and load in loads and (tap := _tap_in(value, ranges)):
                parts = [_Stencil((load,), (tap,))]
        if not parts:
            return None
    if operation in _SUMS:
        for addend in step.arguments[2:] if operation is Intrinsic.FMA else step.operands:
            if addend in sums:
                parts.append(sums[addend])
            elif number_of(addend) != 0:
                return None
    weights, taps = tuple(w for part in parts for w in part.weights), tuple(t for part in parts for t in part.taps)
    return _Stencil(weights, taps) if 0 < len(taps) <= _MOST_TAPS else None


def _tap_in(value: Value, ranges: Ranges) -> Value | None:
    """The byte, or the int in its range, from which a factor is made."""
    if not isinstance(value, Instruction):
        return None
    if value.op in (Op.UITOFP, Op.ZEXT) and value.source.type.scalar is I8 and isinstance(value.source, Instruction):
        return value.source
    if value.op in (Op.UITOFP, Op.SITOFP):
        return _tap_in(value.source, ranges)
    return value if value.type.is_int and ranges.fits(value, 0, BYTE_MAX) else None


def _expect_small(builder: Builder, loads: Sequence[Instruction]) -> _Weights:
    """Works on all the weights as one vector. A float that is out of range converts to some int, and fails the test."""
    given = [builder.emit(load.copy([builder.offset(*constant_offset(load.address))])) for load in loads]
    lanes = 1 << (len(given) - 1).bit_length()  # a power of two, so that it can be halved down to one
    padding = [constant(given[0].type, 0)] * (lanes - len(given))
    whole = builder.pack([*given, *padding])
    like = partial(constant, whole.type.with_scalar(I32))
    places: Value = i32(0)
    inexact: Value = like(0)
    if whole.type.is_float:
        scaled = builder.op(Op.FMUL, whole, 2**_MOST_PLACES)
        units = builder.unary(Op.FREEZE, builder.cast(Op.FPTOSI, scaled, inexact.type))
        differs = builder.compare(Predicate.UNE, builder.cast(Op.SITOFP, units, scaled.type), scaled)
        inexact = builder.resize(differs, I32, signed=True)
        bits_in_use = builder.op(Op.OR, _across_lanes(builder, Op.OR, units), 2**_MOST_PLACES)
        spare = builder.intrinsic(Intrinsic.CTTZ, I32, [bits_in_use, FALSE])
        whole = builder.op(Op.ASHR, units, builder.splat(spare, units.type.count))
        places = builder.op(Op.SUB, i32(_MOST_PLACES), spare)
    small = builder.apply(Intrinsic.SMIN, builder.apply(Intrinsic.SMAX, whole, like(-HEAVIEST)), like(HEAVIEST))
    faults = builder.op(Op.OR, inexact, builder.op(Op.XOR, small, whole))
    added = _across_lanes(builder, Op.ADD, builder.apply(Intrinsic.SMAX, small, like(0)))
    taken = builder.op(Op.SUB, added, _across_lanes(builder, Op.ADD, small))
    conditions = [
        builder.compare(Predicate.EQ, _across_lanes(builder, Op.OR, faults), 0),
        builder.compare(Predicate.ULE, builder.op(Op.ADD, added, taken), _HEAVIEST_SUM),
        builder.compare(Predicate.NE, added, 0),
    ]
    builder.expect(builder.combine(Op.AND, conditions))
    numerators = [builder.resize(builder.extract(small, n), I16) for n in range(len(given))]
    return _Weights(numerators, builder.resize(places, I16), builder.resize(builder.op(Op.MUL, taken, BYTE_MAX), I16))


def _across_lanes(builder: Builder, op: Op, vector: Value) -> Value:
    """Joins all lanes, half with half. Unlike LLVM's own reductions, these steps can move out of the loop."""
    while (half := vector.type.count // 2) > 0:
        vector = builder.op(op, builder.shuffle(vector, range(half)), builder.shuffle(vector, range(half, 2 * half)))
    return builder.extract(vector, 0)


def _pixels_of(stencil: _Stencil) -> tuple[_Stencil, int] | None:
    """If each tap is the same channel of a pixel in a word, the stencil of those words, and the channel."""
    words, channels = zip(*map(byte_of, stencil.taps), strict=True)
    is_alike = len(set(channels)) == 1 and all(word.type is I32 for word in words)
    return (_Stencil(stencil.weights, words), channels[0]) if is_alike else None


class _Rewriter:
    """Gives each sum, and each byte that is made of one, a twin. `Numbering` lets a pixel's channels share theirs."""

    def __init__(self, stencils: Mapping[Value, _Stencil], weights: Mapping[tuple[Instruction, ...], _Weights]) -> None:
        self._stencils, self._weights = stencils, weights
        self._channels = Counter(found[0] for stencil in stencils.values() if (found := _pixels_of(stencil)))
        self._bytes: dict[Value, Value] = {}  # for each clamped sum
        self._ends_pair: defaultdict[Value, list[tuple[_Stencil, int]]] = defaultdict(list)  # with the taps so far
        for stencil in stencils.values():
            for count in range(2, len(stencil.taps), 2):
                self._ends_pair[stencil.taps[count - 1]].append((stencil, count))

    def rule(self, builder: Builder, old: Instruction) -> Value | None:
        if old in self._stencils:
            return self._number(builder, self._stencils[old], old.type)
        if old.op is Op.TRUNC and old.type.scalar is I8 and old.source in self._bytes:
            return self._bytes[old.source]
        total, is_rounded = _sum_behind(old)
        if total and total in self._stencils:
            self._bytes[old] = self._byte(builder, self._stencils[total], is_rounded=is_rounded)
            return builder.resize(self._bytes[old], old.type.scalar)
        builder.block.instructions.append(old)
        for stencil, count in self._ends_pair[old] if old.op is not Op.PHI else ():
            self._biased_sum(builder, stencil, count)  # adding taps as they come frees their registers
        return None

    def _number(self, builder: Builder, stencil: _Stencil, type: Type) -> Value:
        weights, (biased, channel) = self._weights[stencil.weights], self._biased_sum(builder, stencil)
        biased = biased if channel is None else builder.extract(biased, channel)
        units = builder.op(
            Op.SUB, builder.resize(biased, I32), _spread(builder, builder.resize(weights.bias, I32), type)
        )
        if type.is_int:
            return units
        units_in_one = builder.op(Op.SHL, i32(1), builder.resize(weights.places, I32))
        unit = builder.op(Op.FDIV, constant(FLOAT, 1), builder.cast(Op.SITOFP, units_in_one, FLOAT))
        return builder.op(Op.FMUL, builder.cast(Op.SITOFP, units, type), _spread(builder, unit, type))

    def _byte(self, builder: Builder, stencil: _Stencil, *, is_rounded: bool) -> Value:
        """Half of 1 is at most 128 units, for which there is room. With no places, adding it would change nothing."""
        weights, (biased, channel) = self._weights[stencil.weights], self._biased_sum(builder, stencil)
        if is_rounded:
            half = builder.op(Op.LSHR, builder.op(Op.SHL, constant(I16, 1), weights.places), 1)
            biased = builder.op(Op.ADD, biased, _spread(builder, half, biased.type))
        natural = builder.apply(Intrinsic.USUB_SAT, biased, _spread(builder, weights.bias, biased.type))
        whole = builder.op(Op.LSHR, natural, _spread(builder, weights.places, biased.type))
        octets = builder.resize(builder.apply(Intrinsic.UMIN, whole, constant(whole.type, BYTE_MAX)), I8)
        if channel is None:
            return octets
        return builder.resize(builder.op(Op.LSHR, builder.cast(Op.BITCAST, octets, I32), channel * I8.bits), I8)

    def _biased_sum(self, builder: Builder, stencil: _Stencil, count: int = _MOST_TAPS) -> tuple[Value, int | None]:
        """The sum of the first taps, in shorts; and the channel that was asked for, if the sum is of whole pixels."""
        weights, taps, channel = self._weights[stencil.weights], stencil.taps[:count], None
        if (found := _pixels_of(stencil)) and self._channels[found[0]] >= _FEWEST_CHANNELS:
            taps, channel = tuple(builder.cast(Op.BITCAST, word, _PIXEL) for word in found[0].taps[:count]), found[1]
        type = taps[0].type
        products = [
            builder.op(Op.MUL, builder.resize(tap, I16), _spread(builder, numerator, type))
            for tap, numerator in zip(taps, weights.numerators, strict=False)
        ]
        add = partial(builder.op, Op.ADD)
        pairs = [reduce(add, products[n : n + 2]) for n in range(0, len(products), 2)]  # for `emit/tap_pairs.py`
        return reduce(add, pairs, _spread(builder, weights.bias, type)), channel


def _spread(builder: Builder, scalar: Value, model: Type) -> Value:
    return builder.splat(scalar, model.count) if model.is_vector else scalar


def _sum_behind(clamp: Instruction) -> tuple[Value | None, bool]:
    """The s of `clamp((int)s, 0, 255)` or of `clamp((int)(s + 0.5), 0, 255)`, and whether it is the second."""
    value = unclamped(clamp) if clamp.type.scalar is I32 else None
    if not isinstance(value, Instruction) or value.intrinsic is not Intrinsic.FPTOSI_SAT:
        return value, False
    real = value.source
    if isinstance(real, Instruction) and real.op is Op.FADD and number_of(real.right) == 0.5:
        return real.left, True
    return real, False
