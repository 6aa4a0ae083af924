"""Masks the amount that is added under a condition, in place of choosing between the new and the old value.

    before                                  after
    t = c ? t + v : t                       t = t + (c ? v : 0)             an `and` in place of a blend

This also takes the select out of the chain that a total makes from one chunk or round to the next. For totals there
is more to gain, as one masked input can serve several:

    m = (double)v * unit                    m = (double)(c ? v : 0) * unit
    sum = c ? sum + m : sum                 sum = sum + m
    squares = c ? squares + m * m : ...     squares = squares + m * m
    least = c ? min(v, least) : least       least = min(c ? v : NaN, least)

Zero times `unit` is only zero if that is finite, which the row then checks before it starts.
"""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import Numbering, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.values import Argument, Constant, Symbol, Value, constant, number_of, zero
from rsbuild.compiler.vectorize.dataflow import cell_data
from rsbuild.compiler.vectorize.memory import CellMemory
from rsbuild.compiler.vectorize.prepare.total import Total

_UNCHANGED_BY_ZERO = (Op.ADD, Op.SUB, Op.OR, Op.XOR)  # as their right operand
_GREATEST, _LEAST = (Intrinsic.SMAX, Intrinsic.UMAX), (Intrinsic.SMIN, Intrinsic.UMIN)
_KEEP_ZERO = (Op.FPEXT, Op.SEXT, Op.ZEXT, Op.SITOFP, Op.UITOFP)
_ROUNDED = (Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV)  # these give no signalling NaN, nor a subnormal where those are flushed


def mask_amounts(function: Function, memory: CellMemory, totals: Sequence[Total]) -> list[Value]:
    """Returns the floats that must now be finite. Each is read from a global that no cell changes."""
    selects = set(function.find(Op.SELECT))
    selects &= cell_data(function) if selects else set()
    if not selects:
        return []
    masker = _Masker(function, memory, totals)

    def rule(builder: Builder, old: Instruction) -> Value | None:
        better = masker.without_choice(builder, old)
        if not better:
            builder.block.instructions.append(old)
        return better

    rewrite(memory.module, function, rule, Numbering, only=selects)
    remove_unused(function, kept={*memory.accesses, *(total.origin for total in totals)})
    return list(masker.finite)


class _Masker:
    _builder: Builder
    _test: Value  # of the select that is being replaced
    _changes_if: bool  # that test is true

    def __init__(self, function: Function, memory: CellMemory, totals: Sequence[Total]) -> None:
        self._memory, self._users, self._slots = memory, function.users(), {total.slot for total in totals}
        self._x = function.arguments[0]
        self.finite: dict[Value, None] = {}  # an ordered set

    def without_choice(self, builder: Builder, select: Instruction) -> Value | None:
        self._builder, self._test = builder, select.condition
        for changed, kept in (select.choices, select.choices[::-1]):
            self._changes_if = changed is select.if_true
            if coordinate := self._latest_coordinate(select, changed, kept):
                return builder.select(self._test, *((coordinate, kept) if self._changes_if else (kept, coordinate)))
            is_own = isinstance(changed, Instruction) and len(self._users[changed]) == 1
            if isinstance(changed, Instruction) and is_own and kept in changed.operands:
                return self._replacement(changed, kept) if changed.op is Op.SELECT else self._sum(changed, kept)
        return None

    def _is_total(self, value: Value) -> bool:
        return isinstance(value, Instruction) and value.op is Op.LOAD and value.address in self._slots

    def _latest_coordinate(self, select: Instruction, changed: Value, total: Value) -> Value | None:
        """A lane's x only grows and its y stays, so `max(total, x)` is x, and either extreme with y is y."""
        if not isinstance(changed, Instruction) or changed.intrinsic not in (*_GREATEST, *_LEAST):
            return None
        if not isinstance(total, Instruction) or not self._is_total(total) or total not in changed.arguments:
            return None
        stores = [user for user in self._users[total.address] if user.op is not Op.LOAD]
        if [store.operands[0] for store in stores] != [select]:  # nothing else may feed the total
            return None
        other = changed.right if changed.left is total else changed.left
        is_latest = isinstance(other, Argument) and (other is not self._x or changed.intrinsic in _GREATEST)
        return other if is_latest else None

    def _sum(self, changed: Instruction, kept: Value) -> Value | None:
        builder, op = self._builder, changed.op
        if not op.is_binary or not isinstance(kept, Instruction):
            return None
        if changed.left is not kept and not (op.is_commutative or op is Op.FADD):
            return None
        amount = changed.right if changed.left is kept else changed.left
        # To add +0.0 would change -0.0, but a reduction's zero may have either sign.
        if self._is_total(kept) and op in (*_UNCHANGED_BY_ZERO, Op.FADD, Op.FSUB):
            return builder.op(op, kept, self._zeroed_early(amount))
        if op in _UNCHANGED_BY_ZERO:
            return builder.op(op, kept, self._or_else(amount, zero(amount.type)))
        if op is Op.FADD and kept.op in _ROUNDED and (number := number_of(amount)):  # to subtract +0.0 changes nothing
            return builder.op(Op.FSUB, kept, self._or_else(constant(amount.type, -number), zero(amount.type)))
        return None

    def _zeroed_early(self, amount: Value) -> Value:
        """The amount, or a zero of either sign. It masks what the amount is made of, if only totals use that."""
        if isinstance(amount, Instruction) and not amount.type.is_vector and self._only_feeds_totals(amount):
            if amount.op in _KEEP_ZERO:
                return self._builder.cast(amount.op, self._zeroed_early(amount.source), amount.type)
            for a, b in (amount.operands, amount.operands[::-1]) if amount.op in (Op.MUL, Op.FMUL) else ():
                if a is b:
                    return self._builder.op(amount.op, masked := self._zeroed_early(a), masked)
                if self._keeps_zero(b):
                    return self._builder.op(amount.op, self._zeroed_early(a), b)
        return self._or_else(amount, zero(amount.type))

    def _only_feeds_totals(self, value: Value) -> bool:
        return all(
            any(map(self._is_total, user.operands))
            or (user.op in (*_KEEP_ZERO, Op.MUL, Op.FMUL) and self._only_feeds_totals(user))
            for user in dict.fromkeys(self._users[value])
        )

    def _keeps_zero(self, factor: Value) -> bool:
        if isinstance(factor, Constant):
            return (number := number_of(factor)) is not None and number * 0 == 0
        memory = self._memory
        if not isinstance(factor, Instruction) or factor.op is not Op.LOAD or not isinstance(factor.address, Symbol):
            return False
        if not memory.is_unchanging(factor) or memory.accesses[factor].size > memory.global_size(factor.address):
            return False
        if factor.type.is_float:
            self.finite[factor] = None
        return True

    def _replacement(self, select: Instruction, total: Value) -> Value | None:
        """In `v < total ? v : total`, a NaN never wins. The NaN whose bits are all set takes one `or` to choose."""
        builder, test, candidate = self._builder, select.condition, select.if_true
        if select.if_false is not total or not self._is_total(total) or not isinstance(test, Instruction):
            return None
        if test.predicate not in (Predicate.OLT, Predicate.OGT) or set(test.operands) != {candidate, total}:
            return None
        bits = builder.cast(Op.BITCAST, candidate, candidate.type.with_scalar(types.integer(total.type.scalar.bits)))
        masked = builder.cast(Op.BITCAST, self._or_else(bits, constant(bits.type, -1)), total.type)
        wins = builder.compare(test.predicate if test.left is candidate else test.predicate.swapped, masked, total)
        return builder.select(wins, masked, total)

    def _or_else(self, amount: Value, idle: Constant) -> Value:
        return self._builder.select(self._test, *((amount, idle) if self._changes_if else (idle, amount)))
