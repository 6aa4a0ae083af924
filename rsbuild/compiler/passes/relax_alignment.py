"""Lets a script's data lie wherever its callers put it."""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import BULK_MEMORY
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op

# Packets and callers' buffers are not aligned to whole vectors, whatever their C types say.
MAX_ALIGNMENT = 4


def relax_alignment(module: Module) -> None:
    for function in module.definitions():
        for argument in function.arguments:
            if "byval" not in argument.attributes:
                argument.attributes = argument.attributes.without("align")
        for instruction in function.find(Op.LOAD, Op.STORE, Op.CALL):
            _relax_access(instruction)


def _relax_access(access: Instruction) -> None:
    if access.op in (Op.LOAD, Op.STORE) and "atomic" not in access.flags:
        access.align = min(access.align, MAX_ALIGNMENT)
    elif access.intrinsic in BULK_MEMORY:
        access.argument_attributes = {
            position: old.plus(f"align {MAX_ALIGNMENT}") if old.alignment > MAX_ALIGNMENT else old
            for position, old in access.argument_attributes.items()
        }
