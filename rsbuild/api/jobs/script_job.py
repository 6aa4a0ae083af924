"""A RenderScript kernel or reduction, with the steps that set its script up."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rsbuild.api.cell_types import Basis, CellType, CellTypes
from rsbuild.api.errors import ArgumentError
from rsbuild.api.frames import Frame
from rsbuild.api.jobs import camera
from rsbuild.api.jobs.buffers import Buffer
from rsbuild.api.jobs.job import BAND, NOISE_SHAPE, RESULT, KernelJob, Progress, Request, Shape
from rsbuild.api.objects import Sampler
from rsbuild.api.script import Script
from rsbuild.api.values import dtype_of
from rsbuild.bindings.c.tables import kind_of, result_size
from rsbuild.compiler.ir.values import Symbol
from rsbuild.frontend.bitcode.datatypes import UNKNOWN
from rsbuild.frontend.bitcode.evidence import Evidence
from rsbuild.model.abi.numbers import Kind
from rsbuild.model.script import DataType, Kernel, Reduction, ScriptInfo, Variable
from rsbuild.wording import suggestion

_BUFFERS = (Kind.ALLOCATION, Kind.POINTER)
_POINTER_ROOM = 16  # bytes for each cell of the launch, behind a pointer that is not given


def script_kernels(info: ScriptInfo) -> dict[str, Kernel | Reduction]:
    return {**{k.name: k for k in info.kernels if k.expanded}, **{r.name: r for r in info.reductions}}


class ScriptJob(KernelJob):
    def __init__(self, name: str, info: ScriptInfo, evidence: Evidence, types: CellTypes, request: Request) -> None:
        super().__init__(name, info, evidence, types, request)
        self._kernel = script_kernels(info)[name]
        self._variables = {variable.name: variable for variable in info.variables}
        self._lent: list[Buffer] = []  # all that this run has put in variables
        self._arguments: dict[str, Buffer] = {}  # and given to invokables
        if request.local_size:
            raise ArgumentError("--local-size is for OpenCL kernels", "leave it out")

    @property
    def summed(self) -> int:
        return math.prod(self.shape) if isinstance(self._kernel, Reduction) else 0

    def check(self, wanted: str | None, has_destination: bool) -> None:
        kernel = self._kernel
        if wanted:
            self._variable(wanted)
        elif isinstance(kernel, Kernel) and not kernel.output:
            raise ArgumentError(f"{self.name} has no output", "name a variable with --get")
        elif isinstance(kernel, Kernel) and not has_destination:
            raise ArgumentError(f"{self.name} has an output", "name a file with -o")
        if len(self.request.inputs) > max(len(kernel.inputs), 1):
            raise ArgumentError(
                f"{self.name} takes {len(kernel.inputs)} input(s)", "give other files with --set NAME=FILE"
            )

    def get(self, script: Script, name: str) -> Buffer | None:
        variable, value = self._variable(name), script.vars[name]
        kind = kind_of(variable.type)
        if value is None:
            return None
        if kind is Kind.PLAIN:
            return self._plain(variable, value)
        if kind not in _BUFFERS or variable.type.count:
            raise ArgumentError(f"{name} holds no numbers", "--get takes a number, a struct or one allocation")
        cell = self.types.variable(variable)
        if isinstance(value, Frame):
            return Buffer(value.y, cell, value.dimensions)
        if lent := next((buffer for buffer in self._lent if np.may_share_memory(buffer.array, value)), None):
            return lent
        # The script made this allocation, and it comes with a last axis of bytes.
        buffer = Buffer.zeros(_sized(cell, value.shape[-1]), value.shape[:-1])
        buffer.array.reshape(-1).view(np.uint8)[:] = value.reshape(-1)
        return buffer

    def state(self, script: Script) -> Iterator[tuple[str, Buffer]]:
        for name, variable in self._variables.items():
            kind, type = kind_of(variable.type), variable.type
            may_hold_address = type.scalar == "pointer" or (type.scalar == "struct" and not type.fields)
            is_plain = kind is Kind.PLAIN and not may_hold_address
            if (is_plain or (kind in _BUFFERS and not type.count)) and (buffer := self.get(script, name)):
                yield f"variable {name}" if is_plain else f"cells of {name}", buffer
        yield from self._arguments.items()

    def tallies(self) -> set[str]:
        counters = self.evidence.counters()
        names = {f"cells of {label}" for label in counters if isinstance(label, str)}
        names |= {f"variable {name}" for name in self._variables if Symbol(name) in counters}
        is_output = any(text == "out" and name in counters for _, name, text in self.request.steps)
        if isinstance(kernel := self._kernel, Reduction):
            is_output |= self.evidence.module.functions[kernel.accumulator].arguments[0] in counters
        return names | ({RESULT} if is_output else set())

    def advice(self, script: Script) -> str:
        zeros = [
            variable.name
            for variable in self._unset(Kind.PLAIN)
            if variable.type.scalar not in ("struct", "pointer") and not np.any(script.vars[variable.name])
        ]
        notes = [f"these start at 0, and no --set names them: {', '.join(zeros)}"] if zeros else []
        if not self.request.invent and (unset := self._unset_buffers()):
            value = "FILE:nv21" if self.types.variable(unset[0]).is_frame else "in" if self.request.inputs else "zeros"
            notes.append(f"nothing has set {', '.join(v.name for v in unset)}: try --set {unset[0].name}={value}")
        return "; ".join(notes) or "check the variables that give sizes; `width` and `height` are values that fit"

    def _measure(self) -> Shape:
        request = self.request
        if request.inputs and self._kernel.inputs:
            return self._read(request.inputs[0], self.types.input(self._kernel, 0)).shape
        if request.size:
            return request.size
        if request.inputs:
            takers = [self._variable(name) for verb, name, text in request.steps if (verb, text) == ("set", "in")]
            return self._buffer(
                "in", self._plain_cells(takers[0]) if takers else CellType("in", UNKNOWN, Basis.FREE)
            ).shape
        if request.spans:
            return tuple(end for _, end in reversed(request.spans))
        if request.invent:
            return NOISE_SHAPE
        raise self._no_size()

    def _run(self, script: Script, progress: Progress) -> Buffer | None:
        self._lent, self._arguments = [], {}
        inputs = self._inputs(self._kernel)
        out = self._output(self._kernel, inputs)
        for variable in self._unset_buffers() if self.request.invent else ():
            script.vars[variable.name] = self._invented(variable)
        for verb, name, text in self.request.steps:
            if verb == "pass":
                self._pass(script, name, text)
            elif verb == "invoke":
                self._invoke(script, name, text, out)
            else:
                variable = self._variable(name)
                script.vars[name] = self._value(script, variable.type, text, self.types.variable(variable), out)
        self._launch(script, self._kernel, inputs, out, progress)
        return out

    # Launches

    def _inputs(self, kernel: Kernel | Reduction) -> list[Buffer]:
        files = self.request.inputs
        if len(files) < len(kernel.inputs) and not self.request.invent:
            raise ArgumentError(f"{kernel.name} takes {len(kernel.inputs)} input file(s), but got {len(files)}")
        cells = [self.types.input(kernel, n, self._prefix(kernel)) for n in range(len(kernel.inputs))]
        return [
            self._read(files[n], cell) if n < len(files) else self._noise(cell, self.shape, cell.name.split(".")[-1])
            for n, cell in enumerate(cells)
        ]

    def _output(self, kernel: Kernel | Reduction, inputs: list[Buffer]) -> Buffer | None:
        cell = self.types.output(kernel, [buffer.cell for buffer in inputs], self._prefix(kernel))
        if cell and isinstance(kernel, Reduction):
            return Buffer.zeros(_sized(cell, result_size(kernel)), ())
        return self._zeros(cell, self.shape) if cell else None

    def _prefix(self, kernel: Kernel | Reduction) -> str:
        return "" if kernel is self._kernel else f"{kernel.name}."

    def _launch(
        self, script: Script, kernel: Kernel | Reduction, inputs: list[Buffer], out: Buffer | None, progress: Progress
    ) -> None:
        cells = [buffer.raw() for buffer in inputs]
        spans = [(0, size) for size in reversed(self.shape)]
        if kernel is self._kernel:
            spans[: len(self.request.spans)] = self.request.spans
        axes: dict[str, Any] = dict(zip("xyz", spans, strict=False))
        if isinstance(kernel, Reduction):
            assert out
            script.reduce(kernel.name, *cells, out=out.array.reshape(-1).view(np.uint8), **axes)
            return
        target = out.raw() if out else None
        data = bytes(kernel.user_data.size) if kernel.user_data and self.request.invent else None
        if not (progress and len(spans) == 2 and (cells or target)):  # without buffers, a band would pass for the whole
            script.foreach(kernel.name, *cells, out=target, user_data=data, **axes)
            return
        (top, bottom), rows = spans[1], max(BAND // self.shape[-1], 1)
        for start in range(top, bottom, rows):
            end = min(start + rows, bottom)
            script.foreach(kernel.name, *cells, out=target, user_data=data, x=spans[0], y=(start, end))
            progress((end - start) / (bottom - top))

    # Set-up

    def _variable(self, name: str) -> Variable:
        if name not in self._variables:
            note = suggestion(name, self._variables) if self._variables else "it has no variables"
            raise ArgumentError(f"the script has no variable {name!r}", note, self.info.name)
        return self._variables[name]

    def _unset(self, *kinds: Kind) -> list[Variable]:
        filled = {name if verb == "set" else text for verb, name, text in self.request.steps}
        return [v for v in self.info.variables if kind_of(v.type) in kinds and not (v.constant or v.name in filled)]

    def _unset_buffers(self) -> list[Variable]:
        return [variable for variable in self._unset(*_BUFFERS) if not variable.type.count]

    def _invented(self, variable: Variable) -> object:
        cell, shape = self.types.variable(variable), self.shape
        if cell.is_frame:
            return camera.noise_frame(shape, variable.name)
        if cell.basis is Basis.LOST and self.evidence.is_assigned(variable.name):
            return None  # the script sets it itself
        if kind_of(variable.type) is Kind.POINTER and cell.type.size:  # it may be indexed by lane, or by byte
            shape = (*shape[:-1], shape[-1] * max(_POINTER_ROOM // cell.type.size, 1))
        return self._lend(self._noise(cell, shape, variable.name), kind_of(variable.type))

    def _invoke(self, script: Script, name: str, text: str, out: Buffer | None) -> None:
        """Commas part the arguments, and a vector or array takes as many numbers as it has."""
        words, arguments = text.split(",") if text else [], []
        for invokable in (invokable for invokable in self.info.invokables if invokable.name == name):
            for parameter in invokable.parameters:
                if not words:
                    break
                count, lent = parameter.type.lanes * (parameter.type.count or 1), len(self._lent)
                cell = self.types.allocation(parameter.name, label := invokable.label_of(parameter))
                arguments.append(self._value(script, parameter.type, ",".join(words[:count]), cell, out))
                del words[:count]
                if len(self._lent) > lent:
                    self._arguments[f"cells of {label}"] = self._lent[-1]
        script.invoke(name, *arguments, *words)

    def _pass(self, script: Script, name: str, variable: str) -> None:
        kernel = script_kernels(self.info)[name]
        inputs = self._inputs(kernel)
        result = self._output(kernel, inputs)
        self._launch(script, kernel, inputs, result, None)
        if not variable:
            return
        if not result:
            raise ArgumentError(f"{name} has no output to put in {variable}", f"write --pass {name}")
        if (kind := kind_of(self._variable(variable).type)) in _BUFFERS:
            self._plain_cells(self._variable(variable)).check_holds(result.cell.type)
            script.vars[variable] = self._lend(result, kind)
        else:
            script.vars[variable] = next(result.parts())[1] if result.cell.type.lanes == 3 else result.numbers()

    def _value(self, script: Script, type: DataType, text: str, cell: CellType, out: Buffer | None) -> object:
        kind = kind_of(type)
        if kind is Kind.SCRIPT:
            return script
        if kind is Kind.SAMPLER:
            filter, _, wrap = text.partition(":")
            return Sampler(filter, filter, wrap or "clamp", wrap or "clamp")
        if kind is Kind.PLAIN:
            return self._numbers(text, cell.name)
        if camera.frame_files(text):
            return camera.read_frame(text, self.shape)
        if cell.is_frame and text == "noise":
            return camera.noise_frame(self.shape, cell.name)
        _refuse_frame(cell)
        if not (buffer := out if text == "out" else self._buffer(text, cell)):
            raise ArgumentError(f"{cell.name} is set to `out`, but {self.name} has no output")
        cell.check_holds(buffer.cell.type)
        return self._lend(buffer, kind)

    def _lend(self, buffer: Buffer, kind: Kind) -> object:
        if not buffer.dimensions:  # a reduction's result: an array is a row of cells, and anything else is one cell
            type = buffer.cell.type
            row = buffer.array if type.count else buffer.array[np.newaxis]
            buffer = Buffer(row, replace(buffer.cell, type=type.item), 1)
        self._lent.append(buffer)
        return buffer.raw() if kind is Kind.POINTER else buffer.allocation()

    def _plain_cells(self, variable: Variable) -> CellType:
        return _refuse_frame(self.types.variable(variable))

    def _plain(self, variable: Variable, value: object) -> Buffer:
        stored = np.zeros((), dtype_of(variable.type))
        (stored[..., :3] if variable.type.lanes == 3 else stored)[...] = value
        buffer = Buffer.zeros(self.types.variable(variable), ())
        buffer.array.reshape(-1).view(np.uint8)[:] = stored.reshape(-1).view(np.uint8)
        return buffer


def _refuse_frame(cell: CellType) -> CellType:
    if cell.is_frame:
        raise ArgumentError(
            f"the script reads {cell.name} as a YUV frame, and a plain array is none", f"write {camera.FORMS}"
        )
    return cell


def _sized(cell: CellType, size: int) -> CellType:
    """For memory whose size is certain: its type if that fits, or else plain bytes."""
    return cell if cell.type.size == size else CellType(cell.name, DataType("struct", size, exact=False), Basis.LOST)
