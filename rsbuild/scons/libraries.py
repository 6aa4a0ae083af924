"""Chains the steps, for every script and every target."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from SCons.Node import Node

from rsbuild.bindings.c.names import yielding_scripts
from rsbuild.build.driver import flavor_for
from rsbuild.build.graph import Subject
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import script_name
from rsbuild.frontend.discovery import WORD_SIZES, find_scripts
from rsbuild.frontend.kinds import SourceContext, is_source
from rsbuild.model.configuration import Configuration
from rsbuild.runtime import intrinsics
from rsbuild.scons.builders import SconsDriver
from rsbuild.scons.files import BuildFile, CheckedLibrary, file_of
from rsbuild.scons.jobs import make_wait
from rsbuild.scons.settings import Settings
from rsbuild.scons.structs import guard_structs
from rsbuild.wording import from_here


@dataclass(frozen=True)
class _Script:
    """A script of this build, with the configurations that suit its language."""

    name: str
    files: dict[int, BuildFile]
    configurations: list[Configuration]
    yields_prefix: bool
    context: SourceContext
    is_internal: bool = False  # it is rsbuild's own, so no baseline lists its library

    def subject_and_source(self, config: Configuration, bits: int = 0) -> tuple[Subject, BuildFile]:
        bits = bits or config.target.bits
        source = self.files.get(bits, next(iter(self.files.values())))  # the info step explains what is missing
        return Subject(self.name, source.path, bits, config, self.yields_prefix, self.context), source


def declare_libraries(settings: Settings, sources: Sequence[Node]) -> list[CheckedLibrary]:
    """Returns the checked libraries. Asking for one builds its manifest and its header too."""
    driver, libraries = SconsDriver(settings), []
    found = _scripts(settings, sources)
    yielding = yielding_scripts(found)
    scripts = [_described(settings, name, files, name in yielding) for name, files in found.items()]
    if settings.intrinsics:
        scripts.append(_intrinsics(settings, found))
    if settings.bundle:
        for number in range(len(settings.configurations)):
            members = [script.subject_and_source(script.configurations[number]) for script in scripts]
            libraries.append(driver.bundle(settings.bundle, members))
    for script in scripts:
        if settings.bundle:
            _require_companions(driver, script, libraries)
        else:
            own = [driver.library("library", *script.subject_and_source(config)) for config in script.configurations]
            _require_companions(driver, script, own)
            for library in own:
                library.is_internal = script.is_internal
            libraries += own
    for config in settings.configurations:
        if config.flavor.ships_runtime:
            libraries.append(driver.library("runtime", Subject.of_no_script(config), None))
    guard_structs(settings, libraries)
    return libraries


def _intrinsics(settings: Settings, users_scripts: dict[str, dict[int, BuildFile]]) -> _Script:
    """The user's options for source and for code do not reach this script."""
    if files := users_scripts.get(intrinsics.NAME):
        raise InputError("the intrinsics have this name too", "rename the script", files[min(files)].path)
    source = file_of(settings.env.fs.File(str(intrinsics.SOURCE)))
    source.has_class = True
    source.versions = files = dict.fromkeys(WORD_SIZES, source)
    configurations = [replace(config, options=intrinsics.OPTIONS, runtime=None) for config in settings.configurations]
    return _Script(intrinsics.NAME, files, configurations, False, SourceContext(), is_internal=True)


def _described(settings: Settings, name: str, files: dict[int, BuildFile], yields_prefix: bool) -> _Script:
    for file in files.values():
        file.versions = files
    first, configurations = files[min(files)], settings.configurations
    if not first.is_generated or is_source(Path(first.name)):
        configurations = settings.with_flavor(flavor_for(Path(first.absolute), configurations[0].flavor))
    context = replace(settings.context, bitcode=first.bitcode)
    return _Script(name, files, configurations, yields_prefix, context)


def _require_companions(driver: SconsDriver, script: _Script, libraries: list[CheckedLibrary]) -> None:
    """Makes the libraries wait for the script's header, and for the proof that its word sizes agree."""
    sizes = {config.target.bits for config in script.configurations}
    # One header serves every target. 32-bit bitcode tells more about vector types.
    narrowest, source = script.subject_and_source(script.configurations[0], min(script.files))
    awaited = [driver.file(role, narrowest, source) for role in narrowest.config.flavor.companions]
    if awaited:
        sizes.add(narrowest.bits)
    comparison = cache(partial(driver.comparison, narrowest, script.files))
    if len(sizes) > 1:
        awaited += comparison()
    for library in libraries:
        make_wait(library.file, *awaited)
        library.comparisons.append(comparison)  # what ships it always needs the proof, as it may hold the other size


def _scripts(settings: Settings, sources: Sequence[Node]) -> dict[str, dict[int, BuildFile]]:
    """Each script's file for each word size that it has. Source wins, and keeps its bitcode in `bitcode`."""
    found: defaultdict[str, list[tuple[int, BuildFile]]] = defaultdict(list)
    for source in sources:
        for name, files in _search(settings, source).items():
            found[name] += files.items()
    scripts: defaultdict[str, dict[int, BuildFile]] = defaultdict(dict)
    for name, candidates in found.items():
        chosen = [(bits, file) for bits, file in candidates if is_source(Path(file.name))] or candidates
        for bits, file in chosen:
            first = scripts[name].setdefault(bits, file)
            if first is not file and (file.is_generated or first.node.get_contents() != file.node.get_contents()):
                raise InputError(f"two different {bits}-bit scripts are named {name!r}:\n    {first}\n    {file}")
        if others := [file.path for bits, file in candidates if (bits, file) not in chosen and not file.is_generated]:
            winner = chosen[0][1]
            winner.bitcode = tuple(dict.fromkeys([*winner.bitcode, *others]))
    return scripts


def _search(settings: Settings, source: Node) -> dict[str, dict[int, BuildFile]]:
    if source.has_explicit_builder():
        # It may not exist yet, so only llvm-rs-cc's folder names can tell its word size.
        sizes = [bits for bits in WORD_SIZES if source.dir.name == f"bc{bits}"] or WORD_SIZES
        return {script_name(Path(source.name)): dict.fromkeys(sizes, file_of(settings.env.fs.File(source)))}
    path = from_here(Path(source.srcnode().get_abspath()))
    scripts = {}
    may_be_empty = settings.intrinsics or settings.configurations[0].flavor.ships_runtime  # of use without a script
    found = find_scripts(path, [settings.folder.ledger.steps], settings.input_kind, may_be_empty=may_be_empty)

    def file_at(path: Path) -> BuildFile:
        return file_of(settings.env.fs.File(str(path.absolute())))

    for name, files in found.items():
        scripts[name] = {bits: file_at(path) for bits, path in files.items()}
        first = scripts[name][min(files)]
        first.bitcode, first.has_class = tuple(file_at(path).path for path in files.bitcode), files.has_class
    return scripts
