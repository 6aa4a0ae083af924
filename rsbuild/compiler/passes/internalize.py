"""Leaves global only what the runtime looks up."""

from __future__ import annotations

from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.intrinsics import is_reserved
from rsbuild.compiler.ir.module import Global, Module
from rsbuild.model.script import ScriptInfo

_VISIBILITY = ("hidden", "protected", "default", "dso_local", "dso_preemptable", "dllexport")


def hide_unexported(module: Module, info: ScriptInfo) -> None:
    exported = {*info.exported_functions(), *(variable.name for variable in info.variables)}
    symbols: list[Function | Global] = [*module.definitions(), *(g for g in module.globals.values() if g.initializer)]
    for symbol in (s for s in symbols if not is_reserved(s.name)):
        symbol.qualifiers = [word for word in symbol.qualifiers if word not in _VISIBILITY]
        if symbol.name not in exported:
            symbol.linkage = "private" if symbol.linkage == "private" else "internal"
            continue
        # Each instance loads its own copy of the library, so references bind within the copy.
        symbol.linkage = ""
        symbol.qualifiers = ["dso_local", *(word for word in symbol.qualifiers if word != "unnamed_addr")]
