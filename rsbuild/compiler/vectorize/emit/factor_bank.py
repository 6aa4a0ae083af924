"""Packs values that do not change during a row four to a register, for the idiom `multiply_by_lane`.

    <a a a a>, <b b b b>, <c c c c>    ->    <a b c _>

The values are stored side by side on the stack before the loop, and loaded as one vector.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import (
    Value,
)

_FACTORS = 4  # to a register
_FACTOR_SIZE = 4


class FactorBank:
    def __init__(self, row: Builder) -> None:
        """`row` writes the code that comes before the loop."""
        self._row = row
        self._places: dict[Value, tuple[Instruction, int]] = {}

    def place_of(self, factor: Value) -> tuple[Value, int]:
        """Returns a vector, and the lane of it that holds this 32-bit value."""
        if factor in self._places:
            return self._places[factor]
        row, lane = self._row, len(self._places) % _FACTORS
        if lane:  # the last register has room, and its load must move to after the new store
            load, _ = next(reversed(self._places.values()))
            row.block.instructions.remove(load)
        else:  # volatile, or LLVM would give each value a register of its own again
            type = types.vector(factor.type, _FACTORS)
            load = Instruction(Op.LOAD, type, [row.local(type)], flags=("volatile",))
        row.store(factor, row.offset(load.address, _FACTOR_SIZE * lane))
        row.emit(load)
        self._places[factor] = load, lane
        return load, lane
