"""What flavor=java writes besides its libraries: the folders of Java sources, and the AAR."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from SCons.Node.FS import File

from rsbuild.build import archives
from rsbuild.build.fingerprint import sha1
from rsbuild.build.graph import Contents, Subject
from rsbuild.build.steps import GRAPH
from rsbuild.build.tasks import Task
from rsbuild.errors import InputError
from rsbuild.frontend.kinds import is_source
from rsbuild.model.flavor import JAVA
from rsbuild.scons.baseline import guard
from rsbuild.scons.builders import Lineage, SconsDriver
from rsbuild.scons.jnilibs import comparisons_of, plan_by_abi
from rsbuild.scons.jobs import Job, declare
from rsbuild.scons.reading import first_sha1, path_of, read_unchanged
from rsbuild.scons.settings import Settings

_FOLDERS = ("java", "desktop")


class _Unpacking(Job):
    """Fills the folders from archives. Only the scripts tell the files' names, so SCons knows just their listing."""

    def __init__(self, settings: Settings, sources: Sequence[File]) -> None:
        super().__init__("java", {"listing": settings.file("steps", "java", ".listing.json")}, sources, self._unpack)
        self._settings = settings

    def is_current(self, key: str) -> bool:
        if not super().is_current(key):
            return False
        listed = json.loads(path_of(self.targets["listing"]).read_bytes())
        return all(first_sha1(self.folder.ledger.out / name) == digest for name, digest in listed.items())

    def _unpack(self) -> Contents:
        files = archives.merge({str(node): read_unchanged(path_of(node)).content for node in self.sources})
        ledger = self.folder.ledger
        for path in _written_sources(self._settings):
            if path.relative_to(ledger.out).as_posix() not in files:
                self.folder.remove(path)
        for name, content in files.items():
            self.folder.write_unlisted(name, content)
        return {"listing": json.dumps({name: sha1(content) for name, content in files.items()}).encode()}


def declare_java(settings: Settings, libraries: Sequence[File]) -> list[File]:
    """OUT/java and OUT/desktop, for the scripts of these libraries."""
    [listing] = declare(settings, _Unpacking(settings, _source_archives(settings, libraries)))
    settings.folder.settle()
    if settings.env.GetOption("clean"):
        ours = (path for path in _written_sources(settings) if settings.folder.ledger.owns(path))
        settings.env.Clean(listing, [settings.out.File(str(path)) for path in ours if not path.is_symlink()])
    return [listing]


def declare_aar(settings: Settings, libraries: Sequence[File], named: File | None = None) -> list[File]:
    """The jar has a step of its own, so that an edit to a kernel's body does not run javac."""
    driver, subject = SconsDriver(settings), _common_subject(libraries)
    sources = {f"sources {number}": node for number, node in enumerate(_source_archives(settings, libraries))}
    jar = driver.perform(Task(GRAPH.writer("jar"), subject, driver.tools), sources, None)["jar"]
    plan, problems = plan_by_abi(libraries)
    task = Task(GRAPH.writer("aar"), subject, driver.tools, problems=problems)
    packed = {f"library {entry}": library for entry, library in plan.items()}
    aar = driver.perform(task, {"jar": jar, **packed}, None, named)["aar"]
    settings.env.Requires(aar, [comparisons_of(library) for library in libraries])
    guard(settings.env, libraries, follower=aar)
    return [aar]


def _common_subject(libraries: Sequence[File]) -> Subject:
    for library in libraries:
        if (config := library.attributes.configuration).flavor is JAVA:
            return Subject.of_no_script(config)
    raise InputError("only flavor=java has Java sources and an AAR", "add flavor=java")


def _source_archives(settings: Settings, libraries: Sequence[File]) -> list[File]:
    """The API's, and those of each script that has source and whose class the app does not have already."""
    driver = SconsDriver(settings)
    found = [driver.file("java api", _common_subject(libraries), None)]
    scripts: dict[str, Lineage] = {
        lineage.subject.script: lineage for library in libraries for lineage in library.attributes.lineages
    }
    for lineage in scripts.values():
        subject, attributes = lineage.subject, lineage.source.attributes
        if subject.config.flavor is JAVA and is_source(subject.source) and not getattr(attributes, "has_class", False):
            task = Task(GRAPH.writer("classes"), replace(subject, bits=64), driver.tools)
            found.append(driver.perform(task, {"compiled": attributes.compiled}, lineage.source)["classes"])
    return found


def _written_sources(settings: Settings) -> list[Path]:
    ledger = settings.folder.ledger
    return [path for path in ledger.entries() if any(path.is_relative_to(ledger.out / name) for name in _FOLDERS)]
