"""Keeps a table that one row has made, for later rows that would make the same.

A runtime says nothing of where a launch begins, so the table is stored with its *key*: the bytes of all that it was
made from. A row takes a copy if its own key is the same, and otherwise makes the table and stores it in turn.

Threads share the store without waiting. Its *version* is odd while a thread writes, and 0 until the first has done so.
A reader trusts what it has read only if the version was even, and the same before and after. This is a sequence lock:
a read that raced with a write may be torn, but the version then shows it, and the row makes its own table.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from math import ceil
from typing import NamedTuple

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Global
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I1, I8, I32, VOID
from rsbuild.compiler.ir.values import Value, i32, zero
from rsbuild.compiler.vectorize.emit.vectors import addressable

_VERSION_SIZE = 4
_ALIGNMENT = 16  # of the table, which follows the version
_COMPARED_AT_ONCE, _LONGEST_INTEGER = 32, 8  # bytes


class Bytes(NamedTuple):
    address: Value
    size: int


def key_of(builder: Builder, settings: Sequence[Value]) -> list[Bytes]:
    """Puts numbers side by side in memory, so that they are compared and copied as one part. They must be frozen."""
    if not settings:
        return []
    whole = [builder.cast(Op.ZEXT, value, addressable(value.type)) for value in settings]
    *starts, size = accumulate((Layout(builder.module).stored_size(value.type) for value in whole), initial=0)
    key = Bytes(builder.local(types.array(I8, size), _ALIGNMENT), size)
    for value, start in zip(whole, starts, strict=True):
        builder.store(value, builder.offset(key.address, start), align=1)
    return [key]


@contextmanager
def unless_stored(builder: Builder, table: Bytes, key: Sequence[Bytes]) -> Iterator[dict[Value, Value]]:
    """Fills a table from the store, or else runs the caller's code, which makes it.

    That code is given a copy of each part of the key, by the part's address, and must read only those. Another thread's
    scalar row may change the originals meanwhile, and the table would then be stored under a key that is not its own.
    """
    *starts, size = accumulate((part.size for part in (table, *key)), initial=_ALIGNMENT)
    type, name = types.array(I8, size), f".table.{len(builder.module.globals)}"
    store = builder.module.globals[name] = Global(name, type, zero(type), "internal", align=_ALIGNMENT)
    version = store.symbol
    stored_table, *stored_key = (builder.offset(store.symbol, start) for start in starts)

    before = _read_version(builder, version)
    _fence(builder, "acquire")
    matches = [_are_equal(builder, part, stored) for part, stored in zip(key, stored_key, strict=True)]
    builder.copy_bytes(table.address, stored_table, table.size)
    _fence(builder, "acquire")
    settled = builder.op(Op.AND, before, ~1)  # the last even version
    matches += [builder.compare(Predicate.EQ, _read_version(builder, version), settled)]
    matches += [builder.compare(Predicate.EQ, before, settled), builder.compare(Predicate.NE, before, 0)]

    with builder.when(builder.op(Op.XOR, builder.combine(Op.AND, matches), 1), likely=False):
        copies = [Bytes(builder.local(types.array(I8, part.size), _ALIGNMENT), part.size) for part in key]
        for copy, part in zip(copies, key, strict=True):
            builder.copy_bytes(copy.address, part.address, part.size)
        yield {part.address: copy.address for part, copy in zip(key, copies, strict=True)}
        # Only the thread that makes the version odd may write. It ends by moving on to the next even one.
        operands = [version, settled, builder.op(Op.ADD, settled, 1)]
        claim = Instruction(Op.CMPXCHG, types.struct([I32, I1]), operands, ordering="acquire acquire")
        with builder.when(builder.field(builder.emit(claim), 1)):
            _fence(builder, "release")
            for part, stored in zip((table, *copies), (stored_table, *stored_key), strict=True):
                builder.copy_bytes(stored, part.address, part.size)
            release = Instruction(Op.STORE, VOID, [builder.op(Op.ADD, settled, 2), version], align=_VERSION_SIZE)
            release.flags, release.ordering = ("atomic",), "release"
            builder.emit(release)


def _read_version(builder: Builder, version: Value) -> Value:
    load = Instruction(Op.LOAD, I32, [version], flags=("atomic",), ordering="monotonic", align=_VERSION_SIZE)
    return builder.emit(load)


def _fence(builder: Builder, ordering: str) -> None:
    builder.emit(Instruction(Op.FENCE, VOID, ordering=ordering))


def _are_equal(builder: Builder, ours: Bytes, theirs: Value) -> Value:
    """Compares piece by piece. The last piece may overlap the one before."""
    length = min(1 << (ours.size.bit_length() - 1), _COMPARED_AT_ONCE)
    piece = types.vector(I8, length) if length > _LONGEST_INTEGER else types.integer(I8.bits * length)

    def difference(at: Value | int) -> Value:
        left, right = (builder.load(piece, builder.offset(start, at), align=1) for start in (ours.address, theirs))
        return builder.op(Op.XOR, left, right)

    differences = difference(ours.size - length)
    if length < ours.size <= 2 * length:
        differences = builder.op(Op.OR, differences, difference(0))
    elif length < ours.size:
        builder.store(differences, slot := builder.local(piece))
        with builder.loop(i32(0), ceil(ours.size / length) - 1) as step:
            more = difference(builder.op(Op.MUL, step, length))
            builder.store(builder.op(Op.OR, builder.load(piece, slot), more), slot)
        differences = builder.load(piece, slot)
    bits = builder.cast(Op.BITCAST, differences, types.integer(I8.bits * length))
    return builder.compare(Predicate.EQ, builder.unary(Op.FREEZE, bits), 0)
