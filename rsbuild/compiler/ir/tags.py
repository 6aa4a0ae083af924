"""The alias tags that replace a script's own. They say where an access goes, never what type it has.

    memory
      header    the runtime's structures, which only the runtime writes
      sealed    the globals that a script only ever uses by name
      data      anything else that it can write
        own       its other globals, and its locals
        cells     the contents of allocations

Accesses on different branches of the tree never overlap.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.module import Module

_PARENTS = {"header": "memory", "data": "memory", "own": "data", "cells": "data", "sealed": "memory"}
_NODE = "rsbuild.tags"


class Tags:
    """A module's tags, each ready to pass as `tbaa=`. They are found again after LLVM has renumbered them."""

    def __init__(self, module: Module) -> None:
        if _NODE not in module.named_metadata:
            kinds = {"memory": module.add_metadata('!{!"memory"}')}
            for name, parent in _PARENTS.items():
                kinds[name] = module.add_metadata(f'!{{!"{name}", {kinds[parent]}, i64 0}}')
            tags = (f"!{{{kinds[name]}, {kinds[name]}, i64 0}}" for name in _PARENTS)
            module.named_metadata[_NODE] = [module.add_metadata(tag) for tag in tags]
        self.header, self.data, self.own, self.cells, self.sealed = module.named_metadata[_NODE]

    def is_header(self, access: Instruction) -> bool:
        return access.metadata.get("!tbaa") == self.header
