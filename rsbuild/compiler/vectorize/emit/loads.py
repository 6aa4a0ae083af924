"""Widens loads.

    p[x]            ->    one vector load
    p[2 * x]        ->    a longer vector load, and a shuffle that picks the lanes
    table[in[x]]    ->    a gather: one load for each lane

Reading too much changes no result, but it can fault. So a load touches only memory that is known to exist, whatever
the inactive lanes hold. A vector load reaches from the lowest lane to the highest, and under a mask it is only made if:

- those bytes always exist, as the chunk's own cells, local variables and the margins of scratch memory do; or
- a run-time test finds them all inside the object; or
- where the object's bounds are unknown, every lane turns out to be active.

Otherwise the active lanes load one by one. `lane_addresses` says what makes a gather safe.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Block
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import (
    Value,
)
from rsbuild.compiler.vectorize.analysis.addresses import extent_of, is_dense
from rsbuild.compiler.vectorize.analysis.bets import Offsets
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.progressions import pattern_of
from rsbuild.compiler.vectorize.analysis.tables import small_table
from rsbuild.compiler.vectorize.emit.by_lane import run_by_lane
from rsbuild.compiler.vectorize.emit.lane_addresses import (
    LARGEST_ALIGNMENT,
    LaneAddresses,
    alignment_of,
    is_own,
    is_within_margin,
)
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.emit.lookups import look_up
from rsbuild.compiler.vectorize.emit.spans import Spans
from rsbuild.compiler.vectorize.emit.vectors import (
    BYTE_BITS,
    concatenate,
    integer_of,
    is_power_of_two,
    power_of_two_up_to,
)
from rsbuild.compiler.vectorize.memory import Access
from rsbuild.model.target import Target

WORD_SIZES = (2, 4)  # a cell or short vector with this many bytes is best handled as one integer
_Way = Callable[[], Value | None]  # emits a load


class Loads:
    def __init__(self, lanes: Lanes, plan: Plan, spans: Spans, target: Target) -> None:
        self._lanes, self._plan, self._spans = lanes, plan, spans
        self._addresses = LaneAddresses(lanes, plan, target)

    def load(self, access: Access, mask: Mask) -> Value:
        plan = self._plan
        shape, stream = plan.shapes.of(access.address), plan.streams.get(access)
        always_exists = is_own(plan, access) or is_within_margin(access, shape) or (stream and stream.cells)
        if always_exists:
            mask = None
        if shape is None and (table := small_table(access.instruction, plan.memory, self._lanes.target, plan.width)):
            return look_up(self._lanes, table, access.instruction.type)
        if shape is None or not is_dense(access, shape):
            if mask is not None and pattern_of(access.address, plan.shapes):  # cheap, but only for all lanes at once
                ways = partial(self._gather, access, None), partial(self._gather, access, mask)
                return self._either(self._lanes.all(mask), access, *ways)
            return self._gather(access, mask)
        if mask is None:
            return read_all_lanes(self._lanes, plan, access, shape, access.instruction.type)
        return self._read_if_safe(access, shape, mask)

    def _read_if_safe(self, access: Access, shape: Offsets, mask: Value) -> Value:
        lanes, type = self._lanes, access.instruction.type
        if whole := self._plan.whole(access):
            safe = self._spans.lies_within(whole, lanes.scalar(access.address), min(shape), max(shape) + access.size)
        else:
            safe = lanes.all(mask)
        at_once = partial(read_all_lanes, lanes, self._plan, access, shape, type)
        return self._either(safe, access, at_once, partial(run_by_lane, lanes, access.instruction, mask))

    def _either(self, safe: Value, access: Access, quickly: _Way, carefully: _Way) -> Value:
        """Emits two ways to make a load, of which the quick one is taken if it is safe."""
        lanes, body = self._lanes, self._lanes.body
        result = lanes.variable(lanes.wide(access.instruction.type))
        quick, careful, after = Block(), Block(), Block()
        body.branch(safe, quick, careful, likely=True)
        for block, way in ((quick, quickly), (careful, carefully)):
            body.enter(block)
            with body.scope():
                loaded = way()
                assert loaded
                result.set(loaded)
                body.jump(after)
        body.enter(after)
        return result.get()

    def _gather(self, access: Access, mask: Mask) -> Value:
        body, load = self._lanes.body, access.instruction
        unit = integer_of(access.size) if load.type.is_vector and access.size in WORD_SIZES else load.type
        align = min(load.align, LARGEST_ALIGNMENT)
        values = [body.load(unit, address, align) for address in self._addresses.of(access, mask)]
        if unit.is_vector:
            return concatenate(body, values)
        return body.cast(Op.BITCAST, body.pack(values), self._lanes.wide(load.type))


def read_all_lanes(lanes: Lanes, plan: Plan, access: Access, shape: Offsets, type: Type) -> Value:
    """Loads with vectors. It reads no byte before the lowest lane's or after the highest's, but for their own cells."""
    body, stream = lanes.body, plan.streams.get(access)
    cell_size, offset_in_cell = shape[1], extent_of(access).start
    is_part_of_cell = stream is not None and stream.cells and access.size < cell_size
    if stream and is_part_of_cell and type.kind == "int" and cell_size in WORD_SIZES:
        # Such as the green of a pixel: a shift gets it out of whole cells, with no shuffle.
        cells = body.load(lanes.wide(integer_of(cell_size)), lanes.scalar(stream.root), align=1)
        return body.resize(body.op(Op.LSHR, cells, BYTE_BITS * offset_in_cell), type)

    # Memory is seen as an array of the type's scalars, which starts at the lowest lane.
    unit = access.size // type.lanes
    wanted = [(offset - min(shape)) // unit + channel for offset in shape for channel in range(type.lanes)]
    count = max(wanted) + 1
    if is_part_of_cell and offset_in_cell == 0:  # the rest of the last cell exists, and rounds the count up
        count = cell_size * lanes.width // unit
    first = body.offset(lanes.scalar(access.address), min(shape))
    if count == len(wanted) or is_power_of_two(count):
        return body.shuffle(body.load(types.vector(type.scalar, count), first, alignment_of(access, shape)), wanted)

    # Rounding up would read too far. Two loads of a natural size overlap instead: 7 elements are 0 to 3 and 3 to 6.
    size = power_of_two_up_to(count)
    second_start, half = count - size, types.vector(type.scalar, size)
    low, high = (body.load(half, body.offset(first, start * unit), align=1) for start in (0, second_start))
    return body.shuffle(low, [n if n < size else size + n - second_start for n in wanted], high)
