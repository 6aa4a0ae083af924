"""Elements and samplers, and their descriptions for the runtime (see runtime/c/rsbuild.h)."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rsbuild.api.errors import ArgumentError
from rsbuild.api.machines.machine import Machine
from rsbuild.wording import suggestion

_TYPES = {np.dtype(code): n for n, code in enumerate("efdbhiqBHIQ?", 1)}
_KINDS = {"": 0} | {kind: n for n, kind in enumerate(("l", "a", "la", "rgb", "rgba", "depth", "yuv"), 7)}
_FILTERS = {"nearest": 0, "linear": 1, "linear_mip_linear": 2, "linear_mip_nearest": 5}
_WRAPS = {"wrap": 3, "clamp": 4, "mirrored_repeat": 6}


def choose(word: str, choices: dict[str, int], what: str) -> int:
    if word not in choices:
        raise ArgumentError(f"unknown {what} {word!r}", suggestion(word, filter(None, choices)))
    return choices[word]


@dataclass(frozen=True)
class Element:
    """An rs_element: `Element("uint8", 4, "rgba")`, or a structured dtype for a struct."""

    dtype: DTypeLike
    lanes: int = 1
    kind: str = ""

    def place(self, machine: Machine) -> int:
        dtype, word = np.dtype(self.dtype), machine.word_code
        fields = [
            struct.pack(f"<2{word}2I", machine.place(name.encode() + b"\0"), *_field(machine, *entry[:2]))
            for name, entry in (dtype.fields or {}).items()
        ]
        facts = (_TYPES.get(dtype, 0), choose(self.kind, _KINDS, "pixel kind"), self.lanes, dtype.itemsize)
        return machine.place(struct.pack(f"<4I2{word}", *facts, len(fields), machine.place(b"".join(fields))))


def _field(machine: Machine, dtype: np.dtype[Any], offset: int) -> tuple[int, int, int]:
    """A field whose last axis has 2 to 4 numbers is a vector."""
    lanes = dtype.shape[-1] if dtype.shape and dtype.shape[-1] <= 4 and dtype.base in _TYPES else 1
    return Element(dtype.base, lanes).place(machine), offset, math.prod(dtype.shape) // lanes


@dataclass(frozen=True)
class Sampler:
    """An rs_sampler."""

    minification: str = "nearest"
    magnification: str = "nearest"
    wrap_s: str = "clamp"
    wrap_t: str = "clamp"
    anisotropy: float = 1.0

    def place(self, machine: Machine) -> int:
        filters = (choose(word, _FILTERS, "filter") for word in (self.minification, self.magnification))
        wraps = (choose(word, _WRAPS, "wrap mode") for word in (self.wrap_s, self.wrap_t))
        return machine.place(struct.pack("<4If", *filters, *wraps, self.anisotropy))
