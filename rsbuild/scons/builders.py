"""The driver that turns the step graph into SCons' nodes, and so into its builders."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from SCons.Errors import UserError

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
from rsbuild.scons.files import BuildFile, CheckedLibrary, Lineage, file_of
from rsbuild.scons.jobs import Job, declare, job_of, make_wait, tell_once
from rsbuild.scons.reading import first_sha1, forget, read_unchanged
from rsbuild.scons.settings import Settings
from rsbuild.wording import placed_warning


def compiled_from(script: Lineage) -> BuildFile | None:
    """The source step's file; nothing for bitcode. Builds with other options each have their own."""
    [read_by_info] = job_of(script.record).sources
    return read_by_info if read_by_info.origin else None


def revision_of(script: Lineage, version: BuildFile) -> str:
    """A hash that changes with one of the script's `versions`. For source it covers the headers and options too."""
    compiled = compiled_from(script)
    return job_of(compiled).key() if compiled else version.sha1()


class TaskJob(Job):
    is_shared = True

    def __init__(
        self, task: Task, inputs: Mapping[str, BuildFile], targets: dict[str, BuildFile], source: BuildFile | None
    ) -> None:
        super().__init__(task.step.name, targets, list(inputs.values()), self._run, self._dependencies)
        self.task, self._inputs = task, inputs
        scripts = {source, *(file.lineage.source for file in self.sources if file.lineage)}
        generated = [file for file in scripts if file and file.is_generated]
        self._generated = {path for file in generated for path in (file.path, Path(file.absolute))}

    @property
    def message_variable(self) -> str:
        return self.task.step.message_variable or super().message_variable

    def key(self) -> str:
        return self.task.key(self._input_paths, first_sha1)

    def generated_inputs(self) -> list[BuildFile]:
        """SCons scans again after it has built one, so a generated header may include another."""
        if "compiled" not in self.targets:
            return []
        context, found = self.task.subject.context, []

        def exists(path: Path) -> bool:
            with contextlib.suppress(UserError, TypeError):  # SCons knows no such file
                node = self.env.fs.File(str(path.absolute()), create=False)
                if node.has_explicit_builder():
                    found.append(file_of(node))
                    forget(path)
                    self.task.scan_again()
                    return True
            return os.path.isfile(path)  # noqa: PTH113 - this one takes any name

        find_headers(self.task.subject.source, context.include, context.options.defines, exists)
        return found

    def forget(self) -> None:
        self.task.scan_again()

    def does_the_same_as(self, other: Job) -> bool:
        same_settings = isinstance(other, TaskJob) and self.task.plain_settings == other.task.plain_settings
        return same_settings and super().does_the_same_as(other)

    def warn(self, warning: str) -> None:
        subject = self.task.subject
        tell_once(placed_warning(subject.source, warning), key=(subject.script, warning))

    def _run(self) -> Contents:
        return self.task.run(self._input_paths, read_unchanged, first_sha1)

    @property
    def _input_paths(self) -> dict[str, Path]:
        return {role: file.path for role, file in self._inputs.items()}

    def _dependencies(self) -> Table:
        """A generated script does not exist yet when scanners run. The job's key, which comes later, covers it."""
        if not self._generated:
            return self.task.dependencies(first_sha1)
        table = self.task.dependencies(lambda path: "generated" if path in self._generated else first_sha1(path))
        self.task.scan_again()
        return {name: digest for name, digest in table.items() if not name.startswith("header ")}


class SconsDriver(Driver[BuildFile]):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.folder.tools)
        self._settings = settings
        self._top = Path(settings.env.fs.Top.get_abspath())

    def perform(
        self, task: Task, inputs: Mapping[str, BuildFile], source: BuildFile | None, named: BuildFile | None = None
    ) -> dict[str, BuildFile]:
        """`named` replaces the usual path of the task's first file."""
        step, subject = task.step, task.subject
        if named:
            named.is_named_by_user = True
            others = {role: named.sibling(name) for role, name in names_beside(step, named.name).items()}
            targets = {step.outputs[0].role: named, **others}
        else:
            targets = {role: self._settings.file(path) for role, path in task.paths.items()}
        declare(self._settings, TaskJob(task, inputs, targets, source))
        if source and source in inputs.values():
            vectorize = subject.config.options.vectorize
            self._settings.folder.declare_script(subject.script, self._top / subject.source, vectorize=vectorize)
        if source and (compiled := targets.get("compiled")):
            compiled.origin = subject, source
        record = inputs.get("record") or targets.get("record")
        lineage = Lineage(subject, source, record) if source and record else None
        for output in step.outputs:
            file = targets[output.role]
            file.among_users_files, file.lineage = output.among_users_files, lineage
            if source and step.inputs:  # else the file serves every script
                file.script = subject.script
            if output.is_library and not file.library:
                records = (record for role, record in inputs.items() if role.startswith("record"))
                file.library = CheckedLibrary(
                    file, subject.config, [record.lineage for record in records if record.lineage]
                )
                self._note_origin(file, subject)
        return targets

    def library(self, role: str, subject: Subject, source: BuildFile | None) -> CheckedLibrary:
        library = self.file(role, subject, source).library
        assert library
        return library

    def bundle(self, name: str, members: Sequence[tuple[Subject, BuildFile]]) -> CheckedLibrary:
        """One library of these scripts, which are for one target."""
        subjects = tuple(replace(member, source=self._top / member.source) for member, _ in members)
        subject = Subject.of_no_script(subjects[0].config, name, subjects)
        inputs = {"sysroot": self.file("sysroot", subject, None)}
        for number, (member, source) in enumerate(members):
            inputs |= {f"{role} {number}": self.file(role, member, source) for role in ("code", "record")}
        library = self.perform(Task(GRAPH.writer("bundle"), subject, self.tools), inputs, None)["bundle"].library
        assert library
        return library

    def comparison(self, subject: Subject, files: Mapping[int, BuildFile]) -> list[BuildFile]:
        """What is built only if the script's bitcode for both word sizes agrees, where that is two files."""
        if len(set(files.values())) < 2:
            return []
        narrow, wide = (replace(subject, source=files[bits].path, bits=bits) for bits in (32, 64))
        records = {
            "record": self.file("record", narrow, files[32]),
            "64-bit record": self.file("record", wide, files[64]),
        }
        return list(self.perform(Task(GRAPH.writer("slots"), narrow, self.tools), records, files[32]).values())

    def single_step(self, step: Step, sources: Sequence[BuildFile], named: BuildFile | None) -> list[BuildFile]:
        """A call such as RsCompile. Its sources are what the step before returned, or files from elsewhere."""
        config = self._settings.only_configuration()
        if step.inputs[0] in (SOURCE, "compiled"):
            source, context = sources[0], self._settings.context
            subject = Subject(script_name(Path(source.name)), source.path, config.target.bits, config, False, context)
            given = {}
            if made_from := source.origin:  # RsSource returned it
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
            given = {step.inputs[0]: _main_input(sources, lineage.record), "record": lineage.record}
        if step.admit and not named:
            step.admit(subject)
        inputs = {role: given.get(role) or self.file(role, subject, source) for role in step.inputs}
        task = Task(step, subject, self.tools, **({"file_name": named.name} if named else {}))
        return list(self.perform(task, inputs, source, named).values())

    def _note_origin(self, library: BuildFile, subject: Subject) -> None:
        file = library.sibling(ORIGINS)
        if not file.is_output:
            declare(self._settings, _Origins(file))
            self._settings.env.Clean(file.node, self._settings.env.fs.File(str(self.tools.memo)))
        job = job_of(file)
        assert isinstance(job, _Origins)
        job.entries[library.name] = origin(self._top / subject.source, subject, self.tools.memo)
        make_wait(library, file)


class _Origins(Job):
    """Records where the dependencies of a folder's libraries are, for `rsbuild info`. Earlier builds' entries stay."""

    def __init__(self, file: BuildFile) -> None:
        super().__init__("origins", {"origins": file}, [], self._merge, self._fingerprint)
        self.entries: dict[str, object] = {}
        file.outlives_failure = True

    def _fingerprint(self) -> Table:
        return {"origins": sha1(json.dumps(self.entries))}

    def _merge(self) -> Contents:
        earlier = {}
        with contextlib.suppress(InputError, KeyError):
            earlier = read_versioned(self.first_target.path)["libraries"]
        return {"origins": dump_versioned({"libraries": earlier | self.entries})}


def _main_input(sources: Sequence[BuildFile], record: BuildFile) -> BuildFile:
    """What RsInfo returned may be there only to describe a file from elsewhere. If it is alone, its module is meant."""
    info = job_of(record).targets
    return next((file for file in sources if file not in info.values()), info["module"])


def _lineage_of(sources: Sequence[BuildFile]) -> Lineage:
    for source in sources:
        if source.lineage:
            return source.lineage
    raise InputError("this step needs the script's info", "add what RsInfo returned to the sources", str(sources[0]))
