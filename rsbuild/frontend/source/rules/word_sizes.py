"""A script must export the same on 32-bit and 64-bit targets, since one Java class calls both by slot number."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

from rsbuild.frontend.source.diagnostics import Report
from rsbuild.model.script import C_SCALARS, DataType, ScriptInfo

_C_NAMES = {scalar: name for name, scalar in C_SCALARS.items()}
_NOTE = "one Java class serves both; keep size_t and tests of __LP64__ out of what the script exports"


class _Export(NamedTuple):
    name: str
    text: str  # all that Java depends on, which sizes and offsets are not


def check_agreement(infos: Mapping[int, ScriptInfo], places: Mapping[str, int], report: Report) -> None:
    """`places` says where each export is declared, by name."""
    if len(infos) < 2:
        return
    for kind, narrow, wide in zip(_KINDS, *(_lists(infos[bits]) for bits in (32, 64)), strict=True):
        for first, second in zip_longest(narrow, wide):
            if first != second:
                a, b = (f"`{export.text}`" if export else "nothing" for export in (first, second))
                at = places.get((second or first).name)
                report.error(at, f"this {kind} is {a} on 32-bit targets, but {b} on 64-bit ones", _NOTE)
            if not first or not second or first.name != second.name:
                break  # all the later slots have moved


_KINDS = ("package", "variable", "invokable", "kernel", "reduction", "struct")


def _lists(info: ScriptInfo) -> Iterator[list[_Export]]:
    yield [_Export(key, value) for key, value in info.pragmas if key == "java_package_name"]
    yield [
        _Export(
            v.name, f"{'const ' * v.constant}{_spell(v.type)} {v.name}{f' = {list(v.initial)}' if v.initial else ''}"
        )
        for v in info.variables
    ]
    yield [_function(f.name, None, *(parameter.type for parameter in f.parameters)) for f in info.invokables]
    yield [
        _Export(k.name, f"{_function(k.name, k.output, *k.inputs, k.user_data).text} with {k.signature.words}")
        for k in info.kernels
    ]
    yield [_function(r.name, r.result, *r.inputs) for r in info.reductions]
    yield [
        _Export(s.name, f"{s.name} {{ {' '.join(f'{_spell(field.type)} {field.name};' for field in s.fields)} }}")
        for s in info.structs
    ]


def _function(name: str, result: DataType | None, *parameters: DataType | None) -> _Export:
    return _Export(name, f"{_spell(result)} {name}({', '.join(map(_spell, filter(None, parameters)))})")


def _spell(type: DataType | None) -> str:
    if not type or not type.size:
        return "void"
    if type.scalar == "pointer":
        return f"{_spell(type.pointee)} *"
    base = type.name or _C_NAMES.get(type.scalar, type.scalar)
    return f"{base}{type.lanes if type.lanes > 1 else ''}{f'[{type.count}]' if type.count else ''}"
