"""Takes addresses apart into what the lanes share and what they do not.

    in[x].r, in[x].b    One *stream*. Its root is `in + 4 * x`, with the shape 0, 4, 8, 12, and its accesses are 0
                        and 2 bytes from there. One vector load can serve both, and one check can cover both.
    table[y][v]         A *spread*: the uniform pointer `table`, a uniform offset for y, and the index v, which differs
                        between lanes. Only v needs a vector, and if it is a byte, the lanes stay within 256 entries.

Both only regroup the additions that make up an address. Those wrap as pointers do, so their order does not matter.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.passes.rows import Purpose, Role
from rsbuild.compiler.vectorize.analysis.bets import Offsets
from rsbuild.compiler.vectorize.analysis.shapes import Shapes, Stage, stride_of
from rsbuild.compiler.vectorize.memory import Access, Index, constant_offset, index_of
from rsbuild.compiler.vectorize.prepare.ranges import Ranges
from rsbuild.model.target import Target

# A load reads all that lies between its lanes only if each lane's share of that is under both of these limits.
_SPARSEST = 8  # times the bytes that the lane wants
_MOST_REGISTERS, _REGISTER_BYTES = 2, 16  # or twice the bytes that it wants, if those are more than a register
_MASKED_LANE_BITS = (32, 64)
_LONGEST_TABLE = 1 << 12  # bytes; a looser bound than this would too often take in a neighbouring buffer


@dataclass(frozen=True)
class Spread:
    """An address as a uniform pointer, uniform offsets, and indices that differ between lanes."""

    pointer: Value
    offsets: tuple[Value, ...]
    indices: tuple[Index, ...]

    @property
    def reach(self) -> int | None:
        """The most bytes that the indices can add, if that is known and small, and none can subtract."""
        ranges, total = Ranges(), 0
        for index in self.indices:
            known = ranges.of(index.value)
            if not known or index.scale < 0 or (known.low < 0 and index.signed):
                return None
            # Ranges are signed. An index that may be negative but is read as unsigned can reach the top of its type.
            highest = int(known.high) if known.low >= 0 else 2**index.value.type.bits - 1
            total += highest * index.scale
        return total if total <= _LONGEST_TABLE else None


def spread(address: Value, shapes: Shapes) -> Spread | None:
    """Takes an address apart, unless its lanes start from different pointers."""
    offsets, indices = [], []
    while not shapes.is_uniform(address):
        if not isinstance(address, Instruction) or address.op is not Op.GETELEMENTPTR:
            return None
        address, step = address.operands
        if shapes.is_uniform(step):
            offsets.append(step)
        else:
            indices.append(index_of(step))
    return Spread(address, tuple(offsets), tuple(indices))


@dataclass(eq=False)
class Stream:
    """Accesses at constant distances from one address, which x and the row alone decide."""

    root: Value
    shape: Offsets
    accesses: list[Access]
    cells: bool = False  # they stay within the lanes' own input or output cells, which always exist

    @property
    def stride(self) -> int | None:
        return stride_of(self.shape)

    @property
    def writes(self) -> bool:
        return any(access.writes for access in self.accesses)

    @property
    def start(self) -> int:
        """The first byte that a lane touches, counted from its root."""
        return min(extent_of(access).start for access in self.accesses)

    @property
    def stop(self) -> int:
        """The byte after the last that a lane touches."""
        return max(extent_of(access).stop for access in self.accesses)

    @property
    def lanes_are_disjoint(self) -> bool:
        """Whether each lane's bytes end before those of the next begin."""
        return self.stride is not None and self.stop - self.start <= abs(self.stride)


def extent_of(access: Access) -> range:
    """The bytes that an access touches, counted from its stream's root."""
    _, offset = constant_offset(access.address)
    return range(offset, offset + access.size)


def is_dense(access: Access, shape: Offsets | None) -> bool:
    """Whether whole vectors, shuffled, serve a load better than one load for each lane."""
    channel_size = access.size // access.instruction.type.lanes
    if shape is None or any(offset % channel_size for offset in shape):  # a shuffle moves only whole elements
        return False
    share = min(_SPARSEST * access.size, _MOST_REGISTERS * max(access.size, _REGISTER_BYTES))
    return max(shape) - min(shape) < share * len(shape)


def is_contiguous(access: Access, shape: Offsets | None) -> bool:
    """Whether the lanes, in some order, fill a stretch of memory with no gap and no overlap."""
    return shape is not None and all(high - low == access.size for low, high in pairwise(sorted(shape)))


def can_mask(target: Target, access: Access, shape: Offsets | None) -> bool:
    """Whether the target has an instruction that makes the access for just the active lanes."""
    type = access.instruction.accessed_type
    is_word = (type.is_int or type.is_float) and not type.is_vector and type.bits in _MASKED_LANE_BITS
    return is_word and stride_of(shape) == access.size and "+avx2" in target.features


def find_streams(shapes: Shapes) -> dict[Access, Stream]:
    """The stream of each access to shared memory whose root has a shape and is known at the top of the chunk."""
    by_root: dict[Value, Stream] = {}
    for access in shapes.memory.shared:
        root, _ = constant_offset(access.address)
        if (shape := shapes.of(root)) and shapes.stage(root) < Stage.BODY:
            by_root.setdefault(root, Stream(root, shape, [])).accesses.append(access)
    for stream in by_root.values():
        stays_in_cell = stream.start >= 0 and stream.stop <= (stream.stride or 0)
        stream.cells = stays_in_cell and _is_cell_address(stream.root, shapes)
    return {access: stream for stream in by_root.values() for access in stream.accesses}


def _is_cell_address(root: Value, shapes: Shapes) -> bool:
    """Whether this is the address of cell x of an input or output, as `expand` wrote it, and not of another cell."""
    parts = spread(root, shapes)
    if not parts or parts.offsets or len(parts.indices) != 1:
        return False
    purpose, (index,) = Purpose.of(parts.pointer), parts.indices
    if purpose.role is not Role.CELLS:
        return False
    if purpose.cell_size:
        return index.value is shapes.x and index.scale == purpose.cell_size
    # Only the runtime knows the size. The index is then x times a step, for which a bet has put in a guess.
    product = shapes.shaped.get(index.value) if isinstance(index.value, Instruction) else None
    if not product or not product.operands or index.scale != 1:
        return False
    count, _guess = product.operands
    return index_of(count).value is shapes.x
