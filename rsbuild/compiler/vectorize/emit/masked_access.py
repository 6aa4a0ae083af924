"""Loads and stores under a mask, on processors that have instructions for that.

Such an instruction leaves the inactive lanes' bytes alone, and cannot fault on them. So it is safe wherever the active
lanes' own accesses are, and takes the place of a loop over the lanes.
"""

from __future__ import annotations

from rsbuild.compiler.ir.types import PTR, VOID
from rsbuild.compiler.ir.values import Value, zero
from rsbuild.compiler.vectorize.analysis.bets import Offsets
from rsbuild.compiler.vectorize.analysis.shapes import stride_of
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.memory import Access

_FEATURE = "+avx2"
_LANE_BITS = (32, 64)


def can_mask(lanes: Lanes, access: Access, shape: Offsets) -> bool:
    type = access.instruction.accessed_type
    is_word = (type.is_int or type.is_float) and not type.is_vector and type.bits in _LANE_BITS
    return is_word and stride_of(shape) == access.size and _FEATURE in lanes.target.features


def masked_load(lanes: Lanes, access: Access, mask: Value) -> Value:
    type = lanes.wide(access.instruction.type)
    return lanes.body.intrinsic("masked.load", type, [lanes.scalar(access.address), mask, zero(type)], [type, PTR])


def masked_store(lanes: Lanes, access: Access, vector: Value, mask: Value) -> None:
    lanes.body.intrinsic("masked.store", VOID, [vector, lanes.scalar(access.address), mask], [vector.type, PTR])
