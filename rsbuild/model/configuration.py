"""What a library is built for and with, and the names of the files that this implies."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rsbuild.errors import InputError
from rsbuild.model.flavor import SUPPORT, Flavor, find_flavor
from rsbuild.model.options import Options
from rsbuild.model.target import Target

_RUNTIME_FOLDERS = ("arm", "arm64", "x86", "x86_64")


def unstripped_path(library: Path) -> Path:
    return library.with_name(f"{library.name}.debug")


def manifest_path(library: Path) -> Path:
    return library.with_suffix(".json")


def is_installable(library: str) -> bool:
    """Whether Android's installer extracts a library of this name."""
    return bool(re.fullmatch(r"lib[A-Za-z0-9+,.=_-]*\.so", library))


@dataclass(frozen=True)
class RuntimeFiles:
    """The files of a `runtime=` folder that exist and that bear on one target and flavour."""

    core: Path | None = None
    relaxed_core: Path | None = None  # the variant for a vector unit that flushes subnormals
    library: Path | None = None  # the flavour's runtime library
    compiler_rt: Path | None = None


@dataclass(frozen=True)
class Configuration:
    """All that shapes a library, apart from its script and the tools."""

    target: Target
    flavor: Flavor = SUPPORT
    options: Options = field(default_factory=Options)
    runtime: Path | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "flavor", find_flavor(self.flavor))  # it may be given by name
        if self.runtime:
            if not self.runtime.is_dir():
                raise InputError("there is no such folder", "runtime= names one like renderscript/lib", self.runtime)
            if not any((self.runtime / folder).is_dir() for folder in (*_RUNTIME_FOLDERS, self.target.runtime_folder)):
                deeper = [*self.runtime.glob("lib/arm"), *self.runtime.glob("*/lib/arm")]
                note = f"did you mean {deeper[0].parent}?" if deeper else "runtime= names one like renderscript/lib"
                raise InputError(f"this folder has none of {', '.join(_RUNTIME_FOLDERS)}", note, self.runtime)

    @cached_property
    def runtime_files(self) -> RuntimeFiles:
        def present(name: str, wanted: bool = True) -> Path | None:
            path = self.runtime / self.target.runtime_folder / name if self.runtime and wanted else None
            return path if path and path.is_file() else None

        return RuntimeFiles(
            core=present("libclcore.bc"),
            relaxed_core=present(self.target.core_library, self.target.core_library != "libclcore.bc"),
            library=present(self.flavor.runtime_library, not self.flavor.embeds_runtime),
            compiler_rt=present("libcompiler_rt.a"),
        )
