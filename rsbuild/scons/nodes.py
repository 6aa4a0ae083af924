"""Ties jobs to SCons, by its public parts alone: a Builder runs each, a Scanner names what it depends on, and a Decider
holds it to the ledger, because SCons' own records trust timestamps and never look at an output again.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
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

from rsbuild.build.fingerprint import changed_tool
from rsbuild.build.graph import Contents
from rsbuild.build.tasks import warnings_in
from rsbuild.errors import Error, from_system
from rsbuild.scons.cache import SharedResults
from rsbuild.scons.files import BuildFile
from rsbuild.scons.jobs import Job, job_of, tell_once
from rsbuild.scons.reading import changed_during_build, forget_files
from rsbuild.toolchain.pool import Interrupted


@dataclass
class _State:
    """What one build has learnt about a job. SCons asks the same questions for each target, and more than once."""

    found: Contents | None = None  # in the cache; empty if it is not there
    has_named_cause: bool = False  # SCons has seen a dependency change
    is_current: bool | None = None
    was_pretended: bool = False  # a dry run has said that it would run


_jobs: dict[File, Job] = {}  # by each of their targets
_states: dict[Job, _State] = {}


def tell_scons(jobs: Iterable[Job]) -> None:
    """To SCons, the files of any other job are plain sources. Telling it of a job again adds what that waits for."""
    for job in jobs:
        if job not in _states:
            _add_builder(job)
        if job.awaited:
            job.first_target.node.add_prerequisite([file.node for file in job.awaited])


def _add_builder(job: Job) -> None:
    _states[job] = _State()
    targets = [file.node for file in job.targets.values()]
    _builder(job.name)(job.env, targets, [file.node for file in job.sources])
    for node, file in zip(targets, job.targets.values(), strict=True):
        _jobs[node] = job
        node.set_precious()  # or SCons would delete whatever is there before the job runs
        node.set_nocache()  # the job uses the cache itself
        node.add_dependency([_LEDGER])
        node.attributes.keep_targetinfo = True  # to free a little memory, SCons would decide about it a second time
        if file.library:
            node.attributes.shared = True  # so that Program and SharedLibrary take it as a source
        if job.always_runs:
            node.set_always_build()
    if GetOption("implicit_cache"):  # SCons then looks the fingerprints up by name, and must find them made
        _scan(targets[0], job.env, ())


@cache
def _builder(name: str) -> Any:
    return Builder(action=Action(_run, strfunction=_announce), target_scanner=_SCANNER, name=f"Rs{name.title()}")


def _announce(target: list[File], source: list[File], env: Environment, executor: object = None) -> str:
    job = _jobs[target[0]]
    _states[job].was_pretended = bool(GetOption("no_exec"))
    if not _follows_pretence(target[0]) and _look_up(job, SharedResults(env)) and not GetOption("cache_show"):
        return "\n".join(f"Retrieved `{node}' from cache" for node in target)
    if custom := env.get(job.message_variable):
        return str(env.subst_target_source(custom, 0, target, source))
    return f"{job.name.title():<11} {target[0]}"


def _follows_pretence(target: File) -> bool:
    """Whether a dry run has left one of its sources unbuilt, so that the key of its job is not known."""
    return any(_states[_jobs[source]].was_pretended for source in target.sources if source in _jobs)


def _look_up(job: Job, shared: SharedResults) -> Contents:
    state = _states[job]
    if state.found is None:
        state.found = shared.get(job.key(), job.targets) if job.is_shared and shared.is_enabled else {}
    return state.found


def _run(target: list[File], source: list[File], env: Environment) -> int:
    job = _jobs[target[0]]
    try:
        key, shared = job.key(), SharedResults(env)
        if not (contents := _look_up(job, shared)):
            contents = job.work()
            _share(job, shared, key, contents)
        for role, file in job.targets.items():
            job.folder.write(file, contents[role], key)
        for warning in warnings_in(contents):
            job.warn(warning)
    except (Error, OSError) as error:
        if not isinstance(error, Interrupted):  # SCons reports that itself
            tell_once(str(from_system(error) if isinstance(error, OSError) else error))
        _discard([file for file in job.targets.values() if not file.outlives_failure] + job.products)
        return 1
    _states[job] = _State(is_current=True)
    return 0


def _share(job: Job, shared: SharedResults, key: str, contents: Contents) -> None:
    if job.is_shared and shared.is_writable:
        if tool := changed_tool():
            raise changed_during_build(tool)
        shared.put(key, job.targets, contents)


def _discard(files: list[BuildFile]) -> None:
    """What an earlier build made from this script must not pass for what this one could not."""
    for file in set(files):
        job = job_of(file)
        job.folder.ledger.remove(Path(file.absolute))
        _discard(job.products)


def _differs_from_ledger(dependency: Value, target: File, earlier: object, repo_node: object = None) -> bool:
    """The Decider."""
    job = _jobs[target]
    state = _states[job]
    if state.has_named_cause:  # the job runs anyway, and --debug=explain has the better reason
        return False
    if state.is_current is None:
        if any(source.has_builder() and source.get_state() < SCons.Node.up_to_date for source in target.sources):
            return True  # --implicit-cache asks before the sources are built
        state.is_current = not _follows_pretence(target) and job.is_current()
        if state.is_current and job.is_shared and GetOption("cache_force"):
            with contextlib.suppress(Error):  # one of its files has just changed
                contents = {role: file.read().content for role, file in job.targets.items()}
                _share(job, SharedResults(target.get_build_env()), job.key(), contents)
    return not state.is_current


def _fingerprint_changed(dependency: Value, target: File, earlier: object, repo_node: object = None) -> bool:
    if earlier is not None and dependency.get_csig() == getattr(earlier, "csig", None):
        return False
    _states[_jobs[target]].has_named_cause = True
    return True


def _scan(node: File, env: Environment, path: object) -> list[File | Value]:
    """SCons gives each target of a job what is found for any, so only the first needs to look."""
    job = _jobs[node]
    if node is not job.first_target.node:
        return []
    try:
        _notice_new_build()
        generated = [file.node for file in job.generated_inputs()]
        return [*generated, *(_fingerprint(name, digest) for name, digest in job.dependencies().items())]
    except (Error, OSError) as error:
        raise UserError(str(error)) from None


def _notice_new_build() -> None:
    """Between the builds of `scons --interactive`, SCons drops what it knew of each node. So must we."""
    known = getattr(_LEDGER.attributes, "known", None)
    if _LEDGER.get_ninfo() is not known:
        if known is not None:
            forget_files()
            for job in _states:
                _states[job] = _State()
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
