"""Gives a shape to values that have it in nearly every chunk, on a *bet* that is checked at run time.

Kernels that read their neighbours clamp the coordinates. That spoils the shape, though only at the picture's edge:

    right = min(x + 1, last)                    if (x + 4 > last) replay this chunk with the scalar row
    pixel = row[right]              becomes     pixels = the four from row[x + 1], in one load

The check is cheap, since the lanes of a value with a shape lie at known distances from lane 0. If the lowest and the
highest lane pass a test of order, and the value does not wrap between them, then so do all the others.

A bet can cost time but never gives a wrong result. Each rule is exact whenever its bets hold, in inactive lanes too.
`emit/bet_checks.py` checks them before the chunk has changed shared memory, and the scalar row does a chunk that fails.

    the script computes         the bet is that                     and the result is then
    min(x, n), max(x, n)        x <= n, x >= n                      x
    abs(x)                      x >= 0                              x
    x > n ? x - n : 0           x >= n                              x - n
    x < n ? x : m               the test is true                    x
    x < n                       all lanes agree                     uniform
    (long)x                     x does not wrap                     0, 1, 2, 3
    x * the size of a cell      the size is what the code suggests  0, 4, 8, 12
    x / 2                       x >= 0, and lane 0 is even          0, 0, 1, 1
    x % 2, x & 1                the same                            0, 1, 0, 1
    x & ~1                      lane 0 is even                      0, 0, 2, 2

`tiles.py` has the rules for remainders and quotients by larger numbers.

Here x stands for any value that *moves*, which means that it has a shape and is not uniform, and n and m are uniform.
Each rule below says where it gives up. All of them do so if the result feeds neither an address nor a branch, as a
vector minimum costs less than a check, and if two operands move, as in `min(x, width - x)`, as neither is the likelier.
"""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeAlias

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.passes.rows import Purpose, Role
from rsbuild.compiler.vectorize.analysis.facts import CellFacts
from rsbuild.compiler.vectorize.memory import constant_offset, shift_factor, sources
from rsbuild.compiler.vectorize.prepare.scalarize import inputs
from rsbuild.model.alignment import round_up

Offsets: TypeAlias = tuple[int, ...]  # each lane's distance from lane 0

# For each clamp, how its moving operand compares with the limit while the limit does not bite.
_CLAMPS = {
    Intrinsic.SMIN: Predicate.SLE,
    Intrinsic.SMAX: Predicate.SGE,
    Intrinsic.UMIN: Predicate.ULE,
    Intrinsic.UMAX: Predicate.UGE,
}
# The periods of patterns such as x / 2. They divide every width, so if one chunk starts a period, so does the next.
_PERIODS = (2, 4)
BEYOND_COORDINATES = 1 << 24  # a mask that keeps all the bits below this is taken not to be meant to wrap anything
_PADDED_SIZES = {3: 4, 12: 16}  # a cell of three bytes or three words has room for a fourth


@dataclass(frozen=True)
class NoWrap:
    """The lanes of `value` do not straddle the end of its range, and the highest has `room` to rise."""

    value: Value
    signed: bool
    room: int = 0


@dataclass(frozen=True)
class Holds:
    """`value` compares so with the uniform `bound` in every lane, and does not wrap between them."""

    predicate: Predicate
    value: Value
    bound: Value


@dataclass(frozen=True)
class Agrees:
    """Every lane gives this comparison the same answer."""

    comparison: Instruction


@dataclass(frozen=True)
class Aligned:
    """Lane 0 of `value` is a multiple of `period`."""

    value: Value
    period: int


@dataclass(frozen=True)
class KeptBits:
    """The lanes of `value` differ only in the low bits that the uniform `mask` has all set."""

    value: Value
    mask: Value


@dataclass(frozen=True)
class SameQuotient:
    """Every lane gives this division the same answer, provided that its operands are positive or 0."""

    division: Instruction


Bet: TypeAlias = NoWrap | Holds | Agrees | Aligned | KeptBits | SameQuotient


class Risk(enum.Enum):
    """A kind of bet that some kernels lose in most chunks."""

    TILE = enum.auto()  # that a chunk lies within one tile
    TAP = enum.auto()  # that all lanes agree on a test in a loop


@dataclass(frozen=True)
class Shaped:
    """What a rule has found out about an instruction. All of it holds only if the bets are won."""

    offsets: Offsets
    bets: tuple[Bet, ...] = ()
    same_as: Value | None = None  # the operand that the instruction just passes on
    operands: tuple[Value, ...] = ()  # simpler operands that it may use in place of its own
    risk: Risk | None = None  # if some kernels lose these bets in most chunks, so that another row should stand by


def scaled(offsets: Offsets, factor: int) -> Offsets:
    return tuple(offset * factor for offset in offsets)


class Bookmaker:
    """Offers a shape, and the bets that it needs, for an instruction that no exact rule covers."""

    def __init__(self, facts: CellFacts, shape_of: Callable[[Value], Offsets | None]) -> None:
        self._structure, self._memory, self._speculative = facts.structure, facts.memory, facts.speculative
        self._shape_of = shape_of
        self._may_test_taps = facts.takes_risks
        self._addressing = sources(access.address for access in self._memory.accesses.values())
        # The test that ends a loop is left out: lanes that it tells apart would lose the bet in every chunk.
        exiting = {source for loop in self._structure.loops.values() for source, _ in loop.exits()}
        branches = (block.terminator for block in self._structure.order if block not in exiting)
        # The exception is that of a window, such as `i <= min(x + r, last)`, in which both sides move with x.
        tests = (block.terminator.condition for block in exiting if block.terminator.operands)
        comparisons = (test for test in tests if isinstance(test, Instruction) and test.op is Op.ICMP)
        self._bounding = sources(test for test in comparisons if _is_window_test(test, facts.x))
        self._branching = sources(branch.condition for branch in branches if branch.operands)

    def is_worth_a_bet(self, instruction: Instruction, *, early: bool) -> bool:
        """A bet is worth its check only if it keeps an address regular, or a branch or a loop uniform."""
        steers = instruction in self._branching or instruction in self._bounding
        return instruction in self._addressing or (early and steers)

    def offer(self, instruction: Instruction, *, early: bool) -> Shaped | None:
        if self.is_worth_a_bet(instruction, early=early):
            return self._likely(instruction)
        if self._may_test_taps and instruction.op is Op.ICMP and instruction in self._branching:
            return self._test_of_tap(instruction)
        return None

    def _test_of_tap(self, comparison: Instruction) -> Shaped | None:
        """`if (x + i < width)`, in a loop over a window, is true in every round of every chunk inside the picture.

        If the loop is as long as the row, the lanes disagree in some round of each chunk, so the bet is a risky one.
        """
        shaped = self._likely(comparison) if self._structure.in_loop(comparison) else None
        return replace(shaped, risk=Risk.TAP) if shaped else None

    def offsets(self, value: Value) -> Offsets:
        """The shape of a value that is known to have one."""
        shape = self._shape_of(value)
        assert shape
        return shape

    def _moves(self, value: Value) -> bool:
        return any(self._shape_of(value) or ())

    def _likely(self, instruction: Instruction) -> Shaped | None:
        """Picks the rule for an instruction."""
        if instruction.op in (Op.ZEXT, Op.SEXT):
            return self._extension(instruction)
        if not self._speculative:  # this row is there for the edges, where the bets below are lost
            return None
        if instruction.op is Op.SELECT:
            return self._choice(instruction)
        operands = inputs(instruction)
        if instruction.intrinsic in _CLAMPS and self.offsets(instruction.left) == self.offsets(instruction.right):
            # Both sides move alike, as the ends of a window do, so the same one wins in every lane.
            signed = _CLAMPS[instruction.intrinsic].is_signed
            return Shaped(self.offsets(instruction.left), tuple(NoWrap(side, signed) for side in operands))
        if len(operands) != 2 or self._moves(instruction.left) == self._moves(instruction.right):
            return None
        value, other = operands if self._moves(instruction.left) else reversed(operands)
        if (clamp := instruction.intrinsic) in _CLAMPS:
            return Shaped(self.offsets(value), (Holds(_CLAMPS[clamp], value, other),), same_as=value)
        if instruction.op is Op.MUL:
            return self._times_cell_size(instruction, value, other)
        if instruction.op is Op.ICMP:
            return self._comparison(instruction, value, other)
        return self._with_moving_left(instruction) if value is instruction.left else None

    def _with_moving_left(self, instruction: Instruction) -> Shaped | None:
        """The rules for operations whose operands cannot change places. Nothing is made of `n % x` or `n >> x`."""
        value, other, operation = instruction.left, instruction.right, instruction.operation
        offsets = self.offsets(value)
        if operation is Intrinsic.ABS:  # mirrors a coordinate at the left edge; its second operand is only a flag
            return Shaped(offsets, (not_negative(value),), same_as=value)
        if operation is Intrinsic.USUB_SAT:  # LLVM's form of `x > n ? x - n : 0`
            return Shaped(offsets, (Holds(Predicate.UGE, value, other),))
        if operation is Op.LSHR and not isinstance(other, Int):
            return self._subsampled(instruction)
        return self._periodic(instruction, other) if isinstance(other, Int) else None

    def _subsampled(self, shift: Instruction) -> Shaped | None:
        """The chroma of a YUV allocation is at x shifted by a number in its header, which is 1 in the usual formats."""
        memory, one = self._memory, Int(shift.type, 1)
        if all(memory.header_field(step) != memory.allocation.yuv_shift for step in sources([shift.right])):
            return None
        halved = self._periodic(shift, one)
        return replace(halved, bets=(Holds(Predicate.EQ, shift.right, one), *halved.bets)) if halved else None

    def _extension(self, extension: Instruction) -> Shaped:
        """`(size_t)(x - 1)` keeps its shape, except in the chunk where the unsigned `x - 1` runs from -1 to 0."""
        value = extension.source
        return Shaped(self.offsets(value), (NoWrap(value, signed=extension.op is Op.SEXT),))

    def _comparison(self, comparison: Instruction, value: Value, bound: Value) -> Shaped | None:
        """`x < width - 1` changes its answer once in a row, so in every chunk but one it is uniform.

        The rule gives up on a value that does not rise or fall all the way, such as `x & 1`, and on a bound that is
        computed in a loop: `i < x` would divide the lanes in some round of every chunk.
        """
        offsets = self.offsets(value)
        rises = all(left < right for left, right in pairwise(offsets))
        falls = all(left > right for left, right in pairwise(offsets))
        if not (rises or falls) or (isinstance(bound, Instruction) and self._structure.in_loop(bound)):
            return None
        return Shaped(scaled(offsets, 0), (Agrees(comparison),))

    def _choice(self, select: Instruction) -> Shaped | None:
        """In `x < width ? x : width - 1`, a clamp written by hand, the side that moves nearly always wins.

        The test must be uniform, as a bet on the comparison makes it. The rule gives up if both sides move, and if
        the test does not depend on x: `y > 0 ? x : 0` would lose every chunk of a whole row.
        """
        condition = select.condition
        true_side_moves = self._moves(select.if_true)
        if self._moves(condition) or (true_side_moves and self._moves(select.if_false)):
            return None
        if not any(map(self._moves, sources([condition]))):
            return None
        winner = select.if_true if true_side_moves else select.if_false
        bet = Holds(Predicate.EQ, condition, Int(condition.type, true_side_moves))
        return Shaped(self.offsets(winner), (bet,), same_as=winner)

    def _periodic(self, instruction: Instruction, constant: Int) -> Shaped | None:
        """Division by 2 or 4, and its remainder, make a pattern that is the same in every chunk.

        If lane 0 is `k * period`, lane n is `k * period + offset`. Its quotient is `k + offset // period` and its
        remainder is `offset % period`, while lane 0 has k and 0. Those formulas round down, and C rounds towards
        zero, so no lane may be negative. The rule gives up on other divisors, whose pattern shifts from chunk to chunk.
        """
        op, value = instruction.op, instruction.left
        if op in (Op.LSHR, Op.ASHR):
            period = shift_factor(constant)
        elif op in (Op.SDIV, Op.SREM):  # LLVM has turned the unsigned ones into shifts and masks
            period = constant.value
        elif op is Op.AND and constant.value + 1 in _PERIODS:
            period = constant.value + 1
        else:
            return self._rounded_down(value, constant.value) if op is Op.AND else None
        if period not in _PERIODS:
            return None
        is_remainder = op in (Op.AND, Op.SREM)
        offsets = tuple(offset % period if is_remainder else offset // period for offset in self.offsets(value))
        return Shaped(offsets, (Aligned(value, period), not_negative(value)))

    def _rounded_down(self, value: Value, mask: int) -> Shaped | None:
        """`x & ~1` rounds down to a multiple of 2. If lane 0 is such a multiple, each offset is rounded down likewise.

        LLVM often clears a mask's highest bits too, as in `x & 0x7ffffffe`. A further bet is then that x has none of
        them. The rule gives up on a mask with gaps, and on a short one such as `x & 0xfe`, which is meant to wrap.
        """
        period = mask & -mask  # the lowest bit that the mask keeps
        if period not in (1, *_PERIODS):
            return None
        bets: list[Bet] = [Aligned(value, period)]
        limit = mask + period  # adding carries through a run of ones: to the bit above it, or to 0 if it has no top
        if limit != 0:
            if limit < BEYOND_COORDINATES or limit.bit_count() != 1:
                return None
            bets.append(Holds(Predicate.ULT, value, Int(value.type, limit)))
        return Shaped(tuple(offset - offset % period for offset in self.offsets(value)), tuple(bets))

    def _times_cell_size(self, product: Instruction, value: Value, factor: Value) -> Shaped | None:
        """`rsGetElementAt(a, x)` multiplies x by a size that only the runtime knows, but that the code gives away.

        If the script reads a float there, the bet is that the size is 4. The rule gives up on any other factor, such
        as the width in `x * width`, of which there is no telling.
        """
        size = self._likely_size(product) if self._is_cell_size(factor) else 0
        if size <= 0:
            return None
        guess = Int(factor.type, size)
        bet = Holds(Predicate.EQ, factor, guess)
        return Shaped(scaled(self.offsets(value), size), (bet,), operands=(value, guess))

    def _is_cell_size(self, factor: Value) -> bool:
        """Whether a value is the size of an allocation's cells, or of the launch's."""
        while isinstance(factor, Instruction) and factor.op in (Op.ZEXT, Op.SEXT):
            factor = factor.source
        is_field = self._memory.header_field(factor) == self._memory.allocation.cell_size
        return is_field or Purpose.of(factor).role is Role.STEP

    def _likely_size(self, product: Instruction) -> int:
        """The size of the smallest cell that holds all that is accessed through `product`; 0 if nothing is."""
        size = 0
        for access in self._memory.accesses.values():
            if product in sources([access.address]):
                _, offset = constant_offset(access.address)
                size = max(size, round_up(offset + access.size, access.instruction.align or 1))
        return _PADDED_SIZES.get(size, size)


def _is_window_test(comparison: Instruction, x: Value) -> bool:
    return all(x in sources([side]) for side in comparison.operands)


def not_negative(value: Value) -> Holds:
    return Holds(Predicate.SGE, value, Int(value.type, 0))
