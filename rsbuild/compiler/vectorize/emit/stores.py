"""Widens stores, with or without a mask.

    p[x] = v;               ->    one vector store
    p[i] = v;               ->    one store for each lane, lowest first, so the last cell to write a place wins
    *p = v;                 ->    one store, of the last active lane's value
    if (c) p[x] = v;        ->    if (all(c)) one vector store, else one store for each active lane

An inactive lane must leave its bytes alone. The quick way would be to load the old bytes, blend and store them all, but
in shared memory that is wrong twice over. The bytes may not exist, as the condition may be the script's bounds check.
And another thread may be writing them, whose value would be lost when the old one is put back. So a masked store only
blends in memory that is sure to exist and belongs to this thread:

- a local variable, of which every lane has a copy;
- a work-group's scratch memory, if at least one lane is active, as its margins then hold the other lanes' addresses.

Everywhere else it writes just the active lanes' bytes. `deferred_stores` comes here too, at the end of the chunk.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32, Type
from rsbuild.compiler.ir.values import (
    FALSE,
    Value,
)
from rsbuild.compiler.vectorize.analysis.addresses import can_mask, is_contiguous
from rsbuild.compiler.vectorize.analysis.bets import Offsets
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.emit.by_lane import each_active_lane, reader, spill
from rsbuild.compiler.vectorize.emit.lane_addresses import LaneAddresses, alignment_of, is_own, is_within_margin
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.emit.loads import read_all_lanes
from rsbuild.compiler.vectorize.emit.masked_access import masked_store
from rsbuild.compiler.vectorize.memory import Access
from rsbuild.model.target import Target


class Stores:
    def __init__(self, lanes: Lanes, plan: Plan, target: Target) -> None:
        self._lanes, self._body, self._plan, self._shapes = lanes, lanes.body, plan, plan.shapes
        self._addresses = LaneAddresses(lanes, plan, target)

    def store(self, access: Access, mask: Mask) -> None:
        """Makes one of the script's stores where it stands."""
        lanes, body, store = self._lanes, self._body, access.instruction
        value, shape = store.stored_value, self._shapes.of(access.address)
        if self._shapes.is_uniform(value) and self._shapes.is_uniform(access.address):
            # Some lane is active, or the region would have been skipped, and each would do just this.
            body.store(lanes.scalar(value), lanes.scalar(access.address), store.align)
        elif self._shapes.is_uniform(access.address):
            self._write_last_lane(access, mask)
        elif is_own(self._plan, access) and is_contiguous(access, shape):
            address = lanes.scalar(access.address)
            old = body.load(lanes.wide(value.type), address, align=1)
            body.store(lanes.blend(mask, lanes.vector(value), old), address, align=1)
        else:
            self.write(access, lanes.vector(value), mask)

    def write(self, access: Access, vector: Value, mask: Mask) -> None:
        """Writes the active lanes of a vector to an access's addresses. There may be none."""
        lanes, body, shape = self._lanes, self._body, self._shapes.of(access.address)
        if mask is None:
            self._write_all_lanes(access, vector)
        elif shape is None or not is_contiguous(access, shape):
            self.write_by_lane(access, vector, mask)
        elif is_within_margin(access, shape) and not self._would_wait(access, shape):
            with body.when(lanes.any(mask), likely=True):
                old = read_all_lanes(lanes, self._plan, access, shape, self._type_of_a_lane(vector))
                self._write_all_lanes(access, lanes.blend(mask, vector, self._disguised(access, old, shape)))
        else:
            everyone = lanes.all(mask)
            with body.when(everyone, likely=True):
                self._write_all_lanes(access, vector)
            with body.when(body.op(Op.XOR, everyone, 1), likely=False):
                if can_mask(lanes.target, access, shape):
                    masked_store(lanes, access, vector, mask)
                else:
                    self.write_by_lane(access, vector, mask)

    def write_by_lane(self, access: Access, vector: Value, mask: Mask) -> None:
        value = spill(self._lanes, vector, self._type_of_a_lane(vector))
        address = reader(self._lanes, access.address)
        with each_active_lane(self._lanes, mask) as lane:
            self._body.store(value(lane), address(lane), align=1)

    def write_contiguous(self, vector: Value, address: Value, shape: Offsets, align: int) -> None:
        """Makes one store of lanes that leave no gaps. They may lie in any order, as in a mirror image."""
        channels = vector.type.count // len(shape)
        by_address = sorted(range(len(shape)), key=lambda lane: shape[lane])
        indices = [lane * channels + channel for lane in by_address for channel in range(channels)]
        self._body.store(self._body.shuffle(vector, indices), self._body.offset(address, min(shape)), align)

    def _write_last_lane(self, access: Access, mask: Mask) -> None:
        """All lanes store to one place, lowest first, so only the highest active one would leave a trace."""
        lanes, body, store = self._lanes, self._body, access.instruction
        value = reader(lanes, store.stored_value)
        bits = lanes.bits(lanes.active(mask))
        with body.when(body.compare(Predicate.NE, bits, 0)):
            last = body.op(Op.XOR, body.intrinsic(Intrinsic.CTLZ, I32, [bits, FALSE]), I32.bits - 1)
            body.store(value(last), lanes.scalar(access.address), store.align)

    def _write_all_lanes(self, access: Access, vector: Value) -> None:
        shape = self._shapes.of(access.address)
        if shape and is_contiguous(access, shape):
            self.write_contiguous(vector, self._lanes.scalar(access.address), shape, alignment_of(access, shape))
            return
        for lane, address in enumerate(self._addresses.of(access, None)):
            self._body.store(self._value_of_lane(vector, lane), address, align=1)

    def _would_wait(self, access: Access, shape: Offsets) -> bool:
        """To blend, a chunk that ends early loads what the row before has just stored. A masked store need not."""
        return bool(self._plan.facts.fewest_cells) and can_mask(self._lanes.target, access, shape)

    def _disguised(self, access: Access, old: Value, shape: Offsets) -> Value:
        """Keeps LLVM from turning a blend into a masked store, which is slower, and makes the next load of it wait."""
        return self._lanes.fenced(old) if can_mask(self._lanes.target, access, shape) else old

    def _type_of_a_lane(self, vector: Value) -> Type:
        return types.lanes_of(vector.type.element, vector.type.count // self._lanes.width)

    def _value_of_lane(self, vector: Value, lane: int) -> Value:
        channels = vector.type.count // self._lanes.width
        if channels == 1:
            return self._body.extract(vector, lane)
        return self._body.shuffle(vector, range(lane * channels, (lane + 1) * channels))
