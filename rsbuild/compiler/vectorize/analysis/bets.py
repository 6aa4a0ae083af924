"""The rules that carry a shape through an instruction, and the bets that some of them need."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.passes.rows import Purpose, Role
from rsbuild.compiler.vectorize.analysis.structure import Structure
from rsbuild.compiler.vectorize.memory import CellMemory, constant_offset
from rsbuild.model.alignment import round_up

Offsets: TypeAlias = tuple[int, ...]

# Lanes further apart than this count as varying. It leaves a margin between the largest object and 2**31.
_FARTHEST = 1 << 15
_LONGEST_PERIOD = 4  # of patterns such as x / 2; no width is smaller
_CLAMPS: dict[Operation, Predicate] = {
    Intrinsic.SMIN: Predicate.SLE,
    Intrinsic.SMAX: Predicate.SGE,
    Intrinsic.UMIN: Predicate.ULE,
    Intrinsic.UMAX: Predicate.UGE,
}


@dataclass(frozen=True)
class NoWrap:
    """The lanes of `value` do not straddle the end of its range."""

    value: Value
    signed: bool


@dataclass(frozen=True)
class Holds:
    """The comparison is true in every lane."""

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


Bet: TypeAlias = NoWrap | Holds | Agrees | Aligned


@dataclass(frozen=True)
class Shaped:
    offsets: Offsets
    bets: tuple[Bet, ...] = ()
    same_as: Value | None = None  # if the bets are won, the instruction just passes this on
    operands: tuple[Value, ...] = ()  # or it may use these in place of its own


class Rules:
    def __init__(
        self,
        cell: Function,
        structure: Structure,
        memory: CellMemory,
        shape: Callable[[Value], Offsets | None],
        speculative: bool,
    ) -> None:
        self._x, self._structure, self._memory, self._shape = cell.arguments[0], structure, memory, shape
        self._users, self._speculative = cell.users(), speculative
        # A bet is only worth its check if it keeps an address regular or a branch uniform.
        self._addressing = sources(access.address for access in memory.accesses.values())
        exiting = {source for loop in structure.loops.values() for source, _ in loop.exits()}
        self._branching = sources(v for b in structure.order if b not in exiting for v in b.terminator.operands[:1])

    def apply(self, instruction: Instruction, early: bool) -> Shaped | None:
        """For an instruction whose operands all have shapes. `early`: they depend on x and the row alone."""
        op, type = instruction.operation, instruction.type
        if type.kind not in ("int", "pointer") or (type.kind == "int" and type.bits < 32 and op is not Op.ICMP):
            return None
        shaped = self._exact(instruction, op)
        if shaped is None and (instruction in self._addressing or (early and instruction in self._branching)):
            shaped = self._likely(instruction, op)
        return shaped if shaped and max(map(abs, shaped.offsets)) < _FARTHEST else None

    def _offsets(self, value: Value) -> Offsets:
        shape = self._shape(value)
        assert shape
        return shape

    def _exact(self, instruction: Instruction, op: Operation) -> Shaped | None:
        first, last = instruction.operands[0], instruction.operands[-1]
        a, b = self._offsets(first), self._offsets(last)
        if op in (Op.ADD, Op.SUB, Op.GETELEMENTPTR):
            return Shaped(tuple(p - q if op is Op.SUB else p + q for p, q in zip(a, b, strict=True)))
        if op in (Op.MUL, Op.SHL, Op.XOR) and isinstance(last, Int) and (op is not Op.XOR or last.value == -1):
            factor = 1 << last.unsigned % 64 if op is Op.SHL else last.value
            return Shaped(tuple(p * factor for p in a))
        if op in (Op.TRUNC, Op.FREEZE, Op.ADDRSPACECAST) or (op in (Op.ZEXT, Op.SEXT) and first is self._x):
            return Shaped(a)
        if op is Op.SEXT and self._only_offsets(instruction):
            return Shaped(a)  # no object is large enough for its offsets to wrap
        if op is Op.SELECT and not any(a) and self._offsets(instruction.operands[1]) == b:
            return Shaped(b)
        if op is Op.ICMP and a == b:
            ordered = instruction.predicate not in (Predicate.EQ, Predicate.NE)
            bets = (NoWrap(v, instruction.predicate.is_signed) for v in (first, last) if ordered)
            return Shaped((0,) * len(a), tuple(bets))
        return None

    def _only_offsets(self, value: Value) -> bool:
        return all(
            user.op is Op.GETELEMENTPTR
            or (user.op is Op.MUL and isinstance(user.operands[1], Int) and self._only_offsets(user))
            for user in self._users[value]
        )

    def _likely(self, instruction: Instruction, op: Operation) -> Shaped | None:
        operands = instruction.arguments if instruction.op is Op.CALL else instruction.operands
        if not self._speculative and op not in (Op.ZEXT, Op.SEXT):
            return None
        if op is Op.SELECT:
            return self._choice(instruction)
        moving = [v for v in operands if any(self._offsets(v))]
        if len(moving) != 1:
            return None
        value, offsets = moving[0], self._offsets(moving[0])
        other = operands[-1] if operands[0] is value else operands[0]
        if op in (Op.ZEXT, Op.SEXT):
            return Shaped(offsets, (NoWrap(value, op is Op.SEXT),))
        if op in _CLAMPS:
            return Shaped(offsets, (Holds(_CLAMPS[op], value, other),), same_as=value)
        if op is Intrinsic.ABS:
            return Shaped(offsets, (Holds(Predicate.SGE, value, Int(value.type, 0)),), same_as=value)
        if op is Op.MUL and (size := self._likely_size(instruction, other)):
            guess = Int(other.type, size)
            return Shaped(
                tuple(p * size for p in offsets), (Holds(Predicate.EQ, other, guess),), operands=(value, guess)
            )
        if op is Op.ICMP and (all(p < q for p, q in pairwise(offsets)) or all(p > q for p, q in pairwise(offsets))):
            # A comparison with a loop's counter may well come out differently in some round of every chunk.
            steady = not isinstance(other, Instruction) or not self._structure.in_loop(other)
            return Shaped((0,) * len(offsets), (Agrees(instruction),)) if steady else None
        if operands[0] is not value:
            return None
        if op is Intrinsic.USUB_SAT:
            return Shaped(offsets, (Holds(Predicate.UGE, value, other),))
        if op in (Op.UREM, Op.SREM) and not isinstance(other, Int):  # wrapping round a picture's edge
            bets = Holds(Predicate.SGE, value, Int(value.type, 0)), Holds(Predicate.SLT, value, other)
            return Shaped(offsets, bets, same_as=value)
        return self._periodic(op, value, other.value) if isinstance(other, Int) else None

    def _choice(self, select: Instruction) -> Shaped | None:
        """Between a moving coordinate and a fixed limit, the coordinate nearly always wins."""
        condition, yes, no = select.operands
        if any(self._offsets(condition)) or (any(self._offsets(yes)) and any(self._offsets(no))):
            return None
        if not any(any(self._shape(v) or ()) for v in sources([condition])):
            return None  # it does not depend on where in the row we are
        winner = yes if any(self._offsets(yes)) else no
        return Shaped(
            self._offsets(winner), (Holds(Predicate.EQ, condition, Int(condition.type, winner is yes)),), winner
        )

    def _periodic(self, op: Operation, value: Value, constant: int) -> Shaped | None:
        """Halving, quartering and masking repeat in each group of lanes, provided that lane 0 starts a group."""
        offsets, zero = self._offsets(value), Int(value.type, 0)
        if op is Op.AND and constant not in (0, 1, 3):
            period = constant & -constant
            span = constant + period  # 0 for a mask that keeps all the high bits
            if period > _LONGEST_PERIOD or span & span - 1 or 0 < span < 1 << 24:
                return None
            inside = (Holds(Predicate.ULT, value, Int(value.type, span)),) if span else ()
            return Shaped(tuple(p & -period for p in offsets), (Aligned(value, period), *inside))
        periods: dict[Operation, int] = {Op.LSHR: 1 << constant % 64, Op.ASHR: 1 << constant % 64, Op.AND: constant + 1}
        period = periods.get(op, constant)
        if op not in (Op.LSHR, Op.ASHR, Op.SDIV, Op.SREM, Op.AND) or period not in (2, _LONGEST_PERIOD):
            return None
        result = tuple(p % period if op in (Op.AND, Op.SREM) else p // period for p in offsets)
        return Shaped(result, (Aligned(value, period), Holds(Predicate.SGE, value, zero)))

    def _likely_size(self, product: Instruction, factor: Value) -> int:
        """If `factor` is the size of a cell, what the accesses through `product` suggest it to be."""
        while isinstance(factor, Instruction) and factor.op in (Op.ZEXT, Op.SEXT):
            factor = factor.operands[0]
        is_size = Purpose.of(factor).role is Role.STEP
        if isinstance(factor, Instruction) and self._memory.is_header(factor):
            is_size = constant_offset(factor.operands[0])[1] == self._memory.allocation.cell_size
        accesses = [a for a in self._memory.accesses.values() if is_size and product in sources([a.address])]
        ends = (round_up(constant_offset(a.address)[1] + a.size, a.instruction.align or 1) for a in accesses)
        size = max(ends, default=0)
        return {3: 4, 12: 16}.get(size, max(size, 0))


def sources(values: Iterable[Value]) -> set[Value]:
    """The values and all that they are computed from, as far back as memory."""
    pending = list(values)
    found = set(pending)
    while pending:
        value = pending.pop()
        if isinstance(value, Instruction) and value.op is not Op.LOAD:
            fresh = [operand for operand in value.operands if operand not in found]
            found.update(fresh)
            pending += fresh
    return found
