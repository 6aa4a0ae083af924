"""Holds the libraries' exports to a committed baseline, and updates it on request."""

from __future__ import annotations

import itertools
import json
from collections.abc import Sequence
from pathlib import Path

from SCons.Environment import Environment
from SCons.Node.FS import File

from rsbuild.build.fingerprint import UNREADABLE, Table, sha1
from rsbuild.build.graph import Contents
from rsbuild.build.inputs import Inputs, call_in_worker
from rsbuild.model.configuration import manifest_path
from rsbuild.model.flavor import FLAVORS
from rsbuild.scons.jobs import Job, declare
from rsbuild.scons.reading import first_sha1, path_of, read_unchanged
from rsbuild.scons.settings import Settings

UPDATE_ALIAS = "update-baseline"


def declare_baseline(
    settings: Settings, baseline: File, libraries: Sequence[File], *, update: bool, complete: bool = True
) -> list[File]:
    """The baseline is the user's file and no target, so `scons -c` keeps it. What is built is a stamp.

    With `complete`, a script that the baseline lists and the build lacks is a difference too.
    """
    env, stamp = settings.env, settings.file("steps", f"{baseline.name}.passed")
    libraries = [library for library in libraries if not hasattr(library.attributes, "is_internal")]
    manifests = [library.dir.File(f"./{manifest_path(Path(library.name)).name}") for library in libraries]
    known: set[str] = vars(baseline.attributes).setdefault("libraries", set())  # several calls may share the file
    for library in libraries:
        scripts = [lineage.subject.script for lineage in library.attributes.lineages]
        known.update([library.name], (flavor.library_name(name) for name in scripts for flavor in FLAVORS.values()))

    def work() -> Contents:
        files = {f"library {number}": read_unchanged(path_of(node)) for number, node in enumerate(libraries)}
        files |= {f"manifest {number}": read_unchanged(path_of(node)) for number, node in enumerate(manifests)}
        if not update and first_sha1(path_of(baseline)) != UNREADABLE:
            files["baseline"] = read_unchanged(path_of(baseline))
        scope = known if complete else None
        arguments = {"path": path_of(baseline), "count": len(libraries), "known": scope, "update": update}
        call_in_worker("baseline", path_of(baseline), _apply, files, arguments)
        return {"stamp": b""}

    def dependencies() -> Table:
        scope = sha1(json.dumps([update, complete, sorted(known)]))
        content = {} if update else {baseline.name: first_sha1(path_of(baseline))}
        return content | {"baseline's scope": scope}

    nodes = declare(settings, Job("baseline", {"stamp": stamp}, [*libraries, *manifests], work, dependencies))
    if update:
        env.AlwaysBuild(stamp)
    env.Alias(UPDATE_ALIAS, stamp)
    guard(env, libraries, gate=stamp)
    return nodes


def guard(
    env: Environment, libraries: Sequence[File], *, gate: File | None = None, follower: File | None = None
) -> None:
    """Makes whatever ships these libraries wait for their baselines. Either may be declared first."""
    pairs: set[tuple[File, File]] = set()
    for library in libraries:
        gates = vars(library.attributes).setdefault("gates", [])
        followers = vars(library.attributes).setdefault("followers", [])
        gates += [gate] if gate else []
        followers += [follower] if follower else []
        pairs.update(itertools.product(followers, gates))
    for waiting, awaited in pairs:
        env.Requires(waiting, awaited)


def _apply(files: Inputs, path: Path, count: int, known: set[str] | None, update: bool) -> None:
    from rsbuild.check.gate import check_baseline, update_baseline

    for number in range(count):
        files.on_disk(f"manifest {number}")  # beside its library, whose ABI it tells
    libraries = [files.on_disk(f"library {number}") for number in range(count)]
    baseline = files.on_disk("baseline") if "baseline" in files else path
    (update_baseline if update else check_baseline)(baseline, libraries, known)
