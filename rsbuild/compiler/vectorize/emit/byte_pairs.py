"""Loads two bytes that lie side by side in every lane as one pair, as with the chroma of a camera's frame.

    v = p[x & ~1];  u = p[(x & ~1) + 1]     ->      pairs = one load and a shuffle;  v = pairs.x;  u = pairs.y

Alone, each would need two overlapping loads, so as not to read past its last lane. The other's byte exists, as both
loads stand in one block that all lanes run. `pair_products.py` multiplies such pairs without parting them.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I8
from rsbuild.compiler.vectorize.analysis.plan import Plan, Writing
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.memory import constant_offset


def find_byte_pair(lanes: Lanes, plan: Plan, load: Instruction) -> tuple[Instruction, Instruction] | None:
    """The load and its neighbour, the lower first. In a plan that defers its stores, none comes between the two."""
    shapes, shape = plan.shapes, plan.shapes.of(load.address)

    def is_alike(other: Instruction) -> bool:
        is_byte = other.op is Op.LOAD and other.type is I8 and plan.memory.accesses[other] in plan.streams
        return is_byte and shapes.of(other.address) == shape and shapes.stage(other.address) < Stage.BODY

    if plan.writing is not Writing.DEFERRED or not is_alike(load) or set(shape or ()) != set(range(0, lanes.width, 2)):
        return None
    base, offset = constant_offset(lanes.scalar(load.address))
    for other in filter(is_alike, plan.structure.block_of[load].instructions):
        other_base, other_offset = constant_offset(lanes.scalar(other.address))
        if other_base is base and abs(other_offset - offset) == 1:
            return (load, other) if offset < other_offset else (other, load)
    return None
