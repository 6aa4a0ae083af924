"""Reads a small table with byte shuffles, in place of one load for each lane.

    steps[v & 15]     ->    before the loop: copy the table into a register
                            in the body: one shuffle of that register, with the indices as its pattern

A shuffle picks from a *page* of 16 to 64 bytes, and gives 0 for an index outside it, so a longer table takes one for
each page. An element of several bytes is picked byte by byte.

The table is a global that the row does not change, and is read no further than its end. A shuffle touches no memory,
so an inactive lane may hold any index.
"""

from __future__ import annotations

from math import ceil
from typing import TypeAlias

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I8, Type
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.planes import plane_of
from rsbuild.compiler.vectorize.emit.vectors import concatenate
from rsbuild.compiler.vectorize.native import Shuffle, native_of
from rsbuild.compiler.vectorize.prepare.pixels import CHANNELS, field_of
from rsbuild.compiler.vectorize.prepare.tables import SmallTable

Pages: TypeAlias = dict[int, list[Value]]  # the registers of each, by the offset of its first byte

_ALIGNMENT = 16


def look_up(lanes: Lanes, table: SmallTable, type: Type) -> Value:
    row, shuffle = lanes.row, _shuffle_of(lanes)
    padded, entries = ceil(table.length / shuffle.lanes) * shuffle.lanes, row.offset(table.variable, table.start)
    if padded > table.length:
        copy = row.local(types.array(I8, padded), _ALIGNMENT)
        row.clear_bytes(copy, padded)
        row.copy_bytes(copy, entries, table.length)
        entries = copy
    # A longer table would crowd the registers, so it is read in each chunk.
    pages = read_pages(lanes, row if padded <= shuffle.page else lanes.body, entries, padded)
    return lanes.body.cast(Op.BITCAST, pick_bytes(lanes, pages, _byte_offsets(lanes, table, type)), lanes.wide(type))


def read_pages(lanes: Lanes, reader: Builder, entries: Value, length: int) -> Pages:
    shuffle = _shuffle_of(lanes)
    register, each = types.vector(I8, shuffle.lanes), shuffle.page // shuffle.lanes
    registers = [reader.load(register, reader.offset(entries, at), align=1) for at in range(0, length, shuffle.lanes)]
    return {first * shuffle.lanes: registers[first : first + each] for first in range(0, len(registers), each)}


def pick_bytes(lanes: Lanes, pages: Pages, offsets: Value) -> Value:
    body, shuffle, count, results = lanes.body, _shuffle_of(lanes), offsets.type.count, []
    for first in range(0, count, shuffle.lanes):
        wanted = body.shuffle(offsets, [min(first + lane, count - 1) for lane in range(shuffle.lanes)])
        picks = (shuffle.pick(body, page, body.op(Op.SUB, wanted, start)) for start, page in pages.items())
        results.append(body.combine(Op.OR, picks))
    return body.shuffle(concatenate(body, results), range(count))


def _shuffle_of(lanes: Lanes) -> Shuffle:
    native = native_of(lanes.target)
    assert native
    return native.shuffle


def _byte_offsets(lanes: Lanes, table: SmallTable, type: Type) -> Value:
    """The offset of each byte of each lane's element. An active lane's are below 256, so nothing carries."""
    body, size = lanes.body, type.bits // I8.bits
    field = field_of(table.position)
    if size == table.scale == 1 and (plane := plane_of(lanes, table.position)):
        return plane
    if size == table.scale == 1 and field and field.bits == I8.bits and field.start % I8.bits == 0:  # a pixel's channel
        octets = body.cast(Op.BITCAST, lanes.vector(field.word), types.vector(I8, CHANNELS * lanes.width))
        return body.unary(Op.FREEZE, body.shuffle(octets, range(field.start // I8.bits, octets.type.count, CHANNELS)))
    index = body.resize(body.unary(Op.FREEZE, lanes.vector(table.position)), types.integer(type.bits))
    in_every_byte, counting = (int.from_bytes(bytes(each), "little") for each in ([1] * size, range(size)))
    offsets = body.op(Op.ADD, body.op(Op.MUL, index, table.scale * in_every_byte), counting)
    return body.cast(Op.BITCAST, offsets, types.vector(I8, size * lanes.width))
