"""Holds a library's exports to what its build, its bitcode or its own `.rs.info` promises."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rsbuild.check.elf.library import Library
from rsbuild.check.elf.symbols import DynamicSymbol
from rsbuild.check.slots import BadInfo, Slots, parse_slots, slots_of
from rsbuild.check.subject import LibraryFile
from rsbuild.check.violation import Violation
from rsbuild.model.abi.objects import handle_size
from rsbuild.model.script import ScriptInfo

_UNDEFINED_ROOT_SIGNATURES = (0, 0x1F)  # of the dummy root, and of the one that old bitcode implies
_GLOBAL_TABLES = tuple(f".rs.global_{table}" for table in ("entries", "names", "addresses", "sizes", "properties"))
# What GNU linkers export from every library unless a version script stops them.
_LINKER_SYMBOLS = frozenset(("_edata", "_end", "__end__", "__bss_start", "__bss_start__", "__bss_end__", "_bss_end__"))
_JAVA_SCRIPT = re.compile(r"librsbuild\..+\.so")
_JAVA_SCRIPT_EXPORT = "JNI_OnLoad"
_UNWINDER = "_Unwind_Resume"
_CXX_RUNTIMES = ("libc++_shared.so", "libgnustl_shared.so", "libstlport_shared.so")


@dataclass(frozen=True)
class Promise:
    type: str = ""  # empty or 0: anything will do
    size: int = 0
    required: bool = True


def check_visibility(subject: LibraryFile, library: Library, info: ScriptInfo | None) -> Iterator[Violation]:
    promises: dict[str, Promise] | None = None
    if subject.is_script and library.script_text is None:
        yield Violation("export-missing", "is named like a script library, but does not export", (".rs.info",))
        return
    if library.script_text is not None:
        try:
            slots = parse_slots(library.script_text)
        except BadInfo as error:
            yield Violation("script-info", f"its .rs.info cannot be read: {error}")
            return
        promises = _promises_of_slots(slots, library.header.bits)
        if info:
            promises = _promises_of_bitcode(info)
            if diff := differences(slots_of(info).lines(), slots.lines()):
                yield Violation("script-info", "its .rs.info (+) differs from its bitcode (-)", diff=diff)
    if subject.promised is not None:
        known = promises or {}
        required = {name: promise for name, promise in known.items() if promise.required}
        promises = required | {name: replace(known.get(name, Promise()), required=True) for name in subject.promised}
    elif promises is None and _JAVA_SCRIPT.fullmatch(subject.name):
        promises = {_JAVA_SCRIPT_EXPORT: Promise("FUNC")}
    if promises is not None:
        yield from _compare(library, promises)
        yield from _leaks(library.exports.keys() - promises.keys(), is_ours=subject.promised is not None)


def check_unwinder(name: str, library: Library) -> Iterator[Violation]:
    """A shared C++ runtime is the one library that is meant to offer it."""
    if name not in _CXX_RUNTIMES and library.symbols.exports(_UNWINDER):
        yield Violation("export-unwinder", "exports its own copy of the unwinder", (_UNWINDER,))


def differences(old: list[str], new: list[str]) -> tuple[str, ...]:
    common = set(old) & set(new)
    return tuple(f"{sign} {line}" for sign, lines in (("-", old), ("+", new)) for line in lines if line not in common)


def _common_promises() -> dict[str, Promise]:
    tables = dict.fromkeys(_GLOBAL_TABLES, Promise("OBJECT", required=False))
    return {".rs.info": Promise("OBJECT"), "root": Promise("FUNC", required=False)} | tables


def _promises_of_slots(slots: Slots, bits: int) -> dict[str, Promise]:
    promises = _common_promises() | dict.fromkeys(("init", ".rs.dtor"), Promise("FUNC", required=False))
    objects = set(slots.objects)
    for number, name in enumerate(slots.variables):
        promises[name] = Promise("OBJECT", handle_size(bits) if number in objects else 0)
    for name, signature in slots.kernels:
        optional = name == "root" and signature in _UNDEFINED_ROOT_SIGNATURES
        promises[f"{name}.expand"] = Promise("FUNC", required=not optional)
    functions = [*slots.invokables, *(name for _, names in slots.reductions for name in names)]
    return promises | dict.fromkeys(functions, Promise("FUNC"))


def _promises_of_bitcode(info: ScriptInfo) -> dict[str, Promise]:
    variables = {variable.name: Promise("OBJECT", variable.type.size) for variable in info.variables}
    return _common_promises() | variables | dict.fromkeys(info.exported_functions(), Promise("FUNC"))


def _compare(library: Library, promises: dict[str, Promise]) -> Iterator[Violation]:
    defined = {symbol.name: symbol for symbol in library.symbols if symbol.defined} | library.exports
    if missing := sorted(name for name, promise in promises.items() if promise.required and name not in defined):
        yield Violation("export-missing", "does not export what it promises", tuple(missing))
    for name in sorted(promises.keys() & defined.keys()):
        yield from _compare_symbol(defined[name], promises[name])


def _leaks(extra: set[str], is_ours: bool) -> Iterator[Violation]:
    """The SDK hides nothing, so its libraries also export the linker's symbols and the compiler's helpers."""
    if leaked := extra if is_ours else extra - _LINKER_SYMBOLS:
        only_helpers = not is_ours and all(name.startswith("__") for name in leaked)
        yield Violation(
            "export-leaked", "exports more than it promises", tuple(sorted(leaked)), certain=not only_helpers
        )


def _compare_symbol(symbol: DynamicSymbol, promise: Promise) -> Iterator[Violation]:
    for aspect, actual, expected in (
        ("type", symbol.type, promise.type),
        ("size", symbol.size, promise.size),
        ("binding", symbol.binding, "GLOBAL"),
        ("visibility", symbol.visibility, "DEFAULT"),
    ):
        if expected and actual != expected:
            yield Violation(f"export-{aspect}", f"an export has {aspect} {actual}, not {expected}", (symbol.name,))
