"""Makes plain loads and stores of the atomic updates that no other thread can see.

    before                                                  after
    %old = atomicrmw add %p, 1 syncscope("singlethread")    %old = load %p;  store (%old + 1), %p

OpenCL's `local` memory belongs to one work-group, and one thread runs the whole of a group, an item or a lane at a
time. So nothing can come between the load and the store. This must wait until after widening, which has to know that
lanes may update the same place.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import ONE_THREAD, Instruction
from rsbuild.compiler.ir.intrinsics import UPDATE_OPERATIONS
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.values import Value
from rsbuild.model.script import ScriptInfo


def unlock_atomics(module: Module, info: ScriptInfo) -> None:
    for function in module.definitions() if info.group_kernels else ():
        if any(map(_is_unshared, function.instructions())):
            rewrite(module, function, _without_lock)


def _is_unshared(instruction: Instruction) -> bool:
    return instruction.update in UPDATE_OPERATIONS and instruction.ordering.startswith(ONE_THREAD)


def _without_lock(builder: Builder, old: Instruction) -> Value:
    if not _is_unshared(old):
        return builder.emit(old)
    found = builder.load(old.type, old.address, old.align)
    builder.store(builder.apply(UPDATE_OPERATIONS[old.update], found, old.stored_value), old.address, old.align)
    return found
