"""OpenCL's vector loads and stores, atomics and fences."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import FLOATS, INTEGERS, Expr
from rsbuild.compiler.builtins.families.atomic import compare_and_swap, update
from rsbuild.compiler.builtins.families.opencl_conversion import ROUNDINGS, SUFFIXES, to_float
from rsbuild.compiler.builtins.memory import Address, size_of
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op, Update
from rsbuild.compiler.ir.types import VOID

_SIZE = "uint|ulong"
_SCALAR_POINTER = "|".join(f"{name}*" for name in FLOATS | INTEGERS)
_ANY_POINTER = "|".join(f"{name}{lanes}*" for name in FLOATS | INTEGERS for lanes in SUFFIXES)
_COUNTER = "int*|uint*|long*|ulong*"
_GLOBAL_FENCE = 2


def _vector_at(start: Address, index: Expr, lanes: int, spacing: int) -> Address:
    """Vectors lie `spacing` elements apart, and are aligned only as their elements are."""
    size = size_of(start.pointee)
    return replace(
        start + index * (spacing * size), pointee=start.pointee._replace(lanes=lanes), alignment=min(size, 4)
    )


def _define_transfers(suffix: str, lanes: int) -> None:
    @builtin(f"vload{suffix}", f"{_SIZE} {_SCALAR_POINTER}")
    def load(index: Expr, start: Address) -> Expr:
        return _vector_at(start, index, lanes, lanes).load()

    @builtin(f"vstore{suffix}", f"T {_SIZE} t*", keep_half=True)
    def store(value: Expr, index: Expr, start: Address) -> None:
        _vector_at(start, index, lanes, lanes).store(value)


def _define_half_transfers(suffix: str, lanes: int, aligned: str, rounding: str) -> None:
    spacing = 4 if aligned and lanes == 3 else lanes

    @builtin(f"vstore{aligned}_half{suffix}{rounding}", f"F {_SIZE} half*")
    def store(value: Expr, index: Expr, start: Address) -> None:
        _vector_at(start, index, lanes, spacing).store(to_float(value, "half", rounding))

    if not rounding:

        @builtin(f"vload{aligned}_half{suffix}", f"{_SIZE} half*")
        def load(index: Expr, start: Address) -> Expr:
            return _vector_at(start, index, lanes, spacing).load().to("float")


def _define_atomic(name: str, operation: Update, parameters: str) -> None:
    builtin(f"atomic_{name} atom_{name}", parameters)(lambda *arguments: update(operation, *arguments))


for _suffix, _lanes in SUFFIXES.items():
    if _lanes > 1:
        _define_transfers(_suffix, _lanes)
    for _aligned, _rounding in product(("", "a"), ROUNDINGS):
        _define_half_transfers(_suffix, _lanes, _aligned, _rounding)
for _name in ("add", "sub", "and", "or", "xor", "min", "max"):
    _define_atomic(_name, Update(_name), f"{_COUNTER} t")
_define_atomic("xchg", Update.XCHG, f"{_COUNTER}|float* t")
_define_atomic("inc", Update.ADD, _COUNTER)
_define_atomic("dec", Update.SUB, _COUNTER)


@builtin("atomic_cmpxchg atom_cmpxchg", f"{_COUNTER} t t")
def compare_and_exchange(address: Address, expected: Expr, new: Expr) -> Expr:
    return compare_and_swap(address, expected, new)


@builtin("mem_fence read_mem_fence write_mem_fence", "uint")
def fence(flags: Expr) -> None:
    """Local memory needs none, as only one thread ever sees it."""
    builder = flags.body.builder
    with builder.when((flags & _GLOBAL_FENCE).differs(0).value):
        builder.emit(Instruction(Op.FENCE, VOID, ordering="seq_cst"))


@builtin("prefetch", f"{_ANY_POINTER} {_SIZE}")
def prefetch(start: Address, count: Expr) -> None:
    """A hint, which the processor's own prefetcher makes needless."""
