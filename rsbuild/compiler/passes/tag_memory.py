"""Replaces a script's type-based alias tags, which its casts often belie, with tags that say where accesses go."""

from __future__ import annotations

from collections.abc import Iterable

from rsbuild.compiler.ir.escapes import escaped
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import accessed, is_local, origins
from rsbuild.compiler.ir.tags import Tags
from rsbuild.compiler.ir.values import Symbol, Value
from rsbuild.compiler.passes.rows import Purpose, Role

_KEPT = ("!dbg", "!llvm.loop")


def tag_memory(module: Module) -> None:
    instructions = [instruction for function in module.definitions() for instruction in function.instructions()]
    accesses = (i for i in instructions if i.op.is_access or i.op is Op.CALL)
    origins_of = {i: [origin for address in accessed(i) for origin in origins(address)] for i in accesses}
    tags, sealed = Tags(module), _sealed_globals(module, origins_of.values())
    for instruction in instructions:
        if instruction.metadata:
            instruction.metadata = {key: node for key, node in instruction.metadata.items() if key in _KEPT}
        if sources := origins_of.get(instruction):
            tag = tags.sealed if sealed.issuperset(sources) else _tag_of(sources, tags)
            instruction.metadata = {**instruction.metadata, "!tbaa": tag}


def _tag_of(sources: list[Value], tags: Tags) -> str:
    if all(isinstance(origin, Symbol) or is_local(origin) for origin in sources):
        return tags.own
    return tags.cells if all(Purpose.of(origin).role is Role.CELLS for origin in sources) else tags.data


def _sealed_globals(module: Module, origins_of_accesses: Iterable[list[Value]]) -> set[Value]:
    """The globals that no pointer can reach, so that `p[i] = 0` need not make LLVM load `width` again.

    Every access to one must get their tag. So a global is left out if any access may be to it or to something else, as
    a copy's is.
    """
    if module.other:  # an alias would be a second name
        return set()
    sealed: set[Value] = {variable.symbol for variable in module.globals.values()}
    sealed -= escaped(module)
    for sources in map(set, origins_of_accesses):
        if len(sources) > 1:
            sealed -= sources
    return sealed
