"""Walks the step graph. `Driver` is the walk; SCons has one kind of driver, and `DirectDriver` is the other."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Generic, TypeVar

from rsbuild.build.cache import Cache
from rsbuild.build.fingerprint import Tools, changed_tool, sha1
from rsbuild.build.graph import SOURCE, Subject
from rsbuild.build.inputs import Input, read_input
from rsbuild.build.steps import GRAPH
from rsbuild.build.tasks import Task, output_path
from rsbuild.frontend.bitcode.container import script_name
from rsbuild.frontend.discovery import is_opencl
from rsbuild.frontend.kinds import SourceContext
from rsbuild.model.configuration import Configuration
from rsbuild.model.flavor import Flavor

File = TypeVar("File")


def flavor_for(source: Path, wanted: Flavor) -> Flavor:
    """The flavour that was asked for, unless it lacks the script's language."""
    return wanted.for_language("opencl" if is_opencl(source) else "renderscript")


class Driver(ABC, Generic[File]):
    def __init__(self, tools: Tools) -> None:
        self.tools = tools
        self._done: dict[str, dict[str, File]] = {}  # each task's files, by the path of its first

    def file(self, role: str, subject: Subject, source: File | None, **arguments: object) -> File:
        """The subject's file with this role. Each task that leads to it is performed once."""
        if role == SOURCE:
            assert source
            return source
        step = GRAPH.writer(role)
        if not step.applies(subject):
            return self.file(step.inputs[0], subject, source)
        first = output_path(step.outputs[0], subject)
        if first not in self._done:
            if step.admit:
                step.admit(subject)
            roles = (*step.inputs, *step.further_inputs(subject))
            inputs = {needed: self.file(needed, subject, source) for needed in roles}
            self._done[first] = self.perform(Task(step, subject, self.tools, **arguments), inputs, source)
        return self._done[first][role]

    @abstractmethod
    def perform(self, task: Task, inputs: Mapping[str, File], source: File | None) -> dict[str, File]:
        """Runs the task or arranges for it to run, and returns its files by role."""


class DirectDriver(Driver[Path]):
    """Runs tasks at once, without SCons. Its files stay in memory, and an instance serves one build of one script."""

    def __init__(self, tools: Tools, cache: Cache | None = None) -> None:
        super().__init__(tools)
        self._cache = cache
        self._files: dict[Path, Input] = {}
        self.products: dict[str, bytes] = {}  # by name, the files that are not intermediate

    def content(self, role: str, subject: Subject, **arguments: object) -> bytes:
        return self._read(self.file(role, subject, subject.source, **arguments)).content

    def build_library(self, source: Path, config: Configuration, context: SourceContext | None = None) -> Subject:
        """Afterwards `products` has the library and all that goes with it."""
        config = replace(config, flavor=flavor_for(source, config.flavor))
        subject = Subject(script_name(source), source, config.target.bits, config, context=context or SourceContext())
        for role in ("library", *subject.config.flavor.companions):
            self.file(role, subject, source)
        return subject

    def perform(self, task: Task, inputs: Mapping[str, Path], source: Path | None) -> dict[str, Path]:
        key = task.key(inputs, self._digest)
        if not self._cache:
            contents = task.run(inputs, self._read, self._digest)
        elif not (contents := self._cache.get(key) or {}):
            with self._cache.reserved(key):  # so that threads and processes share a slow step, such as the sysroot
                if not (contents := self._cache.get(key) or {}):
                    contents = task.run(inputs, self._read, self._digest)
                    if not changed_tool():
                        self._cache.put(key, contents)
        paths = {role: _NOWHERE / name for role, name in task.paths.items()}
        for role, path in paths.items():
            self._files[path] = Input(path, contents[role])
            if not task.paths[role].startswith("steps/"):
                self.products[path.name] = contents[role]
        return paths

    def _read(self, path: Path) -> Input:
        """Each file is read once, so an edit cannot come between a key and its step."""
        if path not in self._files:
            self._files[path] = read_input(path)
        return self._files[path]

    def _digest(self, path: Path) -> str:
        return sha1(self._read(path).content)


_NOWHERE = Path("<build>")  # stands for the output folder in the paths of files that exist only in memory
