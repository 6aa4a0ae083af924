"""Loads lanes whose addresses have no shape, or lie far apart.

    table[in[x]]            ->    one load for each lane
    p[i] and p[i + 1]       ->    one load of twice the size for each lane, and shuffles
    p[x * step]             ->    if (step == 1) one vector load; else if (step == 2) two; else one for each lane

The last form is only made with every lane active. The bytes between the lanes then lie in the same object as theirs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Block
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.analysis.addresses import is_dense
from rsbuild.compiler.vectorize.analysis.bets import Offsets, scaled
from rsbuild.compiler.vectorize.analysis.neighbours import Neighbours
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.progressions import likely_distances, pattern_of
from rsbuild.compiler.vectorize.emit.lane_addresses import LARGEST_ALIGNMENT, LaneAddresses
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask
from rsbuild.compiler.vectorize.emit.vectors import BYTE_BITS, concatenate, integer_of, power_of_two_up_to
from rsbuild.compiler.vectorize.memory import Access

_Way = Callable[[], Value | None]  # emits a load
_WORD = 4  # bytes
_LARGEST_INTEGER = 8  # bytes that a lane loads as one number


class Gathers:
    def __init__(self, lanes: Lanes, plan: Plan, addresses: LaneAddresses) -> None:
        self._lanes, self._plan, self._addresses = lanes, plan, addresses
        self._spans: dict[Neighbours, Value] = {}

    def load(self, access: Access, mask: Mask) -> Value:
        neighbours = self._plan.neighbours.get(access)
        if not neighbours:
            return self._read(access, access.instruction.type, 0, mask)
        lanes, body, start = self._lanes, self._lanes.body, neighbours.starts[access]
        unit = min(access.size, _WORD)
        part, count = integer_of(unit), neighbours.span // unit
        if body.first_time(next(iter(neighbours.starts)).instruction):
            self._spans[neighbours] = self._read(access, types.vector(part, count), -start, mask)
        spans = self._spans[neighbours]
        if neighbours.span <= _WORD:  # a shift is cheaper than a shuffle
            words = body.cast(Op.BITCAST, spans, lanes.wide(integer_of(neighbours.span)))
            parts = body.resize(body.op(Op.LSHR, words, start * BYTE_BITS), part)
        elif access.size == unit:
            parts = lanes.channel(spans, start // unit)
        else:
            wanted = range(start // unit, (start + access.size) // unit)
            parts = body.shuffle(spans, [lane * count + word for lane in range(lanes.width) for word in wanted])
        return body.cast(Op.BITCAST, parts, lanes.wide(access.instruction.type))

    def _read(self, access: Access, type: Type, offset: int, mask: Mask) -> Value:
        """Loads a value of this type for each lane, `offset` bytes from the access's own address."""
        lanes, pattern = self._lanes, pattern_of(access.address, self._plan.shapes)
        by_lane = partial(self._by_lane, access, type, offset)
        if not pattern:
            return by_lane(mask)
        if mask is not None:  # evenly spaced lanes are cheap, but only all at once
            everyone = partial(self._read, access, type, offset, None)
            return first_that_holds(lanes, type, [(lanes.all(mask), everyone)], partial(by_lane, mask))
        return self.unless_close(access, type, offset, partial(by_lane, None))

    def unless_close(self, access: Access, type: Type, offset: int, otherwise: _Way) -> Value:
        """Loads all lanes with vectors, if they are a likely step apart."""
        lanes, pattern = self._lanes, pattern_of(access.address, self._plan.shapes) or ()
        ways: list[tuple[Value, _Way]] = []
        for likely in likely_distances(access, self._plan.shapes):
            shape = scaled(pattern, likely)
            if is_dense(access, shape) and likely % access.size == 0:
                first, distance = self._addresses.first_and_distance(access)
                at_once = partial(read_with_shape, lanes, type, lanes.body.offset(first, offset), shape, align=1)
                ways.append((lanes.body.compare(Predicate.EQ, distance, likely), at_once))
        return first_that_holds(lanes, type, ways, otherwise)

    def _by_lane(self, access: Access, type: Type, offset: int, mask: Mask) -> Value:
        lanes, body = self._lanes, self._lanes.body
        size = lanes.layout.stored_size(type)
        is_alone = size == access.size
        is_number = type.is_vector and size <= (_WORD if is_alone else _LARGEST_INTEGER)
        unit = integer_of(size) if is_number and size.bit_count() == 1 else type
        # A span that starts before the access could start before the object, if an idle lane were lent its first cell.
        lender = replace(access, size=size, places=access.places if not offset else {})
        addresses: Iterable[Value] = self._addresses.of(lender, mask)
        align = min(access.instruction.align, LARGEST_ALIGNMENT) if is_alone else 1
        values = [body.load(unit, body.offset(address, offset), align) for address in addresses]
        if unit.is_vector:
            return concatenate(body, values)
        return body.cast(Op.BITCAST, body.pack(values), lanes.wide(type))


def first_that_holds(lanes: Lanes, type: Type, ways: Sequence[tuple[Value, _Way]], otherwise: _Way) -> Value:
    """Emits several ways to make a load, of which the first is taken whose condition holds."""
    if not ways:
        loaded = otherwise()
        assert loaded
        return loaded
    (condition, way), *others = ways
    body, result = lanes.body, lanes.variable(lanes.wide(type))
    quick, careful, after = Block(), Block(), Block()
    body.branch(condition, quick, careful, likely=True)
    for block, remaining, last in ((quick, [], way), (careful, others, otherwise)):
        body.enter(block)
        with body.scope():
            result.set(first_that_holds(lanes, type, remaining, last))
            body.jump(after)
    body.enter(after)
    return result.get()


def read_with_shape(lanes: Lanes, type: Type, address: Value, shape: Offsets, align: int, least: int = 0) -> Value:
    """Loads with vectors, from the lowest lane's first byte to the highest's last, or `least` bytes if that is more."""
    body = lanes.body
    # Memory is seen as an array of the type's scalars, which starts at the lowest lane.
    unit = lanes.layout.stored_size(type.scalar)
    wanted = [(offset - min(shape)) // unit + channel for offset in shape for channel in range(type.lanes)]
    count = max(max(wanted) + 1, least // unit)
    first = body.offset(address, min(shape))
    if count == len(wanted) or count.bit_count() == 1:
        return body.shuffle(body.load(types.vector(type.scalar, count), first, align), wanted)

    # Rounding up would read too far. Two loads of a natural size overlap instead: 7 elements are 0 to 3 and 3 to 6.
    size = power_of_two_up_to(count)
    second_start, half = count - size, types.vector(type.scalar, size)
    low, high = (body.load(half, body.offset(first, start * unit), align=1) for start in (0, second_start))
    return body.shuffle(low, [n if n < size else size + n - second_start for n in wanted], high)
