"""Loads and stores under a mask, on processors that have instructions for that.

Such an instruction leaves the inactive lanes' bytes alone, and cannot fault on them. So it is safe wherever the active
lanes' own accesses are, and takes the place of a loop over the lanes.
"""

from __future__ import annotations

from rsbuild.compiler.ir.types import PTR, VOID
from rsbuild.compiler.ir.values import Value, zero
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.memory import Access


def masked_load(lanes: Lanes, access: Access, mask: Value) -> Value:
    type = lanes.wide(access.instruction.type)
    return lanes.body.intrinsic("masked.load", type, [lanes.scalar(access.address), mask, zero(type)], [type, PTR])


def masked_store(lanes: Lanes, access: Access, vector: Value, mask: Value) -> None:
    lanes.body.intrinsic("masked.store", VOID, [vector, lanes.scalar(access.address), mask], [vector.type, PTR])
