"""A builder that never computes the same value twice, and the removal of what nothing uses."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import BINARY_OPS, CASTS, TERMINATORS, Block, Function, Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.values import Constant, Int, Value, number_of

_PURE_OPS = BINARY_OPS | CASTS | {
    "icmp", "fcmp", "fneg", "select", "freeze", "getelementptr", "extractelement", "insertelement", "shufflevector",
    "extractvalue", "insertvalue",
}  # fmt: skip
# Intrinsics that work lane by lane.
ELEMENTWISE = frozenset({
    "abs", "smin", "smax", "umin", "umax", "ctlz", "cttz", "ctpop", "bswap", "bitreverse", "fshl", "fshr",
    "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat", "scmp", "ucmp", "fptosi.sat", "fptoui.sat", "is.fpclass",
    "fabs", "copysign", "sqrt", "fma", "fmuladd", "minnum", "maxnum", "minimum", "maximum", "minimumnum",
    "maximumnum", "floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven", "canonicalize",
})  # fmt: skip
_FOLDS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul,
    "and": operator.and_, "or": operator.or_, "xor": operator.xor, "shl": lambda a, b: a << b % 128,
}  # fmt: skip
_IDENTITIES = {"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "lshr": 0, "ashr": 0, "mul": 1, "and": -1}
_COMMUTATIVE = ("add", "mul", "and", "or", "xor")


def intrinsic_of(instruction: Instruction) -> str:
    """The name of the intrinsic that is called, without `llvm.` and its types; else nothing."""
    if instruction.op != "call" or not (callee := instruction.callee).startswith("llvm."):
        return ""
    return ".".join(part for part in callee.split(".")[1:] if not part[-1:].isdigit() or part[0] not in "vifp")


def is_pure(instruction: Instruction) -> bool:
    return instruction.op in _PURE_OPS or intrinsic_of(instruction) in ELEMENTWISE


def split_constant(value: Value) -> tuple[Value, int]:
    """An integer as another plus a constant."""
    if isinstance(value, Instruction) and value.op == "add" and isinstance(value.operands[1], Int):
        return value.operands[0], value.operands[1].value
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
        if not is_pure(instruction):
            return super().emit(instruction)
        if folded := self._fold(instruction):
            return folded
        i = instruction
        key = (i.op, i.type, i.predicate, i.indices, i.element, i.flags, *i.operands)
        if key not in self._known:
            self._known[key] = super().emit(instruction)
        return self._known[key]

    def _fold(self, instruction: Instruction) -> Value | None:
        op, operands = instruction.op, instruction.operands
        if op == "select":
            if operands[1] == operands[2]:
                return operands[1]
            return None if (choice := number_of(operands[0])) is None else operands[1 if choice else 2]
        if op == "getelementptr" and number_of(operands[1]) == 0 and operands[0].type is instruction.type:
            return operands[0]
        if op in ("zext", "sext", "trunc") and isinstance(operands[0], Int):
            return self.resize(operands[0], instruction.type, op == "sext")
        if op not in _IDENTITIES:
            return None
        if op in _COMMUTATIVE and isinstance(operands[0], Constant):
            operands.reverse()
        left, right = operands
        if isinstance(left, Int) and isinstance(right, Int) and op in _FOLDS:
            return Int(left.type, _FOLDS[op](left.value, right.value))
        if op == "add" and isinstance(right, Int) and not instruction.flags:
            base, offset = split_constant(left)
            if offset:
                return self.op("add", base, offset + right.value)
        number = number_of(right) if isinstance(right, Constant) else None
        if number == 0 and op in ("and", "mul"):
            return right
        return left if number == _IDENTITIES[op] else None


def remove_unused(function: Function) -> None:
    """Deletes the pure instructions, plain loads and phis on which no effect depends."""
    pending = [i for i in function.instructions() if i.op in TERMINATORS or not _is_removable(i)]
    needed: set[Value] = set(pending)
    while pending:
        for operand in pending.pop().operands:
            if isinstance(operand, Instruction) and operand not in needed:
                needed.add(operand)
                pending.append(operand)
    for block in function.blocks:
        block.instructions = [i for i in block.instructions if i in needed]


def _is_removable(instruction: Instruction) -> bool:
    op = instruction.op
    return op in ("phi", "alloca") or (op == "load" and not instruction.flags) or is_pure(instruction)
