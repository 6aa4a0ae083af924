"""What every job has: a kernel, and the buffers and values that a command line describes for it."""

from __future__ import annotations

import contextlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from rsbuild.api.cell_types import Basis, CellType, CellTypes, parse_type
from rsbuild.api.errors import ArgumentError
from rsbuild.api.jobs.buffers import Buffer, is_array_file
from rsbuild.api.jobs.camera import frame_files
from rsbuild.api.jobs.conversion import read_array, read_buffer
from rsbuild.api.script import Script
from rsbuild.frontend.bitcode.datatypes import named_number
from rsbuild.frontend.bitcode.evidence import Evidence
from rsbuild.model.script import DataType, ScriptInfo

Shape: TypeAlias = tuple[int, ...]  # in NumPy's order, with x last
Progress: TypeAlias = Callable[[float], object] | None  # takes each part of the whole as it is done

BAND = 1 << 15  # cells between reports of progress
NOISE_SHAPE = (9, 259)  # no vector length divides the width, and a table of 256 fits in a row

_AXES = ("width", "height", "depth")
RESULT = "output"  # what `verify` calls a kernel's output or a reduction's result
_MADE = re.compile(r"(zeros|noise)(?::([a-z]\w*))?(?::(.*))?")


@dataclass(frozen=True)
class Request:
    """A job as the user wrote it."""

    inputs: Sequence[Path] = ()
    steps: Sequence[tuple[str, str, str]] = ()  # set, invoke or pass, each with the text before and after its `=`
    types: Mapping[str, DataType] = field(default_factory=dict)
    size: Shape = ()
    local_size: Shape = ()
    spans: Sequence[tuple[int, int]] = ()  # of x, y and z
    invent: bool = False  # make up the buffers that are not given, and keep the files' content for another run
    fence: bool = False  # make native code crash if it overruns an array

    def files(self) -> list[Path]:
        """Every file that the job may read."""
        values = [value for _, _, text in self.steps for value in (text, *text.split(","))]
        named = (frame_files(value) or [Path(_split_type(value)[0])] for value in values if value)
        return [*self.inputs, *(path for paths in named for path in paths)]


class KernelJob(ABC):
    """Its types are fixed when it is made, and do not change with the target. Each run starts from fresh arrays."""

    def __init__(self, name: str, info: ScriptInfo, evidence: Evidence, types: CellTypes, request: Request) -> None:
        self.name, self.info, self.evidence, self.types, self.request = name, info, evidence, types, request
        self.picture: Buffer | None = None  # the first that was read
        self._files: dict[Path, list[Buffer]] = {}  # each file, in each of the types that it was read as
        self._copies: dict[Buffer, Buffer] = {}  # those that this run works on

    @cached_property
    def shape(self) -> Shape:
        return self._measure()

    def run(self, script: Script, progress: Progress = None) -> Buffer | None:
        """Returns the output or the result."""
        self._copies.clear()
        return self._run(script, progress)

    @abstractmethod
    def check(self, wanted: str | None, has_destination: bool) -> None:
        """Refuses, before the work, a `run` whose result would go nowhere. `wanted` is the name after `--get`."""

    @abstractmethod
    def get(self, script: Script, name: str) -> Buffer | None:
        """A variable or an argument, after a run."""

    @abstractmethod
    def state(self, script: Script) -> Iterator[tuple[str, Buffer]]:
        """All that a run has left behind besides its output."""

    @abstractmethod
    def advice(self, script: Script) -> str:
        """What the set-up may lack, for when a run goes wrong. `script` has not run yet."""

    @property
    def summed(self) -> int:
        """How many values a build may add up in any order."""
        return 0

    @abstractmethod
    def tallies(self) -> set[str]:
        """Which of `state`'s names, and `RESULT`, the code adds to, as a histogram's bins."""

    @abstractmethod
    def _measure(self) -> Shape: ...

    @abstractmethod
    def _run(self, script: Script, progress: Progress) -> Buffer | None: ...

    def _no_size(self) -> ArgumentError:
        return ArgumentError(f"{self.name} needs an input or a size", "give a file, or --size WIDTHxHEIGHT")

    def _numbers(self, text: str, label: str) -> Any:
        if is_array_file(Path(text)):
            return read_array(Path(text))
        named = {"true": 1, "false": 0, **dict(zip(_AXES, reversed(self.shape), strict=False))}
        return [named[word] if word in named else _number(word, label) for word in map(str.strip, text.split(","))]

    def _buffer(self, text: str, cell: CellType) -> Buffer:
        """For `zeros`, `noise`, `in` or a file, each of which may name a type."""
        if made := _MADE.fullmatch(text):
            cell = _retyped(cell, parse_type(made[2], cell.name)) if made[2] else cell
            shape = parse_size(made[3]) if made[3] else self.shape
            return self._zeros(cell, shape) if made[1] == "zeros" else self._noise(cell, shape, cell.name)
        source, type = _split_type(text)
        cell = _retyped(cell, type) if type else cell
        if source != "in":
            return self._read(Path(source), cell)
        if self.request.inputs:
            return self._read(self.request.inputs[0], cell)
        if not self.request.invent:
            raise ArgumentError(f"{cell.name} is set to `in`, but there is no input file")
        return self._noise(cell, self.shape, "in")

    def _zeros(self, cell: CellType, shape: Shape) -> Buffer:
        return Buffer.zeros(cell, shape, self.request.fence)

    def _noise(self, cell: CellType, shape: Shape, seed: str) -> Buffer:
        return Buffer.noise(cell, shape, seed, self.request.fence)

    def _read(self, path: Path, cell: CellType) -> Buffer:
        earlier = self._files.setdefault(path, [])
        buffer = next((buffer for buffer in earlier if buffer.cell.type in (cell.type, *cell.readings)), None)
        if not buffer:
            earlier.append(buffer := read_buffer(path, cell, self.request.fence))
        if buffer.bits and not self.picture:
            self.picture = buffer
        if buffer not in self._copies:
            self._copies[buffer] = buffer.copy(self.request.fence) if self.request.invent else buffer
        return replace(self._copies[buffer], cell=replace(buffer.cell, name=cell.name))


def is_blank(out: Buffer | None) -> bool:
    """Whether every cell of an output is the same, as often happens if a variable was forgotten."""
    if out is None or (count := int(np.prod(out.shape))) == 1:
        return False
    cells = out.array.reshape(count, -1).view(np.uint8)
    return all((cells[start : start + BAND] == cells[0]).all() for start in range(0, count, BAND))


def parse_size(text: str) -> Shape:
    """WIDTH, WIDTHxHEIGHT or WIDTHxHEIGHTxDEPTH, as a NumPy shape."""
    if not re.fullmatch(r"[1-9][0-9]{0,9}(x[1-9][0-9]{0,9}){0,2}", text):
        raise ArgumentError(f"{text!r} is not a size", "write WIDTH, WIDTHxHEIGHT or WIDTHxHEIGHTxDEPTH")
    return tuple(map(int, reversed(text.split("x"))))


def parse_spans(text: str) -> list[tuple[int, int]]:
    """BEGIN:END of x, and then of y and z."""
    found = [re.fullmatch(r"([0-9]{1,10}):([0-9]{1,10})", part.strip()) for part in text.split(",")]
    spans = [(int(span[1]), int(span[2])) for span in found if span]
    if not len(spans) == len(found) <= len(_AXES) or any(begin >= end for begin, end in spans):
        raise ArgumentError(f"{text!r} is not a range", "write BEGIN:END for x, then for y and z, as in 0:3,0:2")
    return spans


def _split_type(text: str) -> tuple[str, DataType | None]:
    source, _, suffix = text.rpartition(":")
    type = named_number(suffix) if source else None
    return source if type else text, type


def _retyped(cell: CellType, type: DataType) -> CellType:
    cell.check_holds(type)
    return CellType(cell.name, type, Basis.GIVEN)


def _number(word: str, label: str) -> float:
    with contextlib.suppress(ValueError):
        return int(word, 0)
    try:
        return float(word)
    except ValueError:
        raise ArgumentError(f"{label} takes numbers, but got {word!r}") from None
