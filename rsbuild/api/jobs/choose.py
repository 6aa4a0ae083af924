"""Makes the job for one of a script's kernels."""

from __future__ import annotations

from functools import cached_property

from rsbuild.api import cache
from rsbuild.api.cell_types import OUTPUT, CellTypes, input_name, parameter_types
from rsbuild.api.errors import ArgumentError
from rsbuild.api.jobs.group_job import GroupJob
from rsbuild.api.jobs.job import KernelJob, Request
from rsbuild.api.jobs.script_job import ScriptJob, script_kernels
from rsbuild.api.loading import twin_of
from rsbuild.frontend.bitcode.allocations import ScriptCode
from rsbuild.frontend.bitcode.evidence import Evidence
from rsbuild.frontend.locate import ScriptInput
from rsbuild.model.script import ScriptInfo
from rsbuild.model.target import Target
from rsbuild.wording import suggestion


class JobMaker:
    """Reads the script as `target` sees it."""

    def __init__(self, source: ScriptInput, target: Target) -> None:
        self._source = source
        self.info, text = cache.script_info(source, target)
        self._code = ScriptCode.from_file(self.info, text)
        self._kernels = script_kernels(self.info)
        self.names = [*self._kernels, *(kernel.name for kernel in self.info.group_kernels)]

    def find(self, name: str | None) -> str:
        """The kernel of that name, or without one the only kernel."""
        place = self.info.name
        if not self.names:
            raise ArgumentError("the script has no kernels", place=place)
        if name is None and len(self.names) > 1:
            raise ArgumentError("the script has several kernels", f"name one with -k: {', '.join(self.names)}", place)
        if name is not None and name not in self.names:
            raise ArgumentError(f"the script has no kernel {name!r}", suggestion(name, self.names), place)
        return name or self.names[0]

    def make(self, name: str, request: Request) -> KernelJob:
        launched = [name, *(self.find(kernel) for verb, kernel, _ in request.steps if verb == "pass")]
        invoked = [invokable for verb, invokable, _ in request.steps if verb == "invoke"]
        known = self._buffer_names(launched)
        if unknown := [buffer for buffer in request.types if buffer not in known]:
            raise ArgumentError(
                f"--type names {unknown[0]!r}, but {name} has no such buffer", suggestion(unknown[0], known)
            )
        evidence = Evidence(self._code, [*launched, *invoked], parameter_types)
        types = CellTypes(evidence, request.types, lambda: self._twin)
        return (ScriptJob if name in self._kernels else GroupJob)(name, self.info, evidence, types, request)

    def _buffer_names(self, launched: list[str]) -> list[str]:
        info = self.info
        names = [variable.name for variable in info.variables]
        names += [parameter.name for invokable in info.invokables for parameter in invokable.parameters]
        names += [parameter.name for kernel in info.group_kernels for parameter in kernel.parameters]
        for name in filter(self._kernels.__contains__, launched):
            prefix = "" if name == launched[0] else f"{name}."
            names += [prefix + buffer for buffer in (*map(input_name, range(len(self._kernels[name].inputs))), OUTPUT)]
        return names

    @cached_property
    def _twin(self) -> ScriptInfo | None:
        return twin_of(self._source, self.info)
