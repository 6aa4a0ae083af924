"""Declares each step's files and job. A step takes the nodes that the one before returned."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from SCons.Node.FS import Dir, File

from rsbuild.bindings.c.names import check_standalone_name
from rsbuild.build import manifest, steps
from rsbuild.build.fingerprint import Table, first_sha1, sha1, source_table
from rsbuild.build.snapshot import Snapshot
from rsbuild.build.sysroot import kit_files, write_kit
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import script_name
from rsbuild.model.configuration import Configuration, manifest_path
from rsbuild.scons.jobs import Job, declare, tell_once
from rsbuild.scons.outputs import path_of
from rsbuild.scons.settings import Settings
from rsbuild.toolchain import pool


@dataclass(frozen=True)
class Script:
    """What every file made from one bitcode carries along, in `attributes.script`."""

    name: str
    source: File
    record: File
    bits: int

    def source_table(self) -> Table:
        """Empty for generated bitcode, which does not exist yet when scanners run. SCons sees that change."""
        return {} if self.source.has_builder() else source_table(path_of(self.source), self.bits, first_sha1)

    def versions(self) -> dict[int, File]:
        """The script's bitcode for each word size that this build knows of."""
        others = getattr(self.source.attributes, "versions", {})
        return {bits: file for bits, file in others.items() if not file.has_builder()} | {self.bits: self.source}


class Steps:
    """The steps for one configuration. `named` replaces the usual name of a step's first file."""

    def __init__(self, settings: Settings, config: Configuration) -> None:
        self.settings, self.config = settings, config
        self.own = ("steps", config.target.name)
        self._kit: list[File] = []

    def info(
        self, sources: Sequence[File], named: File | None = None, bits: int = 0, yields_prefix: bool = False
    ) -> list[File]:
        source, bits = sources[0], bits or self.config.target.bits
        name = script_name(Path(source.name))
        record = named or self.settings.file("steps", f"bc{bits}", "info", f"{name}.json")
        module = _sibling(record, Path(record.name).with_suffix(".ll").name)
        script = Script(name, source, record, bits)
        self.settings.folder.declare_script(name, self._absolute(source))

        def work(copies: Snapshot) -> None:
            for warning in _call(copies, "info", script, steps.info, source, bits, record, module, yields_prefix):
                tell_once(f"{path_of(source)}: warning: {warning}", key=(name, warning))

        naming = {"C prefix": sha1(name)} if yields_prefix else {}
        job = Job("info", work, lambda: script.source_table() | self._table("info") | naming)
        return self._declare(job, script, [record, module], [source])

    def expand(self, sources: Sequence[File], named: File | None = None) -> list[File]:
        return self._edit("expand", steps.expand, sources, named)

    def internalize(self, sources: Sequence[File], named: File | None = None) -> list[File]:
        return self._edit("internalize", steps.internalize, sources, named)

    def compile(self, sources: Sequence[File], named: File | None = None) -> list[File]:
        script, module = self._input(sources)
        code = named or self.settings.file(*self.own, f"{script.name}.o")
        folder = named.dir if named else self._library(script).dir
        report = folder.File(f"./{Path(code.name).stem}.vectorization.txt")
        job = self._job("compile", script, steps.compile_module, module, script.record, self.config, code, report)
        return self._declare(job, script, [code, report], [module, script.record])

    def link(self, sources: Sequence[File], named: File | None = None) -> list[File]:
        script, code = self._input(sources)
        library = self._library(script)
        linked = named or self.settings.file(*self.own, f"{library.name}.unchecked")
        unstripped = _sibling(named or library, f"{(named or library).name}.debug")
        if self.config.standalone:
            check_standalone_name(script.name, path_of(script.source))
        kit = self.kit()
        job = self._job("link", script, steps.link, code, script.record, self.config, kit[0].dir, linked, unstripped)
        return self._declare(job, script, [linked, unstripped], [code, script.record, *kit])

    def check(self, sources: Sequence[File], named: File | None = None) -> list[File]:
        script, linked = self._input(sources)
        library = named or self._library(script)
        library.attributes.configuration = self.config
        library.attributes.shared = True  # so that Program and SharedLibrary take it as a source

        def work(copies: Snapshot) -> None:
            _call(copies, "check", script, steps.check, linked, script.record, self.config, library)
            dependencies = source_table(path_of(script.source), self.config.target.bits, first_sha1)
            manifest.write_manifest(copies.path(path_of(library)), self.config, dependencies | self._table("check"))

        job = Job("check", work, lambda: script.source_table() | self._table("check"))
        outputs = [library, _sibling(library, manifest_path(Path(library.name)).name)]
        generated = [script.source] if script.source.has_builder() else []
        nodes = self._declare(job, script, outputs, [linked, script.record, *generated])
        self._note_origin(library, script)
        return nodes

    def header(self, sources: Sequence[File], named: File | None = None) -> list[File]:
        script = _script_of(sources)
        if not named:
            check_standalone_name(script.name, path_of(script.source))
        header = named or self.settings.file("include", f"{script.name}.h")
        header.attributes.among_users_files = True
        job = self._job("header", script, steps.header, script.record, header)
        return self._declare(job, script, [header], [script.record])

    def kit(self) -> list[File]:
        if not self._kit:
            target, flavor = self.config.target, self.config.flavor
            files = [self.settings.file(*self.own, f"kit-{flavor}", name) for name in kit_files(target, flavor)]

            def work(copies: Snapshot) -> None:
                pool.run("link kit", target.name, write_kit, copies.folder(path_of(files[0]).parent), target, flavor)

            self._kit = declare(self.settings, Job("kit", work, lambda: self._table("kit")), files, [])
        return self._kit

    def _edit(
        self, step: str, function: Callable[..., None], sources: Sequence[File], named: File | None
    ) -> list[File]:
        script, module = self._input(sources)
        out = named or self.settings.file("steps", f"bc{script.bits}", step, f"{script.name}.ll")
        job = self._job(step, script, function, module, script.record, out)
        return self._declare(job, script, [out], [module, script.record])

    def _input(self, sources: Sequence[File]) -> tuple[Script, File]:
        """The script that the sources come from, and the first of them that is not its record."""
        script = _script_of(sources)
        if script.bits != self.config.target.bits:
            message = f"this is {script.bits}-bit code, and {self.config.target.name} is not a {script.bits}-bit target"
            raise InputError(message, "give every step the same RS_TARGET", str(sources[0]))
        return script, next((source for source in sources if source is not script.record), script.record)

    def _library(self, script: Script) -> File:
        return self.settings.file(self.config.target.name, self.config.library_name(script.name))

    def _table(self, step: str) -> Table:
        return self.settings.folder.fingerprints.step(step, self.config)

    def _job(self, step: str, script: Script, function: Callable[..., object], *arguments: object) -> Job:
        return Job(step, lambda copies: _call(copies, step, script, function, *arguments), lambda: self._table(step))

    def _declare(self, job: Job, script: Script, targets: list[File], sources: list[File]) -> list[File]:
        for node in targets:
            node.attributes.script = script
        if given := [node for node in sources if not node.has_builder() and node is not script.source]:
            table = job.dependencies  # SCons' own hash of such a file trusts its timestamp
            job.dependencies = lambda: table() | {node.name: first_sha1(path_of(node)) for node in given}
        return declare(self.settings, job, targets, sources)

    def _absolute(self, node: File) -> Path:
        return Path(self.settings.env.fs.Top.get_abspath(), path_of(node))

    def _note_origin(self, library: File, script: Script) -> None:
        """Records where the library's dependencies are, for `rsbuild info`. Earlier builds' entries stay."""
        env, memo, origins = self.settings.env, self.settings.folder.memo, _sibling(library, manifest.ORIGINS)
        if not origins.has_builder():
            entries: dict[str, object] = {}
            origins.attributes.entries, origins.attributes.outlives_failure = entries, True

            def work(copies: Snapshot) -> None:
                earlier = {}
                with contextlib.suppress(InputError, KeyError):
                    earlier = manifest.read_versioned(path_of(origins))["libraries"]
                manifest.write_versioned(copies.path(path_of(origins)), {"libraries": earlier | entries})

            job = Job("origins", work, lambda: {"origins": sha1(json.dumps(entries))})
            env.NoCache(declare(self.settings, job, [origins], []))
            env.Clean(origins, env.fs.File(str(memo)))
        origins.attributes.entries[library.name] = manifest.origin(self._absolute(script.source), self.config, memo)
        env.Requires(library, origins)


def _script_of(sources: Sequence[File]) -> Script:
    for source in sources:
        if isinstance(script := getattr(source.attributes, "script", None), Script):
            return script
    raise InputError("this step needs the script's info", "add what RsInfo returned to the sources", str(sources[0]))


def _sibling(node: File, name: str) -> File:
    return node.dir.File(f"./{name}")


def _call(copies: Snapshot, step: str, script: Script, function: Callable[..., Any], *arguments: object) -> Any:
    """Runs a step in a worker, with paths in the snapshot in place of nodes."""

    def private(argument: object) -> object:
        if isinstance(argument, File | Dir):
            return (copies.path if isinstance(argument, File) else copies.folder)(path_of(argument))
        return copies.configuration(argument) if isinstance(argument, Configuration) else argument

    return pool.run(step, path_of(script.source), function, *map(private, arguments))
