"""Takes addresses apart into what the lanes share and what they do not."""

from __future__ import annotations

from dataclasses import dataclass

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Argument, Value
from rsbuild.compiler.passes.rows import Purpose
from rsbuild.compiler.vectorize.analysis.bets import Offsets
from rsbuild.compiler.vectorize.analysis.shapes import Shapes, Stage, stride_of
from rsbuild.compiler.vectorize.memory import Access, Index, Storage, constant_offset, index_of
from rsbuild.compiler.vectorize.prepare.ranges import Ranges

_SPARSEST = 8  # a load reads what lies between its lanes if that is at most this many times what it wants
_LONGEST_TABLE = 1 << 12  # a looser bound than this would too often take in a neighbouring buffer


@dataclass(frozen=True)
class Spread:
    """An address as a uniform pointer, uniform offsets, and indices that differ between lanes."""

    pointer: Value
    offsets: tuple[Value, ...]
    indices: tuple[Index, ...]

    @property
    def reach(self) -> int | None:
        """The most that the indices can add, if it is known."""
        ranges, total = Ranges(), 0
        for index in self.indices:
            known = ranges.of(index.value)
            if not known or index.scale < 0 or (known.low < 0 and index.signed):
                return None
            total += int(known.high if known.low >= 0 else 2**index.value.type.bits - 1) * index.scale
        return total if total <= _LONGEST_TABLE else None


def spread(address: Value, shapes: Shapes) -> Spread | None:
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
        return min(extent_of(access).start for access in self.accesses)

    @property
    def stop(self) -> int:
        return max(extent_of(access).stop for access in self.accesses)


def extent_of(access: Access) -> range:
    """The bytes that an access touches, counted from its stream's root."""
    offset = constant_offset(access.address)[1]
    return range(offset, offset + access.size)


def is_dense(access: Access, shape: Offsets | None) -> bool:
    """Whether whole vectors, shuffled, serve better than one load for each lane."""
    unit = access.size // access.instruction.type.lanes
    if shape is None or any(offset % unit for offset in shape):
        return False
    return max(shape) - min(shape) < min(_SPARSEST * access.size, max(access.size, 16) * 2) * len(shape)


def is_contiguous(access: Access, shape: Offsets | None) -> bool:
    return shape is not None and sorted(shape) == [
        *range(min(shape), min(shape) + access.size * len(shape), access.size)
    ]


def find_streams(shapes: Shapes) -> dict[Access, Stream]:
    by_root: dict[Value, Stream] = {}
    for access in shapes.facts.memory.shared:
        root = constant_offset(access.address)[0]
        if (shape := shapes.of(root)) and shapes.stage(root) < Stage.BODY:
            by_root.setdefault(root, Stream(root, shape, [])).accesses.append(access)
    for stream in by_root.values():
        inside = stream.start >= 0 and stream.stop <= (stream.stride or 0)
        stream.cells = inside and stream.accesses[0].within(Storage.CELLS) and _is_cell_address(stream.root, shapes)
    return {access: stream for stream in by_root.values() for access in stream.accesses}


def _is_cell_address(root: Value, shapes: Shapes) -> bool:
    """Whether this is the origin plus x cells, as `expand` wrote it."""
    parts = spread(root, shapes)
    if not parts or not isinstance(parts.pointer, Argument) or parts.offsets or len(parts.indices) != 1:
        return False
    x = parts.indices[0].value
    if isinstance(x, Instruction) and x in shapes.shaped and shapes.shaped[x].operands:  # times a step that was guessed
        x = index_of(shapes.shaped[x].operands[0]).value
    size = Purpose.of(parts.pointer).cell_size  # 0 if only the runtime knows
    return x is shapes.facts.function.arguments[0] and parts.indices[0].scale == (size or 1)
