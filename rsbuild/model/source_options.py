"""The settings that shape a script which is built from source."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class SourceOptions:
    api: int | None = None  # None: the highest level that has every function that the script calls
    kernel_order: Literal["current", "definition"] | None = None  # None: not given, which means current
    defines: tuple[str, ...] = ()  # NAME or NAME=VALUE
    relaxed: bool = False  # OpenCL's -cl-fast-relaxed-math
