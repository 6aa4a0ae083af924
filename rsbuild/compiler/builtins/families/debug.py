"""What the runtime does for scripts after a change of form: debug output and random numbers."""

from __future__ import annotations

from rsbuild.compiler.builtins.calling import call_runtime
from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Expr
from rsbuild.compiler.builtins.memory import Address, temporary
from rsbuild.compiler.ir.types import FLOAT
from rsbuild.model.abi.symbols import RUNTIME_RANDOM
from rsbuild.model.mangling import CODES

DEBUG = "_Z7rsDebugPKc"  # a label, and then the values' types
DEBUG_LONG = (DEBUG + CODES["long"], DEBUG + CODES["ulong"])  # as against `long long`, which always has 64 bits


def _pointer_to(value: Expr) -> str:
    return f"PKDv{value.lanes}_{CODES[value.scalar]}"


@builtin("rsDebug", "char* long|ulong")
def debug_long(label: Address, value: Expr) -> None:
    call_runtime(DEBUG + ("x" if value.signed else "y"), label, value)


@builtin("rsDebug", "char* half|half2|half3|half4")
def debug_half(label: Address, value: Expr) -> None:
    """The runtime knows no half, and prints a float with the bits."""
    number, bits = value.to("float"), value.unsigned
    if value.lanes == 1:
        call_runtime(f"{DEBUG}ft", label, number, bits)
    else:
        call_runtime(DEBUG + _pointer_to(number) + _pointer_to(bits), label, temporary(number), temporary(bits))


@builtin("rsDebug", "char* V")
def debug_vector(label: Address, value: Expr) -> None:
    call_runtime(DEBUG + _pointer_to(value), label, temporary(value))


@builtin("rsRand", "int|float t?")
def random(*bounds: Expr) -> Expr:
    low, high = (bound.to("float") for bound in (bounds[0].like(0), *bounds)[-2:])
    return high.wrap(call_runtime(RUNTIME_RANDOM, low, high, result=FLOAT)).to(bounds[0].scalar)
