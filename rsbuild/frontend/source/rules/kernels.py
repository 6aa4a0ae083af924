"""Rules for the signatures of kernels, in both styles."""

from __future__ import annotations

from rsbuild.frontend.source import ctypes
from rsbuild.frontend.source.diagnostics import Report
from rsbuild.frontend.source.rules.exportable import check_exportable
from rsbuild.frontend.source.rules.special import check_special_parameters, ordinary_parameters
from rsbuild.frontend.source.syntax import Param, SourceFunction
from rsbuild.model.abi import MAX_INPUTS

_WHY_OLD_STYLE = "a function whose first parameter is a pointer is a kernel; make it static if it is a helper"


def check_kernel(kernel: SourceFunction, report: Report) -> None:
    check_special_parameters(kernel, report)
    if kernel.is_variadic:
        report.error(kernel.at, f"kernel '{kernel.name}' takes a varying number of arguments")
    if kernel.is_kernel:
        _check_by_value(kernel, report)
    else:
        _check_by_pointer(kernel, report)


def check_input_count(function: SourceFunction, inputs: list[Param], report: Report) -> None:
    if len(inputs) > MAX_INPUTS:
        message = f"'{function.name}' has {len(inputs)} inputs, and may have at most {MAX_INPUTS}"
        report.error(inputs[MAX_INPUTS].at, message, "read the others from rs_allocation variables")


def _check_by_value(kernel: SourceFunction, report: Report) -> None:
    """`uchar4 RS_KERNEL invert(uchar4 in, uint32_t x)`"""
    name, inputs = kernel.name, ordinary_parameters(kernel)
    if isinstance(kernel.result, ctypes.PointerTo):
        report.error(kernel.at, f"kernel '{name}' returns a pointer", "return the value of the output's cell")
    elif not isinstance(kernel.result, ctypes.Void):
        check_exportable(kernel.result, f"the result of kernel '{name}'", kernel.at, report)
    check_input_count(kernel, inputs, report)
    for cell in inputs:
        subject = f"input '{cell.name}' of kernel '{name}'"
        if isinstance(cell.type, ctypes.PointerTo):
            note = "take the cell by value, or remove the kernel attribute to write a kernel in the old style"
            report.error(cell.at, f"{subject} is a pointer", note)
        else:
            check_exportable(cell.type, subject, cell.at, report)


def _check_by_pointer(kernel: SourceFunction, report: Report) -> None:
    """`void invert(const uchar4 *in, uchar4 *out, const Settings *user_data, uint32_t x)`, or any part of that."""
    name = kernel.name
    note = "add RS_KERNEL to take and return cells by value" if name == "root" else _WHY_OLD_STYLE
    if not isinstance(kernel.result, ctypes.Void):
        report.error(kernel.at, f"old-style kernel '{name}' must return void", note)
    roles: dict[str, Param] = {}
    for parameter in ordinary_parameters(kernel):
        subject = f"parameter '{parameter.name}' of old-style kernel '{name}'"
        if not isinstance(parameter.type, ctypes.PointerTo):
            report.error(parameter.at, f"{subject} must be a pointer, or be named context, x, y or z", note)
            continue
        if parameter.written_as_array:
            message = f"parameter '{parameter.name}' of '{name}' is an array, which the app cannot pass"
            report.error(parameter.at, message, f"use an rs_allocation, or make '{name}' static if it is a helper")
        target = parameter.type.target
        role = "output" if not target.const else "user data" if roles else "input"
        if role in roles:
            form = "the pointers are a const input, an output, and const user data, in that order"
            report.error(parameter.at, f"{subject} would be its {role}, but '{roles[role].name}' is that", form)
        elif not isinstance(target, ctypes.Void):  # the runtime knows the size of such cells
            check_exportable(parameter.type, subject, parameter.at, report)
        roles.setdefault(role, parameter)
    if not roles:
        report.error(kernel.at, f"old-style kernel '{name}' has neither an input nor an output", note)
