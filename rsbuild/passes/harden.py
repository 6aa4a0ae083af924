"""Gives one meaning to things that scripts do, that C leaves undefined, and that the old back end let pass."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from rsbuild.ir.builder import Builder
from rsbuild.ir.code import Instruction
from rsbuild.ir.graph import reverse_postorder
from rsbuild.ir.module import Module
from rsbuild.ir.types import I32
from rsbuild.ir.values import Aggregate, Constant, Value, zero

# Packets and callers' buffers are not aligned to whole vectors, whatever their C types say.
MAX_ALIGNMENT = 4


def harden(module: Module) -> None:
    for function in module.definitions():
        for argument in function.arguments:
            if not any(word.startswith("byval") for word in argument.attributes):
                argument.attributes = [word for word in argument.attributes if not word.startswith("align ")]
        users = function.users()
        for block in function.blocks:
            instructions, block.instructions = block.instructions, []
            builder = Builder(module, function, block)
            for instruction in instructions:
                if instruction.op[0] != "#":
                    instruction.operands = list(map(_initialised, instruction.operands))
                _wrap_narrow_conversion(builder, instruction)
                _relax_alignment(instruction)
                if _shows_unset_lanes(instruction, users):
                    _zero_unset_lanes(builder, instruction)
                builder.emit(instruction)
                if instruction.op == "alloca" and not instruction.element.is_aggregate and not instruction.operands:
                    builder.store(zero(instruction.element), instruction, instruction.align)  # as `-O 0` keeps them


def _initialised(value: Value) -> Value:
    """Variables and lanes that were never set read as zero."""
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


def _wrap_narrow_conversion(builder: Builder, cast: Instruction) -> None:
    """A float outside the range of a char or short wraps round, as it does by way of an int."""
    if cast.op in ("fptoui", "fptosi") and cast.type.scalar.bits < 32:
        cast.op, cast.operands = "trunc", [builder.cast("fptosi", cast.operands[0], cast.type.with_scalar(I32))]


def _relax_alignment(access: Instruction) -> None:
    if access.op in ("load", "store") and "atomic" not in access.flags:
        access.align = min(access.align, MAX_ALIGNMENT)
    elif access.callee.startswith("llvm.mem"):
        access.attributes = {
            position: [f"align {min(int(w[6:]), MAX_ALIGNMENT)}" if w.startswith("align ") else w for w in words]
            for position, words in access.attributes.items()
        }
