"""Rules for the functions of a reduction. With T as the accumulated type and R as the result's, they are:

static void initializer(T *accumulated)
static void accumulator(T *accumulated, inputs..., special parameters...)
static void combiner(T *accumulated, const T *other)
static void outconverter(R *result, const T *accumulated)
"""

from __future__ import annotations

from rsbuild.frontend.source import ctypes
from rsbuild.frontend.source.ctypes import CType
from rsbuild.frontend.source.diagnostics import Report
from rsbuild.frontend.source.pragmas import ReducePragma
from rsbuild.frontend.source.rules.exportable import check_exportable
from rsbuild.frontend.source.rules.kernels import check_input_count
from rsbuild.frontend.source.rules.special import check_special_parameters, is_special, ordinary_parameters
from rsbuild.frontend.source.syntax import Param, SourceFunction, Tree
from rsbuild.wording import counted

_FORMS = {
    "initializer": "(T *accumulated)",
    "accumulator": "(T *accumulated, inputs...)",
    "combiner": "(T *accumulated, const T *other)",
    "outconverter": "(R *result, const T *accumulated)",
}
_PARAMETER_COUNTS = {"initializer": 1, "combiner": 2, "outconverter": 2}


def check_reduction(pragma: ReducePragma, tree: Tree, report: Report) -> None:
    found = {role: _definition(pragma, role, tree, report) for role in pragma.roles}
    functions = {role: function for role, function in found.items() if function}
    if len(functions) == len(found):
        _Reduction(pragma.name, functions, report).check()


def _definition(pragma: ReducePragma, role: str, tree: Tree, report: Report) -> SourceFunction | None:
    name = pragma.roles[role]
    definitions = [function for function in tree.functions if function.name == name and function.body]
    if len(definitions) == 1:
        return definitions[0]
    fact = "has several definitions" if definitions else "is never defined"
    report.error(pragma.at, f"'{name}', the {role} of reduction '{pragma.name}', {fact}")
    return None


def _target(parameter: Param) -> CType | None:
    return parameter.type.target if isinstance(parameter.type, ctypes.PointerTo) else None


def _is_complete(type: CType) -> bool:
    if isinstance(type, ctypes.Array):
        return type.length is not None
    if isinstance(type, ctypes.Record):
        return type.is_complete
    return not isinstance(type, ctypes.Void | ctypes.FunctionType | ctypes.Unknown)


class _Reduction:
    def __init__(self, name: str, functions: dict[str, SourceFunction], report: Report) -> None:
        self._name, self._functions, self._report = name, functions, report
        self._faulty: set[str] = set()  # roles; what follows from a fault is not reported too

    def _subject(self, role: str) -> str:
        return f"{role} '{self._functions[role].name}' of reduction '{self._name}'"

    def _refuse(self, role: str, fact: str, parameter: Param | None = None, note: str = "") -> None:
        function = self._functions[role]
        self._faulty.add(role)
        subject = f"parameter '{parameter.name}' of {self._subject(role)}" if parameter else self._subject(role)
        form = f"its form is `static void {function.name}{_FORMS[role]}`"
        self._report.error(parameter.at if parameter else function.at, f"{subject} {fact}", note or form)

    def check(self) -> None:
        for role, function in self._functions.items():
            if not function.is_static:
                self._refuse(role, "must be static")
            if not isinstance(function.result, ctypes.Void):
                self._refuse(role, f"must return void, not '{function.result.spelling}'")
        accumulated = self._check_accumulator()
        for role, count in _PARAMETER_COUNTS.items():
            if role in self._functions:
                self._check_helper(role, count, accumulated)
        if accumulated and "accumulator" not in self._faulty:
            if "combiner" not in self._functions:
                self._check_as_combiner(accumulated)
            if "outconverter" not in self._faulty:
                self._check_result()

    def _check_pointer(self, role: str, parameter: Param, *, const: bool) -> CType | None:
        """Returns what it points to."""
        target = _target(parameter)
        if not target:
            self._refuse(role, f"must be a pointer, not '{parameter.type.spelling}'", parameter)
        elif target.const != const:
            self._refuse(role, f"must {'' if const else 'not '}point to const", parameter)
        return target

    def _check_accumulator(self) -> CType | None:
        """Returns T."""
        role, function = "accumulator", self._functions["accumulator"]
        check_special_parameters(function, self._report)
        ordinary = ordinary_parameters(function)
        if len(ordinary) < 2 or function.is_variadic:
            self._refuse(role, "needs a pointer and at least one input, before any of context, x, y and z")
            return None
        first, *inputs = ordinary
        accumulated = self._check_pointer(role, first, const=False)
        if accumulated and not _is_complete(accumulated):
            self._refuse(role, f"points to '{accumulated.spelling}', which has no size", first)
        elif accumulated and ctypes.holds_handles(accumulated):
            self._refuse(
                role, "points to an object", first, "the runtime copies accumulators, and counts no references"
            )
        check_input_count(function, inputs, self._report)
        for cell in inputs:
            if isinstance(cell.type, ctypes.PointerTo) or ctypes.holds_handles(cell.type):
                self._refuse(role, "is an input, so it can hold no pointer or object", cell)
            else:
                check_exportable(cell.type, f"input '{cell.name}' of reduction '{self._name}'", cell.at, self._report)
        return accumulated

    def _check_helper(self, role: str, count: int, accumulated: CType | None) -> None:
        parameters = self._functions[role].parameters
        if len(parameters) != count:
            self._refuse(role, f"must have {counted(count, 'parameter')}, not {len(parameters)}")
            return
        for position, parameter in enumerate(parameters):
            if is_special(parameter) and role != "combiner":  # which llvm-rs-cc lets name its pointers x and y
                self._refuse(role, "has the name of a special parameter, which only the accumulator gets", parameter)
                continue
            target = self._check_pointer(role, parameter, const=position > 0)
            is_result = role == "outconverter" and position == 0
            if target and accumulated and not is_result and target != accumulated:
                fact = f"points to '{target.spelling}', but the accumulator adds to '{accumulated.spelling}'"
                self._refuse(role, fact, parameter)

    def _check_as_combiner(self, accumulated: CType) -> None:
        """Without a combiner, the accumulator is handed another accumulated value as its input."""
        _, *others = self._functions["accumulator"].parameters
        if len(others) != 1 or others[0].type != accumulated:
            note = f"add combiner(...) to the pragma, or take just one input, of type '{accumulated.spelling}'"
            self._refuse("accumulator", "cannot serve as the combiner too", note=note)

    def _check_result(self) -> None:
        role = "outconverter" if "outconverter" in self._functions else "accumulator"
        parameter = self._functions[role].parameters[0]
        result = _target(parameter)
        assert result
        cell = result.element if isinstance(result, ctypes.Array) else result
        way_out = "add an outconverter that gives another type" if role == "accumulator" else "give another type"
        if (
            not _is_complete(result)
            or ctypes.holds_handles(result)
            or isinstance(cell, ctypes.PointerTo | ctypes.Matrix)
        ):
            self._refuse(role, f"points to '{result.spelling}', which cannot be a result", parameter, way_out)
        else:
            check_exportable(result, f"the result of reduction '{self._name}'", parameter.at, self._report, way_out)
