"""Rewrites a cell's addresses, loads, stores and copies in the few forms that the analyses read.

    before                                  after
    %p = getelementptr i16, ptr %a, i64 %i  %p = getelementptr i8, ptr %a, i64 (%i * 2)
    %v = load <4 x i8>, ptr %p              %w = load i32, ptr %p      (whose channels are %w >> 0, 8, 16 and 24)
    memcpy(%to, %from, 8)                   two loads of an i32, and then two stores

Each new form touches exactly the bytes that the old one did. A copy reads all before it writes, as memmove must.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import is_local, origins
from rsbuild.compiler.ir.types import I1, I8, I32, Type
from rsbuild.compiler.ir.values import Int, Value, number_of, zero
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.compiler.vectorize.prepare.channels import Channels

CLEARED = "cleared"  # a flag of a local variable that starts as zeros
_LARGEST_SPLIT_COPY = 256  # bytes; a longer one would swell the code
_LARGEST_CLEARING = 1024  # bytes, that are cleared in blocks
_BLOCK = types.vector(I32, 4)
_WORD = 4  # bytes in the usual lane
_EACH_BYTE = 0x01010101  # a byte times this fills a word
_SCALAR_SIZES = (1, 2, 4, 8)  # the bytes that a machine loads as one integer


class Accesses:
    def __init__(self, channels: Channels, layout: Layout, blocks_in_loops: set[Block]) -> None:
        self._channels, self._builder, self._layout = channels, channels.builder, layout
        self._blocks_in_loops = blocks_in_loops

    def address(self, old: Instruction) -> Value:
        """One step in bytes for each variable index, and a last one for all the constants."""
        builder, index_type = self._builder, self._layout.index
        address = self._channels.whole(old.base)
        offset, terms = self._layout.displacement(old.element, old.subscripts)
        for subscript, scale in terms:
            index = builder.resize(self._channels.whole(subscript), index_type, signed=True)
            address = builder.offset(address, builder.op(Op.MUL, index, scale))
        return builder.offset(address, Int(index_type, offset))

    def load(self, old: Instruction) -> list[Value]:
        type, builder = self._memory_type(old.type), self._builder
        value = builder.load(type, self._channels.whole(old.address), old.align, old.metadata.get("!tbaa", ""))
        if old.type is I1:
            return [builder.resize(value, I1)]
        parts = [builder.extract(value, lane) for lane in range(type.count)] if type.is_vector else [value]
        return self._channels.regroup(parts, old.type)

    def store(self, old: Instruction) -> None:
        builder, channels, value = self._builder, self._channels, old.stored_value
        type = self._memory_type(value.type)
        if value.type is I1:
            parts = [builder.resize(channels.whole(value), I8)]
        else:
            parts = channels.regroup(channels.split(value), type)
        builder.store(builder.pack(parts) if type.is_vector else parts[0], channels.whole(old.address), old.align)

    def _memory_type(self, type: Type) -> Type:
        """The type as which a value is loaded and stored."""
        if type is I1:
            return I8
        if not type.is_pointer and (type.scalar.bits % 8 or type.is_aggregate):
            raise Obstacle(f"it keeps a value of type {type} in memory")
        size = self._layout.stored_size(type)
        if type.is_vector:  # a pixel is one integer, whose channels shifts take apart more cheaply than shuffles would
            return types.integer(8 * size) if size in _SCALAR_SIZES and size <= _WORD else type
        if size in _SCALAR_SIZES:
            return type
        # An odd integer, such as the i96 that LLVM makes of a small struct.
        return types.vector(I8, size) if size % _WORD else types.vector(I32, size // _WORD)

    def replace_bulk(self, old: Instruction) -> bool:
        """Does the work of a memcpy, memmove or memset without a call, if it can."""
        return (old.intrinsic is Intrinsic.MEMSET and self._clears_fresh_local(old)) or self._split_copy(old)

    def _clears_fresh_local(self, memset: Instruction) -> bool:
        """Marks the variable instead, so that all lanes' copies are cleared at once, at the top of the chunk.

        That is sooner, and may cover more bytes. Neither shows if the memset runs once, before any other use.
        """
        destination, byte, *_ = memset.arguments
        slot, *others = origins(self._channels.whole(destination))
        if others or not isinstance(slot, Instruction) or slot.op is not Op.ALLOCA or number_of(byte) != 0:
            return False
        if self._builder.block in self._blocks_in_loops or self._is_used_so_far(slot):
            return False
        slot.flags = (CLEARED,)
        return True

    def _is_used_so_far(self, slot: Instruction) -> bool:
        """Blocks are copied in an order in which, outside loops, no later one can run before an earlier one."""
        effects = (i for i in self._builder.function.instructions() if not is_pure(i))
        return any(slot in origins(operand) for i in effects for operand in i.operands if operand.type.is_pointer)

    def _split_copy(self, old: Instruction) -> bool:
        builder = self._builder
        destination, source, size, volatile = map(self._channels.whole, old.arguments)
        if not isinstance(size, Int) or number_of(volatile):
            return False
        if size.unsigned > _LARGEST_SPLIT_COPY:
            return number_of(source) == 0 and self._clear_in_blocks(destination, size.unsigned)
        piece = next(piece for piece in (_WORD, 2, 1) if size.value % piece == 0)
        type = types.integer(8 * piece)
        offsets = [Int(self._layout.index, at) for at in range(0, size.value, piece)]
        if source.type.is_pointer:
            values = [builder.load(type, builder.offset(source, offset), 1) for offset in offsets]
        else:  # the byte of a memset
            values = [builder.op(Op.MUL, builder.resize(source, type), _EACH_BYTE)] * len(offsets)
        for value, offset in zip(values, offsets, strict=True):
            builder.store(value, builder.offset(destination, offset), 1)
        return True

    def _clear_in_blocks(self, destination: Value, size: int) -> bool:
        """As for the unset members of a large result. The last block may overlap the one before, which is harmless."""
        if size > _LARGEST_CLEARING or any(map(is_local, origins(destination))):
            return False
        block = self._layout.stored_size(_BLOCK)
        for offset in (*range(0, size - block, block), size - block):
            self._builder.store(zero(_BLOCK), self._builder.offset(destination, Int(self._layout.index, offset)), 1)
        return True
