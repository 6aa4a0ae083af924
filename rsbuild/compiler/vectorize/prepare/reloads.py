"""Reads an input pixel once in a kernel that writes its output a channel at a time.

    before                                  after
    out->r = f(in->r);                      uchar4 pixel = *in;
    out->g = f(in->g);                      out->r = f(pixel.r);  out->g = f(pixel.g);

LLVM loads `*in` again after each store, since `out` may be `in`, and then no store can wait for the end of the chunk.
But the store to `r` puts the other three bytes back as they were, so the green that is read is the same either way.
That leaves cells that overlap in part. The overlap check sends those to the scalar row, which is not changed.
"""

from __future__ import annotations

import itertools

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Function, Instruction, Users
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.types import I8, I32
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.passes.rows import Purpose, Role
from rsbuild.compiler.vectorize.memory import CellMemory, index_of
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX, CHANNELS, applied
from rsbuild.compiler.vectorize.prepare.ranges import Ranges
from rsbuild.model.target import Target

_ALL_BITS = (1 << I32.bits) - 1
_PIXEL = types.vector(I8, CHANNELS)
_FEWEST_STORES = 2
_DEPTH = 12  # instructions that are looked through


def drop_reloads(module: Module, function: Function, target: Target) -> None:
    stores = [i for i in function.instructions() if i.op is Op.STORE and _is_whole_pixel(i, function)]
    if len(stores) < _FEWEST_STORES:
        return
    entry, outputs = function.blocks[0], {store.address for store in stores}
    early = list(itertools.takewhile(lambda i: i.op.is_pure or i.op is Op.LOAD, entry.instructions))
    loads = (i for i in function.instructions() if i.op is Op.LOAD and _is_whole_pixel(i, function))
    reloads = [load for load in loads if load.address in early and load.address not in outputs and load not in early]
    safe = _unaffected(reloads, CellMemory(module, function, target), function)
    pixels: dict[Value, Value] = {load.address: load for load in early if _is_whole_pixel(load, function)}
    replacements: dict[Value, Value] = {}
    with inserting(module, function, entry, entry.instructions[len(early)]) as builder:
        for load in safe:  # an input cell always exists, so it may be read on any path
            if load.address not in pixels:
                pixels[load.address] = builder.emit(load.copy(load.operands))
            replacements[load] = builder.cast(Op.BITCAST, pixels[load.address], load.type)
    function.substitute(replacements)
    remove_unused(function)


def _unaffected(loads: list[Instruction], memory: CellMemory, function: Function) -> list[Instruction]:
    """The loads of which no earlier write changes a bit that is wanted."""
    flow, users, ranges, found = Flow(function), function.users(), Ranges(), []
    order = {i: n for n, i in enumerate(i for block in flow.order for i in block.instructions)}
    in_loops = {i for block in flow.loop_of for i in block.instructions}
    for load in (load for load in loads if load not in in_loops):
        writes = (w.instruction for w in memory.writes if memory.may_overlap(memory.accesses[load], w))
        earlier = (write for write in writes if write in in_loops or order[write] < order[load])
        wanted = _wanted_bits(load, users, _DEPTH)
        if not any(wanted & _changed_bits(write, function, ranges) for write in earlier):
            found.append(load)
    return found


def _is_whole_pixel(access: Instruction, function: Function) -> bool:
    """Whether this loads or stores all four bytes of the cell's own input or output."""
    if access.op not in (Op.LOAD, Op.STORE) or access.accessed_type not in (I32, _PIXEL) or access.flags:
        return False
    address = access.address
    if not isinstance(address, Instruction) or address.op is not Op.GETELEMENTPTR:
        return False
    index = index_of(address.subscripts[0])
    is_own = index.value is function.arguments[0] and index.scale == CHANNELS
    return is_own and Purpose.of(address.base) == Purpose(Role.CELLS, CHANNELS)


def _wanted_bits(value: Value, users: Users, depth: int) -> int:
    wanted = 0
    for user in users[value]:
        masked, shifted = applied(user, Op.AND), applied(user, Op.LSHR)
        if depth and user.op is Op.BITCAST and user.type is I32:
            wanted |= _wanted_bits(user, users, depth - 1)
        elif user.op is Op.EXTRACTELEMENT and isinstance(user.lane_index, Int):
            wanted |= BYTE_MAX << I8.bits * (user.lane_index.value % CHANNELS)
        elif user.op is Op.SHUFFLEVECTOR:
            picks = {
                index % CHANNELS for index in user.indices if index >= 0 and user.operands[index // CHANNELS] is value
            }
            wanted |= sum(BYTE_MAX << I8.bits * position for position in picks)
        elif user.type is not I32:
            return _ALL_BITS
        elif depth and shifted and 0 <= shifted[1] < I32.bits:
            wanted |= _wanted_bits(user, users, depth - 1) << shifted[1]
        else:
            wanted |= masked[1] if masked else _ALL_BITS
    return wanted & _ALL_BITS


def _changed_bits(write: Instruction, function: Function, ranges: Ranges) -> int:
    """Those of a pixel that a write may not put back as it found them."""
    if not _is_whole_pixel(write, function):
        return _ALL_BITS
    changed = 0
    for position in range(CHANNELS):
        word, start = _origin(write.stored_value, position, ranges, _DEPTH) or (None, None)
        is_read_there = isinstance(word, Instruction) and word.op is Op.LOAD and word.address is write.address
        changed |= 0 if is_read_there and start == position else BYTE_MAX << I8.bits * position
    return changed


def _origin(word: Value, position: int, ranges: Ranges, depth: int) -> tuple[Value, int] | None:
    """The word from which one byte of another is copied, and its place there. Nothing if the byte is zero."""
    if word.type is not I32 or (isinstance(word, Instruction) and word.op is Op.BITCAST):
        return _origin_in_vector(word, position, ranges, depth)
    start = I8.bits * position
    if not 0 <= position < CHANNELS or ranges.fits(word, 0, 2**start - 1):
        return None
    if isinstance(word, Int) and not word.value >> start & BYTE_MAX:
        return None
    if not isinstance(word, Instruction) or not depth:
        return word, position
    if word.op is Op.OR:
        left, right = (_origin(term, position, ranges, depth - 1) for term in word.operands)
        return (word, position) if left and right else left or right
    if (masked := applied(word, Op.AND)) and masked[1] >> start & BYTE_MAX in (0, BYTE_MAX):
        return _origin(masked[0], position, ranges, depth - 1) if masked[1] >> start & 1 else None
    if (shifted := applied(word, Op.LSHR) or applied(word, Op.SHL)) and shifted[1] % I8.bits == 0:
        moved = shifted[1] // I8.bits
        return _origin(shifted[0], position + (moved if word.op is Op.LSHR else -moved), ranges, depth - 1)
    return word, position


def _origin_in_vector(pixel: Value, position: int, ranges: Ranges, depth: int) -> tuple[Value, int] | None:
    """The same for a pixel that is a short vector, or is cast from one."""
    if not 0 <= position < CHANNELS:
        return None
    if not isinstance(pixel, Instruction) or not depth:
        return pixel, position
    if pixel.op is Op.BITCAST and pixel.source.type in (I32, _PIXEL):
        return _origin(pixel.source, position, ranges, depth - 1)
    if pixel.op is Op.INSERTELEMENT and isinstance(pixel.lane_index, Int) and pixel.lane_index.value != position:
        return _origin(pixel.source, position, ranges, depth - 1)
    if pixel.op is Op.SHUFFLEVECTOR and pixel.left.type is _PIXEL and pixel.indices[position] >= 0:
        operand, channel = divmod(pixel.indices[position], CHANNELS)
        return _origin(pixel.operands[operand], channel, ranges, depth - 1)
    return pixel, position
