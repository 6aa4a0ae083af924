"""Cuts vectors of booleans into pieces of one register, and carries them between blocks as whole lanes.

Left alone, LLVM squeezes a long mask into one register of narrow lanes, and pays to unpack it at every use.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from rsbuild.ir import types
from rsbuild.ir.builder import Builder
from rsbuild.ir.code import Block, Function, Instruction
from rsbuild.ir.module import Module
from rsbuild.ir.numbering import Numbering, intrinsic_of, remove_unused
from rsbuild.ir.types import I1, Type
from rsbuild.ir.values import Aggregate, Constant, Value, undef
from rsbuild.passes.widen.packing import webs

_LANE_BY_LANE = ("icmp", "fcmp", "and", "or", "xor", "freeze", "select", "zext", "sext", "trunc", "uitofp", "sitofp")


def concatenate(builder: Builder, vectors: Sequence[Value]) -> Value:
    """Of equal vectors. The result may have spare lanes at its end."""
    while len(vectors) > 1:
        pairs = zip(vectors[::2], [*vectors[1::2], undef(vectors[0].type)], strict=False)
        vectors = [builder.shuffle(a, range(2 * a.type.count), b) for a, b in pairs]
    return vectors[0]


def _is_mask(value: Value) -> bool:
    return value.type.is_vector and value.type.element is I1


def split_masks(module: Module, function: Function, vector_bits: int) -> None:
    _Splitter(module, function, vector_bits).run()


class _Splitter:
    def __init__(self, module: Module, function: Function, vector_bits: int) -> None:
        self._function, self._vector_bits = function, vector_bits
        self._builder = Numbering(module, function, function.blocks[0])
        self._lane_type: dict[Instruction, Type] = {}
        for web in webs(function.instructions(), _is_mask):
            sizes = (v.type.element.bits or 32 for i in web for v in (i, *i.operands) if v.type.is_vector)
            self._lane_type |= dict.fromkeys(web, types.integer(max(8, min(max(sizes), 32))))
        self._pieces: dict[Value, tuple[Block, list[Value]]] = {}
        self._carried: dict[Value, Instruction] = {}
        self._replacements: dict[Value, Value] = {}

    def run(self) -> None:
        builder = self._builder
        for block in self._function.blocks:
            instructions, block.instructions, builder.block = block.instructions, [], block
            with builder.scope():
                for old in instructions:
                    if old in self._lane_type:
                        self._rewrite(old)
                    else:
                        block.instructions.append(old)
        self._function.substitute(self._replacements)
        remove_unused(self._function)

    def _cut(self, value: Value, lanes: int, lane_type: Type) -> list[Value]:
        builder, starts = self._builder, range(0, value.type.count, lanes)
        if isinstance(value, Constant):
            type = types.vector(value.type.element, lanes)
            return [Aggregate(type, [value.lane(start + n) for n in range(lanes)]) for start in starts]
        if value not in self._pieces:
            return [builder.shuffle(value, range(start, start + lanes)) for start in starts]
        home, pieces = self._pieces[value]
        if home is builder.block or not _is_mask(value):
            return (
                pieces if pieces[0].type.count == lanes else self._cut(concatenate(builder, pieces), lanes, lane_type)
            )
        for piece in pieces:
            if piece not in self._carried:
                self._carried[piece] = Instruction("sext", piece.type.with_scalar(lane_type), [piece])
                home.instructions.insert(-1, self._carried[piece])
        return [builder.compare("slt", self._carried[piece], 0) for piece in pieces]

    def _rewrite(self, old: Instruction) -> None:
        builder, lane_type = self._builder, self._lane_type[old]
        count = next(value.type.count for value in (old, *old.operands) if _is_mask(value))

        def piece_size(count: int) -> int:
            return count if count & count - 1 else min(count, self._vector_bits // lane_type.bits)

        lanes = piece_size(count)
        if old.op in _LANE_BY_LANE:
            columns = [
                self._cut(v, lanes, lane_type) if v.type.is_vector else [v] * (count // lanes) for v in old.operands
            ]
            type = types.vector(old.type.element, lanes)
            pieces = [builder.emit(old.copy(row, type)) for row in zip(*columns, strict=True)]
        elif (name := intrinsic_of(old)).startswith("vector.reduce."):
            op = name.rpartition(".")[2]
            joined = reduce(lambda a, b: builder.op(op, a, b), self._cut(old.operands[0], lanes, lane_type))
            self._replacements[old] = builder.intrinsic(name, I1, [joined], [joined.type])
            return
        else:
            whole = (
                concatenate(builder, self._cut(v, piece_size(v.type.count), lane_type)) if _is_mask(v) else v
                for v in old.operands
            )
            new = builder.emit(old.copy(list(whole)))
            pieces = self._cut(new, piece_size(new.type.count), lane_type) if _is_mask(new) else [new]
        if _is_mask(old):
            self._pieces[old] = builder.block, pieces
        else:
            self._replacements[old] = concatenate(builder, pieces)
