"""Chains the steps, for every script and every target."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from SCons.Node import Node
from SCons.Node.FS import File

from rsbuild.bindings.c.names import yielding_scripts
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import script_name
from rsbuild.frontend.discovery import WORD_SIZES, find_scripts, is_opencl
from rsbuild.scons.builders import Steps
from rsbuild.scons.settings import Settings


def declare_libraries(settings: Settings, sources: Sequence[Node]) -> list[File]:
    """Returns the checked libraries. Asking for one builds its manifest and its header too."""
    chosen = [Steps(settings, config) for config in settings.configurations]
    standalone = [Steps(settings, dataclasses.replace(c, flavor="standalone")) for c in settings.configurations]
    libraries = []
    scripts = _scripts(settings, sources)
    opencl = {name for name, files in scripts.items() if _is_opencl(next(iter(files.values())))}
    yielding = yielding_scripts(scripts if chosen[0].config.standalone else opencl)
    for name, files in scripts.items():
        modules: dict[int, list[File]] = {}
        first = next(iter(files.values()))
        for file in files.values():
            file.attributes.versions = files
        for steps in standalone if name in opencl else chosen:
            bits = steps.config.target.bits
            if bits not in modules:
                source = files.get(bits, first)  # the info step explains what is missing
                modules[bits] = steps.internalize(steps.expand(steps.info([source], yields_prefix=name in yielding)))
            library = steps.check(steps.link(steps.compile(modules[bits])))[0]
            if steps.config.standalone:
                # One header serves every target. 32-bit bitcode tells more about vector types.
                record = steps.info([files[min(files)]], bits=min(files), yields_prefix=name in yielding)
                settings.env.Requires(library, steps.header(record))
            libraries.append(library)
    return libraries


def _is_opencl(source: File) -> bool:
    return not source.has_builder() and is_opencl(Path(source.get_abspath()))


def _scripts(settings: Settings, sources: Sequence[Node]) -> dict[str, dict[int, File]]:
    """Each script's file for each word size that it has."""
    scripts: defaultdict[str, dict[int, File]] = defaultdict(dict)
    for source in sources:
        for name, files in _search(settings, source).items():
            for bits, file in files.items():
                first = scripts[name].setdefault(bits, file)
                if first is not file and (file.has_builder() or first.get_contents() != file.get_contents()):
                    raise InputError(f"two different {bits}-bit scripts are named {name!r}:\n    {first}\n    {file}")
    return scripts


def _search(settings: Settings, source: Node) -> dict[str, dict[int, File]]:
    if source.has_explicit_builder():
        # It may not exist yet, so only llvm-rs-cc's folder names can tell its word size.
        sizes = [bits for bits in WORD_SIZES if source.dir.name == f"bc{bits}"] or WORD_SIZES
        return {script_name(Path(source.name)): dict.fromkeys(sizes, settings.env.fs.File(source))}
    path = Path(source.srcnode().get_abspath())
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    found = find_scripts(shown, skip=[settings.folder.memo.parent])
    return {
        name: {bits: settings.env.fs.File(str(file.absolute())) for bits, file in files.items()}
        for name, files in found.items()
    }
