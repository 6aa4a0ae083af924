"""Rules for what functions do: casts of vectors, state in kernels, and launches."""

from __future__ import annotations

from rsbuild.frontend.source import ctypes
from rsbuild.frontend.source.diagnostics import Report
from rsbuild.frontend.source.exports import Exports
from rsbuild.frontend.source.rules.special import ordinary_parameters
from rsbuild.frontend.source.syntax import Node, SourceFunction, Tree

_CASTS = ("CStyleCastExpr", "ImplicitCastExpr")
_LEADING_ARGUMENTS = {"rsForEach": 1, "rsForEachWithOptions": 2}  # the kernel, and the options


def check_bodies(tree: Tree, exports: Exports, report: Report) -> None:
    kernels = {kernel.name for kernel in exports.kernels if kernel}
    defined = {function.name: function for function in tree.functions if function.body}
    for variable in tree.variables:
        for cast in variable.initializer.walk(*_CASTS) if variable.initializer else ():
            _check_cast(cast, report)
    for function in tree.functions:
        is_kernel = function.name in kernels
        for node in function.body.walk(*_CASTS, "VarDecl", "CallExpr") if function.body else ():
            if node.kind in _CASTS:
                _check_cast(node, report)
            elif node.kind == "CallExpr":
                _check_launch(node, function if is_kernel else None, defined, report)
            elif is_kernel:
                _check_local(node, function, report)


def _check_cast(cast: Node, report: Report) -> None:
    """C would keep the bits, and the author nearly always means the numbers."""
    if cast.raw.get("castKind") != "BitCast" or not isinstance(cast.type, ctypes.Vector):
        return
    source, goal = cast.children[0].type, cast.type
    if source == goal:
        return
    change, advice = f"'{source.spelling}' to '{goal.spelling}'", f"use convert_{goal.element.name}{goal.lanes}()"
    if cast.kind == "ImplicitCastExpr" and _differ_in_sign(source, goal):  # an early llvm-rs-cc allowed it
        report.warning(cast.at, f"this is converted from {change}", f"{advice} to say so")
    else:
        report.error(cast.at, f"a cast from {change} would keep the bits, and not the numbers", advice)


def _differ_in_sign(source: ctypes.CType, goal: ctypes.Vector) -> bool:
    """Then to keep the bits is to convert as C converts a scalar."""
    if not isinstance(source, ctypes.Vector) or source.lanes != goal.lanes:
        return False
    return source.element.name.removeprefix("u") == goal.element.name.removeprefix("u")


def _check_local(variable: Node, kernel: SourceFunction, report: Report) -> None:
    if variable.raw.get("storageClass") == "static" and not variable.type.const:
        message = f"kernel '{kernel.name}' has a static variable, which all its threads would share"
        report.error(variable.at, message, "make it const, or remove `static`")


def _check_launch(
    call: Node, within: SourceFunction | None, defined: dict[str, SourceFunction], report: Report
) -> None:
    """`within` is the kernel that makes the call, if one does."""
    callee, *arguments = call.children
    leading = _LEADING_ARGUMENTS.get(callee.bare.referenced)
    if not leading or not arguments or isinstance(arguments[0].type, ctypes.Handle):  # that launches another script
        return
    if within:
        report.error(call.at, f"kernel '{within.name}' launches a kernel", "launch both from an invokable function")
        return
    kernel = defined.get(arguments[0].bare.referenced)
    if not kernel:
        report.error(arguments[0].at, "a launch must name one of the script's kernels as its first argument")
    elif not kernel.is_kernel:
        report.error(call.at, f"'{kernel.name}' cannot be launched, as it has no kernel attribute", "add RS_KERNEL")
    else:
        inputs, outputs = len(ordinary_parameters(kernel)), int(not isinstance(kernel.result, ctypes.Void))
        if (given := len(arguments) - leading) != inputs + outputs:
            message = f"kernel '{kernel.name}' needs {inputs + outputs} allocations, but the launch gives it {given}"
            report.error(call.at, message, "give one for each input, and then one for the result if there is any")
