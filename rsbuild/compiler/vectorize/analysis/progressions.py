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

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.analysis.addresses import spread
from rsbuild.compiler.vectorize.analysis.bets import Offsets
from rsbuild.compiler.vectorize.analysis.shapes import Shapes

_DEEPEST = 8  # instructions between an index and the values with shapes that it is made of


def pattern_of(address: Value, shapes: Shapes) -> Offsets | None:
    """How many steps each lane's address is from lane 0's, if its one index is a progression."""
    parts = spread(address, shapes)
    if parts is None or len(parts.indices) != 1:
        return None
    pattern = _pattern(parts.indices[0].value, shapes, _DEEPEST)
    return pattern if pattern and all(abs(right - left) <= 1 for left, right in pairwise(pattern)) else None


def step_of(shape: Offsets) -> int:
    """The greatest step of which a shape is a multiple, with the sign of the first lane that moves; 0 if none does."""
    first_move = next((offset for offset in shape if offset), 0)
    return gcd(*shape) if first_move > 0 else -gcd(*shape)


def _pattern(value: Value, shapes: Shapes, depth: int) -> Offsets | None:
    if shape := shapes.of(value):
        return tuple(offset // (step_of(shape) or 1) for offset in shape)
    if not depth or not isinstance(value, Instruction) or value.op not in (Op.ADD, Op.SUB, Op.MUL, Op.SHL):
        return None
    left, right = (_pattern(operand, shapes, depth - 1) for operand in value.operands)
    if shapes.is_uniform(value.right):
        return left
    if shapes.is_uniform(value.left):
        return None if value.op is Op.SHL else right
    return left if value.op in (Op.ADD, Op.SUB) and left == right else None
