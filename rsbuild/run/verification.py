"""Runs one job on several builds, and compares each with the first."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rsbuild.bitcode.locate import find_bitcode
from rsbuild.configuration import Configuration
from rsbuild.options import Options
from rsbuild.run import cache
from rsbuild.run.errors import Fault, ScriptError
from rsbuild.run.isolation import in_child
from rsbuild.run.job import Job
from rsbuild.run.loading import load
from rsbuild.run.machine import Array
from rsbuild.run.pictures import as_pixels
from rsbuild.run.precision import Difference, compare
from rsbuild.run.script import Script
from rsbuild.runtime.tables import Kind, kind_of
from rsbuild.script import Kernel
from rsbuild.target import Target

OUTPUT = "output"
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


@dataclass(frozen=True)
class Verdict:
    """Of one build: the result of its that differs most, or why it has none."""

    build: Build
    passed: bool
    result: str = ""
    difference: Difference | None = None
    failure: str = ""


@dataclass
class Verification:
    verdicts: list[Verdict]  # without the reference's
    reference: dict[str, Array]
    shape: tuple[int, ...]

    def picture(self) -> Array | None:
        """The reference's output, dimmed: yellow where a build differs within the bound, and red beyond it."""
        if len(self.shape) != 2:
            return None
        pixels = as_pixels(self.reference[OUTPUT]) if OUTPUT in self.reference else None
        picture = np.zeros((*self.shape, 4), np.uint8)
        if pixels is not None and pixels.shape[:2] == self.shape:
            picture[...] = pixels.reshape(*self.shape, -1)[..., :3].mean(axis=2, keepdims=True) / 3
        picture[..., 3] = 255
        for mask, colour in (("differs", _WITHIN), ("exceeds", _BEYOND)):
            for verdict in self.verdicts:
                if verdict.difference and verdict.difference.differs.shape[:2] == self.shape:
                    picture[getattr(verdict.difference, mask).reshape(*self.shape, -1).any(axis=2)] = colour
        return picture


def build_ahead(source: Path, builds: Sequence[Build], flavor: str) -> None:
    """Fills the cache on every core."""

    def make(build: Build) -> None:
        config = Configuration(build.target, flavor, Options(vectorize=build.vectorize))
        cache.built_library(find_bitcode(source, build.target.bits), config)

    fresh = sorted((build for build in builds if not build.library), key=lambda build: build.vectorize)
    with ThreadPoolExecutor(os.cpu_count()) as executor:  # a target's two builds are apart, as they share a link kit
        list(executor.map(make, fresh))


def verify(
    source: Path, job: Job, builds: Sequence[Build], limits: Limits, flavor: str, progress: Callable[[float], object]
) -> Verification:
    """`progress` gets 1 for each build, in parts."""

    def results(build: Build) -> dict[str, Array]:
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
                return in_child(lambda: _results(job, script, None), job.kernel.name)
        finally:
            progress(1 - done)

    verification = Verification([], results(builds[0]), job.shape())
    for build in builds[1:]:
        try:
            verification.verdicts.append(_judge(build, results(build), verification.reference, limits))
        except (Fault, ScriptError) as error:
            verification.verdicts.append(Verdict(build, False, failure=error.message))
    return verification


def _results(job: Job, script: Script, progress: Callable[[float], object] | None) -> dict[str, Array]:
    """All that the job leaves behind: its output, and the script's variables and allocations."""
    out = job.run(script, progress)
    if isinstance(job.kernel, Kernel) and out is not None and job.kernel.output and job.kernel.output.lanes == 3:
        out[..., 3] = 0  # the fourth lane is undefined
    results = dict(_numbers(OUTPUT, out))
    for variable in job.info.variables:
        kind, type = kind_of(variable.type), variable.type
        if kind in (Kind.POINTER, Kind.ALLOCATION) and not type.count:
            results.update(_numbers(f"cells of {variable.name}", script.vars[variable.name]))
        elif kind is Kind.PLAIN and type.scalar not in ("struct", "pointer"):  # a struct may hold an address
            results.update(_numbers(f"variable {variable.name}", script.vars[variable.name]))
    return results


def _numbers(name: str, value: object) -> Iterator[tuple[str, Array]]:
    if value is not None:
        array = np.atleast_1d(np.asarray(value))
        for field in array.dtype.names or ():
            yield from _numbers(f"{name}.{field}", array[field])
        if not array.dtype.names:
            yield name, array


def _judge(build: Build, results: dict[str, Array], reference: dict[str, Array], limits: Limits) -> Verdict:
    verdicts = []
    for name, expected in reference.items():
        if name not in results or results[name].nbytes != expected.nbytes:
            return Verdict(build, False, failure=f"{name} is missing, or of another size")
        actual = results[name].view(expected.dtype).reshape(expected.shape)
        difference = compare(actual, expected, limits.ulps, limits.tolerance)
        passed = int(difference.exceeds.sum()) <= math.floor(limits.outliers * expected.size)
        verdicts.append(Verdict(build, passed, name, difference))
    return max(verdicts, key=_severity, default=Verdict(build, True))


def _severity(verdict: Verdict) -> tuple[bool, float]:
    assert verdict.difference
    return not verdict.passed, verdict.difference.largest / (verdict.difference.allowed or 1e-9)
