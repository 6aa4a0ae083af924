"""Asks LLVM for the code that is quickest to generate."""

from __future__ import annotations

from rsbuild.compiler.ir.module import Module


def keep_plain(module: Module) -> None:
    for function in module.definitions():
        function.attributes = function.attributes.without("alwaysinline", "optsize", "minsize").plus(
            "noinline", "optnone"
        )
