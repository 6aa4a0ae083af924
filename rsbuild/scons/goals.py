"""Gives SCons the goals of the complete build, with only those jobs that may have to run.

Only the ledger decides whether a job runs. Asking it takes a fraction of the time that SCons needs to make a node for
every file, walk to it, and read and rewrite its record.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from SCons.Environment import Environment
from SCons.Node.Python import Value
from SCons.Script import COMMAND_LINE_TARGETS, GetOption

from rsbuild.errors import Error
from rsbuild.scons.files import BuildFile
from rsbuild.scons.jobs import Job, job_of, take_news
from rsbuild.scons.nodes import tell_scons

# With these, the walk itself does something that the user asked for.
_OPTIONS_THAT_WALK = ("clean", "cache_force", "tree_printers", "interactive", "taskmastertrace_file")


def set_goals(env: Environment, goals: Mapping[str, Sequence[BuildFile]]) -> None:
    """`goals` are by alias. Only rsbuild's own jobs may write files, and the ledger must have been read."""
    needs_every_job = any(map(GetOption, _OPTIONS_THAT_WALK)) or not goals.keys() >= set(COMMAND_LINE_TARGETS)
    if needs_every_job:
        tell_scons(take_news())
    for name, files in goals.items():  # SCons' time is quadratic in its default targets, so it is given aliases
        if not needs_every_job:
            jobs = _open_jobs(files)
            tell_scons(jobs)
            files = [job.first_target for job in jobs]
        env.Default(env.Alias(name, [file.node for file in files] or Value("nothing to do")))


def _open_jobs(goals: Iterable[BuildFile]) -> list[Job]:
    """Each comes after all that it needs. So SCons finds it ready at the first visit, and scans it only once."""
    found: dict[Job, None] = {}

    def visit(jobs: Iterable[Job]) -> None:
        for job in jobs:
            if job not in found and not _is_done(job):
                visit(_needs(job))
                found[job] = None

    visit(map(job_of, goals))
    return list(found)


def _needs(job: Job) -> list[Job]:
    return [job_of(file) for file in (*job.awaited, *job.sources) if file.is_output]


@cache
def _is_done(job: Job) -> bool:
    """Whether it is up to date, and so is all that it needs."""
    try:
        return not job.always_runs and all(map(_is_done, _needs(job))) and job.is_current()
    except (Error, OSError):  # the walk will meet it too, and report it
        return False
