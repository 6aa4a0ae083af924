"""Makes a walk's loads for several rounds at once. `analysis/walks.py` says when that is safe.

    lane 0: a0 a1 a2 a3                     round 0: <a0 b0 c0 d0>
    lane 1: b0 b1 b2 b3     transposed      round 1: <a1 b1 c1 d1>
    lane 2: c0 c1 c2 c3     ---------->     round 2: <a2 b2 c2 d2>
    lane 3: d0 d1 d2 d3                     round 3: <a3 b3 c3 d3>

The vectors wait in a queue on the stack. Each round takes one, and a round that finds the queue empty fills it first.
If too few rounds are left, or the check of the loop's writes fails, it puts in only its own, loaded lane by lane.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Int, Value, i32
from rsbuild.compiler.vectorize.analysis.walks import Walk
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.vectors import BYTE_BITS, concatenate

_TILE = 16  # bytes of each lane that are transposed at once, as shuffles are cheapest within 128 bits
# Bytes of each lane that are read ahead. Rows that are a power of two apart evict one another from the cache, so a
# lane should use up a cache line while it has it.
_REACH = 128
# Few rounds fill the queue, but most of the time goes there. Told that it is rare, LLVM would spill its pointers first.
_FILL_HINT: bool | None = None


def _opaque(builder: Builder, address: Value) -> Value:
    """The same address. If LLVM saw that the rows are evenly spaced, it would work each out again for every tile."""
    return builder.unary(Op.FREEZE, address)


class ReadAhead:
    def __init__(self, lanes: Lanes, walk: Walk) -> None:
        self._lanes, self._body, self._walk = lanes, lanes.body, walk
        self._type, self._size = walk.access.instruction.type, walk.access.size
        self._side = _TILE // self._size  # of a tile, in lanes and in rounds
        self._capacity = _REACH // self._size
        self._vector_size = self._size * lanes.width
        self._register_size = min(lanes.target.vector_bits // BYTE_BITS, self._vector_size)
        queue = self._body.local(types.array(lanes.wide(self._type), self._capacity), self._register_size)
        self._end = lanes.row.offset(queue, self._capacity * self._vector_size)
        # The queue is filled from its end. This is the offset from there to the next vector, so 0 when it is empty.
        self._front = lanes.variable(lanes.index_type)

    def forget(self) -> None:
        """A loop uses up all that it reads, unless a failed guard ends its chunk early."""
        self._front.set(Int(self._front.type, 0))

    def next(self, addresses: Callable[[], Iterable[Value]]) -> Value:
        """The vector for this round. `addresses` emits each lane's address in this round."""
        body = self._body
        with body.when(body.compare(Predicate.EQ, self._front.get(), 0), likely=_FILL_HINT):
            self._fill([*addresses()])
        front = self._front.get()
        self._front.set(body.op(Op.ADD, front, self._vector_size))
        return body.load(self._lanes.wide(self._type), body.offset(self._end, front), self._register_size)

    def _make_room(self, rounds: Value) -> Value:
        """Returns the address for the first of so many vectors."""
        body = self._body
        self._front.set(front := body.op(Op.MUL, body.resize(rounds, self._front.type), -self._vector_size))
        return body.offset(self._end, front)

    def _fill(self, addresses: Sequence[Value]) -> None:
        body = self._body
        tiles = body.op(Op.UDIV, self._rounds_left(), self._side)
        for write in self._walk.writes:
            shape, start = self._lanes.shapes.of(write.address), self._lanes.scalar(write.address)
            assert shape
            written = body.offset(start, min(shape)), body.offset(start, max(shape) + write.size)
            tiles = body.select(self._stays_clear(addresses, *written), tiles, 0)
        with body.when(body.compare(Predicate.NE, tiles, 0), likely=True):
            self._transpose(addresses, tiles, self._make_room(body.op(Op.MUL, tiles, self._side)))
        with body.when(body.compare(Predicate.EQ, tiles, 0), likely=False):
            values = [body.load(self._type, address, align=1) for address in addresses]
            body.store(body.pack(values), self._make_room(i32(1)), self._register_size)

    def _rounds_left(self) -> Value:
        """A number of rounds that are sure to run, counting this one, and that the queue has room for."""
        lanes, body, counter = self._lanes, self._body, self._walk.counter
        end = lanes.scalar(counter.end)
        now = body.resize(lanes.scalar(counter.phi), end.type)
        left = body.select(body.compare(counter.goes_on, now, end), body.op(Op.SUB, end, now), 0)
        return body.resize(body.intrinsic("umin", end.type, [left, Int(end.type, self._capacity)]), I32)

    def _stays_clear(self, addresses: Sequence[Value], start: Value, stop: Value) -> Value:
        """Whether all that may be read ahead lies on one side of these bytes."""
        body, outermost = self._body, (addresses[0], addresses[-1])
        below = [body.compare(Predicate.ULE, body.offset(address, _REACH), start) for address in outermost]
        above = [body.compare(Predicate.UGE, address, stop) for address in outermost]
        return body.op(Op.OR, body.op(Op.AND, below[0], below[1]), body.op(Op.AND, above[0], above[1]))

    def _transpose(self, addresses: Sequence[Value], tiles: Value, front: Value) -> None:
        """Does one register's lanes at a time, so that few rows are in use at once."""
        body, side, count = self._body, self._side, self._register_size // self._size
        piece = types.vector(self._type, side)
        for first in range(0, len(addresses), count):
            rows = [_opaque(body, address) for address in addresses[first : first + count]]
            with body.loop(i32(0), tiles) as tile:
                along = body.resize(body.op(Op.MUL, tile, _TILE), self._lanes.index_type)
                pieces = [body.load(piece, body.offset(row, along), align=1) for row in rows]
                # A register of more than 128 bits holds several tiles side by side.
                vectors = [concatenate(body, pieces[n::side]) for n in range(side)]
                place = body.offset(front, body.op(Op.MUL, along, side * self._vector_size // _TILE))
                for n, vector in enumerate(self._transposed(vectors)):
                    body.store(
                        vector, body.offset(place, n * self._vector_size + first * self._size), self._register_size
                    )

    def _transposed(self, vectors: list[Value]) -> list[Value]:
        """Interleaving each row with the one half a tile below it, log2(side) times over, transposes a tile."""
        side, half, count = self._side, self._side // 2, vectors[0].type.count
        low = [tile + n + other for tile in range(0, count, side) for n in range(half) for other in (0, count)]
        high = [index + half for index in low]
        for _ in range(half.bit_length()):
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [self._body.shuffle(above, picks, below) for above, below in pairs for picks in (low, high)]
        return vectors
