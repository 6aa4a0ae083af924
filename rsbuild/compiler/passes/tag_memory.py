"""Replaces a script's type-based alias tags, which its casts often belie, with tags that say where accesses go."""

from __future__ import annotations

from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.pointers import accessed, is_local, origins
from rsbuild.compiler.ir.tags import Tags
from rsbuild.compiler.ir.values import Symbol
from rsbuild.compiler.passes.rows import Purpose, Role

_KEPT = ("!dbg", "!llvm.loop")


def tag_memory(module: Module) -> None:
    tags = Tags(module)
    for function in module.definitions():
        for instruction in function.instructions():
            metadata = {key: node for key, node in instruction.metadata.items() if key in _KEPT}
            if sources := [origin for address in accessed(instruction) for origin in origins(address)]:
                own = all(isinstance(origin, Symbol) or is_local(origin) for origin in sources)
                cells = all(Purpose.of(origin).role is Role.CELLS for origin in sources)
                metadata["!tbaa"] = tags.own if own else tags.cells if cells else tags.data
            instruction.metadata = metadata
