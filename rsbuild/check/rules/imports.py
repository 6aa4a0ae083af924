"""Resolves a library's imports as the loader would, in its package and then in the platform."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from rsbuild.check.android import platform
from rsbuild.check.android.abis import Abi
from rsbuild.check.elf.library import Library
from rsbuild.check.elf.symbols import DynamicSymbol
from rsbuild.check.rules.catalog import Sdk
from rsbuild.check.violation import Violation

_ANY_RUNTIME = "rsScriptForEach"  # exported by every release of the runtime
_REDUCING_RUNTIME = "rsScriptReduce"  # and by those that read the line exportReduceCount


@dataclass
class _Scope:
    """The libraries that one library's lookups search."""

    shipped: list[Library] = field(default_factory=list)
    system: list[dict[str, int]] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)


def check_imports(
    library: Library, abi: Abi, sdk: Sdk, shipped: Mapping[str, Library | None], assume_runtime: bool
) -> Iterator[Violation]:
    """`shipped` holds the package's libraries for this ABI, with None for one that cannot be read."""
    for entry in library.needed:
        name = _base_name(entry)
        if name != entry:
            yield Violation("needed-path", f"needs the path {entry}")
        if name not in shipped and not (assume_runtime and name == platform.RUNTIME):
            yield from _system_library(name, sdk)
    yield from _resolve(library, _scope(library, abi, shipped), abi, sdk)
    yield from _runtime_format(library, shipped.get(platform.RUNTIME))


def _base_name(entry: str) -> str:
    return re.split(r"[/\\]", entry)[-1]


def _system_library(name: str, sdk: Sdk) -> Iterator[Violation]:
    level = platform.PUBLIC_LIBRARIES.get(name)
    if level is not None and level <= sdk.minimum:
        return
    if name in platform.EXEMPT_LIBRARIES:
        yield Violation("needed-private", f"needs {name}, which is private to the system")
    elif level is not None:
        yield Violation("needed-missing", f"needs {name}, which appeared in API {level}; the minimum is {sdk.minimum}")
    else:
        yield Violation("needed-missing", f"needs {name}, which is neither shipped with it nor a public system library")


def _scope(library: Library, abi: Abi, shipped: Mapping[str, Library | None]) -> _Scope:
    known = dict(platform.symbol_levels(abi.architecture))
    if not (library.slots and library.slots.has_reduce_line):
        known.pop(platform.RUNTIME, None)  # all that is listed is what today's runtime offers to scripts
    scope = _Scope()
    queue = [_base_name(entry) for entry in library.needed]
    seen = set()
    for name in queue:
        if name in seen:
            continue
        seen.add(name)
        if found := shipped.get(name):
            scope.shipped.append(found)
            queue += map(_base_name, found.needed)
            continue
        if name in known and name not in shipped:
            scope.system.append(known[name])
        else:
            scope.unknown.append(name)
        queue += platform.DEPENDENCIES.get(name, ("libc.so",))
    return scope


def _level(symbol: DynamicSymbol, scope: _Scope) -> int | None:
    """The API level from which the import resolves, if it does."""
    if any(symbol.name in library.exports for library in scope.shipped):
        return 0
    levels = [table[symbol.name] for table in scope.system if symbol.name in table]
    return min(levels, default=None)


def _resolve(library: Library, scope: _Scope, abi: Abi, sdk: Sdk) -> Iterator[Violation]:
    faults: dict[tuple[str, str], list[str]] = defaultdict(list)
    for symbol in library.imports:
        level = _level(symbol, scope)
        version_level = platform.VERSION_LEVELS.get(symbol.version, 0)
        if level is None:
            faults[_unresolved(symbol.name, scope, abi)].append(symbol.name)
        elif level > sdk.minimum >= version_level and symbol.name in platform.private_symbols(abi.architecture):
            faults["import-private", "imports what the platform exports but does not promise"].append(symbol.name)
        elif (needed := max(level, version_level)) > sdk.minimum:
            fact = f"imports what appeared in API {needed}, while the minimum is {sdk.minimum}"
            faults["import-missing", fact].append(symbol.name)
    for (rule, fact), names in sorted(faults.items()):
        yield Violation(rule, fact, tuple(sorted(names)))


def _unresolved(name: str, scope: _Scope, abi: Abi) -> tuple[str, str]:
    if scope.unknown:
        return (
            "import-unknown",
            f"has imports that may come from {', '.join(scope.unknown)}, whose symbols are not known",
        )
    for owner, table in platform.symbol_levels(abi.architecture).items():
        if name in table:
            return "import-missing", f"imports from {owner} without naming it in DT_NEEDED"
    return "import-missing", "imports what none of its libraries defines"


def _runtime_format(library: Library, runtime: Library | None) -> Iterator[Violation]:
    if library.slots is None:
        return
    has_line = library.slots.has_reduce_line
    if runtime is None or _ANY_RUNTIME not in runtime.exports:
        if not has_line:
            fact = "its .rs.info lacks exportReduceCount, which today's runtime demands"
            yield Violation("script-runtime", fact, certain=False)
    elif has_line != (_REDUCING_RUNTIME in runtime.exports):
        verbs = ("has", "rejects") if has_line else ("lacks", "demands")
        yield Violation(
            "script-runtime", "its .rs.info {} exportReduceCount, which the runtime beside it {}".format(*verbs)
        )
