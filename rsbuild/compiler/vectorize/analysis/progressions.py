"""Recognises addresses whose lanes are evenly spaced, by a distance that only the run knows.

    rsGetElementAt(a, y, x)         index = y + x * stride          lane n is at lane 0's address + n * stride

A rotation reads so, down a column, and so does a cell with its own row of weights. Such an address has no shape, but
its lanes need no vector of indices either: one scalar addition leads from each to the next.

A value is a *progression* if lane n holds `first + pattern[n] * step`, with a uniform step, in arithmetic that wraps.
A value with a shape is one, and sums and products with uniform values keep the form. To carry it over to the addresses,
no lane's index may wrap where its neighbour's does not. That holds if all the lanes are active: their indices then lie
within one object, less than 2**31 apart, and as the pattern rises or falls by at most 1 from lane to lane, the signed
step is the true distance between neighbours.
"""

from __future__ import annotations

from itertools import pairwise
from math import gcd
from typing import NamedTuple

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.vectorize.analysis.addresses import spread
from rsbuild.compiler.vectorize.analysis.bets import Offsets
from rsbuild.compiler.vectorize.analysis.shapes import Shapes
from rsbuild.compiler.vectorize.memory import Access, constant_factor

_DEEPEST = 8  # instructions between an index and the values with shapes that it is made of
_LIKELY_FACTORS = (1, 2)


class _Progression(NamedTuple):
    pattern: Offsets
    unit: int  # a constant of which the step is a multiple
    factors: tuple[Value, ...] = ()  # the values that have gone into the step


def pattern_of(address: Value, shapes: Shapes) -> Offsets | None:
    """How many steps each lane's address is from lane 0's, if its one index is a progression."""
    found = _of_address(address, shapes)
    return found.pattern if found else None


def factors_of(address: Value, shapes: Shapes) -> tuple[Value, ...]:
    """The values by which x is multiplied, in an address that is a progression."""
    found = _of_address(address, shapes)
    return found.factors if found else ()


def likely_distances(access: Access, shapes: Shapes) -> list[int]:
    """The usual steps of an address in bytes, if the script multiplies x by one number, such as a pixel stride."""
    found, memory = _of_address(access.address, shapes), shapes.memory
    if not found or access.instruction.type.is_vector:  # a packed vector is loaded well enough by itself
        return []
    if len(found.factors) != 1 or memory.header_field(found.factors[0]) == memory.allocation.stride:
        return []
    unit = found.unit if abs(found.unit) >= access.size else access.size  # or else the number includes the size
    return [unit * factor for factor in _LIKELY_FACTORS]


def step_of(shape: Offsets) -> int:
    """The greatest step of which a shape is a multiple, with the sign of the first lane that moves; 0 if none does."""
    first_move = next((offset for offset in shape if offset), 0)
    return gcd(*shape) if first_move > 0 else -gcd(*shape)


def _of_address(address: Value, shapes: Shapes) -> _Progression | None:
    parts = spread(address, shapes)
    if parts is None or len(parts.indices) != 1:
        return None
    (index,) = parts.indices
    found = _of_value(index.value, shapes, _DEEPEST)
    if not found or any(abs(right - left) > 1 for left, right in pairwise(found.pattern)):
        return None
    return found._replace(unit=found.unit * index.scale)


def _of_value(value: Value, shapes: Shapes, depth: int) -> _Progression | None:
    if shape := shapes.of(value):
        return _Progression(tuple(offset // (step_of(shape) or 1) for offset in shape), step_of(shape))
    if not depth or not isinstance(value, Instruction) or value.op not in (Op.ADD, Op.SUB, Op.MUL, Op.SHL, Op.AND):
        return None
    left, right = (_of_value(operand, shapes, depth - 1) for operand in value.operands)
    if not left or not right:
        return None
    if value.op in (Op.ADD, Op.SUB):
        return _of_sum(left, right if value.op is Op.ADD else right._replace(unit=-right.unit))
    if value.op is Op.AND:
        # Rounding down to a multiple of 2**n takes the same amount from lanes that are such multiples apart.
        period = -value.right.value if isinstance(value.right, Int) else 0
        return left if period > 0 and period.bit_count() == 1 and left.unit % period == 0 else None
    if (factor := constant_factor(value)) is not None:
        return left._replace(unit=left.unit * factor)
    if shapes.is_uniform(value.right):
        return left._replace(factors=(*left.factors, value.right))
    is_product = value.op is Op.MUL and shapes.is_uniform(value.left)
    return right._replace(factors=(*right.factors, value.left)) if is_product else None


def _of_sum(left: _Progression, right: _Progression) -> _Progression | None:
    if not any(left.pattern) or not any(right.pattern):
        return left if any(left.pattern) else right
    together = _Progression(left.pattern, gcd(left.unit, right.unit), left.factors + right.factors)
    return together if left.pattern == right.pattern else None
