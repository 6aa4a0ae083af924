"""One kernel with its inputs and set-up, as a command line describes them."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rsbuild.abi import MAX_ALLOCATION_BYTES
from rsbuild.bitcode.datatypes import UNKNOWN, named_number
from rsbuild.run.arrays import Allocation, grid_of_cells, grid_of_shape
from rsbuild.run.errors import ArgumentError
from rsbuild.run.fences import fenced_zeros
from rsbuild.run.machine import Array
from rsbuild.run.objects import Sampler
from rsbuild.run.pictures import channels_of, read_cells
from rsbuild.run.script import Script, cell_dtype
from rsbuild.runtime.tables import Kind, kind_of
from rsbuild.script import DataType, Kernel, Reduction, ScriptInfo, Variable
from rsbuild.wording import suggestion

_PIXEL, _FLOAT4 = DataType("u8", 4, 4), DataType("f32", 16, 4)
_READ = re.compile(r"_Z\d+rsGetElementAt_([a-z]+\d?)13rs_allocation")
_AXES = ("width", "height", "depth")
_BAND = 1 << 15  # cells between reports of progress


def launchable(info: ScriptInfo) -> dict[str, Kernel | Reduction]:
    return {**{k.name: k for k in info.kernels if k.expanded}, **{r.name: r for r in info.reductions}}


def find_kernel(info: ScriptInfo, name: str | None) -> Kernel | Reduction:
    kernels = launchable(info)
    if not kernels:
        raise ArgumentError("the script has no kernels", place=info.name)
    if name is None and len(kernels) > 1:
        raise ArgumentError("the script has several kernels", f"name one with -k: {', '.join(kernels)}", info.name)
    if name is not None and name not in kernels:
        raise ArgumentError(f"the script has no kernel {name!r}", suggestion(name, kernels), info.name)
    return kernels[name or next(iter(kernels))]


@dataclass
class Job:
    """`info` gives the types, which must not change with the target. Each run starts from fresh arrays."""

    info: ScriptInfo
    kernel: Kernel | Reduction
    inputs: Sequence[Path] = ()
    steps: Sequence[tuple[str, str]] = ()  # set, invoke or pass, each with its text
    size: tuple[int, ...] | None = None  # in NumPy's order
    invent: bool = False  # make up inputs and allocations that are not given
    fence: bool = False  # make native code crash if it overruns an array
    _files: dict[tuple[Path, tuple[int, int]], Array] = field(default_factory=dict)
    _shape: tuple[int, ...] = ()

    def shape(self) -> tuple[int, ...]:
        self._shape = self._shape or self._measure()
        return self._shape

    def _measure(self) -> tuple[int, ...]:
        if self.size and not (self.inputs and self.kernel.inputs):
            return self.size
        if not self.inputs:
            raise ArgumentError(f"{self.kernel.name} needs an input or a size", "give a file, or --size WIDTHxHEIGHT")
        cell = self.kernel.inputs[0] if self.kernel.inputs else UNKNOWN
        label, array = str(self.inputs[0]), self._read(self.inputs[0], cell if cell.size else self._usual_cell())
        return (grid_of_cells(array, cell.size, label) if cell.size else grid_of_shape(array, label)).shape

    def run(self, script: Script, progress: Callable[[float], object] | None = None) -> Array | None:
        """Returns the output or result. `progress` gets each part of the whole as it is done."""
        out = self._blank(self.kernel.output) if isinstance(self.kernel, Kernel) else None
        for name in self._unset_allocations() if self.invent else ():
            script.vars[name] = Allocation(self._noise(_FLOAT4, name), len(self.shape()))
        for verb, text in self.steps:
            name, _, value = (part.strip() for part in text.partition("="))
            {"set": self._set, "invoke": self._invoke, "pass": self._pass}[verb](script, name, value, out)
        return self._launch(script, self.kernel, out, progress)

    def advice(self, script: Script) -> str:
        """What the set-up may lack, for when a run goes wrong. `script` has not run yet."""
        zeros = [
            variable.name
            for variable in self._unset(Kind.PLAIN)
            if variable.type.scalar not in ("struct", "pointer") and not np.any(script.vars[variable.name])
        ]
        notes = [f"these start at 0, and no --set names them: {', '.join(zeros)}"] if zeros else []
        if not self.invent and (unset := self._unset_allocations()):
            notes.append(f"nothing has set {', '.join(unset)}: try --set {unset[0]}=in")
        return "; ".join(notes) or "check the variables that give sizes; `width` and `height` are values that fit"

    def _unset(self, *kinds: Kind) -> list[Variable]:
        filled = {text.partition("=")[0 if verb == "set" else 2].strip() for verb, text in self.steps}
        return [v for v in self.info.variables if kind_of(v.type) in kinds and not (v.constant or v.name in filled)]

    def _unset_allocations(self) -> list[str]:
        return [variable.name for variable in self._unset(Kind.ALLOCATION, Kind.POINTER) if not variable.type.count]

    def is_blank(self, out: Array | None) -> bool:
        """Whether every cell of a kernel's output is the same, as often happens if a variable was forgotten."""
        if out is None or not isinstance(self.kernel, Kernel) or (count := math.prod(self.shape())) == 1:
            return False
        cells = out.reshape(count, -1).view(np.uint8)
        return all((cells[start : start + _BAND] == cells[0]).all() for start in range(0, count, _BAND))

    def _launch(
        self, script: Script, kernel: Kernel | Reduction, out: Array | None, progress: Callable[[float], object] | None
    ) -> Array | None:
        shape = self.shape()
        if len(self.inputs) < len(kernel.inputs) and not self.invent:
            raise ArgumentError(f"{kernel.name} takes {len(kernel.inputs)} input file(s), but got {len(self.inputs)}")
        inputs = [
            self._read(self.inputs[n], cell) if n < len(self.inputs) else self._noise(cell, f"input {n}")
            for n, cell in enumerate(kernel.inputs)
        ]
        cells = [Allocation(array, len(shape)) for array in inputs]
        if isinstance(kernel, Reduction):
            return np.asarray(script.reduce(kernel.name, *cells))
        data = bytes(kernel.user_data.size) if kernel.user_data and self.invent else None
        rows = shape[0] if len(shape) == 2 and progress else 0
        band = max(_BAND // shape[-1], 1)
        for top in range(0, rows or 1, band):
            y = (top, min(top + band, rows)) if rows else None
            script.foreach(
                kernel.name, *cells, out=None if out is None else Allocation(out, len(shape)), y=y, user_data=data
            )
            if progress and y:
                progress((y[1] - y[0]) / rows)
        return out

    # Set-up

    def _set(self, script: Script, name: str, text: str, out: Array | None) -> None:
        type = next((variable.type for variable in self.info.variables if variable.name == name), None)
        script.vars[name] = type and self._value(script, type, text, out, name)

    def _invoke(self, script: Script, name: str, text: str, out: Array | None) -> None:
        """Commas part the arguments, and a vector or array takes as many numbers as it has."""
        words, arguments = text.split(",") if text else [], []
        for parameter in next((f.parameters for f in self.info.invokables if f.name == name), ()):
            if words:
                count = parameter.type.lanes * (parameter.type.count or 1)
                arguments.append(self._value(script, parameter.type, ",".join(words[:count]), out, parameter.name))
                del words[:count]
        script.invoke(name, *arguments, *words)

    def _pass(self, script: Script, name: str, variable: str, _out: Array | None) -> None:
        kernel = find_kernel(self.info, name)
        result = self._launch(script, kernel, self._blank(kernel.output) if isinstance(kernel, Kernel) else None, None)
        if variable:
            script.vars[variable] = result

    def _value(self, script: Script, type: DataType, text: str, out: Array | None, label: str) -> Any:
        kind = kind_of(type)
        if kind is Kind.SCRIPT:
            return script
        if kind is Kind.SAMPLER:
            filter, _, wrap = text.partition(":")
            return Sampler(filter, filter, wrap or "clamp", wrap or "clamp")
        if kind is not Kind.PLAIN:
            return self._allocation(text, out, label)
        if text.lower().endswith(".npy"):
            return self._read(Path(text), type)
        named = {"true": 1, "false": 0, **dict(zip(_AXES, reversed(self.shape()), strict=False))}
        return [named[word] if word in named else _number(word, label) for word in map(str.strip, text.split(","))]

    def _allocation(self, text: str, out: Array | None, label: str) -> Array | Allocation | None:
        if found := re.fullmatch(r"zeros:(\w+)(?::(.*))?", text):
            shape = parse_size(found[2]) if found[2] else self.shape()
            if not (cell := named_number(found[1])):
                raise ArgumentError(f"{label}: unknown type {found[1]!r}", "write one such as int, uchar4 or float4")
            return Allocation(self._zeros(shape, cell_dtype(cell)), len(shape))
        source, _, suffix = text.rpartition(":")
        source, cell = (source, cell) if source and (cell := named_number(suffix)) else (text, self._usual_cell())
        if source == "out":
            return out
        if source == "in" and not self.inputs:
            if not self.invent:
                raise ArgumentError(f"{label} is set to `in`, but there is no input file")
            return Allocation(self._noise(cell, "input 0"), len(self.shape()))
        return self._read(self.inputs[0] if source == "in" else Path(source), cell)

    # Arrays

    def _usual_cell(self) -> DataType:
        """What a picture becomes for a variable: the one type that the script reads from allocations, or uchar4."""
        read = {found[1] for name in self.info.imports if (found := _READ.match(name))}
        return (len(read) == 1 and read <= {"uchar", "float", "float4"} and named_number(read.pop())) or _PIXEL

    def _read(self, path: Path, cell: DataType) -> Array:
        if (key := (path, channels_of(cell))) not in self._files:
            self._files[key] = self._copy(read_cells(path, cell))
        return self._copy(self._files[key]) if self.invent else self._files[key]

    def _copy(self, array: Array) -> Array:
        copy = self._zeros(array.shape, array.dtype)
        copy[...] = array
        return copy

    def _zeros(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        return fenced_zeros(shape, dtype) if self.fence else np.zeros(shape, dtype)

    def _blank(self, cell: DataType | None) -> Array | None:
        if not cell:
            return None
        like = self._read(self.inputs[0], self.kernel.inputs[0]) if self.inputs and self.kernel.inputs else None
        if not cell.size and like is not None:
            return self._zeros(like.shape, like.dtype)
        return self._zeros(self.shape(), cell_dtype(cell if cell.size else _PIXEL, like))

    def _noise(self, cell: DataType, seed: str) -> Array:
        array = self._zeros(self.shape(), cell_dtype(cell if cell.size else _PIXEL))
        random = np.random.default_rng([*seed.encode()])
        if array.dtype.kind == "f":
            array[...] = random.random(array.shape)
        else:
            array.view(np.uint8)[...] = random.integers(256, size=array.view(np.uint8).shape)
        return array


def parse_size(text: str) -> tuple[int, ...]:
    """WIDTH, WIDTHxHEIGHT or WIDTHxHEIGHTxDEPTH, as a NumPy shape."""
    if not re.fullmatch(r"[1-9][0-9]{0,9}(x[1-9][0-9]{0,9}){0,2}", text):
        raise ArgumentError(f"{text!r} is not a size", "write WIDTH, WIDTHxHEIGHT or WIDTHxHEIGHTxDEPTH")
    shape = tuple(map(int, reversed(text.split("x"))))
    if math.prod(shape) > MAX_ALLOCATION_BYTES // 16:
        raise ArgumentError(f"{text} is more than {MAX_ALLOCATION_BYTES // 16:,} cells")
    return shape


def _number(word: str, label: str) -> float:
    with contextlib.suppress(ValueError):
        return int(word, 0)
    try:
        return float(word)
    except ValueError:
        raise ArgumentError(f"{label} takes numbers, but got {word!r}") from None
