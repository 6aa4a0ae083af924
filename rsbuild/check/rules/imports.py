"""Resolves a library's imports as the loader would, in its app and then in the platform."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from rsbuild.check.android import platform
from rsbuild.check.android.abis import Abi
from rsbuild.check.elf.library import Library
from rsbuild.check.elf.symbols import DynamicSymbol
from rsbuild.check.rules.catalog import Sdk
from rsbuild.check.rules.lookup import Scope, base_name, reachable, scope_of
from rsbuild.check.subject import Surroundings
from rsbuild.check.violation import Violation

_GROUP_LOOKUP_API = 23  # older loaders search only the libraries that DT_NEEDED itself names
_ALWAYS = 0  # the API level of what the app ships


def check_imports(name: str, library: Library, abi: Abi, sdk: Sdk, around: Surroundings) -> Iterator[Violation]:
    resolver = _Resolver(name, library, abi, sdk, around)
    symbols: dict[Violation, list[str]] = defaultdict(list)
    for symbol in library.imports:
        if violation := resolver.judge(symbol):
            symbols[violation].append(symbol.name)
    for violation in sorted(symbols, key=lambda violation: violation.fact):
        yield replace(violation, symbols=tuple(sorted(symbols[violation])))


@dataclass
class _Resolver:
    name: str
    library: Library
    abi: Abi
    sdk: Sdk
    around: Surroundings

    def judge(self, symbol: DynamicSymbol) -> Violation | None:
        searched = self._whole if self.sdk.minimum >= _GROUP_LOOKUP_API else self._direct
        level = self._level(symbol, searched)
        if level is None:
            return self._unresolved(symbol, searched)
        if level <= self.sdk.minimum:
            return None
        if searched.has_gap and not symbol.version:
            return None  # the absent library may define it, as C++ runtimes do with the unwinder
        if self._came_with_its_library(symbol, level):
            return None  # that the library is too new has a finding of its own
        if any(self._is_exported_early(symbol, library) for library in searched.system):
            return Violation("import-private", "imports what the platform exports but does not promise")
        if level == platform.NEVER:  # a private symbol, which only its version keeps from older devices
            level = platform.version_level(symbol.version, "libc.so")
        fact = f"imports what appeared in API {level}, while the minimum is {self.sdk.minimum}"
        return Violation("import-missing", fact)

    @cached_property
    def _direct(self) -> Scope:
        return scope_of(map(base_name, self.library.needed), self.library, self.abi, self.around)

    @cached_property
    def _whole(self) -> Scope:
        return scope_of(reachable(self.library.needed, self.around), self.library, self.abi, self.around)

    @cached_property
    def _of_users(self) -> Scope:
        """The libraries that are loaded together with this one, when another that needs it is opened."""
        groups = (reachable([name], self.around) for name in self.around.shipped)
        names = {name for group in groups if self.name in group for name in group}
        return scope_of(names, self.library, self.abi, self.around)

    def _level(self, symbol: DynamicSymbol, scope: Scope) -> int | None:
        """The API level from which the import resolves, if it does."""
        if any(library.defines(symbol.name, symbol.version) for library in scope.shipped):
            return _ALWAYS
        architecture = self.abi.architecture
        levels = (platform.level_of(symbol.name, symbol.version, library, architecture) for library in scope.system)
        return min((level for level in levels if level is not None), default=None)

    def _came_with_its_library(self, symbol: DynamicSymbol, level: int) -> bool:
        tables = platform.symbol_levels(self.abi.architecture)
        as_new = (name for name in self.library.needed if platform.NDK_LIBRARIES.get(name) == level)
        return any(symbol.name in tables[name] for name in as_new)

    def _is_exported_early(self, symbol: DynamicSymbol, library: str) -> bool:
        is_private = symbol.name in platform.private_symbols(self.abi.architecture)[library]
        return is_private and platform.version_level(symbol.version, library) <= self.sdk.minimum

    def _unresolved(self, symbol: DynamicSymbol, searched: Scope) -> Violation | None:
        if searched.has_gap:
            return None
        if searched.opaque:
            fact = f"has imports that may come from {', '.join(searched.opaque)}, whose symbols are not known"
            return Violation("import-unknown", fact)
        if symbol.version and self._is_defined_somehow(symbol.name, searched):
            return Violation("import-missing", f"imports with the version {symbol.version}, which the definition lacks")
        if self._level(symbol, self._whole) is not None:
            fact = "imports through a dependency's dependency, where loaders before API 23 do not look"
            return Violation("import-missing", fact)
        if self._level(symbol, self._of_users) is not None:
            fact = "imports what only a library that needs it brings along"
            return Violation("import-missing", fact, certain=self.sdk.minimum < _GROUP_LOOKUP_API)
        for owner, table in platform.symbol_levels(self.abi.architecture).items():
            if symbol.name in table:
                return Violation("import-missing", f"imports from {owner} without naming it in DT_NEEDED")
        return Violation("import-missing", "imports what none of its libraries defines")

    def _is_defined_somehow(self, name: str, scope: Scope) -> bool:
        tables = platform.symbol_levels(self.abi.architecture)
        in_system = any(name in tables[library] for library in scope.system)
        return in_system or any(name in library.exports for library in scope.shipped)
