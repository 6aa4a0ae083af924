"""Leaves six of a colour matrix's sixteen products out, on a bet that it does not mix alpha with the colours.

    before                                          after
    %red = %r * m[0] + ... + %a * m[12]             expect(m[12] == 0);  %red = %r * m[0] + ...
    %alpha = %r * m[3] + ... + %a * m[15]           expect(m[3] == 0 ...);  %alpha = %a * m[15]

Nearly all that apps use are such. The test is made once for a row, and another row, which was built from the cell as
it was, does the cells if it fails. A channel is finite, so its product with 0 is a zero, which can only change the sign
of a sum that is zero too. The steps from there to a byte cannot tell.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction, Users
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import FLOAT
from rsbuild.compiler.ir.values import Constant, Value, constant
from rsbuild.compiler.vectorize.memory import CellMemory
from rsbuild.compiler.vectorize.prepare.invariants import reads_global
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, CHANNELS, byte_of, find_pixels
from rsbuild.compiler.vectorize.prepare.ranges import Ranges
from rsbuild.compiler.vectorize.prepare.scalarize import inputs

_ALPHA = CHANNELS - 1
_FEWEST_PRODUCTS = _ALPHA * CHANNELS
_TO_BYTE = (
    Intrinsic.SMIN,
    Intrinsic.SMAX,
    Intrinsic.UMIN,
    Intrinsic.FPTOSI_SAT,
    Op.AND,
    Op.FADD,
    Op.FMUL,
    Intrinsic.FMA,
)


class _Term(NamedTuple):
    product: Instruction  # a multiplication, perhaps fused with an addition
    weight: Value
    position: int  # of the channel that it weighs


def mixes_alpha(cell: Function, memory: CellMemory) -> bool:
    return bool(_find_mixing_terms(cell, memory))


def bet_on_plain_alpha(cell: Function, memory: CellMemory) -> None:
    weights = _find_mixing_terms(cell, memory)

    def rule(builder: Builder, product: Instruction) -> Value:
        builder.expect(builder.compare(Predicate.OEQ, weights[product], 0))
        return constant(FLOAT, -0.0) if product.op is Op.FMUL else product.arguments[-1]

    rewrite(memory.module, cell, rule, only=weights)
    remove_unused(cell)


def _find_mixing_terms(cell: Function, memory: CellMemory) -> dict[Value, Value]:
    """The weight of each product that takes alpha to a colour, or a colour to alpha."""
    if len(cell.find(Op.SITOFP)) < CHANNELS or len(cell.find(Op.FMUL, Op.CALL)) < _FEWEST_PRODUCTS:
        return {}
    users, ranges, found = cell.users(), Ranges(cell), dict[Value, Value]()
    for pixel in find_pixels(cell, ranges):
        rows = [list(_terms(_before_byte(channel, users), users, memory, ranges)) for channel in pixel.channels]
        if all(sorted(term.position for term in row) == [*range(CHANNELS)] for row in rows[:_ALPHA]):
            for position, row in enumerate(rows):
                found |= {t.product: t.weight for t in row if (t.position == _ALPHA) != (position == _ALPHA)}
    return found


def _before_byte(value: Value, users: Users) -> Value:
    """Goes back through the steps that have only constants besides."""
    while isinstance(value, Instruction) and value.operation in _TO_BYTE:
        source, *others = inputs(value)
        if not all(isinstance(other, Constant) for other in others) or len(users[source]) > 1:
            break
        value = source
    return value


def _terms(total: Value, users: Users, memory: CellMemory, ranges: Ranges) -> Iterator[_Term]:
    """Those of a sum that weigh a channel with a global, and that serve nothing else."""
    pending = [total]
    while pending:
        value = pending.pop()
        if not isinstance(value, Instruction) or value.type is not FLOAT or len(users[value]) > 1:
            continue
        if value.operation in (Op.FADD, Intrinsic.FMA):
            pending += value.operands if value.op is Op.FADD else value.arguments[-1:]
        if value.operation in (Op.FMUL, Intrinsic.FMA):
            for weight, level in ((value.left, value.right), (value.right, value.left)):
                if _is_global(weight, memory) and ranges.fits(level, 0, BYTE_MAX):
                    yield _Term(value, weight, _position_of(level))


def _is_global(weight: Value, memory: CellMemory) -> bool:
    if isinstance(weight, Instruction) and weight.op is Op.EXTRACTELEMENT:
        weight = weight.source
    return isinstance(weight, Instruction) and reads_global(weight, memory)


def _position_of(level: Value) -> int:
    """In its pixel. A wrong guess only makes a bad bet."""
    while isinstance(level, Instruction) and level.op in (Op.SITOFP, Op.FMUL):
        level = level.operands[0]
    return byte_of(level)[1]
