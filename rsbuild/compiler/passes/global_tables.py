"""Adds the optional `.rs.global_*` tables, through which a debugger or driver finds every global."""

from __future__ import annotations

import re
from collections.abc import Sequence

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.intrinsics import is_reserved
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Global, Module
from rsbuild.compiler.ir.values import Aggregate, Constant, Int, i32, string
from rsbuild.model.abi.numbers import HANDLE_TYPES
from rsbuild.model.script import ScriptInfo

_OBJECT_NAME = re.compile(rf"%struct\.({'|'.join(HANDLE_TYPES)})(\.\d+)*")
_CONSTANT, _INTERNAL, _POINTER = 1 << 16, 1 << 17, 1 << 18  # the bits below them hold an object's type


def add_global_tables(module: Module, info: ScriptInfo) -> None:
    """Needs the script's own types, so it precedes `retarget`."""
    layout = Layout(module)
    unpadded = {exported.name: exported.type.size for exported in info.variables}
    variables = [g for g in module.globals.values() if g.initializer and _is_the_scripts(g)]

    def define(name: str, value: Constant, linkage: str = "") -> Constant:
        module.globals[name] = Global(name, value.type, value, linkage, constant=True)
        return module.globals[name].symbol

    def table(name: str, entries: Sequence[Constant]) -> None:
        define(f".rs.global_{name}", Aggregate(types.array(entries[0].type, len(entries)), entries))

    define(".rs.global_entries", i32(len(variables)))
    if variables:
        names = (string(g.name.encode(errors="surrogateescape") + b"\0") for g in variables)
        table("names", [define(f".rs.name.{n}", name, "private") for n, name in enumerate(names)])
        table("addresses", [g.symbol for g in variables])
        table("sizes", [Int(layout.index, unpadded.get(g.name) or layout.size(g.type)) for g in variables])
        table("properties", [i32(_properties(g)) for g in variables])


def _is_the_scripts(variable: Global) -> bool:
    return not is_reserved(variable.name) and not variable.name.startswith(".rs.")


def _properties(variable: Global) -> int:
    handle = _OBJECT_NAME.fullmatch(variable.type.text)
    facts = {_CONSTANT: variable.constant, _INTERNAL: bool(variable.linkage), _POINTER: variable.type.is_pointer}
    flags = sum(flag for flag, holds in facts.items() if holds)
    return flags | (HANDLE_TYPES[handle[1]] if handle else 0)
