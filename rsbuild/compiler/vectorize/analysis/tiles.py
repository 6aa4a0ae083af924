"""Bets that a chunk lies within one *tile*: the run of values from one multiple of n up to the next.

Kernels that repeat a pattern take remainders, and those with a launch of one dimension divide x to find their place:

    the script computes         within a tile it is
    column = x % width          0, 1, 2, 3
    row = x / width             uniform
    x & 15, x & mask            0, 1, 2, 3
    x >> 4, x & ~15             uniform

So `picture[(row + 1) * width + column]` is one vector load. A chunk that crosses into the next tile loses its bet. With
short tiles that is most chunks, so a further bet is that n is long enough, and a row without these bets stands by.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.vectorize.analysis.bets import (
    BEYOND_COORDINATES,
    Bet,
    Holds,
    KeptBits,
    Offsets,
    Risk,
    SameQuotient,
    Shaped,
    not_negative,
    scaled,
)
from rsbuild.compiler.vectorize.analysis.facts import CellFacts
from rsbuild.compiler.vectorize.memory import shift_factor, sources

TILING = (Op.UREM, Op.SREM, Op.UDIV, Op.SDIV, Op.LSHR, Op.ASHR, Op.AND)
_LONG_TILE = 128  # one of this constant length loses so few chunks that the scalar row can do them
_CHUNKS_IN_A_TILE = 8  # at least, to repay leaving the vector loop; a cell with a loop of its own repays it in one


class Tiles:
    def __init__(self, facts: CellFacts, offsets: Callable[[Value], Offsets]) -> None:
        self._facts, self._offsets, self._may_risk = facts, offsets, facts.takes_risks

    def offer(self, instruction: Instruction) -> Shaped | None:
        """The instruction is one of `TILING`, and feeds an address or a branch."""
        value, other = instruction.operands
        if instruction.op is Op.AND and not any(self._offsets(value)):
            value, other = other, value
        if any(self._offsets(other)):
            return None
        if instruction.op in (Op.UREM, Op.SREM):
            return self._within_tile(instruction)
        if instruction not in self._placing:
            return None
        if instruction.op.is_division:
            return self._same_quotient(instruction)
        if isinstance(other, Int):
            return self._within_power_of_two(instruction.op, value, other)
        return self._within_mask(value, other) if instruction.op is Op.AND else None

    @cached_property
    def _placing(self) -> set[Value]:
        """All that feeds an address which no cell's data has a say in. Any other would be irregular all the same."""
        accesses, x = self._facts.memory.accesses, self._facts.x
        steps = {instruction: sources([access.address]) for instruction, access in accesses.items()}
        data = {instruction for instruction, found in steps.items() if x in found}
        return set().union(*(found for found in steps.values() if found.isdisjoint(data)))

    def _within_tile(self, remainder: Instruction) -> Shaped | None:
        """Lane 0's remainder, plus each lane's offset, must still be from 0 up to n.

        For a value that is not negative, signed and unsigned remainders agree.
        """
        value, length = remainder.operands
        inside = not_negative(value), not_negative(remainder), Holds(Predicate.SLT, remainder, length)
        return self._if_long_enough(value, length, self._offsets(value), *inside)

    def _same_quotient(self, quotient: Instruction) -> Shaped | None:
        value, length = quotient.operands
        uniform = scaled(self._offsets(value), 0)
        return self._if_long_enough(value, length, uniform, not_negative(value), SameQuotient(quotient))

    def _within_power_of_two(self, op: Op, value: Value, constant: Int) -> Shaped | None:
        """If lanes differ only in their low bits, then to drop those leaves one value, and to keep them the shape."""
        keeps_low_bits = op is Op.AND and constant.value & 1
        if op is Op.AND:  # the lowest bit that differs from bit 0 is where tiles change
            higher = ~constant.value if keeps_low_bits else constant.value
            length = higher & -higher
        else:
            length = shift_factor(constant)
        if not 0 < length < BEYOND_COORDINATES:
            return None
        offsets, bet = scaled(self._offsets(value), int(keeps_low_bits)), KeptBits(value, Int(value.type, length - 1))
        if value is self._facts.x and length >= self._facts.width:  # replays soon start each chunk on a multiple
            return Shaped(offsets, (bet,))
        return self._if_long_enough(value, Int(value.type, length), offsets, bet)

    def _within_mask(self, value: Value, mask: Value) -> Shaped | None:
        """In an address, `(x + 1) & mask` is likely to be a remainder by a power of two that only the run knows.

        If the mask keeps every bit in which the lanes differ, it takes the same from each.
        """
        return Shaped(self._offsets(value), (KeptBits(value, mask),), risk=Risk.TILE) if self._may_risk else None

    def _if_long_enough(self, value: Value, length: Value, offsets: Offsets, *bets: Bet) -> Shaped | None:
        shape = self._offsets(value)
        chunk = max(shape) - min(shape) + 1
        least = chunk if self._facts.structure.loops else chunk * _CHUNKS_IN_A_TILE
        if not isinstance(length, Int):
            is_long = Holds(Predicate.SGE, length, Int(length.type, least))
            return Shaped(offsets, (is_long, *bets), risk=Risk.TILE) if self._may_risk else None
        if length.value >= max(_LONG_TILE, chunk * _CHUNKS_IN_A_TILE):
            return Shaped(offsets, bets)
        return Shaped(offsets, bets, risk=Risk.TILE) if self._may_risk and length.value >= least else None
