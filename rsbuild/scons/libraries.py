"""Chains the steps, for every script and every target."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from SCons.Node import Node
from SCons.Node.FS import File

from rsbuild.bindings.c.names import yielding_scripts
from rsbuild.build.driver import flavor_for
from rsbuild.build.graph import Subject
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import script_name
from rsbuild.frontend.discovery import WORD_SIZES, find_scripts
from rsbuild.frontend.kinds import is_source
from rsbuild.model.configuration import Configuration
from rsbuild.scons.builders import SconsDriver
from rsbuild.scons.reading import path_of
from rsbuild.scons.settings import Settings
from rsbuild.scons.structs import guard_structs


def declare_libraries(settings: Settings, sources: Sequence[Node]) -> list[File]:
    """Returns the checked libraries. Asking for one builds its manifest and its header too."""
    driver, libraries = SconsDriver(settings), []
    scripts = _scripts(settings, sources)
    yielding = yielding_scripts(scripts)
    for name, files in scripts.items():
        for file in files.values():
            file.attributes.versions = files
        first = next(iter(files.values()))
        configurations = settings.configurations
        if not first.has_builder() or is_source(Path(first.name)):
            flavor = flavor_for(Path(first.get_abspath()), configurations[0].flavor)
            configurations = settings.with_flavor(flavor)
        libraries += _declare_script(settings, driver, name, files, configurations, name in yielding)
    guard_structs(settings, libraries)
    return libraries


def _declare_script(
    settings: Settings,
    driver: SconsDriver,
    name: str,
    files: dict[int, File],
    configurations: list[Configuration],
    yields_prefix: bool,
) -> list[File]:
    context = replace(settings.context, bitcode=getattr(files[min(files)].attributes, "bitcode", ()))

    def subject_and_source(config: Configuration, bits: int) -> tuple[Subject, File]:
        source = files.get(bits, next(iter(files.values())))  # the info step explains what is missing
        return Subject(name, path_of(source), bits, config, yields_prefix, context), source

    libraries = [driver.file("library", *subject_and_source(c, c.target.bits)) for c in configurations]
    sizes = {config.target.bits for config in configurations}
    # One header serves every target. 32-bit bitcode tells more about vector types.
    narrowest, source = subject_and_source(configurations[0], min(files))
    for role in narrowest.config.flavor.companions:
        settings.env.Requires(libraries, driver.file(role, narrowest, source))
        sizes.add(narrowest.bits)
    comparison = cache(partial(driver.comparison, narrowest, files))
    if len(sizes) > 1:
        settings.env.Requires(libraries, comparison())
    for library in libraries:
        library.attributes.comparison = comparison  # jniLibs always needs it, as it may hold the other word size
    return libraries


def _scripts(settings: Settings, sources: Sequence[Node]) -> dict[str, dict[int, File]]:
    """Each script's file for each word size that it has. Source wins, and keeps its bitcode in `attributes.bitcode`."""
    found: defaultdict[str, list[tuple[int, File]]] = defaultdict(list)
    for source in sources:
        for name, files in _search(settings, source).items():
            found[name] += files.items()
    scripts: defaultdict[str, dict[int, File]] = defaultdict(dict)
    for name, candidates in found.items():
        chosen = [(bits, file) for bits, file in candidates if is_source(Path(file.name))] or candidates
        for bits, file in chosen:
            first = scripts[name].setdefault(bits, file)
            if first is not file and (file.has_builder() or first.get_contents() != file.get_contents()):
                raise InputError(f"two different {bits}-bit scripts are named {name!r}:\n    {first}\n    {file}")
        if others := [
            path_of(file) for bits, file in candidates if (bits, file) not in chosen and not file.has_builder()
        ]:
            attributes = chosen[0][1].attributes
            attributes.bitcode = tuple(dict.fromkeys([*getattr(attributes, "bitcode", ()), *others]))
    return scripts


def _search(settings: Settings, source: Node) -> dict[str, dict[int, File]]:
    if source.has_explicit_builder():
        # It may not exist yet, so only llvm-rs-cc's folder names can tell its word size.
        sizes = [bits for bits in WORD_SIZES if source.dir.name == f"bc{bits}"] or WORD_SIZES
        return {script_name(Path(source.name)): dict.fromkeys(sizes, settings.env.fs.File(source))}
    path = Path(source.srcnode().get_abspath())
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    scripts = {}
    for name, files in find_scripts(shown, [settings.folder.ledger.steps], settings.input_kind).items():
        scripts[name] = {bits: settings.env.fs.File(str(file.absolute())) for bits, file in files.items()}
        bitcode = (path_of(settings.env.fs.File(str(file.absolute()))) for file in files.bitcode)
        scripts[name][min(files)].attributes.bitcode = tuple(bitcode)
    return scripts
