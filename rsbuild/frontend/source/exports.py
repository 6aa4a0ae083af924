"""Sorts a script's definitions into its exports, in the slots that llvm-rs-cc gives them.

Apps keep Java that calls by number, so the order here is a contract. Nothing is refused: that is for the rules.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import NamedTuple

from rsbuild.frontend.source import ctypes as c
from rsbuild.frontend.source.pragmas import Pragmas, ReducePragma
from rsbuild.frontend.source.syntax import Param, SourceFunction, SourceGlobal, Tree
from rsbuild.model.script import Signature

SPECIAL_PARAMETERS = {"context": Signature.CONTEXT, "x": Signature.X, "y": Signature.Y, "z": Signature.Z}
_FIRST_API_WITHOUT_ROOT_ARGUMENT = 14  # before it, a graphics `root` could take an int


@dataclass
class Exports:
    variables: list[SourceGlobal]
    reductions: list[ReducePragma]
    invokables: list[SourceFunction] = field(default_factory=list)
    kernels: list[SourceFunction | None] = field(default_factory=list)  # None is the dummy root
    init: SourceFunction | None = None
    graphics_root: SourceFunction | None = None


class OldParameters(NamedTuple):
    """Those of a kernel that takes pointers."""

    input: Param | None
    output: Param | None
    user_data: Param | None


def find_exports(tree: Tree, pragmas: Pragmas, api: int, kernel_order: str | None) -> Exports:
    exports = Exports([variable for variable in tree.variables if not variable.is_static], pragmas.reductions)
    kernels = []
    for function in tree.functions:
        if function.is_static or not function.body:
            continue
        if _is_graphics_root(function, api):
            exports.graphics_root = function
        elif function.name == "init":
            exports.init = function
        elif _is_kernel(function):
            kernels.append(_with_named_coordinates(function))
        else:
            exports.invokables.append(function)
    exports.kernels = in_slots(kernels, kernel_order)
    return exports


def in_slots(kernels: list[SourceFunction], kernel_order: str | None) -> list[SourceFunction | None]:
    """Slot 0 is always `root`. Since May 2016 those with the attribute come next, and then the others in reverse."""
    if not kernels:
        return []
    root = next((kernel for kernel in kernels if kernel.name == "root"), None)
    others = [kernel for kernel in kernels if kernel is not root]
    if kernel_order == "definition":
        return [root, *others]
    return [root, *(k for k in others if k.is_kernel), *(k for k in reversed(others) if not k.is_kernel)]


def cell_parameters(parameters: list[Param]) -> list[Param]:
    """Those that are not special, such as x."""
    return [parameter for parameter in parameters if parameter.name not in SPECIAL_PARAMETERS]


def old_parameters(kernel: SourceFunction) -> OldParameters:
    """A pointer to const is the input if it comes first, and otherwise the user's data."""
    pointers = cell_parameters(kernel.parameters)
    constant = [p for p in pointers if isinstance(p.type, c.PointerTo) and p.type.target.const]
    input = constant.pop(0) if constant and constant[0] is pointers[0] else None
    output = next((p for p in pointers if p is not input and p not in constant), None)
    return OldParameters(input, output, constant[0] if constant else None)


def _with_named_coordinates(kernel: SourceFunction) -> SourceFunction:
    """Before coordinates were known by name, a `root` with pointers took x and y under any, as in `uint32_t i`."""
    pointers = list(takewhile(lambda parameter: isinstance(parameter.type, c.PointerTo), kernel.parameters))
    rest = kernel.parameters[len(pointers) :]
    if kernel.name != "root" or kernel.is_kernel or not pointers or len(rest) > 2:
        return kernel
    if any(parameter.type != c.Scalar("uint") or parameter.name in SPECIAL_PARAMETERS for parameter in rest):
        return kernel
    return replace(
        kernel, parameters=[*pointers, *(p._replace(name=name) for p, name in zip(rest, "xy", strict=False))]
    )


def _is_graphics_root(function: SourceFunction, api: int) -> bool:
    if function.is_kernel or function.name != "root":
        return False
    is_legacy = api < _FIRST_API_WITHOUT_ROOT_ARGUMENT and function.result == c.Scalar("int")
    return not function.parameters or (is_legacy and len(function.parameters) == 1)


def _is_kernel(function: SourceFunction) -> bool:
    if function.is_kernel or not function.parameters:
        return function.is_kernel
    return isinstance(function.parameters[0].type, c.PointerTo | c.Context) or function.name == "root"
