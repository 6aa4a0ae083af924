"""Makes variables and lanes that were never set read as zero."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from rsbuild.ir.builder import Builder
from rsbuild.ir.code import Function, Instruction
from rsbuild.ir.graph import reverse_postorder
from rsbuild.ir.module import Module
from rsbuild.ir.rewrite import rewrite
from rsbuild.ir.values import Aggregate, Constant, Value, zero


def zero_unset_values(module: Module, function: Function) -> None:
    users = function.users()

    def rule(builder: Builder, instruction: Instruction) -> Value:
        if instruction.op[0] != "#":
            instruction.operands = list(map(_initialised, instruction.operands))
        if _shows_unset_lanes(instruction, users):
            _zero_unset_lanes(builder, instruction)
        builder.emit(instruction)
        if instruction.op == "alloca" and not instruction.element.is_aggregate and not instruction.operands:
            builder.store(zero(instruction.element), instruction, instruction.align)  # as `-O 0` keeps them
        return instruction

    rewrite(module, function, rule)


def _initialised(value: Value) -> Value:
    if isinstance(value, Aggregate) and value.type.is_vector:
        return Aggregate(value.type, [zero(e.type) if e.is_undefined else e for e in value.elements])
    return zero(value.type) if isinstance(value, Constant) and value.is_undefined else value


def _shows_unset_lanes(shuffle: Instruction, users: Mapping[Value, Sequence[Instruction]]) -> bool:
    """True for `uchar4 out; out.rgb = in.bgr;`, but not for the padding of a `float3`, which later shuffles drop."""
    if shuffle.op != "shufflevector" or -1 not in shuffle.indices:
        return False
    count = shuffle.type.count
    for holder in reverse_postorder(shuffle, lambda value: (user for user in users[value] if user.op == "phi")):
        for user in (user for user in users[holder] if user.op != "phi"):
            picked = (n % count for n in user.indices if n >= 0 and user.operands[n // count] is holder)
            if user.op != "shufflevector" or any(shuffle.indices[lane] < 0 for lane in picked):
                return True
    return False


def _zero_unset_lanes(builder: Builder, shuffle: Instruction) -> None:
    if shuffle.operands[1] != zero(shuffle.operands[1].type):
        shuffle.operands = [builder.emit(shuffle.copy(shuffle.operands)), zero(shuffle.type)]
        shuffle.indices = tuple(lane if index >= 0 else -1 for lane, index in enumerate(shuffle.indices))
    shuffle.indices = tuple(index if index >= 0 else shuffle.operands[0].type.count for index in shuffle.indices)
