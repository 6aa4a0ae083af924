"""Finds the loads from tables so small that byte shuffles beat one load for each lane. `emit/lookups.py` writes those.

    static const uchar steps[16];    steps[v & 15]      ->      a table of 16 bytes, and the index v & 15

An access stays within its object, so only the object's own bytes matter, and only those that the index reaches.
"""

from __future__ import annotations

from math import ceil
from typing import NamedTuple

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I8
from rsbuild.compiler.ir.values import Constant, Symbol, Value
from rsbuild.compiler.vectorize.memory import CellMemory, constant_offset, index_of
from rsbuild.compiler.vectorize.native import BLOCK_BITS, native_of
from rsbuild.compiler.vectorize.prepare.ranges import Ranges
from rsbuild.model.target import Target

BEST_WIDTH = BLOCK_BITS // I8.bits  # lanes, whose bytes fill a register
_LONGEST = 256  # bytes, as a shuffle's index is a byte
_ELEMENT_SIZES = (1, 2, 4)
_COST_OF_PAGE, _COST_OF_LANE = 3, 2  # instructions: to shuffle one page, and to load one lane by itself


class SmallTable(NamedTuple):
    """The bytes of a global variable from `start` on, of which a load reads some at `position * scale`."""

    variable: Symbol
    start: int
    length: int
    position: Value
    scale: int
    cost: int  # in instructions, for all lanes


def shuffles_any_byte_table(target: Target) -> bool:
    """Whether shuffles beat loads even for a table with an entry for every byte."""
    native = native_of(target)
    cost = native and _COST_OF_PAGE * ceil(_LONGEST / native.shuffle.page) * ceil(BEST_WIDTH / native.shuffle.lanes)
    return bool(cost and "table-lookup" in target.idioms and cost < _COST_OF_LANE * BEST_WIDTH)


def small_table(load: Instruction, memory: CellMemory, target: Target, width: int) -> SmallTable | None:
    native, access = native_of(target), memory.accesses[load]
    address, start = constant_offset(access.address)
    if not native or "table-lookup" not in target.idioms or not load.is_plain_load:
        return None
    if not native.shuffle.is_in(target):
        return None
    if not isinstance(address, Instruction) or address.op is not Op.GETELEMENTPTR or load.type.is_pointer:
        return None
    variable, more = constant_offset(address.base)
    index, start = index_of(address.subscripts[0]), start + more
    if not isinstance(variable, Symbol) or isinstance(index.value, Constant) or not memory.is_unchanging(load):
        return None
    if start < 0 or index.scale <= 0 or access.size not in _ELEMENT_SIZES or load.type.is_vector:
        return None
    length, known = memory.global_size(variable) - start, Ranges().of(index.value)
    if known and known.low >= 0:
        length = min(length, int(known.high) * index.scale + access.size)
    elif not index.signed:
        length = min(length, (2**index.value.type.bits - 1) * index.scale + access.size)
    elif start:  # a negative index may reach the bytes before
        return None
    cost = _COST_OF_PAGE * ceil(length / native.shuffle.page) * ceil(width * access.size / native.shuffle.lanes)
    if not 0 < length <= _LONGEST or cost >= _COST_OF_LANE * width:
        return None
    return SmallTable(variable, start, length, index.value, index.scale, cost)
