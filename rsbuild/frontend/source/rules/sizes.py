"""The limit on a script's data, at the variables that break it."""

from __future__ import annotations

from collections.abc import Mapping

from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.errors import InputError
from rsbuild.frontend.source.diagnostics import Report
from rsbuild.frontend.source.syntax import Tree
from rsbuild.model import limits


def check_data(module: Module, tree: Tree, symbols: Mapping[str, str], report: Report) -> None:
    """`symbols` has the module's names for the unit's variables, where they differ."""
    layout = Layout(module)
    for variable in tree.variables:
        defined = module.globals.get(symbols.get(variable.code, variable.code))
        if defined and defined.initializer is not None:
            try:
                limits.check_size(f"variable '{variable.name}'", layout.size(defined.type), limits.DATA_BYTES)
            except InputError as error:
                report.error(variable.at, error.message, error.note)
