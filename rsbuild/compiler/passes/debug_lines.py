"""Gives the functions that we wrote a place in the debug information.

LLVM emits no line table for a function without one, even for the script's code inlined into it.
"""

from __future__ import annotations

from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import quote


def add_debug_lines(module: Module) -> None:
    units = module.named_metadata.get("llvm.dbg.cu")
    if not units:
        return
    signature = module.add_metadata("!DISubroutineType(types: !{})")
    for function in module.definitions():
        if "!dbg" not in function.metadata:
            name = quote(function.name.encode(errors="surrogateescape"))
            function.metadata["!dbg"] = module.add_metadata(
                f"distinct !DISubprogram(name: {name}, type: {signature}, flags: DIFlagArtificial, "
                f"spFlags: DISPFlagDefinition, unit: {units[0]})"
            )
        calls = [i for i in function.instructions() if i.op is Op.CALL and "!dbg" not in i.metadata]
        nowhere = module.add_metadata(f"!DILocation(line: 0, scope: {function.metadata['!dbg']})")
        for call in calls:
            call.metadata = {**call.metadata, "!dbg": nowhere}
