"""Lets a script's data lie wherever its callers put it."""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.module import Module

# Packets and callers' buffers are not aligned to whole vectors, whatever their C types say.
MAX_ALIGNMENT = 4


def relax_alignment(module: Module) -> None:
    for function in module.definitions():
        for argument in function.arguments:
            if not any(word.startswith("byval") for word in argument.attributes):
                argument.attributes = [word for word in argument.attributes if not word.startswith("align ")]
        for instruction in function.instructions():
            _relax_access(instruction)


def _relax_access(access: Instruction) -> None:
    if access.op in ("load", "store") and "atomic" not in access.flags:
        access.align = min(access.align, MAX_ALIGNMENT)
    elif access.callee.startswith("llvm.mem"):
        access.attributes = {
            position: [f"align {min(int(w[6:]), MAX_ALIGNMENT)}" if w.startswith("align ") else w for w in words]
            for position, words in access.attributes.items()
        }
