"""How far two right builds of a script may differ, and how far two results do."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rsbuild.api.machines.machine import Array
from rsbuild.compiler.ir.code import Instruction
from rsbuild.model.mangling import source_name
from rsbuild.model.script import ScriptInfo

# The functions that RenderScript does not require to be correctly rounded, even at full precision.
_INEXACT = re.compile(
    r"a?(sin|cos|tan)(h|2?pi|2)?|sincos|exp.*|log(2|10|1p)?|pow.?|r?sqrt|cbrt|rootn|hypot|erfc?|[lt]gamma|degrees|radians|"
    r"distance|length|normalize|cross|dot|mad|mix|fract|rsPackColor.*|rsUnpackColor.*|rsYuvToRGBA.*|rsSample|rsMatrix.*|"
    r"rsQuaternion.*"
)
_FULL_ULPS, _RELAXED_ULPS, _NATIVE_ULPS = 16, 128, 8192  # the loosest bound on a function in each class


def allowed_ulps(info: ScriptInfo, code: Sequence[Instruction], summed: int = 0) -> int:
    """For the `code` that a job runs: 0 if IEEE 754 leaves one right answer. `summed` values may add in any order."""
    if not any(value.type.is_float for instruction in code for value in (instruction, *instruction.operands)):
        return 0
    names = {source_name(instruction.callee) for instruction in code if instruction.callee in info.imports}
    if any(name.startswith(("native_", "half_", "fast_")) for name in names):
        return max(_NATIVE_ULPS, summed)
    if info.relaxed:
        return max(_RELAXED_ULPS, summed)
    return max(_FULL_ULPS, summed) if any(map(_INEXACT.fullmatch, names)) else summed


@dataclass(frozen=True)
class Difference:
    largest: float
    allowed: float
    unit: str  # ULP, or nothing for a plain difference
    differs: Array  # a bool for each number
    exceeds: Array


def compare(actual: Array, expected: Array, ulps: int, tolerance: float | None = None) -> Difference:
    """Integers computed with inexact floats may be a step apart. `tolerance` replaces all rules with a plain bound."""
    differs = actual != expected
    integer_step = 1.0 if ulps else 0.0
    unit, allowed = "", integer_step if tolerance is None else tolerance
    with np.errstate(all="ignore"):
        if expected.dtype.kind == "f":
            differs &= ~(np.isnan(actual) & np.isnan(expected))
            distance = np.nan_to_num(
                np.abs(actual[differs].astype(float) - expected[differs]), nan=np.inf, posinf=np.inf
            )
            if tolerance is None:
                # A small result may be the difference of ordinary ones, so no ULP counts as finer than theirs.
                finite = np.abs(expected[np.isfinite(expected)])
                floor = max(np.median(finite) if finite.size else 0, np.finfo(expected.dtype).tiny)
                spacing = np.spacing(np.fmax(np.abs(expected[differs]), floor).astype(expected.dtype))
                unit, allowed, distance = "ULP", ulps, np.nan_to_num(distance / spacing, nan=np.inf, posinf=np.inf)
        else:
            pair = actual[differs], expected[differs]
            distance = (np.maximum(*pair).astype(np.uint64) - np.minimum(*pair).astype(np.uint64)).astype(float)
    exceeds = np.zeros_like(differs)
    exceeds[differs] = distance > allowed
    return Difference(float(distance.max(initial=0)), allowed, unit, differs, exceeds)
