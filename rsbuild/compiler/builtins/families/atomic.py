"""Atomic updates. Each returns the value that it found."""

from __future__ import annotations

from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import SIGNED, Expr
from rsbuild.compiler.builtins.memory import Address
from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Instruction

_ORDER = "seq_cst"


def update(operation: str, address: Address, value: Expr | None = None) -> Expr:
    """Applies an operation of `atomicrmw`, with 1 if no value is given."""
    value = address.body.number(address.pointee.name, 1) if value is None else value
    if operation in ("min", "max") and address.pointee.name not in SIGNED:
        operation = f"u{operation}"
    operands = [address.value, value.value]
    change = Instruction("atomicrmw", value.type, operands, predicate=operation, suffix=_ORDER, align=value.width // 8)
    return value.wrap(address.body.builder.emit(change))


@builtin("rsAtomicCas", "int*|uint* t t")
def compare_and_swap(address: Address, expected: Expr, new: Expr) -> Expr:
    builder = address.body.builder
    result, operands = types.struct([new.type, types.I1]), [address.value, expected.value, new.value]
    swap = builder.emit(Instruction("cmpxchg", result, operands, suffix=f"{_ORDER} {_ORDER}", align=new.width // 8))
    return new.wrap(builder.field(swap, 0))


def _define(name: str, operation: str, parameters: str) -> None:
    builtin(f"rsAtomic{name}", parameters)(lambda *arguments: update(operation, *arguments))


for _name in ("Add", "Sub", "And", "Or", "Xor", "Min", "Max"):
    _define(_name, _name.lower(), "int*|uint* t")
_define("Inc", "add", "int*|uint*")
_define("Dec", "sub", "int*|uint*")
