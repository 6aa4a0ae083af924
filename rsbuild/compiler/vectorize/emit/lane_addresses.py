"""Gives each lane's address as a scalar, and says which addresses an inactive lane may use.

    if (i < n) v = table[i];    ->    j = blend(i < n, i, 0);  v = <table[j[0]] table[j[1]] ...>

An inactive lane's own address may be anything, since the script's test is what kept it from being used. A branch for
each lane would be slow, so such a lane is lent an address that is known to exist: the start of the object, or else the
address of an active lane. There is one, as `Skipping` never lets such a load run with no lane active.
"""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import (
    Int,
    Value,
    constant,
)
from rsbuild.compiler.vectorize.analysis.addresses import Spread, spread
from rsbuild.compiler.vectorize.analysis.bets import Offsets
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.progressions import pattern_of, step_of
from rsbuild.compiler.vectorize.emit.by_lane import input_picker, picker, spill
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.memory import Access, Storage
from rsbuild.model.abi import SCRATCH_MARGIN
from rsbuild.model.target import Target

LARGEST_ALIGNMENT = 4  # that the vector code assumes of a script's address
_LARGEST_LANE = 8  # bytes
_SHARING_A_BASE = 4  # evenly spaced lanes, whose loads add their own offsets to one address


def is_own(plan: Plan, access: Access) -> bool:
    """Whether every lane, active or not, is at the same place in its own copy of a local variable."""
    shape = plan.shapes.of(access.address)
    return access.within(Storage.PRIVATE) and all(shape == plan.shapes.of(slot) for slot in access.places)


def is_within_margin(access: Access, shape: Offsets | None) -> bool:
    """Whether, if one lane is active, the others may read the bytes at their addresses and put them back.

    That holds in a work-group's scratch memory, which no other thread uses, and which has a margin at each end.
    """
    return access.within(Storage.SCRATCH) and shape is not None and max(shape) - min(shape) <= SCRATCH_MARGIN


def alignment_of(access: Access, shape: Offsets) -> int:
    """The alignment that holds for every lane: the largest power of two that divides the script's and each offset."""
    return gcd(min(access.instruction.align or 1, LARGEST_ALIGNMENT), *shape)


class LaneAddresses:
    def __init__(self, lanes: Lanes, plan: Plan, target: Target) -> None:
        self._lanes, self._plan, self._shapes, self._memory = lanes, plan, plan.shapes, plan.memory
        # Where a load into a lane cannot add an index, adding in the vector is cheaper, if addresses fit its lanes.
        self._has_many_registers = target.bits == 64 and not target.memory_operands
        self._add_in_vector = target.bits == 32 and not target.memory_operands

    def of(self, access: Access, mask: Mask) -> Iterable[Value]:
        """Each lane's address, in order. An inactive lane gets one that can be read, but must not be written."""
        lanes, body, numbers = self._lanes, self._lanes.body, range(self._lanes.width)
        shape, parts = self._shapes.of(access.address), spread(access.address, self._shapes)
        if shape and mask is None:
            return [body.offset(lanes.scalar(access.address), offset) for offset in shape]
        if parts and mask is None and (pattern := pattern_of(access.address, self._shapes)):
            return self._evenly_spaced(access, pattern)
        if parts is None:
            pointers = self._like_an_active_lane(lanes.vector(access.address), mask)
            return [body.extract(pointers, lane) for lane in numbers]
        indices = [self._readable_index(access, parts, lanes.vector(index.value), mask) for index in parts.indices]
        base = lanes.base(parts)
        if self._add_in_vector:
            return map(picker(lanes, lanes.indexed(lanes.repeat(base, body), parts, indices)), numbers)
        pickers = [
            (mask is None and input_picker(lanes, self._plan, index.value)) or picker(lanes, vector)
            for index, vector in zip(parts.indices, indices, strict=True)
        ]
        return (lanes.indexed(base, parts, [pick(lane) for pick in pickers]) for lane in numbers)

    def first_and_distance(self, access: Access) -> tuple[Value, Value]:
        """Lane 0's address in a progression, and the bytes in one step. `analysis/progressions.py` says why."""
        lanes, body, parts = self._lanes, self._lanes.body, spread(access.address, self._shapes)
        assert parts
        (index,) = parts.indices
        first, step = self._first_and_step(index.value)
        distance = body.op(Op.MUL, body.resize(step, lanes.index_type, signed=True), index.scale)
        return lanes.indexed(lanes.base(parts), parts, [first]), distance

    def _evenly_spaced(self, access: Access, pattern: Offsets) -> list[Value]:
        body, (first, distance) = self._lanes.body, self.first_and_distance(access)
        addresses = [first]
        shares_bases = self._has_many_registers and access.size > _LARGEST_LANE  # a load into a lane adds no offset
        for lane in range(1, len(pattern)):
            origin = (lane - 1) // _SHARING_A_BASE * _SHARING_A_BASE if shares_bases else lane - 1
            addresses.append(body.offset(addresses[origin], body.op(Op.MUL, distance, pattern[lane] - pattern[origin])))
        return addresses

    def _first_and_step(self, value: Value) -> tuple[Value, Value]:
        body = self._lanes.body
        if shape := self._shapes.of(value):
            return self._lanes.scalar(value), Int(value.type, step_of(shape))
        assert isinstance(value, Instruction)
        (left, left_step), (right, right_step) = map(self._first_and_step, value.operands)
        if value.op in (Op.ADD, Op.SUB):
            step = body.op(value.op, left_step, right_step)
        elif value.op is Op.AND:
            step = left_step
        elif self._shapes.is_uniform(value.right):
            step = body.op(value.op, left_step, right)
        else:
            step = body.op(Op.MUL, right_step, left)
        return body.op(value.op, left, right), step

    def _readable_index(self, access: Access, parts: Spread, index: Value, mask: Mask) -> Value:
        if mask is not None and self._is_readable_at_zero(access, parts):
            return self._lanes.blend(mask, index, constant(index.type, 0))
        return self._like_an_active_lane(index, mask)

    def _is_readable_at_zero(self, access: Access, parts: Spread) -> bool:
        """Whether, with every index 0, the address is inside a global variable or is an allocation's first cell."""
        constants = [offset.value for offset in parts.offsets if isinstance(offset, Int)]
        if parts.pointer != access.origin or len(constants) < len(parts.offsets):
            return False
        offset = sum(constants)
        if access.within(Storage.ALLOCATION):
            return offset == 0
        return 0 <= offset <= self._memory.global_size(access.origin) - access.size

    def _like_an_active_lane(self, vector: Value, mask: Mask) -> Value:
        """Copies the first active lane's value to the inactive lanes."""
        if mask is None:
            return vector
        lanes = self._lanes
        read = spill(lanes, vector, vector.type.element)
        lent = read(lanes.first_active(lanes.bits(mask)))
        return lanes.blend(mask, vector, lanes.body.splat(lent, lanes.width))
