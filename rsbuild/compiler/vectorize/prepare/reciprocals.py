"""Finds the multiplication that does the work of a division by a constant, for dividends up to some bound.

    n / 255, for n up to 65535      ->      n * 32897 >> 23

The factor is 2**shift / d rounded up, which adds n * excess / (d * 2**shift) to the quotient. While that is under
1 / d, no whole number is passed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Value

_SHORT, _INT = 16, 32  # bits


class Reciprocal(NamedTuple):
    factor: int
    shift: int
    product_bits: int  # the size of lane that the product needs


def reciprocal(divisor: int, greatest: int, bits: int) -> Reciprocal | None:
    """The factor fits a lane of that many bits, and the product at most 32.

    A product that needs wider lanes than its operands is shifted by at least their size, so only its high half counts.
    """
    for shift in range(_INT):
        factor = 2**shift // divisor + 1
        excess, product = factor * divisor - 2**shift, greatest * factor
        if greatest * excess >= 2**shift or factor >= 2**bits:
            continue
        if product < 2**bits and shift < bits:
            return Reciprocal(factor, shift, bits)
        if bits == _SHORT and shift >= bits:
            return Reciprocal(factor, shift, _INT)
    return None


def short_over_255(builder: Builder, n: Value, hide: Callable[[Value], Value] = lambda value: value) -> Value:
    """n / 255 is (n + n / 256 + 1) / 256, as long as that fits in 16 bits. `hide` keeps LLVM from regrouping it."""
    n = hide(n)
    nearly = hide(builder.op(Op.ADD, n, builder.op(Op.LSHR, n, 8)))
    return builder.op(Op.LSHR, builder.op(Op.ADD, nearly, 1), 8)
