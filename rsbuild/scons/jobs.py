"""Ties a job to SCons, by its public parts alone: a Builder runs it, a Scanner names what it depends on, and a Decider
holds it to the ledger, because SCons' own records trust timestamps and never look at an output again.
"""

from __future__ import annotations

import contextlib
import json
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import SCons.Node
from SCons.Action import Action
from SCons.Builder import Builder
from SCons.Environment import Environment
from SCons.Errors import UserError
from SCons.Node.FS import File
from SCons.Node.Python import Value, ValueWithMemo
from SCons.Scanner import ScannerBase
from SCons.Script import GetOption

from rsbuild.build.fingerprint import Table, changed_tool, own_code, sha1
from rsbuild.build.graph import Contents
from rsbuild.build.tasks import warnings_in
from rsbuild.errors import Error, InputError, from_system
from rsbuild.scons.cache import SharedResults
from rsbuild.scons.folder import OutputFolder
from rsbuild.scons.reading import changed_during_build, first_sha1, forget_files, path_of, read_unchanged
from rsbuild.scons.settings import Settings
from rsbuild.toolchain.pool import Interrupted


@dataclass
class _State:
    """What one build has learnt about a job. SCons asks the same questions for each target, and more than once."""

    found: Contents | None = None  # in the cache; empty if it is not there
    has_named_cause: bool = False  # SCons has seen a dependency change
    is_current: bool | None = None


class Job:
    """Makes some files. `work` returns their contents by role, and reads its sources with `read_unchanged`."""

    is_shared = False  # whether its results go into the cache
    folder: OutputFolder

    def __init__(
        self,
        name: str,
        targets: dict[str, File],
        sources: Sequence[File],
        work: Callable[[], Contents],
        dependencies: Callable[[], Table] = dict,
    ) -> None:
        self.name, self.targets, self.sources = name, targets, list(sources)
        self.work, self.dependencies = work, dependencies  # the latter besides the sources
        self.message_variable = f"RS{name.upper()}COMSTR"
        self.products: list[File] = []  # what later jobs make from this one's files
        self.state = _State()

    def key(self) -> str:
        """A hash of all that shapes the targets."""
        sources = [first_sha1(path_of(source)) for source in self.sources]
        return sha1(json.dumps([self.name, sources, self.dependencies(), own_code()]))

    def is_current(self, key: str) -> bool:
        return all(self.folder.is_current(node, key) for node in self.targets.values())

    def generated_inputs(self) -> list[File]:
        """The files that it reads besides its sources, and that another builder must write first."""
        return []

    def forget(self) -> None:
        """Another build starts in the same process."""
        self.state = _State()

    def does_the_same_as(self, other: Job) -> bool:
        return (self.name, self.sources, self.dependencies()) == (other.name, other.sources, other.dependencies())

    def warn(self, warning: str) -> None:
        tell_once(f"{self.name}: warning: {warning}")


_jobs: list[Job] = []


def declare(settings: Settings, job: Job) -> list[File]:
    """Tells SCons of the job, and returns its targets. Declaring the same job again changes nothing."""
    env, targets = settings.env, list(job.targets.values())
    if earlier := job_of(targets[0]):
        if not earlier.does_the_same_as(job):
            raise InputError("two different builds would write this file", "give each its own RS_OUT", str(targets[0]))
        return targets
    _builder(job.name)(env, targets, job.sources)
    env.Precious(targets)  # or SCons would delete whatever is there before the job runs
    env.NoCache(targets)  # the job uses the cache itself
    env.Depends(targets, _LEDGER)
    _jobs.append(job)
    job.folder = settings.folder
    job.folder.declare(targets)
    for node in targets:
        node.attributes.job = job
    for maker in filter(None, map(job_of, job.sources)):
        maker.products += targets
    if GetOption("implicit_cache"):  # SCons then looks the fingerprints up by name, and must find them made
        _scan(targets[0], env, ())
    return targets


def job_of(node: File) -> Job | None:
    return getattr(node.attributes, "job", None)


@cache
def _builder(name: str) -> Any:
    return Builder(action=Action(_run, strfunction=_announce), target_scanner=_SCANNER, name=f"Rs{name.title()}")


def _announce(target: list[File], source: list[File], env: Environment, executor: object = None) -> str:
    job: Job = target[0].attributes.job
    if _look_up(job, env) and not GetOption("cache_show"):
        return "\n".join(f"Retrieved `{node}' from cache" for node in target)
    if custom := env.get(job.message_variable):
        return str(env.subst_target_source(custom, 0, target, source))
    return f"{job.name.title():<11} {target[0]}"


def _look_up(job: Job, env: Environment) -> Contents:
    if job.state.found is None:
        shared = SharedResults(env)
        job.state.found = shared.get(job.key(), job.targets) if job.is_shared and shared.is_enabled else {}
    return job.state.found


def _run(target: list[File], source: list[File], env: Environment) -> int:
    job: Job = target[0].attributes.job
    try:
        key = job.key()
        if not (contents := _look_up(job, env)):
            contents = job.work()
            _share(job, env, key, contents)
        for role, node in job.targets.items():
            job.folder.write(node, contents[role], key)
        for warning in warnings_in(contents):
            job.warn(warning)
    except (Error, OSError) as error:
        if not isinstance(error, Interrupted):  # SCons reports that itself
            tell_once(str(from_system(error) if isinstance(error, OSError) else error))
        _discard([node for node in target if not hasattr(node.attributes, "outlives_failure")] + job.products)
        return 1
    job.state = _State(is_current=True)
    return 0


def _share(job: Job, env: Environment, key: str, contents: Contents) -> None:
    if job.is_shared and (shared := SharedResults(env)).is_writable:
        if tool := changed_tool():
            raise changed_during_build(tool)
        shared.put(key, job.targets, contents)


def _discard(nodes: list[File]) -> None:
    """What an earlier build made from this script must not pass for what this one could not."""
    for node in set(nodes):
        job: Job = node.attributes.job
        job.folder.ledger.remove(Path(node.get_abspath()))
        _discard(job.products)


_told: set[object] = set()
_told_lock = threading.Lock()


def tell_once(message: str, key: object = None) -> None:
    """One fault in a script shows in each of its targets."""
    with _told_lock:
        if (key or message) not in _told:
            _told.add(key or message)
            sys.stderr.write(f"{message}\n")


def _differs_from_ledger(dependency: Value, target: File, earlier: object, repo_node: object = None) -> bool:
    """The Decider. A job is up to date if the ledger has its key, and its targets are as it wrote them."""
    job: Job = target.attributes.job
    if job.state.has_named_cause:  # the job runs anyway, and --debug=explain has the better reason
        return False
    if job.state.is_current is None:
        if any(source.has_builder() and source.get_state() < SCons.Node.up_to_date for source in job.sources):
            return True  # --implicit-cache asks before the sources are built
        key = job.key()
        job.state.is_current = job.is_current(key)
        if job.state.is_current and job.is_shared and GetOption("cache_force"):
            _share_files(job, target.get_build_env(), key)
    return not job.state.is_current


def _share_files(job: Job, env: Environment, key: str) -> None:
    with contextlib.suppress(Error):  # one of them has just changed
        _share(job, env, key, {role: read_unchanged(path_of(node)).content for role, node in job.targets.items()})


def _fingerprint_changed(dependency: Value, target: File, earlier: object, repo_node: object = None) -> bool:
    changed = bool(dependency.get_csig() != getattr(earlier, "csig", None))
    target.attributes.job.state.has_named_cause |= changed
    return changed


def _scan(node: File, env: Environment, path: object) -> list[File | Value]:
    """SCons gives each target of a job what is found for any, so only the first needs to look."""
    job: Job = node.attributes.job
    if node is not next(iter(job.targets.values())):
        return []
    try:
        _notice_new_build()
        generated = job.generated_inputs()
        return [*generated, *(_fingerprint(name, digest) for name, digest in job.dependencies().items())]
    except (Error, OSError) as error:
        raise UserError(str(error)) from None


def _notice_new_build() -> None:
    """Between the builds of `scons --interactive`, SCons drops what it knew of each node. So must we."""
    known = getattr(_LEDGER.attributes, "known", None)
    if _LEDGER.get_ninfo() is not known:
        if known is not None:
            forget_files()
            for job in _jobs:
                job.forget()
        _LEDGER.attributes.known = _LEDGER.get_ninfo()


@cache
def _fingerprint(name: str, digest: str) -> Value:
    """A node with the dependency's name, for --debug=explain and --tree to show, and its SHA-1 beneath it."""
    node = ValueWithMemo(name)
    if node.depends:  # another part of this build uses the name for other content
        node = Value(name)
    node.add_dependency([ValueWithMemo(digest)])
    node.Decider(_fingerprint_changed)
    return node


_SCANNER = ScannerBase(_scan, name="SHA-1", node_class=None)
_LEDGER = ValueWithMemo("a file that the step reads or writes")
_LEDGER.Decider(_differs_from_ledger)
