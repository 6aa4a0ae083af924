"""Carries a value from one block to another, without the writer having to place phis.

    variable.set(a) ... variable.set(b) ... variable.get()    ->    store a ... store b ... load

LLVM's SROA pass later replaces the stack slot with phis, so no memory is used in the end.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import (
    Value,
)
from rsbuild.compiler.vectorize.emit.vectors import as_mask, is_mask


class StackVariable:
    def __init__(self, builder: Builder, type: Type, mask_type: Type) -> None:
        """A mask is kept with lanes of `mask_type`, as the registers hold it."""
        self._builder, self.type = builder, type
        self._stored = type.with_scalar(mask_type) if is_mask(type) else type
        self.slot = builder.local(self._stored)
        self._latest: dict[Block, Value] = {}  # what was last set, under the block that set it

    def set(self, value: Value) -> None:
        builder = self._builder
        builder.store(builder.cast(Op.SEXT, value, self._stored), self.slot)
        self._latest = {builder.block: value}

    def get(self) -> Value:
        builder = self._builder
        if builder.block in self._latest:
            return self._latest[builder.block]
        value = builder.load(self._stored, self.slot)
        return value if self._stored is self.type else as_mask(builder, value)
