"""The flavours of library. All that differs between them is declared here."""

from __future__ import annotations

import importlib
from dataclasses import dataclass, replace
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

    # These are for flavours that run on rsbuild's own runtime.
    def glue_object(self, info: ScriptInfo, target: Target) -> bytes: ...
    def compile_runtime(self, target: Target, out: Path) -> None: ...
    def runtime_exports(self, target: Target) -> list[str]: ...  # if that is a library of its own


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
    ships_runtime: bool = False  # the build makes the runtime library too
    runtime_needs: tuple[str, ...] = ()  # what that library needs from Android besides libm and libc
    runs_in_python: bool = True  # whether `rsbuild.load`, `run` and `verify` can call it

    @property
    def embeds_runtime(self) -> bool:
        return not self.runtime_library

    @property
    def has_glue(self) -> bool:
        """Whether its scripts run on rsbuild's own runtime, which needs tables that describe them."""
        return self.embeds_runtime or self.ships_runtime

    def of_its_runtime(self) -> Flavor:
        """How the runtime library itself is linked."""
        return replace(self, runtime_library="", android_libraries=self.runtime_needs)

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
JAVA = _declare(
    Flavor(
        "java",
        "for apps that call RenderScript from Java or Kotlin, with the API and the runtime",
        library_pattern="librsbuild.{}.so",
        bindings_module="rsbuild.bindings.java.libraries",
        languages=("renderscript",),
        runtime_library="librsbuild.so",
        ships_runtime=True,
        runtime_needs=("libjnigraphics.so", "libandroid.so", "liblog.so"),
        runs_in_python=False,
    )
)
PYTHON_FLAVORS = tuple(name for name, flavor in FLAVORS.items() if flavor.runs_in_python)


def find_flavor(name: str | Flavor) -> Flavor:
    if isinstance(name, Flavor):
        return name
    if name not in FLAVORS:
        raise InputError(f"unknown flavor {name!r}", suggestion(name, FLAVORS))
    return FLAVORS[name]
