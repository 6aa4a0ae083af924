"""Gives vectors of three numbers a fourth channel, so that a sum of `float4` cells can keep them whole.

    before                                  after
    %rgb = shufflevector %cell, <0, 1, 2>   %next = fadd <4 x float> %sum, %cell
    %next = fadd <3 x float> %sum, %rgb

Three channels would straddle registers, so `packing.py` always splits them, and each round of a loop then transposes
what it loads. The new channel never reaches the other three, and nothing that could trap is done to it.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import POISON_LANE, Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import FLOAT
from rsbuild.compiler.ir.values import Aggregate, Constant, Int, Value
from rsbuild.compiler.vectorize.dataflow import webs

_FEW, _FULL = 3, 4
_TRIPLE, _CELL = types.vector(FLOAT, _FEW), types.vector(FLOAT, _FULL)
_BLANKS = ("zeroinitializer", "undef", "poison")
_BY_CHANNEL = (Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV, Op.FCMP, Op.SELECT, Op.TRUNC, Intrinsic.FMA)


def pad_triples(module: Module, cell: Function) -> None:
    if not any(phi.type is _TRIPLE for block in cell.blocks for phi in block.phis):
        return
    code = (i for i in cell.instructions() if not i.op.is_debug)
    chosen = set[Instruction]()
    for web in webs(code, lambda value: value.type.is_vector):
        if any(i.op is Op.LOAD and i.type is _CELL for i in web) and all(map(_can_pad, web)):
            chosen.update(i for i in web if any(_is_triple(value) for value in (i, *i.operands)))
    padded: dict[Value, Value] = {}

    def full(value: Value) -> Value:
        if _is_triple(value) and value.ref in _BLANKS:
            return Constant(types.padded(value.type), value.ref)
        if isinstance(value, Constant) and _is_triple(value):  # a splat stays one
            return Aggregate(types.padded(value.type), [value.lane(min(n, _FEW - 1)) for n in range(_FULL)])
        return padded.get(value, value)

    def rule(builder: Builder, old: Instruction) -> Value | None:
        if old.op.is_debug and not chosen.isdisjoint(old.operands):
            return None
        if old not in chosen:
            return builder.emit(old)
        padded[old] = _with_fourth(builder, old, [full(operand) for operand in old.operands])
        return padded[old]

    if chosen:
        position = Flow(cell).position
        cell.blocks.sort(key=lambda block: position.get(block, len(position)))  # so that operands come first
        rewrite(module, cell, rule)


def _is_triple(value: Value) -> bool:
    return value.type.is_vector and value.type.count == _FEW


def _can_pad(instruction: Instruction) -> bool:
    triples = [value for value in (instruction, *instruction.operands) if _is_triple(value)]
    if not all(isinstance(value, Instruction | Aggregate) or value.ref in _BLANKS for value in triples):
        return False
    if triples and instruction.op in (Op.EXTRACTELEMENT, Op.INSERTELEMENT):
        return isinstance(instruction.lane_index, Int)
    return not triples or instruction.operation in (*_BY_CHANNEL, Op.PHI, Op.SHUFFLEVECTOR)


def _with_fourth(builder: Builder, old: Instruction, operands: list[Value]) -> Value:
    """A phi's operand that comes later is still the old one, which `rewrite` replaces in the end."""
    type = types.padded(old.type)
    if old.intrinsic:
        return builder.intrinsic(old.intrinsic, type, operands[:-1])
    new = old.copy(operands, type)
    new.flags = ()  # they promise nothing about the new channel
    if old.op is Op.SHUFFLEVECTOR:
        gap = _FULL - _FEW if _is_triple(old.left) else 0  # by which the second operand's channels move up
        indices = [index + gap * (index >= _FEW) for index in old.indices]
        if _is_triple(old):
            indices.append(_FEW if indices == [0, 1, 2] and types.padded(old.left.type).count >= _FULL else indices[-1])
        new.indices = tuple(indices)
        is_idle = all(index in (n, POISON_LANE) for n, index in enumerate(indices))
        if is_idle and operands[0].type is type:
            return operands[0]
    return builder.emit(new)
