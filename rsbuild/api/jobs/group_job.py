"""An OpenCL kernel, with its arguments."""

from __future__ import annotations

import math
from collections.abc import Iterator

from rsbuild.api.cell_types import CellTypes
from rsbuild.api.errors import ArgumentError
from rsbuild.api.jobs.buffers import Buffer
from rsbuild.api.jobs.job import NOISE_SHAPE, RESULT, KernelJob, Progress, Request, Shape
from rsbuild.api.script import Script
from rsbuild.frontend.bitcode.evidence import Evidence
from rsbuild.model.mangling import source_name
from rsbuild.model.script import Parameter, ScriptInfo
from rsbuild.wording import suggestion

# Noise for kernels of one, two and three dimensions. Those with barriers get whole groups of a common size.
_NOISE_SHAPES = {1: (math.prod(NOISE_SHAPE),), 2: NOISE_SHAPE, 3: (3, 3, NOISE_SHAPE[-1])}
_GROUPS = {1: (64,), 2: (16, 16), 3: (4, 4, 4)}
_GROUPS_ON_AN_AXIS = 3
_PLACEHOLDERS = {"local": "BYTES", "": "VALUE"}  # for the arguments that are no buffers, by their address spaces


class GroupJob(KernelJob):
    """Input files go to the buffers that no `--set` names, in order. A buffer that is left over is the output."""

    def __init__(self, name: str, info: ScriptInfo, evidence: Evidence, types: CellTypes, request: Request) -> None:
        super().__init__(name, info, evidence, types, request)
        self._kernel = next(kernel for kernel in info.group_kernels if kernel.name == name)
        self._parameters = {parameter.name: parameter for parameter in self._kernel.parameters}
        if request.spans or any(verb != "set" for verb, _, _ in request.steps):
            raise ArgumentError("--invoke, --pass and --range are for RenderScript", "give arguments with --set")
        self._texts = {self._parameter(name).name: text for _, name, text in request.steps}
        unset = [p for p in self._kernel.parameters if _is_buffer(p) and p.name not in self._texts]
        is_first_taken = "in" in self._texts.values()  # by `--set NAME=in`
        files = request.inputs[1:] if is_first_taken else request.inputs
        if len(files) > len(unset):
            raise ArgumentError(f"{name} has {len(unset)} buffer(s) left for input files, but got {len(files)}")
        self._inputs = {parameter.name: path for parameter, path in zip(unset, files, strict=False)}
        self._left_over = [p.name for p in unset if p.name not in self._inputs]
        writable = [p.name for p in self._kernel.parameters if _is_writable_buffer(p)]
        self._outputs = [name for name in writable if name in self._left_over] or writable
        self._buffers: dict[str, Buffer] = {}

    def check(self, wanted: str | None, has_destination: bool) -> None:
        if wanted and not _is_buffer(self._parameter(wanted)):
            raise ArgumentError(f"{wanted} is not a global buffer", "--get takes one that is")
        if not wanted and len(self._outputs) != 1:
            listed = ", ".join(self._outputs) or "no buffer"
            raise ArgumentError(f"{self.name} may write to {listed}", "name the result with --get")
        if not (wanted or has_destination):
            raise ArgumentError(
                f"{self.name} has an output", f"name a file with -o, or print it with --get {self._outputs[0]}"
            )

    def get(self, script: Script, name: str) -> Buffer | None:
        return self._buffers.get(name)

    def state(self, script: Script) -> Iterator[tuple[str, Buffer]]:
        return ((f"cells of {name}", buffer) for name, buffer in self._buffers.items())

    def tallies(self) -> set[str]:
        counters, arguments = self.evidence.counters(), self.evidence.module.functions[self.name].arguments
        names = {name for name, argument in zip(self._parameters, arguments, strict=True) if argument in counters}
        return {f"cells of {name}" for name in names} | {RESULT for name in self._outputs if name in names}

    def advice(self, script: Script) -> str:
        return "check --size, --local-size and the arguments that give sizes; NAME=zeros:SIZE makes a larger buffer"

    def _measure(self) -> Shape:
        if self.request.size:
            return self.request.size
        if self.request.inputs:
            takers = [name for name, text in self._texts.items() if text == "in"] or [*self._inputs]
            return self._buffer("in", self.types.pointee(self._parameters[takers[0]])).shape
        if not self.request.invent:
            raise self._no_size()
        if not (group := self._local_size()):
            return _NOISE_SHAPES[self.evidence.dimensions()]
        return tuple(_GROUPS_ON_AN_AXIS * side for side in group)

    def _global_size(self) -> Shape:
        """A kernel that counts along fewer axes than its input has runs over the rows laid end to end."""
        if self.request.size or (extra := len(self.shape) - self.evidence.dimensions()) <= 0:
            return self.shape
        return (*self.shape[: -extra - 1], math.prod(self.shape[-extra - 1 :]))

    def _local_size(self) -> Shape:
        """Empty if the library is to choose."""
        request, dimensions = self.request, self.evidence.dimensions()
        if request.local_size or request.size or request.inputs:
            return request.local_size
        if required := self._kernel.required_size:
            long_axes = [axis + 1 for axis, side in enumerate(required) if side > 1]
            return required[: max(dimensions, *long_axes, 1)][::-1]  # a shape has x last
        has_barrier = any(source_name(i.callee).endswith("barrier") for i in self.evidence.instructions)
        return _GROUPS[dimensions] if has_barrier else ()

    def _run(self, script: Script, progress: Progress) -> Buffer | None:
        self._buffers = {}
        missing = [p for p in self._kernel.parameters if self._needs_value(p)]
        if missing:
            forms = (f"--set {p.name}={_PLACEHOLDERS.get(p.space, 'FILE')}" for p in missing)
            raise ArgumentError("the kernel lacks arguments", f"add {' '.join(forms)}")
        arguments = [self._argument(parameter) for parameter in self._kernel.parameters]
        script.launch(self.name, self._global_size()[::-1], self._local_size()[::-1] or None, *arguments)
        return self._buffers.get(self._outputs[0]) if len(self._outputs) == 1 else None

    def _parameter(self, name: str) -> Parameter:
        if name not in self._parameters:
            raise ArgumentError(f"{self.name} has no argument {name!r}", suggestion(name, self._parameters))
        return self._parameters[name]

    def _needs_value(self, parameter: Parameter) -> bool:
        if parameter.name in self._texts or parameter.name in self._inputs:
            return False
        is_output = self._left_over == [parameter.name] and _is_writable_buffer(parameter)
        return not (is_output or (_is_buffer(parameter) and self.request.invent))

    def _argument(self, parameter: Parameter) -> object:
        name = parameter.name
        if not _is_buffer(parameter):
            numbers = self._numbers(self._texts[name], name)
            return numbers[0] if parameter.space == "local" and len(numbers) == 1 else numbers
        cell = self.types.pointee(parameter)
        if name in self._inputs:
            buffer = self._read(self._inputs[name], cell)
        else:
            buffer = self._buffer(self._texts.get(name, "noise" if self.request.invent else "zeros"), cell)
        if any(buffer.array is other.array for other in self._buffers.values()):
            buffer = buffer.copy(self.request.fence)  # one file may fill several buffers
        self._buffers[name] = buffer
        return buffer.raw().array


def _is_buffer(parameter: Parameter) -> bool:
    return parameter.space in ("global", "constant")


def _is_writable_buffer(parameter: Parameter) -> bool:
    return _is_buffer(parameter) and parameter.is_writable
