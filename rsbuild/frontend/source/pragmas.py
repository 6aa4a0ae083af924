"""Reads a script's pragmas: its version, package, precision, exported types and reductions."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rsbuild.frontend.source.diagnostics import Report
from rsbuild.frontend.source.tokens import split_tokens
from rsbuild.frontend.source.unit import TranslationUnit
from rsbuild.wording import suggestion

_PRAGMA = re.compile(r"^#pragma (.*)", re.MULTILINE)
_FULL, _RELAXED, _IMPRECISE = "rs_fp_full", "rs_fp_relaxed", "rs_fp_imprecise"
_PRECISIONS = (_FULL, _RELAXED, _IMPRECISE)
_ROLES = ("initializer", "accumulator", "combiner", "outconverter")
_REDUCE_FORM = "write `#pragma rs reduce(NAME) accumulator(FUNCTION)`, and other roles likewise"


class PragmaLine(NamedTuple):
    tokens: list[str]  # after `#pragma`
    at: int


class ReducePragma(NamedTuple):
    name: str
    at: int
    roles: dict[str, str]  # such as accumulator, to the function's name


@dataclass
class Pragmas:
    recorded: list[tuple[str, str]] = field(default_factory=list)  # as the runtime lists them
    relaxed: bool = False
    export_types: list[tuple[str, int]] = field(default_factory=list)  # each with its place
    reductions: list[ReducePragma] = field(default_factory=list)


class _Malformed(Exception):
    """Holds a message and a note."""


def pragma_lines(unit: TranslationUnit) -> list[PragmaLine]:
    lines = _PRAGMA.finditer(unit.text, unit.start, unit.end)
    return [PragmaLine([token[0] for token in split_tokens(line[1])], line.start()) for line in lines]


def read_pragmas(lines: Sequence[PragmaLine], report: Report) -> Pragmas:
    pragmas = Pragmas()
    for line in lines:
        try:
            _read(line, pragmas, report)
        except _Malformed as error:
            report.error(line.at, *error.args)
    return pragmas


def _read(line: PragmaLine, pragmas: Pragmas, report: Report) -> None:
    first, *rest = line.tokens or [""]
    if first == "version":
        if rest[:3] != ["(", "1", ")"]:
            raise _Malformed("RenderScript has only version 1", "write `#pragma version(1)`")
        pragmas.recorded.append(("version", "1"))
    elif first in _PRECISIONS:
        _read_precision(_FULL if first == _FULL else _RELAXED, pragmas)
    elif first == "rs" and rest and rest[0] in _RS_PRAGMAS:
        _RS_PRAGMAS[rest[0]](PragmaLine(rest, line.at), pragmas)
    elif first == "rs" and rest and rest[0] in _PRECISIONS:
        report.warning(line.at, "this pragma is ignored", f"write `#pragma {rest[0]}`, without `rs`")
    elif first == "rs" and rest and rest[0] not in _RETIRED:
        report.warning(line.at, "this pragma is unknown, and is ignored", suggestion(rest[0], _RS_PRAGMAS))
    elif first.startswith("rs_"):
        report.warning(line.at, "this pragma is unknown, and is ignored", suggestion(first, _PRECISIONS))


def _read_precision(precision: str, pragmas: Pragmas) -> None:
    earlier = next((key for key, _ in pragmas.recorded if key in _PRECISIONS), None)
    if earlier and earlier != precision:
        raise _Malformed(f"the script has already asked for {earlier}", "keep one pragma for the precision")
    if not earlier:
        pragmas.recorded.append((precision, ""))
        pragmas.relaxed = precision == _RELAXED


def _bracketed(tokens: list[str], form: str) -> tuple[list[str], list[str]]:
    """Splits `keyword ( inside ) rest`."""
    keyword, *after = tokens
    if after[:1] != ["("] or ")" not in after:
        raise _Malformed(f"expected `{keyword}(...)` in this pragma", form)
    end = after.index(")")
    return after[1:end], after[end + 1 :]


def _read_package(line: PragmaLine, pragmas: Pragmas) -> None:
    inside, _ = _bracketed(line.tokens, "write `#pragma rs java_package_name(com.example.app)`")
    pragmas.recorded.append(("java_package_name", "".join(inside)))


def _read_exported_types(line: PragmaLine, pragmas: Pragmas) -> None:
    inside, _ = _bracketed(line.tokens, "write `#pragma rs export_type(Point, Line)`")
    for name in (token for token in inside if token != ","):
        pragmas.recorded.append(("export_type", name))
        pragmas.export_types.append((name, line.at))


def _read_licence(line: PragmaLine, pragmas: Pragmas) -> None:
    """The runtime lists each pragma on one line, so line breaks in the text become spaces."""
    form = 'write `#pragma rs set_reflect_license("text")`'
    inside, _ = _bracketed(line.tokens, form)
    try:
        content = b"".join(ast.literal_eval(f"b{literal}") for literal in inside)
    except (SyntaxError, ValueError):
        raise _Malformed("the licence must be a string", form) from None
    pragmas.recorded.append(("set_reflect_license", " ".join(content.decode(errors="replace").splitlines())))


def _read_reduction(line: PragmaLine, pragmas: Pragmas) -> None:
    names: dict[str, str] = {}
    rest = line.tokens
    while rest:
        keyword = rest[0]
        if keyword in names:
            raise _Malformed(f"this pragma has more than one `{keyword}`")
        if names and keyword not in _ROLES:
            raise _Malformed(f"a reduction has no `{keyword}`", suggestion(keyword, _ROLES))
        inside, rest = _bracketed(rest, _REDUCE_FORM)
        if len(inside) != 1 or not inside[0].isidentifier():
            raise _Malformed(f"expected one name in `{keyword}(...)`", _REDUCE_FORM)
        names[keyword] = inside[0]
    name = names.pop("reduce")
    if "accumulator" not in names:
        raise _Malformed(f"reduction '{name}' has no accumulator", _REDUCE_FORM)
    if any(earlier.name == name for earlier in pragmas.reductions):
        raise _Malformed(f"there is already a reduction named '{name}'")
    pragmas.reductions.append(ReducePragma(name, line.at, names))


_RS_PRAGMAS = {
    "java_package_name": _read_package,
    "export_type": _read_exported_types,
    "set_reflect_license": _read_licence,
    "reduce": _read_reduction,
}
_RETIRED = ("export_var", "export_func", "export_var_all", "export_func_all")  # all that is not static is exported
