"""Takes addresses apart into what the lanes share and what they do not."""

from __future__ import annotations

from dataclasses import dataclass

from rsbuild.ir.code import Instruction
from rsbuild.ir.numbering import intrinsic_of
from rsbuild.ir.values import Argument, Int, Value
from rsbuild.passes.widen.bets import Offsets
from rsbuild.passes.widen.memory import Access, Place, constant_offset
from rsbuild.passes.widen.shapes import Shapes, Stage, stride_of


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
        bounds = [upper_bound(index.value) if index.scale > 0 else None for index in self.indices]
        if None in bounds or any(
            i.signed and b and b >> i.value.type.bits - 1 for i, b in zip(self.indices, bounds, strict=True)
        ):
            return None
        return sum((bound or 0) * index.scale for bound, index in zip(bounds, self.indices, strict=True))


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


def upper_bound(value: Value, depth: int = 8) -> int | None:
    """A limit to an integer read as unsigned, if its computation shows one below its type's own."""
    if isinstance(value, Int):
        return value.unsigned
    whole = (1 << value.type.bits) - 1 if 0 < value.type.bits <= 16 else None
    if not isinstance(value, Instruction) or not depth or value.type.kind != "int":
        return whole
    op, bits = intrinsic_of(value) or value.op, value.type.bits
    if op not in (
        "zext",
        "sext",
        "trunc",
        "freeze",
        "and",
        "umin",
        "smin",
        "smax",
        "lshr",
        "urem",
        "add",
        "mul",
        "shl",
        "select",
    ):
        return whole
    operands = value.operands[1:] if op == "select" else value.operands[:2]
    bounds = [upper_bound(operand, depth - 1) for operand in operands]
    first, last, constant = bounds[0], bounds[-1], isinstance(operands[-1], Int)
    result = None
    if op in ("zext", "freeze", "trunc") or (
        op == "sext" and first is not None and not first >> operands[0].type.bits - 1
    ):
        result = first
    elif op in ("and", "umin"):
        result = min((bound for bound in bounds if bound is not None), default=None)
    elif op == "lshr" and constant:
        result = ((1 << bits) - 1 if first is None else first) >> (last or 0)
    elif op == "urem" and last:
        result = last - 1
    elif op == "smin" and _is_natural(operands[0]) and last is not None and not last >> bits - 1:
        result = last
    elif op == "smax" and constant and last is not None and not last >> bits - 1:
        result = _ceiling(operands[0], last)
    elif first is not None and last is not None:
        results = {"add": first + last, "mul": first * last, "select": max(first, last)}
        result = first << last if op == "shl" and constant and last < bits else results.get(op)
    return result if result is not None and not result >> bits else whole


def _is_natural(value: Value) -> bool:
    """Whether a signed integer is never negative."""
    if isinstance(value, Instruction) and intrinsic_of(value) == "smax":
        return isinstance(value.operands[1], Int) and value.operands[1].value >= 0
    bound = upper_bound(value, 4)
    return bound is not None and not bound >> value.type.bits - 1


def _ceiling(value: Value, floor: int) -> int | None:
    """For `max(min(v, ceiling), floor)`."""
    if isinstance(value, Instruction) and intrinsic_of(value) == "smin" and isinstance(value.operands[1], Int):
        return max(value.operands[1].value, floor)
    return None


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
    return x is shapes.cell.function.arguments[0]
