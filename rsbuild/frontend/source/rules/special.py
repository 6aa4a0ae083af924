"""The special parameters of kernels and accumulators, which the runtime fills in and knows by their names."""

from __future__ import annotations

from rsbuild.frontend.source import ctypes
from rsbuild.frontend.source.diagnostics import Report
from rsbuild.frontend.source.exports import SPECIAL_PARAMETERS
from rsbuild.frontend.source.syntax import Param, SourceFunction

_NAMES = tuple(SPECIAL_PARAMETERS)  # in the order that they must have
_ORDER = "they come last, in the order context, x, y, z"


def is_special(parameter: Param) -> bool:
    return parameter.name in _NAMES or isinstance(parameter.type, ctypes.Context)


def ordinary_parameters(function: SourceFunction) -> list[Param]:
    """Those before the first special one."""
    count = next((n for n, p in enumerate(function.parameters) if is_special(p)), len(function.parameters))
    return list(function.parameters[:count])


def check_special_parameters(function: SourceFunction, report: Report) -> None:
    previous = ""
    coordinates: list[Param] = []
    for parameter in function.parameters[len(ordinary_parameters(function)) :]:
        subject = f"parameter '{parameter.name}' of '{function.name}'"
        if not is_special(parameter):
            note = f"the runtime fills in parameters named context, x, y or z; {_ORDER}"
            report.error(parameter.at, f"{subject} follows the special parameter '{previous}'", note)
            continue
        name = parameter.name if parameter.name in _NAMES else "context"
        if name != parameter.name:
            report.error(parameter.at, f"{subject} is an rs_kernel_context, so it must be named 'context'")
        if previous and _NAMES.index(name) < _NAMES.index(previous):
            report.error(parameter.at, f"{subject} must come before '{previous}'", f"of special parameters, {_ORDER}")
        if name != "context":
            coordinates.append(parameter)
            _check_coordinate(parameter, coordinates[0], subject, report)
        elif not isinstance(parameter.type, ctypes.Context):
            message = f"{subject} must be an rs_kernel_context, not '{parameter.type.spelling}'"
            report.error(parameter.at, message, "if it is an input, give it another name")
        previous = name


def _check_coordinate(parameter: Param, first: Param, subject: str, report: Report) -> None:
    type = parameter.type
    if not isinstance(type, ctypes.Scalar) or type.name not in ("int", "uint") or type.word_sized:
        message = f"{subject} is a coordinate, so it must be int or uint32_t, not '{type.spelling}'"
        report.error(parameter.at, message, "if it is an input, give it another name")
    elif type != first.type:
        message = f"{subject} is '{type.spelling}', but '{first.name}' is '{first.type.spelling}'"
        report.error(parameter.at, message, "give all coordinates one type")
