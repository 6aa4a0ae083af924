"""Widens loads.

    p[x]            ->    one vector load
    p[2 * x]        ->    a longer vector load, and a shuffle that picks the lanes
    table[in[x]]    ->    a gather: one load for each lane

Reading too much changes no result, but it can fault. So a load touches only memory that is known to exist, whatever
the inactive lanes hold. A vector load reaches from the lowest lane to the highest, and under a mask it is only made if:

- those bytes always exist, as the chunk's own cells, local variables and the margins of scratch memory do; or
- a run-time test finds them all inside the object; or
- where the object's bounds are unknown, every lane turns out to be active.

Otherwise the active lanes load one by one, unless `masked_access` has an instruction for it. `lane_addresses` says what
makes a gather safe.
"""

from __future__ import annotations

from functools import partial

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import DOUBLE, Type
from rsbuild.compiler.ir.values import (
    Value,
)
from rsbuild.compiler.vectorize.analysis.addresses import can_mask, extent_of, is_dense
from rsbuild.compiler.vectorize.analysis.bets import Offsets
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.emit.by_lane import run_by_lane
from rsbuild.compiler.vectorize.emit.byte_pairs import find_byte_pair
from rsbuild.compiler.vectorize.emit.gathers import Gathers, first_that_holds, read_with_shape
from rsbuild.compiler.vectorize.emit.lane_addresses import (
    LaneAddresses,
    alignment_of,
    is_own,
    is_within_margin,
)
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.emit.lookups import look_up
from rsbuild.compiler.vectorize.emit.masked_access import masked_load
from rsbuild.compiler.vectorize.emit.read_ahead import ReadAhead
from rsbuild.compiler.vectorize.emit.spans import Spans
from rsbuild.compiler.vectorize.emit.vectors import (
    BYTE_BITS,
    integer_of,
)
from rsbuild.compiler.vectorize.memory import Access
from rsbuild.compiler.vectorize.prepare.tables import small_table
from rsbuild.model.target import Target

_PAIR = 8  # bytes in two words
WORD_SIZES = (2, 4)  # a cell or short vector with this many bytes is best handled as one integer


class Loads:
    def __init__(self, lanes: Lanes, plan: Plan, spans: Spans, target: Target) -> None:
        self._lanes, self._plan, self._spans = lanes, plan, spans
        self._addresses = LaneAddresses(lanes, plan, target)
        self._gathers = Gathers(lanes, plan, self._addresses)
        self._ahead = {access: ReadAhead(lanes, walk) for access, walk in plan.walks.items()}

    def begin(self) -> None:
        """At the top of a chunk."""
        for reader in self._ahead.values():
            reader.forget()

    def load(self, access: Access, mask: Mask) -> Value:
        plan = self._plan
        shape, stream = plan.shapes.of(access.address), plan.streams.get(access)
        if access in self._ahead:
            walked = partial(self._ahead[access].next, partial(self._addresses.of, access, None))
            if plan.walks[access].is_along_whole_rows(plan.shapes):
                return walked()
            return self._gathers.unless_close(access, access.instruction.type, 0, walked)
        if mask is None and (paired := self._in_pairs(access)):
            return paired
        always_exists = is_own(plan, access) or is_within_margin(access, shape) or (stream and stream.cells)
        if always_exists:
            mask = None
        if shape is None and (table := small_table(access.instruction, plan.memory, self._lanes.target, plan.width)):
            return look_up(self._lanes, table, access.instruction.type)
        if shape is None or not is_dense(access, shape):
            return self._gathers.load(access, mask)
        if mask is None:
            return read_all_lanes(self._lanes, plan, access, shape, access.instruction.type)
        if can_mask(self._lanes.target, access, shape):
            return masked_load(self._lanes, access, mask)
        return self._read_if_safe(access, shape, mask)

    def _in_pairs(self, access: Access) -> Value | None:
        lanes, load, shape = self._lanes, access.instruction, self._plan.shapes.of(access.address)
        pair = find_byte_pair(lanes, self._plan, load) if "pair-products" in lanes.target.idioms else None
        if not pair or not shape:
            return None
        if load not in lanes.byte_pairs:
            pairs = read_with_shape(lanes, types.vector(load.type, 2), lanes.scalar(pair[0].address), shape, 1, 0)
            lanes.byte_pairs.update({byte: (pairs, position) for position, byte in enumerate(pair)})
        pairs, position = lanes.byte_pairs[load]
        return lanes.body.shuffle(pairs, range(position, pairs.type.count, 2))

    def _read_if_safe(self, access: Access, shape: Offsets, mask: Value) -> Value:
        lanes, type = self._lanes, access.instruction.type
        if whole := self._plan.whole(access):
            safe = self._spans.lies_within(whole, lanes.scalar(access.address), min(shape), max(shape) + access.size)
        else:
            safe = lanes.all(mask)
        at_once = partial(read_all_lanes, lanes, self._plan, access, shape, type)
        return first_that_holds(lanes, type, [(safe, at_once)], partial(run_by_lane, lanes, access.instruction, mask))


def read_all_lanes(lanes: Lanes, plan: Plan, access: Access, shape: Offsets, type: Type) -> Value:
    """Loads with vectors. It reads no byte before the lowest lane's or after the highest's, but for their own cells."""
    body, stream = lanes.body, plan.streams.get(access)
    cell_size, offset_in_cell = shape[1], extent_of(access).start
    is_part_of_cell = stream is not None and stream.cells and access.size < cell_size
    if stream and is_part_of_cell and type.kind == "int" and cell_size in WORD_SIZES:
        # Such as the green of a pixel: a shift gets it out of whole cells, with no shuffle.
        cells = body.load(lanes.wide(integer_of(cell_size)), lanes.scalar(stream.root), align=1)
        return body.resize(body.op(Op.LSHR, cells, BYTE_BITS * offset_in_cell), type)

    is_word_of_struct = cell_size > _PAIR and cell_size % _PAIR == 0 and offset_in_cell % access.size == 0
    if stream and is_part_of_cell and is_word_of_struct and not type.is_vector and lanes.moves_in_pairs(type):
        # The field beside it is loaded too. LLVM shares that work between the two.
        position, start = offset_in_cell % _PAIR // access.size, offset_in_cell // _PAIR * _PAIR
        pairs = [body.load(DOUBLE, body.offset(lanes.scalar(stream.root), at + start), align=1) for at in shape]
        words = body.cast(Op.BITCAST, body.pack(pairs), types.vector(type, 2 * lanes.width))
        return lanes.channel(lanes.fenced(words), position)

    # The rest of the last cell exists, and rounds the length up.
    least = cell_size * lanes.width if is_part_of_cell and offset_in_cell == 0 else 0
    return read_with_shape(lanes, type, lanes.scalar(access.address), shape, alignment_of(access, shape), least)
