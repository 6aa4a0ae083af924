"""Finds the files that are up to date, so that SCons need not visit them.

Only the ledger decides whether a job runs, and asking it takes a fraction of the time of SCons' own walk, which reads
and rewrites a record for every file on the way.
"""

from __future__ import annotations

from collections.abc import Sequence

from SCons.Node import Node
from SCons.Node.Python import Value
from SCons.Script import GetOption

from rsbuild.errors import Error
from rsbuild.scons.jobs import Job, job_of

# With these, the walk itself does something that the user asked for.
_OPTIONS_THAT_WALK = ("clean", "cache_force", "tree_printers", "interactive", "taskmastertrace_file")


class Settled:
    """For a build in which only rsbuild's own jobs write files. Use it once the ledger has been read."""

    def __init__(self) -> None:
        self._applies = not any(map(GetOption, _OPTIONS_THAT_WALK))
        self._known: dict[Job, bool] = {}

    def without(self, nodes: Sequence[Node]) -> list[Node]:
        """Those that may need work. If none does, a stand-in, for SCons to say that it is up to date."""
        if not self._applies:
            return list(nodes)
        return [node for node in nodes if not self._is_settled(node)] or [Value("nothing to do")]

    def _is_settled(self, node: Node) -> bool:
        if not (job := job_of(node)):
            return not node.has_builder()
        if job not in self._known:
            self._known[job] = self._is_done(job)
        return self._known[job]

    def _is_done(self, job: Job) -> bool:
        targets = job.targets.values()
        awaited = (node for target in targets for node in target.prerequisites or ())
        if any(target.always_build for target in targets) or not all(map(self._is_settled, (*job.sources, *awaited))):
            return False
        try:
            return job.is_current(job.key())
        except (Error, OSError):  # the walk will meet it too, and report it
            return False
