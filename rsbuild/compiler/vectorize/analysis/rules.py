"""The rules by which an instruction keeps a shape wherever in the row its chunk is. `bets.py` has the others.

If lane n of `a` is `a0 + a[n]`, and lane n of `b` is `b0 + b[n]`, then:

    instruction             shape               example, with x as 0, 1, 2, 3
    a + b, a - b            a[n] ± b[n]         width - x       0, -1, -2, -3
    a * 3, a << 2           a[n] * the factor   x << 2          0, 4, 8, 12
    ~a, which is -a - 1     -a[n]               ~x              0, -1, -2, -3
    (int)a, from a long     a[n]

These are identities of arithmetic that wraps, so overflow cannot break them. Extending to a wider type is different:
if lane 1 has wrapped and lane 0 has not, their distance changes by 2**32. It keeps a shape only where that is ruled
out, or on a bet.
"""

from __future__ import annotations

from collections.abc import Callable

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.numbering import split_constant
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.vectorize.analysis.bets import Bookmaker, NoWrap, Offsets, Shaped, scaled
from rsbuild.compiler.vectorize.analysis.facts import CellFacts
from rsbuild.compiler.vectorize.analysis.tiles import TILING, Tiles
from rsbuild.compiler.vectorize.memory import constant_factor

# A value counts as varying once a lane is this far from lane 0. Two lanes are then less than 64 KiB apart, which is
# the margin between the largest object and 2**31 bytes.
_FARTHEST = 1 << 15
_NARROWEST_INTEGER = 32  # bits; narrower numbers wrap too often for a shape to be of use


class Rules:
    """Finds the shape of an instruction from those of its operands, which `shape_of` gives."""

    def __init__(self, facts: CellFacts, shape_of: Callable[[Value], Offsets | None]) -> None:
        self._x, self._users, self._structure = facts.x, facts.function.users(), facts.structure
        self._bookmaker = Bookmaker(facts, shape_of)
        self._offsets = self._bookmaker.offsets
        self._tiles = Tiles(facts, self._offsets) if facts.speculative else None

    def apply(self, instruction: Instruction, *, early: bool) -> Shaped | None:
        """Every operand must have a shape. `early` says that the instruction depends on x and the row alone."""
        type = instruction.type
        is_wide_integer = type.is_int and type.bits >= _NARROWEST_INTEGER
        if type.is_vector or not (is_wide_integer or type.is_pointer or instruction.op is Op.ICMP):
            return None
        shaped = self._exact(instruction) or self._on_a_bet(instruction, early=early)
        return shaped if shaped and max(map(abs, shaped.offsets)) < _FARTHEST else None

    def _on_a_bet(self, instruction: Instruction, *, early: bool) -> Shaped | None:
        may_tile = instruction.op in TILING and self._bookmaker.is_worth_a_bet(instruction, early=early)
        if self._tiles and may_tile and (shaped := self._tiles.offer(instruction)):
            return shaped
        return self._bookmaker.offer(instruction, early=early)

    def _exact(self, instruction: Instruction) -> Shaped | None:
        match instruction.op:
            case Op.ADD | Op.SUB | Op.GETELEMENTPTR:  # by now, an address is a pointer plus a number of bytes
                left, right = map(self._offsets, instruction.operands)
                sign = -1 if instruction.op is Op.SUB else 1
                return Shaped(tuple(a + sign * b for a, b in zip(left, right, strict=True)))
            case Op.MUL | Op.SHL if (factor := constant_factor(instruction)) is not None:
                return Shaped(scaled(self._offsets(instruction.left), factor))
            case Op.XOR if instruction.right == Int(instruction.type, -1):
                return Shaped(scaled(self._offsets(instruction.left), -1))
            case Op.TRUNC | Op.FREEZE | Op.ADDRSPACECAST:
                return Shaped(self._offsets(instruction.source))
            case Op.ZEXT | Op.SEXT if self._cannot_wrap(instruction):
                return Shaped(self._offsets(instruction.source))
            case Op.SELECT:
                return self._uniform_choice(instruction)
            case Op.ICMP:
                return self._parallel_comparison(instruction)
        return None

    def _cannot_wrap(self, extension: Instruction) -> bool:
        """Whether the lanes of an extension's operand lie on one side of the point where it wraps, if it matters.

        That holds for x, as the row runs chunks only below 2**31. A signed index wraps between 2**31 - 1 and -2**31,
        and if its lanes lie on both sides of that, then all are within 64 KiB of it. No object is so large, so none of
        those lanes can be one that uses its address.
        """
        return extension.source is self._x or (extension.op is Op.SEXT and self._is_only_an_index(extension))

    def _is_only_an_index(self, value: Value) -> bool:
        """Whether all that happens to a value is that it is multiplied by constants and added to pointers."""
        return all(
            user.op is Op.GETELEMENTPTR
            or (user.op is Op.MUL and isinstance(user.right, Int) and self._is_only_an_index(user))
            for user in self._users[value]
        )

    def _uniform_choice(self, select: Instruction) -> Shaped | None:
        """In `y > 0 ? x + 1 : x - 1`, all lanes take the same side, and both sides have the same shape."""
        condition, if_true, if_false = map(self._offsets, select.operands)
        return Shaped(if_true) if not any(condition) and if_true == if_false else None

    def _parallel_comparison(self, comparison: Instruction) -> Shaped | None:
        """In `x + a < x + b`, both sides move by the same amount from lane to lane, so all lanes get one answer.

        Equality survives wrapping. Order does not, so it takes a bet that neither side wraps within the chunk.
        """
        shape = self._offsets(comparison.left)
        if shape != self._offsets(comparison.right):
            return None
        uniform, predicate = scaled(shape, 0), comparison.predicate
        if predicate.is_equality:
            return Shaped(uniform)
        if start := self._start_of_count(comparison):
            ends = start, comparison.right
            return Shaped(uniform, tuple(NoWrap(end, predicate.is_signed, room=1) for end in ends))
        return Shaped(uniform, tuple(NoWrap(side, predicate.is_signed) for side in comparison.operands))

    def _start_of_count(self, comparison: Instruction) -> Value | None:
        """If the comparison ends a loop once a counter has risen by ones to a fixed limit, the counter's first value.

        The counter then never gets more than 1 past the greater of those two. So if both have room for that, it cannot
        wrap, and need not be checked in each round.
        """
        block = self._structure.block_of[comparison]
        loop, branch = self._structure.flow.loop_of.get(block), block.terminator
        if not loop or loop.latches != [block] or branch.op is not Op.BR or branch.operands != [comparison]:
            return None
        stays_if_true, stays_if_false = (successor is loop.header for successor in branch.blocks)
        goes_on = comparison.predicate if stays_if_true else comparison.predicate.negated
        limit = comparison.right
        limit_changes = isinstance(limit, Instruction) and self._structure.block_of[limit] in loop.blocks
        if stays_if_true == stays_if_false or not goes_on.is_less or limit_changes:
            return None
        for phi in loop.header.phis:
            starts = [value for value, source in phi.incoming if source is not block]
            following = phi.operands[phi.blocks.index(block)]
            if len(starts) == 1 and comparison.left in (phi, following) and split_constant(following) == (phi, 1):
                return starts[0] if self._offsets(starts[0]) == self._offsets(limit) else None
        return None
