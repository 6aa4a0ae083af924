"""Works out once, for each run of cells with the same keys, all that those decide. See `analysis/repeats.py`.

    i = (int)(x * scale);                       for (each lane whose i is not that of the lane before)
    a = p[i + 1] - p[i - 1];            ->          table[++n] = { p[i + 1] - p[i - 1], ... };
    out = a * t + ...;                          out = table[each lane's n].a * t + ...;

The loop has a whole pixel in each register, so it spills little, and pays even where no key repeats. The table is a
ring with room for two chunks, so that a run can go on from the chunk before. It starts empty after the fallback has
run, as that may have written anywhere.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I8, I32
from rsbuild.compiler.ir.values import Int, Value, i32, zero
from rsbuild.compiler.vectorize.analysis.repeats import COLOUR, Repeated
from rsbuild.compiler.vectorize.emit.by_lane import spill
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.vectors import concatenate

_COLOUR_SIZE = 16  # bytes


class RepeatTable:
    def __init__(self, lanes: Lanes, part: Repeated) -> None:
        self._lanes, self._part = lanes, part
        self._entry_size = _COLOUR_SIZE << (len(part.results) - 1).bit_length()
        self._table_size = 2 * lanes.width * self._entry_size
        self._table = lanes.body.local(types.array(I8, self._table_size), _COLOUR_SIZE)
        self._entries: list[Value] = []  # each lane's

    def result(self, old: Instruction) -> Value | None:
        """Nothing for a step that only the table's results need."""
        body, results = self._lanes.body, self._part.results
        if old not in results:
            return None
        self._entries = self._entries or self._fill()
        offset = results.index(old) * _COLOUR_SIZE
        return concatenate(body, [body.load(COLOUR, body.offset(at, offset), _COLOUR_SIZE) for at in self._entries])

    def _fill(self) -> list[Value]:
        lanes, body, part = self._lanes, self._lanes.body, self._part
        newest, is_empty = lanes.variable(lanes.index_type), lanes.variable(I32)
        lanes.row.store(Int(lanes.index_type, 0), newest.slot)
        lanes.row.store(i32(1), is_empty.slot)
        is_new = body.combine(Op.OR, map(self._differs_from_left, part.keys))
        bits = body.op(Op.OR, lanes.bits(is_new), is_empty.get())
        is_empty.set(i32(0))
        offset, readers = newest.get(), {key: spill(lanes, lanes.vector(key), I32) for key in part.keys}
        with body.scope(), body.each_bit(bits) as lane:
            newest.set(entry := self._advanced(newest.get(), i32(1)))
            values: dict[Value, Value] = {key: read(lane) for key, read in readers.items()}
            for old in part.steps:
                values[old] = body.emit(old.copy([values.get(v) or lanes.scalar(v) for v in old.operands]))
                if old in part.results:
                    place = body.offset(body.offset(self._table, entry), part.results.index(old) * _COLOUR_SIZE)
                    body.store(values[old], place, _COLOUR_SIZE)
        entries = []
        for number in range(lanes.width):
            offset = self._advanced(offset, body.op(Op.AND, body.op(Op.LSHR, bits, number), 1))
            entries.append(body.offset(self._table, offset))
        return entries

    def _differs_from_left(self, key: Value) -> Value:
        """Lane 0 is compared with the last lane of the chunk before."""
        lanes, body, keys = self._lanes, self._lanes.body, self._lanes.vector(key)
        earlier = lanes.variable(keys.type)
        lanes.row.store(zero(keys.type), earlier.slot)
        left = body.shuffle(earlier.get(), range(lanes.width - 1, 2 * lanes.width - 1), keys)
        earlier.set(keys)
        return body.compare(Predicate.NE, keys, left)

    def _advanced(self, offset: Value, entries: Value) -> Value:
        body = self._lanes.body
        step = body.op(Op.MUL, body.resize(entries, offset.type), self._entry_size)
        return body.op(Op.AND, body.op(Op.ADD, offset, step), self._table_size - 1)
