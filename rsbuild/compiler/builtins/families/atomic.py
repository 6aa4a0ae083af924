"""Atomic updates. Each returns the value that it found."""

from __future__ import annotations

from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import SIGNED, Expr
from rsbuild.compiler.builtins.memory import Address
from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import ONE_THREAD, Instruction
from rsbuild.compiler.ir.opcodes import Op, Update

_ORDER = "seq_cst"
_UNSIGNED = {Update.MIN: Update.UMIN, Update.MAX: Update.UMAX}


def update(operation: Update, address: Address, value: Expr | None = None) -> Expr:
    """Applies an operation of `atomicrmw`, with 1 if no value is given."""
    value = address.body.number(address.pointee.name, 1) if value is None else value
    if address.pointee.name not in SIGNED:
        operation = _UNSIGNED.get(operation, operation)
    operands = [address.value, value.value]
    ordering = f"{ONE_THREAD} {_ORDER}" if "local" in address.pointee.qualifiers else _ORDER
    change = Instruction(
        Op.ATOMICRMW, value.type, operands, update=operation, ordering=ordering, align=value.width // 8
    )
    return value.wrap(address.body.builder.emit(change))


@builtin("rsAtomicCas", "int*|uint* t t")
def compare_and_swap(address: Address, expected: Expr, new: Expr) -> Expr:
    builder = address.body.builder
    result, operands = types.struct([new.type, types.I1]), [address.value, expected.value, new.value]
    swap = builder.emit(Instruction(Op.CMPXCHG, result, operands, ordering=f"{_ORDER} {_ORDER}", align=new.width // 8))
    return new.wrap(builder.field(swap, 0))


def _define(name: str, operation: Update, parameters: str) -> None:
    builtin(f"rsAtomic{name}", parameters)(lambda *arguments: update(operation, *arguments))


for _name in ("Add", "Sub", "And", "Or", "Xor", "Min", "Max"):
    _define(_name, Update(_name.lower()), "int*|uint* t")
_define("Inc", Update.ADD, "int*|uint*")
_define("Dec", Update.SUB, "int*|uint*")
