"""A job makes some files. It is up to date if the ledger has its key, and those files are as it wrote them."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Callable, Sequence

from SCons.Environment import Environment

from rsbuild.build.fingerprint import Table, own_code, sha1
from rsbuild.build.graph import Contents
from rsbuild.errors import InputError
from rsbuild.scons.files import BuildFile
from rsbuild.scons.folder import OutputFolder
from rsbuild.scons.settings import Settings


class Job:
    """`work` returns the contents of the targets by role, and reads the sources with `BuildFile.read`."""

    is_shared = False  # whether its results go into the cache
    always_runs = False
    env: Environment
    folder: OutputFolder

    def __init__(
        self,
        name: str,
        targets: dict[str, BuildFile],
        sources: Sequence[BuildFile],
        work: Callable[[], Contents],
        dependencies: Callable[[], Table] = dict,
    ) -> None:
        self.name, self.targets, self.sources = name, targets, list(sources)
        self.work, self.dependencies = work, dependencies  # the latter besides the sources
        self.awaited: list[BuildFile] = []  # what must be built first, besides the sources
        self.products: list[BuildFile] = []  # what later jobs make from this one's files

    @property
    def message_variable(self) -> str:
        return f"RS{self.name.upper()}COMSTR"

    @property
    def first_target(self) -> BuildFile:
        return next(iter(self.targets.values()))

    def key(self) -> str:
        """A hash of all that shapes the targets."""
        return sha1(json.dumps([self.name, [file.sha1() for file in self.sources], self.dependencies(), own_code()]))

    def is_current(self) -> bool:
        """Ask once its sources are up to date."""
        keys = set(map(self.folder.key_of, self.targets.values()))
        return "" not in keys and keys == {self.key()}

    def generated_inputs(self) -> list[BuildFile]:
        """The files that it reads besides its sources, and that another builder must write first."""
        return []

    def forget(self) -> None:
        """Another build starts in the same process."""

    def does_the_same_as(self, other: Job) -> bool:
        return (self.name, self.sources, self.dependencies()) == (other.name, other.sources, other.dependencies())

    def warn(self, warning: str) -> None:
        tell_once(f"{self.name}: warning: {warning}")


_writers: dict[BuildFile, Job] = {}
_news: dict[Job, None] = {}  # in order


def job_of(output: BuildFile) -> Job:
    return _writers[output]


def declare(settings: Settings, job: Job) -> list[BuildFile]:
    """Adds the job to the build, and returns its targets. Declaring the same job again changes nothing."""
    targets = list(job.targets.values())
    if targets[0].is_output:
        if not job_of(targets[0]).does_the_same_as(job):
            raise InputError("two different builds would write this file", "give each its own RS_OUT", str(targets[0]))
        return targets
    job.env, job.folder = settings.env, settings.folder
    job.folder.declare(targets)
    for file in targets:
        file.is_output, _writers[file] = True, job
    for source in job.sources:
        if source.is_output:
            job_of(source).products += targets
    _news[job] = None
    return targets


def make_wait(output: BuildFile, *others: BuildFile) -> None:
    """The output is built only after the others have been, though it is not made from them."""
    job = job_of(output)
    job.awaited += others
    _news[job] = None


def take_news() -> list[Job]:
    """The jobs that have been declared, or given more to wait for, since the last call."""
    jobs = list(_news)
    _news.clear()
    return jobs


_told: set[object] = set()
_told_lock = threading.Lock()


def tell_once(message: str, key: object = None) -> None:
    """One fault in a script shows in each of its targets."""
    with _told_lock:
        if (key or message) not in _told:
            _told.add(key or message)
            sys.stderr.write(f"{message}\n")
