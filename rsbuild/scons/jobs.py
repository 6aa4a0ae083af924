"""Ties a job to SCons: its builder, the scanner that finds its SHA-1s, and what happens when it fails."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from SCons.Action import Action
from SCons.Builder import Builder
from SCons.Environment import Environment
from SCons.Errors import UserError
from SCons.Node.FS import File
from SCons.Node.Python import Value, ValueWithMemo
from SCons.Scanner import ScannerBase
from SCons.Util import hash_file_signature

from rsbuild.build.fingerprint import Table, changed_tool, first_sha1, forget_files, own_code
from rsbuild.build.snapshot import Snapshot, changed_during_build, snapshot
from rsbuild.errors import Error, InputError, from_system
from rsbuild.scons.folder import OutputFolder
from rsbuild.scons.outputs import Output, path_of
from rsbuild.scons.settings import Settings
from rsbuild.toolchain.pool import Interrupted


@dataclass
class Job:
    step: str
    work: Callable[[Snapshot], object]  # reads its sources and writes its targets in the snapshot
    dependencies: Callable[[], Table] = dict  # besides its source files
    products: list[File] = field(default_factory=list)  # what later jobs make from this one's files


def declare(settings: Settings, job: Job, targets: Sequence[File], sources: Sequence[File]) -> list[File]:
    """Tells SCons that the job makes `targets`. Declaring the same job again changes nothing."""
    if earlier := job_of(targets[0]):
        if targets[0].sources != list(sources) or earlier.dependencies() != job.dependencies():
            raise InputError("two different builds would write this file", "give each its own RS_OUT", str(targets[0]))
        return list(targets)
    nodes: list[File] = _builder(job.step)(settings.env, list(targets), list(sources))
    settings.env.Precious(nodes)  # or SCons would delete whatever is there before the job runs
    settings.folder.declare(nodes)
    for node in nodes:
        node.__class__ = Output  # as SCons itself turns an Entry into a File
        node.attributes.job, node.attributes.folder = job, settings.folder
    for maker in filter(None, map(job_of, sources)):
        maker.products += targets
    return nodes


def job_of(node: File) -> Job | None:
    return getattr(node.attributes, "job", None)


@cache
def _builder(step: str) -> Any:
    return Builder(action=Action(_run, strfunction=_announce), target_scanner=_SCANNER, name=f"Rs{step.title()}")


def _announce(target: list[File], source: list[File], env: Environment, executor: object = None) -> str:
    step = target[0].attributes.job.step
    if custom := env.get(f"RS{step.upper()}COMSTR"):
        return str(env.subst_target_source(custom, 0, target, source))
    return f"{step.title():<11} {target[0]}"


def _run(target: list[File], source: list[File], env: Environment) -> int:
    job = target[0].attributes.job
    try:
        _work(job, target, target[0].sources)
    except (Error, OSError) as error:
        if not isinstance(error, Interrupted):  # SCons reports that itself
            tell_once(str(from_system(error) if isinstance(error, OSError) else error))
        _discard([node for node in target if not hasattr(node.attributes, "outlives_failure")] + job.products)
        return 1
    return 0


def _work(job: Job, targets: list[File], sources: list[File]) -> None:
    """Runs the job on copies that have the hashes under which its result is recorded and cached."""
    folder: OutputFolder = targets[0].attributes.folder
    with snapshot(first_sha1, folder.scratch) as copies:
        for source in sources:
            copy = copies.take(path_of(source))
            is_generated = source.has_builder() and not job_of(source)  # only SCons has a record of its hash
            if is_generated and hash_file_signature(copy) != source.get_csig():
                raise changed_during_build(path_of(source))
        job.work(copies)
        contents = [copies.path(path_of(node)).read_bytes() for node in targets]
    if tool := changed_tool():
        raise changed_during_build(tool)
    for node, content in zip(targets, contents, strict=True):
        folder.write(node, content)


def _discard(nodes: list[File]) -> None:
    """What an earlier build made from this script must not pass for what this one could not."""
    for node in set(nodes):
        node.attributes.folder.ledger.remove(Path(node.get_abspath()))
        _discard(node.attributes.job.products)


_told: set[object] = set()
_told_lock = threading.Lock()


def tell_once(message: str, key: object = None) -> None:
    """One fault in a script shows in each of its targets."""
    with _told_lock:
        if (key or message) not in _told:
            _told.add(key or message)
            sys.stderr.write(f"{message}\n")


def _scan(node: File, env: Environment, path: object) -> list[Value]:
    try:
        _notice_new_build()
        return [_fingerprint(name, digest) for name, digest in node.attributes.job.dependencies().items()]
    except (Error, OSError) as error:
        raise UserError(str(error)) from None


def _notice_new_build() -> None:
    """Between the builds of `scons --interactive`, SCons drops what it knew of each node. So must we."""
    [node] = (_fingerprint(name, digest) for name, digest in own_code().items())  # every build has this one
    if node.get_ninfo() is not getattr(node.attributes, "known", None):
        if hasattr(node.attributes, "known"):
            forget_files()
        node.attributes.known = node.get_ninfo()


@cache
def _fingerprint(name: str, digest: str) -> Value:
    """A node with the dependency's name, for --debug=explain and --tree to show, and its SHA-1 beneath it."""
    node = ValueWithMemo(name)
    if node.depends:  # another part of this build uses the name for other content
        node = Value(name)
    node.add_dependency([ValueWithMemo(digest)])
    return node


_SCANNER = ScannerBase(_scan, name="SHA-1", node_class=None)
