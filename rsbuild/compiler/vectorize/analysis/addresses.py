"""Takes addresses apart into what the lanes share and what they do not."""

from __future__ import annotations

from dataclasses import dataclass

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.values import Argument, Int, Value
from rsbuild.compiler.vectorize.analysis.bets import Offsets
from rsbuild.compiler.vectorize.analysis.memory import Access, Place, constant_offset
from rsbuild.compiler.vectorize.analysis.shapes import Shapes, Stage, stride_of
from rsbuild.compiler.vectorize.prepare.ranges import Ranges

_LONGEST_TABLE = 1 << 12  # a looser bound than this would too often take in a neighbouring buffer


@dataclass(frozen=True)
class Index:
    """`value`, extended to the width of a pointer and multiplied by `scale`."""

    value: Value
    scale: int
    signed: bool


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
        if not isinstance(address, Instruction) or address.op != "getelementptr":
            return None
        address, step = address.operands
        if shapes.is_uniform(step):
            offsets.append(step)
        else:
            indices.append(index_of(step))
    return Spread(address, tuple(offsets), tuple(indices))


def index_of(value: Value, scale: int = 1) -> Index:
    if isinstance(value, Instruction) and value.op in ("zext", "sext"):
        return Index(value.operands[0], scale, value.op == "sext")
    if isinstance(value, Instruction) and value.op in ("mul", "shl") and isinstance(factor := value.operands[1], Int):
        return index_of(value.operands[0], scale * (factor.value if value.op == "mul" else 1 << factor.unsigned % 64))
    return Index(value, scale, True)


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


def find_streams(shapes: Shapes) -> dict[Access, Stream]:
    by_root: dict[Value, Stream] = {}
    for access in shapes.cell.memory.shared:
        root = constant_offset(access.address)[0]
        if (shape := shapes.of(root)) and shapes.stage(root) < Stage.BODY:
            by_root.setdefault(root, Stream(root, shape, [])).accesses.append(access)
    for stream in by_root.values():
        inside = stream.start >= 0 and stream.stop <= (stream.stride or 0)
        stream.cells = inside and stream.accesses[0].within(Place.CELLS) and _is_cell_address(stream.root, shapes)
    return {access: stream for stream in by_root.values() for access in stream.accesses}


def _is_cell_address(root: Value, shapes: Shapes) -> bool:
    """Whether this is the origin plus x cells, as `expand` wrote it."""
    parts = spread(root, shapes)
    if not parts or not isinstance(parts.pointer, Argument) or parts.offsets or len(parts.indices) != 1:
        return False
    x = parts.indices[0].value
    if isinstance(x, Instruction) and x in shapes.shaped and shapes.shaped[x].operands:  # times a step that was guessed
        x = index_of(shapes.shaped[x].operands[0]).value
    size = int(parts.pointer.name.partition(".")[2])  # 0 if only the runtime knows
    return x is shapes.cell.function.arguments[0] and parts.indices[0].scale == (size or 1)
