"""Elements and samplers, and their descriptions for the runtime."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rsbuild.api.errors import ArgumentError
from rsbuild.api.machines.machine import Machine
from rsbuild.api.values import dtype_of
from rsbuild.model.abi import descriptions
from rsbuild.model.abi.numbers import FILTERS, NUMBER_TYPES, PIXEL_KINDS, WRAP_MODES, DataKind, ElementType
from rsbuild.model.script import DataType
from rsbuild.wording import suggestion

_TYPES = {dtype_of(DataType(scalar, 0)): type for type, scalar in NUMBER_TYPES.items()}
_KINDS = {"": DataKind.USER} | {kind.name.lower(): kind for kind in PIXEL_KINDS}
_FILTERS = {value.name.lower(): value for value in FILTERS}
_WRAPS = {value.name.lower(): value for value in WRAP_MODES}


def choose(word: str, choices: Mapping[str, int], what: str) -> int:
    if word not in choices:
        raise ArgumentError(f"unknown {what} {word!r}", suggestion(word, filter(None, choices)))
    return choices[word]


@dataclass(frozen=True)
class Element:
    """An rs_element: `Element("uint8", 4, "rgba")`, or a structured dtype for a struct."""

    dtype: DTypeLike
    lanes: int = 1
    kind: str = ""

    def place(self, machine: Machine, *, lasting: bool = False) -> int:
        """Only an element without fields can be lasting."""
        dtype = np.dtype(self.dtype)
        fields = [_field(machine, name, *entry[:2]) for name, entry in (dtype.fields or {}).items()]
        description = descriptions.ELEMENT.pack(
            machine.bits,
            type=_TYPES.get(dtype, ElementType.NONE),
            kind=choose(self.kind, _KINDS, "pixel kind"),
            lanes=self.lanes,
            size=dtype.itemsize,
            field_count=len(fields),
            fields=machine.place(b"".join(fields)),
        )
        return machine.place(description, lasting=lasting)


def _field(machine: Machine, name: str, dtype: np.dtype[Any], offset: int) -> bytes:
    """A field whose last axis has 2 to 4 numbers is a vector."""
    lanes = dtype.shape[-1] if dtype.shape and dtype.shape[-1] <= 4 and dtype.base in _TYPES else 1
    return descriptions.FIELD.pack(
        machine.bits,
        name=machine.place(name.encode() + b"\0"),
        element=Element(dtype.base, lanes).place(machine),
        offset=offset,
        count=math.prod(dtype.shape) // lanes,
    )


@dataclass(frozen=True)
class Sampler:
    """An rs_sampler."""

    minification: str = "nearest"
    magnification: str = "nearest"
    wrap_s: str = "clamp"
    wrap_t: str = "clamp"
    anisotropy: float = 1.0

    def place(self, machine: Machine) -> int:
        description = descriptions.SAMPLER.pack(
            machine.bits,
            minification=choose(self.minification, _FILTERS, "filter"),
            magnification=choose(self.magnification, _FILTERS, "filter"),
            wrap_s=choose(self.wrap_s, _WRAPS, "wrap mode"),
            wrap_t=choose(self.wrap_t, _WRAPS, "wrap mode"),
            anisotropy=self.anisotropy,
        )
        return machine.place(description)
