"""What flavor=java writes besides its libraries: the folders of Java sources, and the AAR."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rsbuild.build import archives
from rsbuild.build.fingerprint import sha1
from rsbuild.build.graph import Contents, Subject
from rsbuild.build.steps import GRAPH
from rsbuild.build.tasks import Task
from rsbuild.errors import InputError
from rsbuild.model.flavor import JAVA
from rsbuild.scons.baseline import guard
from rsbuild.scons.builders import SconsDriver, compiled_from
from rsbuild.scons.files import BuildFile, CheckedLibrary, Lineage
from rsbuild.scons.jnilibs import plan_by_abi
from rsbuild.scons.jobs import Job, declare, make_wait
from rsbuild.scons.reading import first_sha1
from rsbuild.scons.settings import Settings

_FOLDERS = ("java", "desktop")


class _Unpacking(Job):
    """Fills the folders from archives. Only the scripts tell the files' names, so SCons knows just their listing."""

    def __init__(self, settings: Settings, sources: Sequence[BuildFile]) -> None:
        super().__init__("java", {"listing": settings.file("steps", "java", ".listing.json")}, sources, self._unpack)
        self._settings = settings

    def is_current(self) -> bool:
        if not super().is_current():
            return False
        listed = json.loads(self.first_target.path.read_bytes())
        return all(first_sha1(self.folder.ledger.out / name) == digest for name, digest in listed.items())

    def _unpack(self) -> Contents:
        files = archives.merge({str(file): file.read().content for file in self.sources})
        ledger = self.folder.ledger
        for path in _written_sources(self._settings):
            if path.relative_to(ledger.out).as_posix() not in files:
                self.folder.remove(path)
        for name, content in files.items():
            self.folder.write_unlisted(name, content)
        return {"listing": json.dumps({name: sha1(content) for name, content in files.items()}).encode()}


def declare_java(settings: Settings, libraries: Sequence[CheckedLibrary]) -> list[BuildFile]:
    """OUT/java and OUT/desktop, for the scripts of these libraries."""
    [listing] = declare(settings, _Unpacking(settings, _source_archives(settings, libraries)))
    settings.folder.settle()
    if settings.env.GetOption("clean"):
        ours = (path for path in _written_sources(settings) if settings.folder.ledger.owns(path))
        settings.env.Clean(listing.node, [settings.out.File(str(path)) for path in ours if not path.is_symlink()])
    return [listing]


def declare_aar(
    settings: Settings, libraries: Sequence[CheckedLibrary], named: BuildFile | None = None
) -> list[BuildFile]:
    """The jar has a step of its own, so that an edit to a kernel's body does not run javac."""
    driver, subject = SconsDriver(settings), _common_subject(libraries)
    sources = {f"sources {number}": file for number, file in enumerate(_source_archives(settings, libraries))}
    jar = driver.perform(Task(GRAPH.writer("jar"), subject, driver.tools), sources, None)["jar"]
    plan, problems = plan_by_abi(libraries)
    task = Task(GRAPH.writer("aar"), subject, driver.tools, problems=problems)
    packed = {f"library {entry}": library.file for entry, library in plan.items()}
    aar = driver.perform(task, {"jar": jar, **packed}, None, named)["aar"]
    make_wait(aar, *(proof for library in libraries for proof in library.proofs()))
    guard(libraries, follower=aar)
    return [aar]


def _common_subject(libraries: Sequence[CheckedLibrary]) -> Subject:
    for library in libraries:
        if (config := library.configuration).flavor is JAVA:
            return Subject.of_no_script(config)
    raise InputError("only flavor=java has Java sources and an AAR", "add flavor=java")


def _source_archives(settings: Settings, libraries: Sequence[CheckedLibrary]) -> list[BuildFile]:
    """The API's, and those of each script that has source and whose class the app does not have already."""
    driver = SconsDriver(settings)
    found = [driver.file("java api", _common_subject(libraries), None)]
    scripts: dict[str, Lineage] = {
        lineage.subject.script: lineage for library in libraries for lineage in library.scripts
    }
    for lineage in scripts.values():
        subject, source = lineage.subject, lineage.source
        if subject.config.flavor is JAVA and (compiled := compiled_from(lineage)) and not source.has_class:
            task = Task(GRAPH.writer("classes"), replace(subject, bits=64), driver.tools)
            found.append(driver.perform(task, {"compiled": compiled}, source)["classes"])
    return found


def _written_sources(settings: Settings) -> list[Path]:
    ledger = settings.folder.ledger
    return [path for path in ledger.entries() if any(path.is_relative_to(ledger.out / name) for name in _FOLDERS)]
