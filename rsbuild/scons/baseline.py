"""Holds the libraries' exports to a committed baseline, and updates it on request."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from SCons.Node.FS import File

from rsbuild.files import write_whole
from rsbuild.scons.jobs import Job, declare, path_of
from rsbuild.scons.settings import Settings
from rsbuild.toolchain import pool
from rsbuild.toolchain.fingerprint import file_sha1

UPDATE_ALIAS = "update-baseline"


def declare_baseline(settings: Settings, baseline: File, libraries: Sequence[File], *, update: bool) -> list[File]:
    """The baseline is the user's file and no target, so `scons -c` keeps it. What is built is a stamp."""
    stamp = settings.file("steps", f"{baseline.name}.passed")

    def work() -> None:
        pool.run("baseline", path_of(baseline), _apply, path_of(baseline), list(map(path_of, libraries)), update)
        write_whole(path_of(stamp), "")

    job = Job("baseline", work, lambda: {baseline.name: file_sha1(path_of(baseline))})
    nodes = declare(settings.env, job, [stamp], libraries)
    if update:
        settings.env.AlwaysBuild(stamp)
    settings.env.NoCache(stamp)
    settings.env.Alias(UPDATE_ALIAS, stamp)
    return nodes


def _apply(baseline: Path, libraries: list[Path], update: bool) -> None:
    from rsbuild.elf.gate import check_baseline, update_baseline

    (update_baseline if update else check_baseline)(baseline, libraries)
