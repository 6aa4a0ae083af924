"""A script must export the same on 32-bit and 64-bit targets, since one Java class calls both by slot number."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from rsbuild.frontend.source.ctypes import Record
from rsbuild.frontend.source.diagnostics import Report
from rsbuild.frontend.source.exports import Exports
from rsbuild.frontend.source.pragmas import ReducePragma
from rsbuild.frontend.source.syntax import SourceFunction, SourceGlobal, Tree
from rsbuild.model.script import SPELLINGS, DataType, ScriptInfo, Variable
from rsbuild.model.source_options import FIRST_64_BIT_API

_KINDS = ("package", "variable", "invokable", "kernel", "reduction", "struct")  # in the order of `_lists`
_NOTE = "one Java class serves both, so export nothing that depends on __LP64__ or, from api=21, on size_t"


class _Export(NamedTuple):
    name: str
    text: str  # all that Java depends on, which sizes and offsets are not


class Side(NamedTuple):
    """The script as it is for one word size."""

    info: ScriptInfo
    tree: Tree
    exports: Exports
    report: Report

    def place_of(self, kind: str, name: str) -> int | None:
        tree = self.tree
        lists: dict[str, Sequence[SourceGlobal | Record | ReducePragma | SourceFunction]]
        lists = {"variable": tree.variables, "struct": tree.records, "reduction": self.exports.reductions}
        declared = lists.get(kind, tree.functions)
        return next((each.at for each in reversed(declared) if each.name == name), None)


def check_agreement(narrow: Side, wide: Side) -> None:
    """Each error goes to the report of a side that has the export."""
    for kind, first, second in zip(_KINDS, _lists(narrow.info), _lists(wide.info), strict=True):
        if first == second:
            continue
        differing = [name for name, _ in (*second, *first) if _texts(first, name) != _texts(second, name)]
        for name in dict.fromkeys(differing):
            side = wide if _texts(second, name) else narrow
            a, b = (" and ".join(_texts(exports, name)) or "missing" for exports in (first, second))
            message = f"this {kind} is {a} on 32-bit targets, but {b} on 64-bit ones"
            side.report.error(side.place_of(kind, name), message, _NOTE)
        if not differing and kind != "struct":  # which has no slot
            moved = next(b.name for a, b in zip(first, second, strict=True) if a != b)
            message = f"{kind} '{moved}' has one slot on 32-bit targets, and another on 64-bit ones"
            wide.report.error(wide.place_of(kind, moved), message, _NOTE)


def _texts(exports: list[_Export], name: str) -> list[str]:
    """There are several if an invokable is overloaded."""
    return [f"`{export.text}`" for export in exports if export.name == name]


def _lists(info: ScriptInfo) -> Iterator[list[_Export]]:
    # A script for an earlier level never had a 64-bit form, and may well export a size_t or an rs_time_t.
    spell = partial(_spell, lenient=info.target_api < FIRST_64_BIT_API)

    def function(name: str, result: DataType | None, *parameters: DataType | None, rest: str = "") -> _Export:
        return _Export(name, f"{spell(result)} {name}({', '.join(map(spell, filter(None, parameters)))}){rest}")

    def variable(v: Variable) -> _Export:
        value = f" = {', '.join(map(str, v.initial))}" if v.initial else ""
        return _Export(v.name, f"{'const ' if v.constant else ''}{spell(v.type)} {v.name}{value}")

    def struct(type: DataType) -> _Export:
        return _Export(type.name, f"{type.name} {{ {' '.join(f'{spell(f.type)} {f.name};' for f in type.fields)} }}")

    yield [_Export(key, value) for key, value in info.pragmas if key == "java_package_name"]
    yield list(map(variable, info.variables))
    yield [function(f.name, None, *(parameter.type for parameter in f.parameters)) for f in info.invokables]
    yield [function(k.name, k.output, *k.inputs, k.user_data, rest=f" with {k.signature.words}") for k in info.kernels]
    yield [function(r.name, r.result, *r.inputs) for r in info.reductions]
    yield list(map(struct, info.structs))


def _spell(type: DataType | None, *, lenient: bool) -> str:
    """With `lenient`, a type such as size_t reads the same whatever its size."""
    if not type or not type.size:
        return "void"
    if type.scalar == "pointer":
        return f"{_spell(type.pointee, lenient=lenient)} *"
    base = "word" if lenient and type.word_sized else type.name or SPELLINGS.get(type.scalar, type.scalar)
    return f"{base}{type.lanes if type.lanes > 1 else ''}{f'[{type.count}]' if type.count else ''}"
