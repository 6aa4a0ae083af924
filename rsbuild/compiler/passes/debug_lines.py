"""Keeps the script's line numbers alive through inlining and widening.

LLVM emits no line table for a function that has no place in the debug information, even for the script's code inlined
into it, so our wrappers get one. Builtins get none: the inliner then gives their code the line of the call.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.graph import reverse_postorder
from rsbuild.compiler.ir.lines import SourceLine, source_line
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import quote

_UNITS = "llvm.dbg.cu"


def add_debug_lines(module: Module) -> None:
    if not module.named_metadata.get(_UNITS):
        return
    # The walk starts at "", whose callers are taken to be all of the script's own functions.
    callers: dict[str, list[str]] = {"": [f.name for f in module.definitions() if "!dbg" in f.metadata]}
    for function in module.definitions():
        for callee in {instruction.callee for instruction in function.instructions()} - {""}:
            callers.setdefault(callee, []).append(function.name)
    reaching_script = set(reverse_postorder("", lambda name: callers.get(name, ())))
    for function in module.definitions():
        if function.name in reaching_script:
            _locate_calls(function, _nowhere_in(module, function))


def adopt_lines(module: Module, row: Function) -> None:
    """A widened row's instructions still have their places in the cell. It takes them as if it had inlined that."""
    if not module.named_metadata.get(_UNITS):
        return
    nowhere, adopted = _nowhere_in(module, row), dict[str, str]()
    for instruction in row.instructions():
        if old := instruction.metadata.get("!dbg"):
            if old not in adopted:
                adopted[old] = _inlined_at(module, source_line(module, instruction), nowhere)
            instruction.metadata = {**instruction.metadata, "!dbg": adopted[old]}
    _locate_calls(row, nowhere)


def locate_new_calls(module: Module, function: Function) -> None:
    """For a function that had its lines already when a pass added calls to it."""
    if "!dbg" in function.metadata:
        _locate_calls(function, _nowhere_in(module, function))


def _inlined_at(module: Module, place: SourceLine | None, call: str) -> str:
    if not place:
        return call
    fields = f"line: {place.line}, column: {place.column}, scope: {place.scope}"
    return module.add_metadata(f"!DILocation({fields}, inlinedAt: {call})")


def _nowhere_in(module: Module, function: Function) -> str:
    """A location in the function that is on no line. The function is given a place first if it has none."""
    if "!dbg" not in function.metadata:
        name = quote(function.name.encode(errors="surrogateescape"))
        signature = module.add_metadata("!DISubroutineType(types: !{})")
        function.metadata["!dbg"] = module.add_metadata(
            f"distinct !DISubprogram(name: {name}, type: {signature}, flags: DIFlagArtificial, "
            f"spFlags: DISPFlagDefinition, unit: {module.named_metadata[_UNITS][0]})"
        )
    return module.add_metadata(f"!DILocation(line: 0, scope: {function.metadata['!dbg']})")


def _locate_calls(function: Function, location: str) -> None:
    """LLVM wants a location on every call that it might inline."""
    for call in function.instructions():
        if call.op is Op.CALL and "!dbg" not in call.metadata:
            call.metadata = {**call.metadata, "!dbg": location}
