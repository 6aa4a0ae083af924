"""The flavours of library. All that differs between them is declared here."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from rsbuild.errors import InputError
from rsbuild.wording import suggestion

if TYPE_CHECKING:
    from rsbuild.model.script import ScriptInfo
    from rsbuild.model.target import Target


class Bindings(Protocol):
    """A module under `rsbuild.bindings`, which knows how a flavour's callers reach a script."""

    def exports(self, info: ScriptInfo) -> list[str]: ...

    # Only a flavour that embeds the runtime needs these two.
    def glue_object(self, info: ScriptInfo, target: Target) -> bytes: ...
    def compile_runtime(self, target: Target, out: Path) -> None: ...


@dataclass(frozen=True)
class Flavor:
    name: str
    description: str
    library_pattern: str  # with {} for the script's name
    bindings_module: str  # imported only by the steps that need it
    languages: tuple[str, ...]
    companions: tuple[str, ...] = ()  # the files that are built with each library, by their roles in build/steps.py
    runtime_library: str = ""  # the shared library that provides the runtime; without one, each library embeds it
    android_libraries: tuple[str, ...] = ()  # what it needs from Android besides libm and libc

    @property
    def embeds_runtime(self) -> bool:
        return not self.runtime_library

    @property
    def bindings(self) -> Bindings:
        return cast(Bindings, importlib.import_module(self.bindings_module))

    def library_name(self, script: str) -> str:
        return self.library_pattern.format(script)

    def needed_libraries(self, target: Target) -> list[str]:
        """Those that the sysroot has a stub for. The host's own libm and libc need none."""
        system = (*self.android_libraries, "libm.so", "libc.so") if target.is_android else ()
        return [*filter(None, [self.runtime_library]), *system]

    def for_language(self, language: str) -> Flavor:
        """This flavour, or else the first that has the language. That is why OpenCL modules are always standalone."""
        return next(flavor for flavor in (self, *FLAVORS.values()) if language in flavor.languages)


FLAVORS: dict[str, Flavor] = {}


def _declare(flavor: Flavor) -> Flavor:
    return FLAVORS.setdefault(flavor.name, flavor)


SUPPORT = _declare(
    Flavor(
        "support",
        "for libRSSupport.so",
        library_pattern="librs.{}.so",
        bindings_module="rsbuild.bindings.support",
        languages=("renderscript",),
        runtime_library="libRSSupport.so",
    )
)
STANDALONE = _declare(
    Flavor(
        "standalone",
        "with a C header, for libc and libm alone",
        library_pattern="lib{}.so",
        bindings_module="rsbuild.bindings.c.standalone",
        languages=("renderscript", "opencl"),
        companions=("header",),
        android_libraries=("liblog.so",),
    )
)


def find_flavor(name: str | Flavor) -> Flavor:
    if isinstance(name, Flavor):
        return name
    if name not in FLAVORS:
        raise InputError(f"unknown flavor {name!r}", suggestion(name, FLAVORS))
    return FLAVORS[name]
