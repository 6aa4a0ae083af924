"""Keeps each lane's totals over a run of chunks, and puts them into the real variables at its end.

A chunk works on a copy of the totals, which is dropped if a guard fails, so a replayed chunk has added nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Predicate
from rsbuild.compiler.ir.types import I32, Type
from rsbuild.compiler.ir.values import Value, i32
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.vectors import pieces
from rsbuild.compiler.vectorize.prepare.total import Total


class RunningTotals:
    def __init__(self, lanes: Lanes, totals: Sequence[Total]) -> None:
        self._lanes, self._totals = lanes, totals
        self._kept: dict[Instruction, tuple[Value, Type]] = {}  # by the cell's variable: that of the completed chunks
        for total in totals:
            if total.slot not in self._kept:
                self._start(total.slot, total.in_lanes.identity)
            if total.stamp:
                self._start(total.stamp, i32(0))

    def _start(self, slot: Instruction, first: Value) -> None:
        lanes, type = self._lanes, self._lanes.wide(first.type)
        kept = lanes.row.local(type)
        lanes.row.store(lanes.repeat(first, lanes.row), kept)
        lanes.body.store(lanes.body.load(type, kept), lanes.scalar(slot), align=1)
        self._kept[slot] = kept, type

    def keep(self, builder: Builder) -> None:
        """Accepts the copy of a chunk that has completed."""
        for slot, (kept, type) in self._kept.items():
            builder.store(builder.load(type, self._lanes.scalar(slot), align=1), kept)

    def deposit(self, builder: Builder) -> None:
        for total in self._totals:
            vector, origin = self._read(builder, total.slot), self._lanes.scalar(total.origin)
            if total.stamp:
                self._store_latest(builder, vector, self._read(builder, total.stamp), total, origin)
            else:
                value = _fold(builder, vector, total.type, partial(total.in_lanes.combine, builder))
                if total.counted:
                    value = total.of_count(builder, value, self._lanes.scalar(total.counted))
                total.deposit(builder, value, origin)

    def _read(self, builder: Builder, slot: Instruction) -> Value:
        kept, type = self._kept[slot]
        return builder.load(type, kept)

    def _store_latest(self, builder: Builder, values: Value, stamps: Value, total: Total, origin: Value) -> None:
        """Stores the value of the lane with the greatest stamp. No two lanes have the same, unless it is 0."""
        latest = _fold(builder, stamps, I32, partial(builder.apply, Intrinsic.UMAX))
        with builder.when(builder.compare(Predicate.NE, latest, 0)):
            on_stack = builder.local(values.type)
            builder.store(values, on_stack)
            size = self._lanes.layout.stored_size(total.type)
            offset: Value = i32(0)
            for lane in range(1, self._lanes.width):
                is_latest = builder.compare(Predicate.EQ, builder.extract(stamps, lane), latest)
                offset = builder.select(is_latest, i32(lane * size), offset)
            value = builder.load(total.type, builder.offset(on_stack, offset), align=1)
            builder.store(value, builder.offset(origin, total.offset), align=1)


def _fold(builder: Builder, vector: Value, type: Type, combine: Callable[[Value, Value], Value]) -> Value:
    """Combines the lanes, half with half, into one value of this type."""
    while vector.type.count > type.lanes:
        vector = combine(*pieces(builder, vector, vector.type.count // 2))
    return vector if type.is_vector else builder.extract(vector, 0)
