"""Puts a built library on a machine, and finds the runtime's entry points and the script's table there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rsbuild.api import cache
from rsbuild.api.instance import Instance
from rsbuild.api.machines.machine import Machine
from rsbuild.api.machines.native import NativeMachine
from rsbuild.bindings.c.interface import functions
from rsbuild.bindings.c.tables import ENTRY_POINTS, INTERFACE_VERSION, Table, script_table
from rsbuild.errors import InputError
from rsbuild.model.script import ScriptInfo
from rsbuild.model.target import Target
from rsbuild.toolchain.target_files import find_target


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
