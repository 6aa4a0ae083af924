"""`rsbuild.load`: finds a script, builds it, and makes an instance of it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from rsbuild.api import cache
from rsbuild.api.connecting import new_instance
from rsbuild.api.errors import ArgumentError
from rsbuild.api.script import Script
from rsbuild.api.twins import lacks_signs, with_signs
from rsbuild.bindings.c.interface import functions
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.allocations import ScriptCode
from rsbuild.frontend.locate import ScriptInput
from rsbuild.model.configuration import Configuration, manifest_path
from rsbuild.model.flavor import FLAVORS, find_flavor
from rsbuild.model.manifest import read_manifest
from rsbuild.model.options import Options
from rsbuild.model.script import ScriptInfo
from rsbuild.model.source_options import SourceOptions
from rsbuild.model.target import Target
from rsbuild.toolchain.target_files import bundled_targets, default_target, find_target

StrPath: TypeAlias = str | os.PathLike[str]


def load(
    source: StrPath | ScriptInput,
    target: str | Target | None = None,
    *,
    flavor: str = "standalone",
    vectorize: bool = True,
    runtime: StrPath | None = None,
    library: StrPath | None = None,
    threads: int = 0,
    native: bool = False,
    guard: str = "end",
    options: Options | None = None,
    input: str = "any",
    api: int | None = None,
    kernel_order: str | None = None,
    include: StrPath | Sequence[StrPath] = (),
    defines: str | Sequence[str] | Mapping[str, object] = (),
    relaxed: bool = False,
) -> Script:
    """Makes an instance of a script. `host` runs in this process, and any other target under emulation.

    The default `target` is `host` on Linux, and `arm64` elsewhere.
    `source` is a .rs, .fs, .cl, .bc, .ll or *BitCode.java file, or a folder with one script.
    `library` is one that is already built from it, of either flavour, to run in place of a fresh build.
    `native` runs an Android target in this process too, if the processor has its instructions.
    `guard` says whether each array's `end` or `start` touches unmapped memory under emulation.
    `input` and those after it are as the build's variables of those names.
    """
    target = target if isinstance(target, Target) else find_target(default_target() if target is None else target)
    if not find_flavor(flavor).runs_in_python:
        raise ArgumentError(f"Python cannot call flavor {flavor}", "flavor standalone runs the same code")
    if guard not in ("start", "end"):
        raise ArgumentError(f"guard must be 'start' or 'end', not {guard!r}")
    if not isinstance(source, ScriptInput):
        folders = [include] if isinstance(include, str | os.PathLike) else include
        choices = SourceOptions(api, kernel_order, _macros(defines), relaxed)
        source = ScriptInput(Path(source), input, choices, tuple(map(Path, folders)))
    if library:
        built = Path(library)
        info, code = cache.script_info(source, target)
        if not built.is_file():
            raise InputError("there is no such library", place=built)
        runtime_library = _runtime_library_of(built)
        if not runtime_library:
            _check_order(built, info)
    else:
        config = Configuration(
            target, find_flavor(flavor), options or Options(vectorize=vectorize), Path(runtime) if runtime else None
        )
        built, info = cache.built_library(source, config)
        code = cache.module_of(built)
        runtime_library = config.flavor.for_language(info.language).runtime_library
    instance = new_instance(built, info, target, runtime_library, native=native, guard=guard)
    if lacks_signs(info):
        info = with_signs(info, twin_of(source, info))
    script = Script(instance, ScriptCode.from_file(info, code), target, built)
    script.use_threads(threads)
    return script


def _macros(defines: str | Sequence[str] | Mapping[str, object]) -> tuple[str, ...]:
    if isinstance(defines, Mapping):
        return tuple(name if value is None else f"{name}={value}" for name, value in defines.items())
    return (defines,) if isinstance(defines, str) else tuple(defines)


def twin_of(source: ScriptInput, info: ScriptInfo) -> ScriptInfo | None:
    """The 32-bit module of a 64-bit script, if there is one. Its kernels' signatures have lost less."""
    if info.bits == 32 or not source.has(32):
        return None
    return cache.script_info(source, next(target for target in bundled_targets() if target.bits == 32))[0]


def target_of(library: Path) -> Target:
    """The Android target that can run a library."""
    from rsbuild.api.machines.emulation.processors import PROCESSORS
    from rsbuild.api.machines.image import read_image

    machine = read_image(library).library.header.e_machine
    for abi, processor in PROCESSORS.items():
        if processor.machine == machine:
            return find_target(abi)
    raise InputError(f"this library is for {machine}, which is none of Android's ABIs", place=library)


def _check_order(library: Path, info: ScriptInfo) -> None:
    """A standalone library is called by slot, and the same source can number its kernels in two ways."""
    if manifest_path(library).is_file():
        built, ours = read_manifest(library).exports or [], [function.name for function in functions(info)]
        if built != ours and sorted(built) == sorted(ours):
            raise InputError(
                "this library has its kernels in another order", "give the kernel order of its build", library
            )


def _runtime_library_of(library: Path) -> str:
    """Empty for a library that embeds its runtime. Any other lists its slots in `.rs.info`."""
    from rsbuild.check.files import read_file

    found = read_file(library).library
    if found is None or found.script_text is None:
        return ""
    runtimes = [flavor.runtime_library for flavor in FLAVORS.values() if flavor.runtime_library]
    return next((name for name in runtimes if name in found.needed), runtimes[0])
