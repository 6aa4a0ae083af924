"""Keeps an index that strays from a fixed array from changing anything but the value that it reads."""

from __future__ import annotations

from rsbuild.ir.builder import Builder
from rsbuild.ir.code import Function, Instruction
from rsbuild.ir.module import Module
from rsbuild.ir.pointers import derived_from, origins
from rsbuild.ir.rewrite import rewrite
from rsbuild.ir.types import pointer
from rsbuild.ir.values import Constant, Value

_OPENCL_BUFFER = pointer(1)


def freeze_indexed_reads(module: Module, function: Function) -> None:
    """LLVM folds a read outside an array to poison, and deletes the branches that depend on it, unless it is frozen."""

    def rule(builder: Builder, load: Instruction) -> Value:
        if load.op != "load" or not (load.type.is_int or load.type.is_float) or not _may_stray(load.operands[0]):
            return builder.emit(load)
        return builder.unary("freeze", builder.emit(load.copy(load.operands)))

    rewrite(module, function, rule)


def _may_stray(address: Value) -> bool:
    """Whether it is indexed, and could be in an array whose size LLVM knows."""
    if address.type is _OPENCL_BUFFER or all(isinstance(o, Instruction) and o.op == "call" for o in origins(address)):
        return False
    while isinstance(address, Instruction) and derived_from(address):
        if address.op == "phi" or not all(isinstance(index, Constant) for index in address.operands[1:]):
            return True
        address = address.operands[0]
    return False
