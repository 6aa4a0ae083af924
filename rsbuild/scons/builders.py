"""The driver that turns the step graph into SCons' nodes, and so into its builders."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from SCons.Errors import UserError
from SCons.Node.FS import File

from rsbuild.build.driver import Driver
from rsbuild.build.fingerprint import Table, sha1
from rsbuild.build.graph import SOURCE, Contents, Step, Subject
from rsbuild.build.staleness import ORIGINS, origin
from rsbuild.build.steps import GRAPH
from rsbuild.build.tasks import Task, names_beside
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import script_name
from rsbuild.frontend.includes import find_headers
from rsbuild.model.manifest import dump_versioned, read_versioned
from rsbuild.scons.jobs import Job, declare, tell_once
from rsbuild.scons.reading import first_sha1, forget, path_of, read_unchanged
from rsbuild.scons.settings import Settings
from rsbuild.wording import placed_warning


@dataclass(frozen=True)
class Lineage:
    """What every file that is made from one bitcode carries along, in `attributes.lineage`."""

    subject: Subject
    source: File
    record: File

    def versions(self) -> dict[int, File]:
        """The script's bitcode for each word size that this build knows of."""
        others = getattr(self.source.attributes, "versions", {})
        known = {bits: file for bits, file in others.items() if not file.has_builder()}
        return known | {self.subject.bits: self.source}


def revision_of(script: File) -> str:
    """A hash that changes with the script. For source it covers the headers and options too."""
    compiled = getattr(script.attributes, "compiled", None)
    return str(compiled.attributes.job.key()) if compiled else first_sha1(path_of(script))


class TaskJob(Job):
    is_shared = True

    def __init__(self, task: Task, inputs: Mapping[str, File], targets: dict[str, File], source: File | None) -> None:
        super().__init__(task.step.name, targets, list(inputs.values()), self._run, self._dependencies)
        self.task, self._inputs = task, inputs
        sources = [
            source,
            *(node.attributes.lineage.source for node in self.sources if hasattr(node.attributes, "lineage")),
        ]
        generated = [node for node in sources if node and node.has_builder()]
        self._generated = {path for node in generated for path in (path_of(node), Path(node.get_abspath()))}
        self.message_variable = task.step.message_variable or self.message_variable

    def key(self) -> str:
        return self.task.key(self._input_paths, first_sha1)

    def generated_inputs(self) -> list[File]:
        """SCons scans again after it has built one, so a generated header may include another."""
        if "compiled" not in self.targets:
            return []
        context, found = self.task.subject.context, []

        def exists(path: Path) -> bool:
            with contextlib.suppress(UserError, TypeError):  # SCons knows no such file
                if (
                    node := self.targets["compiled"].fs.File(str(path.absolute()), create=False)
                ).has_explicit_builder():
                    found.append(node)
                    forget(path)
                    self.task.scan_again()
                    return True
            return os.path.isfile(path)  # noqa: PTH113 - this one takes any name

        find_headers(self.task.subject.source, context.include, context.options.defines, exists)
        return found

    def forget(self) -> None:
        super().forget()
        self.task.scan_again()

    def does_the_same_as(self, other: Job) -> bool:
        same_settings = isinstance(other, TaskJob) and self.task.plain_settings == other.task.plain_settings
        return same_settings and super().does_the_same_as(other)

    def warn(self, warning: str) -> None:
        subject = self.task.subject
        tell_once(placed_warning(subject.source, warning), key=(subject.script, warning))

    def _run(self) -> Contents:
        return self.task.run(self._input_paths, read_unchanged, first_sha1)

    @cached_property
    def _input_paths(self) -> dict[str, Path]:
        return {role: path_of(node) for role, node in self._inputs.items()}

    def _dependencies(self) -> Table:
        """A generated script does not exist yet when scanners run. The job's key, which comes later, covers it."""
        if not self._generated:
            return self.task.dependencies(first_sha1)
        table = self.task.dependencies(lambda path: "generated" if path in self._generated else first_sha1(path))
        self.task.scan_again()
        return {name: digest for name, digest in table.items() if not name.startswith("header ")}


class SconsDriver(Driver[File]):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.folder.tools)
        self._settings = settings

    def perform(
        self, task: Task, inputs: Mapping[str, File], source: File | None, named: File | None = None
    ) -> dict[str, File]:
        """`named` replaces the usual path of the task's first file."""
        step, subject = task.step, task.subject
        if named:
            named.attributes.told_to_write = True
            others = {role: _sibling(named, name) for role, name in names_beside(step, named.name).items()}
            targets = {step.outputs[0].role: named, **others}
        else:
            targets = {role: self._settings.file(path) for role, path in task.paths.items()}
        declare(self._settings, TaskJob(task, inputs, targets, source))
        if source and source in inputs.values():
            self._settings.folder.declare_script(subject.script, self._absolute(subject.source))
        if source and (compiled := targets.get("compiled")):
            source.attributes.compiled, compiled.attributes.origin = compiled, (subject, source)
        record = inputs.get("record") or targets.get("record")
        for output in step.outputs:
            attributes = targets[output.role].attributes
            attributes.among_users_files = output.among_users_files
            if source and step.inputs:  # else the file serves every script
                attributes.script = subject.script
            if source and record:
                attributes.lineage = Lineage(subject, source, record)
            if output.is_library:
                self._finish_library(targets[output.role], subject, inputs)
        return targets

    def _finish_library(self, library: File, subject: Subject, inputs: Mapping[str, File]) -> None:
        records = (node for role, node in inputs.items() if role.startswith("record"))
        library.attributes.lineages = [record.attributes.lineage for record in records]  # of the scripts in it
        library.attributes.configuration = subject.config
        library.attributes.shared = True  # so that Program and SharedLibrary take it as a source
        self._note_origin(library, subject)

    def bundle(self, name: str, members: Sequence[tuple[Subject, File]]) -> File:
        """One library of these scripts, which are for one target."""
        subjects = tuple(replace(member, source=self._absolute(member.source)) for member, _ in members)
        subject = Subject.of_no_script(subjects[0].config, name, subjects)
        inputs = {"sysroot": self.file("sysroot", subject, None)}
        for number, (member, source) in enumerate(members):
            inputs |= {f"{role} {number}": self.file(role, member, source) for role in ("code", "record")}
        return self.perform(Task(GRAPH.writer("bundle"), subject, self.tools), inputs, None)["bundle"]

    def comparison(self, subject: Subject, files: Mapping[int, File]) -> list[File]:
        """What is built only if the script's bitcode for both word sizes agrees, where that is two files."""
        if len(set(files.values())) < 2:
            return []
        narrow, wide = (replace(subject, source=path_of(files[bits]), bits=bits) for bits in (32, 64))
        records = {
            "record": self.file("record", narrow, files[32]),
            "64-bit record": self.file("record", wide, files[64]),
        }
        return list(self.perform(Task(GRAPH.writer("slots"), narrow, self.tools), records, files[32]).values())

    def single_step(self, step: Step, sources: Sequence[File], named: File | None) -> list[File]:
        """A call such as RsCompile. Its sources are what the step before returned, or files from elsewhere."""
        config = self._settings.only_configuration()
        if step.inputs[0] in (SOURCE, "compiled"):
            source, context = sources[0], self._settings.context
            subject = Subject(
                script_name(Path(source.name)), path_of(source), config.target.bits, config, False, context
            )
            given = {}
            if made_from := getattr(source.attributes, "origin", None):  # RsSource returned it
                given = {"compiled": source}
                subject, source = replace(made_from[0], bits=config.target.bits, config=config), made_from[1]
            if not step.applies(subject):
                raise InputError(f"the {step.name} step does not take such a file", place=str(source))
        else:
            lineage = _lineage_of(sources)
            source, subject = lineage.source, replace(lineage.subject, config=config)
            if subject.bits != config.target.bits and step.inputs != ("record",):
                size = f"{subject.bits}-bit"
                message = f"this is {size} code, and {config.target.name} is not a {size} target"
                raise InputError(message, "give every step the same RS_TARGET", str(sources[0]))
            main = next((node for node in sources if node is not lineage.record), lineage.record)
            given = {step.inputs[0]: main, "record": lineage.record}
        if step.admit and not named:
            step.admit(subject)
        inputs = {role: given.get(role) or self.file(role, subject, source) for role in step.inputs}
        task = Task(step, subject, self.tools, **({"file_name": named.name} if named else {}))
        return list(self.perform(task, inputs, source, named).values())

    def _absolute(self, path: Path) -> Path:
        return Path(self._settings.env.fs.Top.get_abspath(), path)

    def _note_origin(self, library: File, subject: Subject) -> None:
        """Records where the library's dependencies are, for `rsbuild info`. Earlier builds' entries stay."""
        env, origins = self._settings.env, _sibling(library, ORIGINS)
        if not origins.has_builder():
            entries: dict[str, object] = {}
            origins.attributes.entries, origins.attributes.outlives_failure = entries, True

            def work() -> Contents:
                earlier = {}
                with contextlib.suppress(InputError, KeyError):
                    earlier = read_versioned(path_of(origins))["libraries"]
                return {"origins": dump_versioned({"libraries": earlier | entries})}

            job = Job("origins", {"origins": origins}, [], work, lambda: {"origins": sha1(json.dumps(entries))})
            declare(self._settings, job)
            env.Clean(origins, env.fs.File(str(self.tools.memo)))
        origins.attributes.entries[library.name] = origin(self._absolute(subject.source), subject, self.tools.memo)
        env.Requires(library, origins)


def _lineage_of(sources: Sequence[File]) -> Lineage:
    for source in sources:
        if isinstance(lineage := getattr(source.attributes, "lineage", None), Lineage):
            return lineage
    raise InputError("this step needs the script's info", "add what RsInfo returned to the sources", str(sources[0]))


def _sibling(node: File, name: str) -> File:
    return node.dir.File(f"./{name}")
