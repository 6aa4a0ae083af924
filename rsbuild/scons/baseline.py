"""Holds the libraries' exports to a committed baseline, and updates it on request."""

from __future__ import annotations

import dataclasses
import itertools
import json
from collections.abc import Sequence
from pathlib import Path

from SCons.Environment import Environment
from SCons.Node.FS import File

from rsbuild.build.fingerprint import UNREADABLE, Table, first_sha1, own_code, sha1
from rsbuild.build.snapshot import Snapshot
from rsbuild.model.configuration import FLAVORS, manifest_path
from rsbuild.scons.jobs import Job, declare
from rsbuild.scons.outputs import path_of
from rsbuild.scons.settings import Settings
from rsbuild.toolchain import pool

UPDATE_ALIAS = "update-baseline"


def declare_baseline(
    settings: Settings, baseline: File, libraries: Sequence[File], *, update: bool, complete: bool = True
) -> list[File]:
    """The baseline is the user's file and no target, so `scons -c` keeps it. What is built is a stamp.

    With `complete`, a script that the baseline lists and the build lacks is a difference too.
    """
    env, stamp = settings.env, settings.file("steps", f"{baseline.name}.passed")
    manifests = [library.dir.File(f"./{manifest_path(Path(library.name)).name}") for library in libraries]
    known: set[str] = vars(baseline.attributes).setdefault("libraries", set())  # several calls may share the file
    for library in libraries:
        config, script = library.attributes.configuration, library.attributes.script
        known.update(dataclasses.replace(config, flavor=flavor).library_name(script.name) for flavor in FLAVORS)

    def work(copies: Snapshot) -> None:
        file = path_of(baseline)
        if not update:  # an unreadable one has no copy, and the check says how to create it
            file = copies.path(file) if first_sha1(file) == UNREADABLE else copies.take(file)
        built = [copies.path(path_of(library)) for library in libraries]
        pool.run("baseline", path_of(baseline), _apply, file, built, known if complete else None, update)
        copies.path(path_of(stamp)).write_text("updated" if update else "passed")

    def dependencies() -> Table:
        scope = sha1(json.dumps([update, complete, sorted(known)]))
        content = {} if update else {baseline.name: first_sha1(path_of(baseline))}
        return content | {"baseline's scope": scope} | own_code()

    nodes = declare(settings, Job("baseline", work, dependencies), [stamp], [*libraries, *manifests])
    if update:
        env.AlwaysBuild(stamp)
    env.NoCache(stamp)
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


def _apply(baseline: Path, libraries: list[Path], known: set[str] | None, update: bool) -> None:
    from rsbuild.check.gate import check_baseline, update_baseline

    (update_baseline if update else check_baseline)(baseline, libraries, known)
