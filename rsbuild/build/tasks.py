"""A task is one step for one subject. It knows its files, all that shapes them, and so its key in the cache."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from rsbuild.build.fingerprint import Table, Tools, own_code, sha1, short_name
from rsbuild.build.graph import WARNINGS, Contents, Output, Step, Subject
from rsbuild.build.inputs import Input, call_in_worker
from rsbuild.build.steps import GRAPH
from rsbuild.frontend.kinds import is_source
from rsbuild.model.configuration import Configuration
from rsbuild.model.source_options import SourceOptions

Digest: TypeAlias = Callable[[Path], str]  # a file's SHA-1, which must stay the same throughout one build


class Task:
    """`arguments` are the settings that the subject does not give."""

    def __init__(self, step: Step, subject: Subject, tools: Tools, **arguments: object) -> None:
        self.step, self.subject, self._tools = step, subject, tools
        self.paths = {output.role: output_path(output, subject) for output in step.outputs}
        self._scanned: dict[str, Path] | None = None
        self.settings = {
            name: arguments[name] if name in arguments else _SETTINGS[name](self)
            for name in step.settings
            if name != "provenance"
        }
        self.plain_settings = {name: value for name, value in self.settings.items() if name not in _HASHED_SETTINGS}

    @property
    def scanned(self) -> dict[str, Path]:
        """Found once, so that the key and the run agree."""
        if self._scanned is None:
            self._scanned = _scanned(self.step, self.subject)
        return self._scanned

    def scan_again(self) -> None:
        self._scanned = None

    def dependencies(self, digest: Digest) -> Table:
        """All that shapes the outputs apart from the inputs, by the names that manifests and SCons show."""
        if "provenance" in self.step.settings:
            return provenance(self.step, self.subject, self._tools, digest)
        return _dependencies((self.step,), self.subject, self._tools, digest, self.scanned)

    def key(self, inputs: Mapping[str, Path], digest: Digest) -> str:
        """It holds no folder, so it is the same in every checkout, with SCons or without."""
        files = [(role, path.name, digest(path)) for role, path in sorted(inputs.items())]
        return sha1(json.dumps([self.step.name, files, self.plain_settings, self.dependencies(digest)]))

    def run(self, inputs: Mapping[str, Path], read: Callable[[Path], Input], digest: Digest) -> Contents:
        """`read` must give the very bytes that `digest` describes."""
        files = {role: read(path) for role, path in {**inputs, **self.scanned}.items()}
        extra = {"provenance": self.dependencies(digest)} if "provenance" in self.step.settings else {}
        place = self.subject.source if self.subject.has_source and self.step.inputs else self.subject.config.target.name
        step = self.step
        return call_in_worker(step.name, place, step.function, files, self.settings | extra, step.suspicion)


# The settings that a step's function may name, besides `provenance` and those that its task is given.
_SETTINGS: dict[str, Callable[[Task], object]] = {
    "target": lambda task: task.subject.config.target,
    "flavor": lambda task: task.subject.config.flavor,
    "options": lambda task: task.subject.config.options,
    "source_options": lambda task: task.subject.context.options,
    "from_source": lambda task: is_source(task.subject.source),
    "file_stem": lambda task: task.subject.source.stem,  # with the author's capitals
    "bits": lambda task: task.subject.bits,
    "yields_prefix": lambda task: task.subject.yields_prefix,
    "file_name": lambda task: task.paths[task.step.outputs[0].role].rpartition("/")[2],  # of its first output
}


def warnings_in(contents: Contents) -> list[str]:
    return [text for text in contents.get(WARNINGS, b"").decode(errors="surrogateescape").split("\0") if text]


def provenance(step: Step, subject: Subject, tools: Tools, digest: Digest) -> Table:
    """What a manifest lists: the source, and the dependencies of this step and of every step that leads to it."""
    table = {f"{subject.source.name} ({subject.bits}-bit)": digest(subject.source)} if subject.has_source else {}
    for member in subject.members:
        for name, value in provenance(GRAPH.writer("code"), member, tools, digest).items():
            table[name if table.get(name, value) == value else f"{name} of {member.script}"] = value
    if file := subject.config.target.file:
        table[f"target file {file.name}"] = digest(file)
    steps = tuple(each for each in _lineage(step) if each.applies(subject))
    scanned = {role: path for each in steps for role, path in _scanned(each, subject).items()}
    return table | _dependencies(steps, subject, tools, digest, scanned)


@cache
def _lineage(step: Step) -> list[Step]:
    return [*GRAPH.ancestors(step), step]


def _dependencies(
    steps: tuple[Step, ...], subject: Subject, tools: Tools, digest: Digest, scanned: dict[str, Path]
) -> Table:
    """A scanned file goes by its role if that ends in its name, and otherwise by its folder and name."""
    files = {role if role.endswith(path.name) else short_name(path): digest(path) for role, path in scanned.items()}
    return _code_tools_and_settings(steps, subject.config, subject.context.options, tools) | files


# The settings that are objects, each with its name and its text in a fingerprint.
_HASHED_SETTINGS: dict[str, Callable[[Configuration, SourceOptions], tuple[str, str]]] = {
    "target": lambda config, _: (f"target {config.target.name}", json.dumps(config.target.settings())),
    "flavor": lambda config, _: (f"flavor {config.flavor.name}", config.flavor.name),
    "options": lambda config, _: ("options", json.dumps(vars(config.options))),
    "source_options": lambda _, options: ("source options", json.dumps(vars(options))),
}


@cache
def _code_tools_and_settings(
    steps: tuple[Step, ...], config: Configuration, options: SourceOptions, tools: Tools
) -> Table:
    table = dict(own_code())
    for step in steps:
        table |= tools.fingerprint(step.tools, config.target)
        described = (describe(config, options) for name, describe in _HASHED_SETTINGS.items() if name in step.settings)
        table |= {name: sha1(text) for name, text in described}
    return table


def _scanned(step: Step, subject: Subject) -> dict[str, Path]:
    return {role: path for role, path in step.scan(subject).items() if path} if step.scan else {}


def output_path(output: Output, subject: Subject) -> str:
    return output.path.format_map(subject.names)


def names_beside(step: Step, first: str) -> dict[str, str]:
    """The names of a step's other files, once the user has named its first."""
    stem = PurePosixPath(first).stem
    return {output.role: output.beside.format(name=first, stem=stem) for output in step.outputs[1:]}
