"""Rules for exported variables, invokables, `init` and a graphics `root`."""

from __future__ import annotations

from rsbuild.frontend.source import ctypes
from rsbuild.frontend.source.diagnostics import Report
from rsbuild.frontend.source.exports import Exports
from rsbuild.frontend.source.pragmas import Pragmas
from rsbuild.frontend.source.rules.exportable import check_exportable
from rsbuild.frontend.source.syntax import SourceFunction, Tree

_MAKE_STATIC = "make it static if only the script uses it"


def check_variables(exports: Exports, report: Report) -> None:
    seen: set[str] = set()
    for variable in exports.variables:
        subject = f"variable '{variable.name}'"
        if variable.name in seen:
            report.error(variable.at, f"{subject} is declared twice, and would take two slots", "declare it once")
        elif variable.type.const and not variable.initializer:
            report.error(variable.at, f"constant '{variable.name}' has no value", "give it an initialiser")
        else:
            check_exportable(variable.type, subject, variable.at, report, _MAKE_STATIC, is_variable=True)
        seen.add(variable.name)


def check_named_types(tree: Tree, pragmas: Pragmas, report: Report) -> None:
    for name, at in pragmas.export_types:
        if type := tree.type_named(name):
            check_exportable(type, f"type '{name}'", at, report)
        else:
            report.error(at, f"export_type names '{name}', which is no type of the script")


def check_functions(tree: Tree, exports: Exports, report: Report) -> None:
    for function in tree.functions:
        if function.is_kernel and function.is_static:
            message = f"kernel '{function.name}' is static, so nothing could launch it"
            report.error(function.at, message, "remove `static`, or the kernel attribute")
    if (init := exports.init) and (init.parameters or not isinstance(init.result, ctypes.Void)):
        report.error(init.at, "'init' must be `void init()`", "the runtime calls it once, with no arguments")
    if root := exports.graphics_root:
        _check_graphics_root(root, report)
    for invokable in exports.invokables:
        _check_invokable(invokable, report)


def _check_graphics_root(root: SourceFunction, report: Report) -> None:
    if not _is_int(root.result):
        note = "a kernel named root needs a cell or a pointer to one; otherwise give the function another name"
        report.error(root.at, "a 'root' with no cells is a graphics root, which must return int", note)
    for parameter in root.parameters:
        if not _is_int(parameter.type):
            report.error(parameter.at, f"a graphics 'root' may take an int, but not a '{parameter.type.spelling}'")


def _is_int(type: ctypes.CType) -> bool:
    return isinstance(type, ctypes.Scalar) and type.name == "int"


def _check_invokable(function: SourceFunction, report: Report) -> None:
    name = function.name
    if not isinstance(function.result, ctypes.Void):
        message = f"'{name}' returns '{function.result.spelling}', but a function that the app can invoke returns void"
        report.error(function.at, message, "make it static if it is a helper, or add RS_KERNEL if it is a kernel")
        return
    if function.is_variadic:
        report.error(function.at, f"invokable '{name}' takes a varying number of arguments", _MAKE_STATIC)
    for parameter in function.parameters:
        subject = f"parameter '{parameter.name}' of '{name}'"
        if isinstance(parameter.type, ctypes.PointerTo | ctypes.Context):
            what = "an array" if parameter.written_as_array else "a pointer"
            note = f"pass an rs_allocation or a struct, or make '{name}' static if only the script calls it"
            report.error(parameter.at, f"{subject} is {what}, which the app cannot pass", note)
        else:
            check_exportable(parameter.type, subject, parameter.at, report, f"make '{name}' static")
