"""`rsbuild.load`: finds a script's bitcode, builds it, and puts the library on a machine."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from rsbuild.api import cache
from rsbuild.api.errors import ArgumentError
from rsbuild.api.instance import Instance
from rsbuild.api.machines.machine import Machine
from rsbuild.api.machines.native import NativeMachine
from rsbuild.api.script import Script
from rsbuild.api.twins import lacks_signs, with_signs
from rsbuild.bindings.c.interface import functions
from rsbuild.bindings.c.tables import ENTRY_POINTS, INTERFACE_VERSION, Table, script_table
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


def new_instance(
    built: Path,
    info: ScriptInfo,
    target: Target,
    runtime_library: str = "",
    *,
    native: bool = False,
    guard: str = "end",
) -> Instance:
    """Puts a library on a machine of its own."""
    machine = _native_machine(target) if native or not target.is_android else _emulator(target, guard)
    if runtime_library:
        connection = _connect_through(runtime_library, machine, built, info, target)
    else:
        connection = _connect_directly(machine, built, info)
    return Instance(machine, *connection, info.name)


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


def _native_machine(target: Target) -> Machine:
    host = find_target("host")
    needed = {feature for feature in target.features.split(",") if feature.startswith("+") and "reserve" not in feature}
    if target.runtime_folder != host.runtime_folder or not needed <= set(host.features.split(",")):
        raise InputError(f"this machine's processor cannot run target {target.name}")
    machine = NativeMachine(android=target.is_android)
    if target.is_android:
        for name in ("libc.so", "libm.so"):  # the functions themselves are found in this process
            machine.load_runtime(cache.system_library(name, host, []))
        machine.load_runtime(cache.system_library("liblog.so", host, ["__android_log_print"]))
    return machine


def _emulator(target: Target, guard: str) -> Machine:
    from rsbuild.api.machines.emulation.emulator import Emulator

    emulator = Emulator(target)
    emulator.mirrors.guard = guard
    return emulator


def _require(lookup: Callable[[str], int], name: str, library: Path) -> int:
    if not (address := lookup(name)):
        raise InputError(f"this library does not export {name}", "was it built from this script?", library)
    return address


def _connect_directly(machine: Machine, library: Path, info: ScriptInfo) -> tuple[dict[str, int], int]:
    lookup = machine.load(library)
    yielded = replace(info, yields_prefix=True)  # as in a build that had a script with a similar name
    info = yielded if lookup(functions(yielded)[0].name) else info
    *_others, interface = (_require(lookup, function.name, library) for function in functions(info))
    version, table, *entries = machine.read_words(machine.call(interface, []), 2 + len(ENTRY_POINTS))
    if version != INTERFACE_VERSION:
        raise InputError("another version of rsbuild built this library", "build it again", library)
    return dict(zip(ENTRY_POINTS, entries, strict=True)), table


def _connect_through(
    runtime_library: str, machine: Machine, library: Path, info: ScriptInfo, target: Target
) -> tuple[dict[str, int], int]:
    """Does at run time what the glue of a standalone library does at link time."""
    target = find_target("host") if isinstance(machine, NativeMachine) else target
    runtime = machine.load_runtime(cache.system_library(runtime_library, target, ["_Z*", "rsbuild_*"]))
    lookup = machine.load(library)

    def address(word: int | str | bytes | Table) -> int:
        if isinstance(word, int):
            return word
        if isinstance(word, str):
            return _require(lookup, word, library)
        if isinstance(word, bytes):
            return machine.place(word + b"\0", lasting=True)
        return machine.place(machine.words([address(entry) for entry in word]), lasting=True)

    return {entry: runtime(f"rsbuild_{entry}") for entry in ENTRY_POINTS}, address(script_table(info))
