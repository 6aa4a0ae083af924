"""A builder that never computes the same value twice, and the removal of what nothing uses."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.intrinsics import ELEMENTWISE
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Aggregate, Constant, Int, Value, number_of

_WIDEST_SHIFT = 128  # a greater count gives poison, for which any number will do
_FOLDS: dict[Op, Callable[[int, int], int]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.SHL: lambda number, count: number << (count % _WIDEST_SHIFT),
}
# The right operand with which each gives its left one.
_IDENTITIES = {Op.ADD: 0, Op.SUB: 0, Op.OR: 0, Op.XOR: 0, Op.SHL: 0, Op.LSHR: 0, Op.ASHR: 0, Op.MUL: 1, Op.AND: -1}
_FOLDABLE = {*_IDENTITIES, Op.SELECT, Op.GETELEMENTPTR, Op.ZEXT, Op.SEXT, Op.TRUNC}


def is_pure(instruction: Instruction) -> bool:
    return instruction.op.is_pure or instruction.intrinsic in ELEMENTWISE


def can_trap(instruction: Instruction) -> bool:
    """Whether this is a division that might be by 0, or of the least integer by -1."""
    if not instruction.op.is_division:
        return False
    divisor = instruction.right
    channels = divisor.elements if isinstance(divisor, Aggregate) else [divisor]
    return any(not isinstance(channel, Int) or channel.value in (0, -1) for channel in channels)


def split_constant(value: Value) -> tuple[Value, int]:
    """An integer as another plus a constant."""
    if isinstance(value, Instruction) and value.op is Op.ADD and isinstance(value.right, Int):
        return value.left, value.right.value
    return value, 0


class Numbering(Builder):
    def __init__(self, module: Module, function: Function, block: Block | None = None) -> None:
        super().__init__(module, function, block)
        self._known: dict[tuple[object, ...], Value] = {}

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Forgets, at its end, the values computed inside: they do not dominate what follows."""
        before = len(self._known)
        yield
        while len(self._known) > before:
            self._known.popitem()

    @contextmanager
    def when(self, condition: Value, likely: bool | None = None) -> Iterator[None]:
        with super().when(condition, likely), self.scope():
            yield

    @contextmanager
    def loop(self, start: Value, stop: Value | int) -> Iterator[Value]:
        with self.scope(), super().loop(start, stop) as index:
            yield index

    def first_time(self, fact: Value) -> bool:
        """False if the same was asked at a point that dominates this one."""
        new = (fact,) not in self._known
        self._known[fact,] = fact
        return new

    def emit(self, instruction: Instruction) -> Value:
        i, op = instruction, instruction.op
        if not op.is_pure and i.intrinsic not in ELEMENTWISE:
            return super().emit(i)
        if op in _FOLDABLE and (folded := self._fold(i)):
            return folded
        key = (op, i.type, i.predicate, i.indices, i.element, i.flags, *i.operands)
        if known := self._known.get(key):
            return known
        self._known[key] = i
        return super().emit(i)

    def _fold(self, instruction: Instruction) -> Value | None:
        """A simpler value that is the same, if there is one."""
        op = instruction.op
        if op is Op.SELECT:
            if instruction.if_true == instruction.if_false:
                return instruction.if_true
            if (choice := number_of(instruction.condition)) is not None:
                return instruction.if_true if choice else instruction.if_false
        elif op is Op.GETELEMENTPTR:
            if (
                all(number_of(index) == 0 for index in instruction.subscripts)
                and instruction.base.type is instruction.type
            ):
                return instruction.base
        elif op in (Op.ZEXT, Op.SEXT, Op.TRUNC) and isinstance(instruction.source, Int):
            return self.resize(instruction.source, instruction.type, signed=op is Op.SEXT)
        return self._fold_arithmetic(instruction) if op in _IDENTITIES else None

    def _fold_arithmetic(self, instruction: Instruction) -> Value | None:
        op = instruction.op
        if op.is_commutative and isinstance(instruction.operands[0], Constant):
            instruction.operands.reverse()
        left, right = instruction.operands
        if not isinstance(right, Constant):
            return None
        if isinstance(left, Int) and isinstance(right, Int) and op in _FOLDS:
            return Int(left.type, _FOLDS[op](left.value, right.value))
        if op is Op.ADD and isinstance(right, Int) and not instruction.flags:
            base, offset = split_constant(left)
            if offset:
                return self.op(Op.ADD, base, offset + right.value)
        number = number_of(right)
        if number == 0 and op in (Op.AND, Op.MUL):
            return right
        return left if number == _IDENTITIES[op] else None


def remove_unused(function: Function, kept: Iterable[Value] = ()) -> None:
    """Deletes the pure instructions, plain loads and phis on which no effect depends, nor any that is to be `kept`."""
    unused: dict[Value, Instruction] = {}  # as far as is known
    pending: list[Value] = list(kept)
    for instruction in function.instructions():
        if instruction.op.is_pure or _is_removable(instruction):
            unused[instruction] = instruction
        else:
            pending += instruction.operands
    for value in pending:  # which grows
        if value in unused:
            pending += unused.pop(value).operands
    if unused:
        function.remove(unused.__contains__)


def _is_removable(instruction: Instruction) -> bool:
    return instruction.op in (Op.PHI, Op.ALLOCA) or instruction.is_plain_load or is_pure(instruction)
