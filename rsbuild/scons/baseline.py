"""Holds the libraries' exports to a committed baseline, and updates it on request."""

from __future__ import annotations

import itertools
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from rsbuild.build.fingerprint import UNREADABLE, Table, sha1
from rsbuild.build.graph import Contents
from rsbuild.build.inputs import Inputs, call_in_worker
from rsbuild.model.configuration import manifest_path
from rsbuild.model.flavor import FLAVORS
from rsbuild.scons.files import BuildFile, CheckedLibrary
from rsbuild.scons.jobs import Job, declare, make_wait
from rsbuild.scons.settings import Settings

UPDATE_ALIAS = "update-baseline"

_known: defaultdict[BuildFile, set[str]] = defaultdict(set)  # the libraries of each baseline, which calls may share


def declare_baseline(
    settings: Settings, baseline: BuildFile, libraries: Sequence[CheckedLibrary], *, update: bool, complete: bool = True
) -> list[BuildFile]:
    """The baseline is the user's file and no target, so `scons -c` keeps it. What is built is a stamp.

    With `complete`, a script that the baseline lists and the build lacks is a difference too.
    """
    stamp = settings.file("steps", f"{baseline.name}.passed")
    libraries = [library for library in libraries if not library.is_internal]
    manifests = [library.file.sibling(manifest_path(Path(library.name)).name) for library in libraries]
    known = _known[baseline]
    for library in libraries:
        scripts = [lineage.subject.script for lineage in library.scripts]
        known.update([library.name], (flavor.library_name(name) for name in scripts for flavor in FLAVORS.values()))

    def work() -> Contents:
        files = {f"library {number}": library.file.read() for number, library in enumerate(libraries)}
        files |= {f"manifest {number}": file.read() for number, file in enumerate(manifests)}
        if not update and baseline.sha1() != UNREADABLE:
            files["baseline"] = baseline.read()
        scope = known if complete else None
        arguments = {"path": baseline.path, "count": len(libraries), "known": scope, "update": update}
        call_in_worker("baseline", baseline.path, _apply, files, arguments)
        return {"stamp": b""}

    def dependencies() -> Table:
        scope = sha1(json.dumps([update, complete, sorted(known)]))
        content = {} if update else {baseline.name: baseline.sha1()}
        return content | {"baseline's scope": scope}

    job = Job("baseline", {"stamp": stamp}, [*(library.file for library in libraries), *manifests], work, dependencies)
    job.always_runs = update
    declare(settings, job)
    settings.env.Alias(UPDATE_ALIAS, stamp.node)
    guard(libraries, gate=stamp)
    return [stamp]


def guard(
    libraries: Sequence[CheckedLibrary], *, gate: BuildFile | None = None, follower: BuildFile | None = None
) -> None:
    """Makes whatever ships these libraries wait for their baselines. Either may be declared first."""
    pairs: set[tuple[BuildFile, BuildFile]] = set()
    for library in libraries:
        library.gates += [gate] if gate else []
        library.followers += [follower] if follower else []
        pairs.update(itertools.product(library.followers, library.gates))
    for waiting, awaited in pairs:
        make_wait(waiting, awaited)


def _apply(files: Inputs, path: Path, count: int, known: set[str] | None, update: bool) -> None:
    from rsbuild.check.gate import check_baseline, update_baseline

    for number in range(count):
        files.on_disk(f"manifest {number}")  # beside its library, whose ABI it tells
    libraries = [files.on_disk(f"library {number}") for number in range(count)]
    baseline = files.on_disk("baseline") if "baseline" in files else path
    (update_baseline if update else check_baseline)(baseline, libraries, known)
