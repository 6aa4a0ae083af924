"""Shows that cells which each work their way down a column of one buffer never meet.

    for (y = 0; y < height; y++) {          address = data + 4 * x + y * pitch
        sum += rsGetElementAt_int(a, x, y);
        rsSetElementAt_int(a, sum, x, y);
    }

No check of addresses can help here: they are known only inside the loop, when it is too late for a replay. But suppose
that every access to the buffer is at `start + stride * x + offset`, plus some multiple of a *pitch*, where the offsets
span no more than the stride, and all but x is the same throughout the row. Leave the multiples aside, and the lanes of
a chunk lie side by side in `width * stride` bytes. If the pitch is at least that, no multiple of it can bring two lanes
together, whichever rows they visit. That is the one thing left to check, and it is known before the loop.

The sums are taken modulo 2**32, which assumes that no row is so far outside the buffer that `y * pitch` wraps.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.vectorize.analysis.shapes import Shapes, Stage
from rsbuild.compiler.vectorize.memory import Access, constant_factor, sources

_Sum: TypeAlias = dict[Value | None, int]  # each term's factor, and under None the constant; no factor is 0

_MOST_PITCHES = 4  # that are tried
_DEEPEST = 100  # instructions between an address and its terms
_RESIZES = (Op.SEXT, Op.ZEXT, Op.TRUNC)


@dataclass(eq=False)
class Column:
    """All the accesses to one buffer. Each lane keeps to its own bytes if `pitch` is at least `least_pitch`."""

    accesses: list[Access]
    pitch: Value
    least_pitch: int

    @property
    def writes(self) -> bool:
        return any(access.writes for access in self.accesses)


class _NoSum(Exception):
    """The value is not a sum of the kind that is wanted."""


def find_column(accesses: Sequence[Access], shapes: Shapes) -> Column | None:
    for pitch in _likely_pitches(accesses, shapes)[:_MOST_PITCHES]:
        remainders = _Remainders(shapes, pitch)
        try:
            sums = [dict(remainders.of(access.address)) for access in accesses]
        except _NoSum:
            continue
        offsets = [terms.pop(None, 0) for terms in sums]
        stride = abs(sums[0].get(shapes.x, 0))
        span = max(offset + access.size for offset, access in zip(offsets, accesses, strict=True)) - min(offsets)
        if span <= stride and all(terms == sums[0] for terms in sums):
            return Column(list(accesses), pitch, stride * shapes.width)
    return None


def _likely_pitches(accesses: Sequence[Access], shapes: Shapes) -> list[Value]:
    """The row's own numbers by which an address is multiplied or advanced in a loop."""
    addressing, structure = sources(access.address for access in accesses), shapes.structure
    steps = (i for i in structure.instructions() if i in addressing and shapes.stage(i) is Stage.BODY)
    operands = (_unresized(v) for i in steps if i.op in (Op.MUL, Op.ADD, Op.SUB, Op.GETELEMENTPTR) for v in i.operands)
    fixed = dict.fromkeys(v for v in operands if shapes.stage(v) is Stage.ROW and not isinstance(v, Int))
    return [value for value in fixed if value.type.is_int and not value.type.is_vector and value.type.bits >= I32.bits]


def _unresized(value: Value) -> Value:
    """The value without casts that keep its low 32 bits."""
    while isinstance(value, Instruction) and value.op in _RESIZES:
        if min(value.type.bits, value.source.type.bits) < I32.bits:
            break
        value = value.source
    return value


def _add(left: _Sum, right: _Sum, factor: int) -> _Sum:
    """`left + factor * right`."""
    total = {term: left.get(term, 0) + factor * right.get(term, 0) for term in left | right}
    return {term: times for term, times in total.items() if times}


class _Remainders:
    """Writes values as sums of x and of the row's own values, leaving out any multiple of the pitch."""

    def __init__(self, shapes: Shapes, pitch: Value) -> None:
        self._shapes, self._pitch = shapes, pitch
        self._known: dict[Value, _Sum] = {pitch: {}, shapes.x: {shapes.x: 1}}

    def of(self, value: Value, depth: int = 0) -> _Sum:
        value = _unresized(value)
        if depth > _DEEPEST:
            raise _NoSum
        if value not in self._known:
            self._known[value] = self._work_out(value, depth + 1)
        return self._known[value]

    def _work_out(self, value: Value, depth: int) -> _Sum:
        if isinstance(value, Int):
            return {None: value.value} if value.value else {}
        if isinstance(value, Instruction):
            if value.op in (Op.ADD, Op.SUB, Op.GETELEMENTPTR):
                left, right = (self.of(operand, depth) for operand in value.operands)
                return _add(left, right, -1 if value.op is Op.SUB else 1)
            if value.op is Op.MUL and self._pitch in map(_unresized, value.operands):
                return {}
            if (factor := constant_factor(value)) is not None:
                return _add({}, self.of(value.left, depth), factor)
            if (shaped := self._shapes.shaped.get(value)) and shaped.operands:  # a bet has guessed the size of a cell
                count, size = shaped.operands
                assert isinstance(size, Int)
                return _add({}, self.of(count, depth), size.value)
        if self._shapes.stage(value) is Stage.ROW:
            return {value: 1}
        if isinstance(value, Instruction) and value.op in (Op.PHI, Op.SELECT):
            return self._whichever(value, depth)
        raise _NoSum

    def _whichever(self, choice: Instruction, depth: int) -> _Sum:
        """A choice has a sum if all its values have the same. That of a loop is proved by induction, from its first."""
        structure = self._shapes.structure
        if choice.op is Op.SELECT:
            first, *others = choice.if_true, choice.if_false
        else:
            first, *others = (value for value, _ in sorted(choice.incoming, key=lambda way: structure.position[way[1]]))
        supposed = self._known[choice] = self.of(first, depth)
        if any(self.of(other, depth) != supposed for other in others):
            raise _NoSum
        return supposed
