"""Calls to libm, a lane at a time: for rare functions, rare arguments and doubles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps

from rsbuild.compiler.builtins.expr import Expr, mended, vector
from rsbuild.compiler.builtins.memory import Address, temporary
from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.types import DOUBLE
from rsbuild.errors import InputError

_PLAIN = ("nounwind", "willreturn", "nobuiltin")
_VERBATIM = "\1"  # LLVM drops this prefix from a symbol's name


def call(name: str, *arguments: Expr) -> Expr:
    """`name` is that of the function for doubles."""
    return vector([_call_once(name, lanes) for lanes in zip(*arguments, strict=True)])


def call_with_int(name: str, *arguments: Expr) -> tuple[Expr, Expr]:
    """Calls a function whose last parameter points at a second result."""
    slot = temporary(arguments[0].body.number("int", 0))
    results = [(_call_once(name, lanes, slot), slot.load()) for lanes in zip(*arguments, strict=True)]
    return vector(first for first, _ in results), vector(second for _, second in results)


def unless(rare: Expr, usual: Expr, name: str, *arguments: Expr) -> Expr:
    """`usual`, but libm's answer in the lanes that are `rare`."""
    return mended(rare, lambda: [call(name, *arguments)], usual)[0]


def for_doubles(name: str) -> Callable[[Callable[..., Expr]], Callable[..., Expr]]:
    """Marks a formula that is accurate enough for floats only."""

    def decorate(formula: Callable[..., Expr]) -> Callable[..., Expr]:
        @wraps(formula)
        def either(*arguments: Expr) -> Expr:
            return call(name, *arguments) if arguments[0].type.scalar is DOUBLE else formula(*arguments)

        return either

    return decorate


def _call_once(name: str, arguments: Sequence[Expr], *outputs: Address) -> Expr:
    first = arguments[0]
    stem, separator, tail = name.partition("_")
    symbol = name if first.type is DOUBLE else f"{stem}f{separator}{tail}"
    values = [x.value for x in arguments] + [x.value for x in outputs]
    module = first.body.builder.module
    effects = "memory(argmem: write)" if outputs else "memory(none)"
    attributes = Attributes(effects, *_PLAIN)
    function = module.declare(_unshadowed(module, symbol), first.type, [v.type for v in values], attributes)
    return first.wrap(first.body.builder.call(function, values))


def _unshadowed(module: Module, symbol: str) -> str:
    """The name by which to reach libm's function even if the script has a `powf` of its own."""
    own = module.functions.get(symbol) or module.globals.get(symbol)
    if own is None or (isinstance(own, Function) and not own.is_defined):
        return symbol
    if own.linkage not in ("internal", "private"):
        raise InputError(
            f"the script exports {symbol}, which hides the function in libm", "rename it or make it static"
        )
    own.linkage = "private"
    return _VERBATIM + symbol
