"""Finds a cheaper way to compute a function of one byte and constants, by trying all 256 bytes.

    before                                              after
    (int)(%b * 0.003921569 * 255.0 + 0.5)               %b
    (float)%b / 255.0                                   (float)%b * 3.0 * 0.001307190

The first is what happens to a channel that is unpacked and packed again. A new form is taken only if it gives the same
bits as the old for every byte, which is the whole proof.
"""

from __future__ import annotations

from array import array

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, is_pure, remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import FLOAT, I8, I32
from rsbuild.compiler.ir.values import Constant, Value, number_of
from rsbuild.compiler.vectorize.prepare.evaluate import LEAST_NORMAL, Column, evaluate
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX
from rsbuild.compiler.vectorize.prepare.ranges import Ranges

_BYTES = range(BYTE_MAX + 1)
_FIRST_FACTORS = range(1, 16, 2)  # that are tried in place of a division
_DEPTH = 12  # instructions that are looked through


def simplify_byte_functions(module: Module, function: Function) -> None:
    functions = _ByteFunctions(Ranges(function))

    def rule(builder: Builder, old: Instruction) -> Value | None:
        if old.operation in (Op.FPTOSI, Intrinsic.FPTOSI_SAT) and (line := _as_line(builder, functions, old)):
            return line
        if old.op is Op.FDIV and (product := _as_product(builder, functions, old)):
            return product
        builder.block.instructions.append(old)
        return None

    rewrite(module, function, rule, Numbering, only=function.find(Op.FPTOSI, Op.CALL, Op.FDIV))
    remove_unused(function)


class _ByteFunctions:
    def __init__(self, ranges: Ranges) -> None:
        self._ranges = ranges
        self._bytes: dict[Value, Value | None] = {}
        self.columns: dict[Value, Column] = {}  # what each value is for the bytes 0 to 255

    def byte_of(self, value: Value, depth: int = _DEPTH) -> Value | None:
        """The one byte from which a value is computed, if there is one. Its column is then known."""
        if value not in self._bytes:
            self._bytes[value] = self._find(value, depth) if depth and isinstance(value, Instruction) else None
        return self._bytes[value]

    def _find(self, value: Instruction, depth: int) -> Value | None:
        if value.type.scalar is FLOAT and self._converts_byte(value):
            column: Column | None = [float(byte) for byte in _BYTES]
            sources: set[Value | None] = {value.source}
        elif is_pure(value):
            operands = [operand for operand in value.operands if not isinstance(operand, Constant)]
            sources = {self.byte_of(operand, depth - 1) for operand in operands}
            column = evaluate(value, self.columns) if len(sources) == 1 and None not in sources else None
        else:
            return None
        if column is None:
            return None
        self.columns[value] = column
        return sources.pop()

    def _converts_byte(self, cast: Instruction) -> bool:
        if cast.op is Op.UITOFP and cast.source.type.scalar is I8:
            return True
        return cast.op is Op.SITOFP and cast.source.type.scalar is I32 and self._ranges.fits(cast.source, 0, BYTE_MAX)


def _as_line(builder: Builder, functions: _ByteFunctions, cast: Instruction) -> Value | None:
    """An integer that is `byte * slope + start`."""
    if not (byte := functions.byte_of(cast)):
        return None
    column = functions.columns[cast]
    start, slope = column[0], column[1] - column[0]
    if any(column[n] != start + slope * n for n in _BYTES):
        return None
    return builder.op(Op.ADD, builder.op(Op.MUL, builder.resize(byte, I32), slope), start)


def _as_product(builder: Builder, functions: _ByteFunctions, division: Instruction) -> Value | None:
    """A quotient that one or two multiplications give. The first is by a small odd number, and is usually exact."""
    divisor = number_of(division.right)
    if not divisor or division.type.scalar is not FLOAT or not functions.byte_of(division):
        return None
    dividends, wanted = functions.columns[division.left], array("f", functions.columns[division]).tobytes()
    for first in _FIRST_FACTORS:
        (second,) = array("f", [1 / (divisor * first)])
        scaled = array("f", (dividend * first for dividend in dividends))
        if abs(second) >= LEAST_NORMAL and array("f", (number * second for number in scaled)).tobytes() == wanted:
            multiple = builder.op(Op.FMUL, division.left, first) if first > 1 else division.left
            return builder.op(Op.FMUL, multiple, second)
    return None
