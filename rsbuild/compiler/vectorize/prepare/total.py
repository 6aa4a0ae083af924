"""A variable of which each lane keeps its own running copy, and how those copies become one again."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import UPDATE_OPERATIONS, Intrinsic, Operation
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import Constant, Value, constant
from rsbuild.compiler.vectorize.prepare.reserved import Reserved

# Subtraction is left out, as the lanes' totals would have to be added, not subtracted, at the end.
ATOMIC_KINDS = {update: kind for update, kind in UPDATE_OPERATIONS.items() if kind is not Op.SUB}
# How a total changes: by arithmetic, by replacement under a comparison, or, with Op.STORE, by being overwritten.
Kind = Operation | Predicate


@dataclass(frozen=True)
class Total:
    """One field of a variable, which changes only by operations of one kind."""

    origin: Value  # the variable, or a pointer to it that is the same all through the row
    offset: int  # of the field
    type: Type
    kind: Kind
    atomic: bool
    slot: Instruction  # the local variable that stands in for it
    stamp: Instruction | None  # if it is overwritten, a local variable with x + 1 of the cell that last did so
    reserved: Reserved | None  # if the code does not show that nothing else touches it
    stored_type: Type | None = None  # of the field, if the lanes keep it in fewer bits
    counted: Value | None = None  # the amount of every cell, if the lanes only count the cells

    @property
    def in_lanes(self) -> Total:
        """The total that the lanes really keep."""
        return replace(self, kind=Op.ADD) if self.counted else self

    def of_count(self, builder: Builder, count: Value, amount: Value) -> Value:
        """The total of so many equal amounts."""
        if self.kind is Op.ADD:
            return builder.op(Op.MUL, count, amount)
        return builder.select(builder.compare(Predicate.NE, count, 0), amount, self.identity)

    @property
    def identity(self) -> Constant:
        """The value that leaves any other unchanged. For a sum of floats that is -0.0, since -0.0 + 0.0 is 0.0."""
        half = 2 ** (self.type.scalar.bits - 1)
        numbers: dict[Kind, float] = {
            Op.MUL: 1, Op.FMUL: 1, Op.FADD: -0.0, Op.AND: -1,
            Intrinsic.UMIN: -1, Intrinsic.SMIN: half - 1, Intrinsic.SMAX: -half,
            Predicate.OLT: math.inf, Predicate.OGT: -math.inf, Intrinsic.MINNUM: math.nan, Intrinsic.MAXNUM: math.nan,
        }  # fmt: skip
        return constant(self.type, numbers.get(self.kind, 0))

    def combine(self, builder: Builder, old: Value, new: Value) -> Value:
        if isinstance(self.kind, Predicate):
            return builder.select(builder.compare(self.kind, new, old), new, old)
        return builder.apply(self.kind, old, new)

    def deposit(self, builder: Builder, value: Value, origin: Value) -> None:
        """Adds a row's total to the real one."""
        address = builder.offset(origin, self.offset)
        if self.reserved is None:
            self._add(builder, value, address)
            return
        # If no cell has added anything, the pointer may be null.
        with builder.when(self._differ(builder, value, self.identity)):
            self._add(builder, value, address)

    def _differ(self, builder: Builder, a: Value, b: Value) -> Value:
        bits = types.integer(a.type.lanes * a.type.scalar.bits)
        return builder.compare(Predicate.NE, builder.cast(Op.BITCAST, a, bits), builder.cast(Op.BITCAST, b, bits))

    def _add(self, builder: Builder, value: Value, address: Value) -> None:
        if self.stored_type and self.kind is not Op.ADD:
            is_unchanged = builder.compare(Predicate.EQ, value, self.identity)
            nothing = replace(self, type=self.stored_type).identity
            value = builder.select(is_unchanged, nothing, builder.resize(value, self.stored_type, signed=True))
        value = builder.resize(value, self.stored_type) if self.stored_type else value
        if self.atomic:
            update = next(update for update, kind in ATOMIC_KINDS.items() if kind is self.kind)
            builder.emit(Instruction(Op.ATOMICRMW, value.type, [address, value], update=update, ordering="seq_cst"))
            return
        old = builder.load(value.type, address, 1)
        new = self.combine(builder, old, value)
        # Writing back what was read could undo another thread's one update to a global.
        with builder.when(self._differ(builder, new, old)):
            builder.store(new, address, 1)
