"""Runs one job on several builds, and compares each with the first."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rsbuild.api import cache
from rsbuild.api.cell_types import Basis, CellType
from rsbuild.api.errors import Fault, ScriptError
from rsbuild.api.jobs.buffers import Buffer
from rsbuild.api.jobs.isolation import in_child
from rsbuild.api.jobs.job import RESULT, KernelJob, Progress
from rsbuild.api.jobs.precision import Difference, compare
from rsbuild.api.loading import load
from rsbuild.api.machines.machine import Array
from rsbuild.api.script import Script
from rsbuild.api.values import dtype_of
from rsbuild.frontend.locate import ScriptInput
from rsbuild.model.configuration import Configuration
from rsbuild.model.flavor import find_flavor
from rsbuild.model.options import Options
from rsbuild.model.target import Target

_DIMMED = 85  # the level of white
_WITHIN, _BEYOND = (255, 220, 0, 255), (255, 0, 0, 255)


@dataclass(frozen=True)
class Build:
    target: Target
    vectorize: bool = True
    library: Path | None = None

    @property
    def label(self) -> str:
        return str(self.library) if self.library else "vector" if self.vectorize else "scalar"


@dataclass(frozen=True)
class Limits:
    ulps: int
    tolerance: float | None = None
    outliers: float = 0  # the fraction of each result's numbers that may exceed the bound
    tallies: Collection[str] = ()  # the results that hold counts or sums

    def admit(self, difference: Difference) -> bool:
        return int(difference.exceeds.sum()) <= math.floor(self.outliers * difference.exceeds.size)


@dataclass(frozen=True)
class Judgement:
    """Of one build: the result of its that differs most, or why it has none."""

    build: Build
    passed: bool
    result: str = ""
    difference: Difference | None = None
    failure: str = ""


@dataclass
class Verification:
    verdicts: list[Judgement]  # without the reference's
    reference: dict[str, Buffer]
    shape: tuple[int, ...]

    def picture(self) -> Array | None:
        """The reference's output, dimmed: yellow where a build differs within the bound, and red beyond it."""
        if len(self.shape) != 2:
            return None
        pixels = self.reference[RESULT].levels() if RESULT in self.reference else None
        picture = np.zeros((*self.shape, 4), np.uint8)
        if pixels is not None and pixels.shape[:2] == self.shape:
            picture[...] = pixels[..., :3].mean(axis=2, keepdims=True) / np.iinfo(pixels.dtype).max * _DIMMED
        picture[..., 3] = 255
        for mask, colour in (("differs", _WITHIN), ("exceeds", _BEYOND)):
            for verdict in self.verdicts:
                if verdict.difference and verdict.difference.differs.shape[:2] == self.shape:
                    picture[getattr(verdict.difference, mask).reshape(*self.shape, -1).any(axis=2)] = colour
        return picture


def build_ahead(source: ScriptInput, builds: Sequence[Build], flavor: str) -> None:
    """Fills the cache on every core."""

    def make(build: Build) -> None:
        config = Configuration(build.target, find_flavor(flavor), Options(vectorize=build.vectorize))
        cache.built_library(source, config)

    fresh = sorted((build for build in builds if not build.library), key=lambda build: build.vectorize)
    with ThreadPoolExecutor(os.cpu_count()) as executor:  # a target's two builds are apart, as they share a sysroot
        list(executor.map(make, fresh))


def verify(
    source: ScriptInput,
    job: KernelJob,
    builds: Sequence[Build],
    limits: Limits,
    flavor: str,
    progress: Callable[[float], object],
) -> Verification:
    """`progress` gets 1 for each build, in parts."""

    def results(build: Build) -> dict[str, Buffer]:
        done = 0.0

        def advance(part: float) -> None:
            nonlocal done
            done += part
            progress(part)

        script = load(source, build.target, flavor=flavor, vectorize=build.vectorize, library=build.library, threads=1)
        try:
            with script:
                if build.target.is_android:
                    return _results(job, script, advance)
                return in_child(lambda: _results(job, script, None), job.name)
        finally:
            progress(1 - done)

    verification = Verification([], results(builds[0]), job.shape)
    for build in builds[1:]:
        try:
            verification.verdicts.append(_judge(build, results(build), verification.reference, limits))
        except (Fault, ScriptError) as error:
            verification.verdicts.append(Judgement(build, False, failure=error.message))
    return verification


def _results(job: KernelJob, script: Script, progress: Progress) -> dict[str, Buffer]:
    """All that the job leaves behind: its output, and the script's variables and allocations."""
    out = job.run(script, progress)
    others = {name: buffer for name, buffer in job.state(script) if not out or buffer.array is not out.array}
    return ({RESULT: out} if out else {}) | others


def _judge(build: Build, results: dict[str, Buffer], reference: dict[str, Buffer], limits: Limits) -> Judgement:
    verdicts: list[Judgement] = []
    for name, expected in reference.items():
        if name not in results or results[name].array.shape != expected.array.shape:
            return Judgement(build, False, failure=f"{name} is missing, or of another size")
        for (path, actual), (_, wanted) in zip(results[name].parts(), expected.parts(), strict=True):
            # Rounding may move a count to the next bin, but cannot change how many there are.
            miscounts = name in limits.tallies and wanted.dtype.kind in "iu" and actual.sum() != wanted.sum()
            bounds = replace(limits, ulps=0) if miscounts else limits
            difference = _difference(np.atleast_1d(actual), np.atleast_1d(wanted), expected.cell, bounds)
            verdicts.append(Judgement(build, limits.admit(difference), name + path, difference))
    return max(verdicts, key=_severity, default=Judgement(build, True))


def _difference(actual: Array, expected: Array, cell: CellType, limits: Limits) -> Difference:
    """What is unknown of the type must not decide the verdict: if it would, the user is asked."""
    if cell.basis is Basis.LOST:
        difference = compare(actual, expected, 0)
        if difference.differs.any() and (limits.ulps or limits.tolerance or limits.outliers):
            raise cell.question()
        return difference
    dtypes = [dtype_of(type).base for type in cell.readings] if cell.lacks_sign else [expected.dtype]
    readings = [compare(actual.view(dtype), expected.view(dtype), limits.ulps, limits.tolerance) for dtype in dtypes]
    if len({limits.admit(difference) for difference in readings}) > 1:
        raise cell.question()
    return min(readings, key=lambda difference: difference.largest)


def _severity(verdict: Judgement) -> tuple[bool, float]:
    assert verdict.difference
    return not verdict.passed, verdict.difference.largest / (verdict.difference.allowed or 1e-9)
