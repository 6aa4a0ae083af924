"""Defines the builtins that a module declares, and refuses the imports that nothing provides."""

from __future__ import annotations

from functools import partial

from rsbuild.compiler.builtins import catalog
from rsbuild.compiler.builtins.calling import Item, deliver, native_passing, receive
from rsbuild.compiler.builtins.checked import if_allowed, needs_check
from rsbuild.compiler.builtins.expr import Body, Expr, Precision
from rsbuild.compiler.builtins.families.debug import DEBUG_LONG
from rsbuild.compiler.builtins.imports import runtime_functions
from rsbuild.compiler.builtins.signatures import UNMANGLED, overloads
from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.builder import CONVENTIONS, EXTENSIONS, Builder
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.intrinsics import is_reserved
from rsbuild.compiler.ir.lines import cite
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.types import FLOAT, HALF
from rsbuild.errors import InputError
from rsbuild.model.abi import PRINT_FUNCTION
from rsbuild.model.abi.symbols import RUNTIME_FOR_INTRINSICS
from rsbuild.model.mangling import Prototype, demangle, prototype_of
from rsbuild.model.script import ScriptInfo
from rsbuild.model.target import Target
from rsbuild.wording import printable

_MOST_NAMED = 12


def provide_builtins(module: Module, info: ScriptInfo, target: Target, *, checked: bool = False) -> None:
    """Afterwards the module imports only intrinsics, libm and libRSSupport's functions, and if `checked` our checks."""
    is_opencl = info.language == "opencl"
    from_runtime = {PRINT_FUNCTION} if is_opencl else runtime_functions(target.bits) | {*RUNTIME_FOR_INTRINSICS}
    missing = [name for name, variable in module.globals.items() if variable.linkage == "external"]
    for function in [f for f in module.functions.values() if not f.is_defined and not is_reserved(f.name)]:
        prototype = prototype_of(function.name) or _unmangled(function.name, target)
        if function.name in from_runtime and not _is_mended(function.name, target):
            continue
        if prototype and (match := catalog.find(prototype, info.language)):
            precision = Precision.NATIVE if match.rough else Precision.RELAXED if info.relaxed else Precision.FULL
            if match.rough and is_opencl:  # its half_ functions hold over a wider range
                precision = Precision.RELAXED
            _define(Body(Builder(module, function), target, precision), prototype, match, checked=checked)
        else:
            missing.append(function.name)
    if missing:
        calls = (i for function in module.definitions() for i in function.instructions() if i.callee in missing)
        raise _refusal(missing, cite(module, calls))


def adapt_runtime_calls(module: Module, target: Target) -> None:
    """Passes handles and narrow integers to libRSSupport as its own ABI has it."""
    imported = (f for f in module.functions.values() if f.name in runtime_functions(target.bits) and not f.is_defined)
    changes = {f.name: needed for f in imported if (needed := native_passing(f, target))}
    if not changes:
        return  # without reading any function's body
    for name, needed in changes.items():
        for position, attributes in needed.items():
            module.functions[name].arguments[position].attributes = attributes
    for function in module.definitions():
        for call in function.instructions():
            if call.callee in changes:
                call.argument_attributes = {**call.argument_attributes, **changes[call.callee]}


def make_inline(function: Function) -> None:
    """Turns a declaration into the head of a definition that vanishes into its callers."""
    function.linkage, function.attributes, function.metadata = "internal", Attributes("alwaysinline", "nounwind"), {}
    function.qualifiers = [word for word in function.qualifiers if word in CONVENTIONS + EXTENSIONS]


def _unmangled(symbol: str, target: Target) -> Prototype | None:
    return overloads(symbol)[0].prototype(target.bits) if symbol in UNMANGLED else None


def _is_mended(symbol: str, target: Target) -> bool:
    """The 32-bit runtime's `long` has 32 bits, so these forms of rsDebug go by way of others that keep the value."""
    prototype = prototype_of(symbol)
    if target.bits != 32 or not prototype or prototype.name != "rsDebug":
        return False
    return symbol in DEBUG_LONG or any(parameter.lanes > 1 for parameter in prototype.parameters)


def _define(body: Body, prototype: Prototype, match: catalog.Match, *, checked: bool) -> None:
    definition = match.definition
    make_inline(body.builder.function)
    arguments = receive(body, prototype)
    in_float = prototype.parameters[:1] and prototype.parameters[0].name == "half" and not definition.keep_half
    if in_float:
        # No half is subnormal as a float, and relaxed errors vanish in the rounding.
        body.precision = Precision.RELAXED
        arguments = [x.to("float") if isinstance(x, Expr) and x.type.scalar is HALF else x for x in arguments]
    leading = [match.named_type] if match.named_type else []
    compute = partial(definition.formula, *leading, *arguments) if arguments else partial(definition.formula, body)
    is_checked = checked and needs_check(prototype)
    result: Item | None = if_allowed(prototype, match, arguments, compute) if is_checked else compute()
    if in_float and isinstance(result, Expr) and result.type.scalar is FLOAT:
        result = result.to("half")
    deliver(body, result)


def _refusal(symbols: list[str], places: str) -> InputError:
    names = sorted({demangle(symbol) for symbol in symbols})
    if graphics := [name for name in names if name.startswith(("rsg", "color("))]:
        return InputError(
            f"this is a graphics script: it calls {_listed(graphics)}{places}",
            "no runtime offers RenderScript graphics to compiled scripts; keep only the compute code",
        )
    return InputError(
        f"the script uses {_listed(names)}{places}, which neither it nor the library defines",
        "add the definition to the script, or correct the name and the parameter types",
    )


def _listed(names: list[str]) -> str:
    shown = ", ".join(map(printable, names[:_MOST_NAMED]))
    return shown if len(names) <= _MOST_NAMED else f"{shown} and {len(names) - _MOST_NAMED} more"
