"""The choices that shape how a script's source is compiled. Bitcode has had them made already."""

from __future__ import annotations

import re
from dataclasses import dataclass

from rsbuild.errors import InputError
from rsbuild.wording import suggestion

API_LEVELS = range(11, 25)
FIRST_64_BIT_API = 21  # below it, llvm-rs-cc writes only 32-bit bitcode
KERNEL_ORDERS = ("current", "definition")  # llvm-rs-cc numbered kernels by their definitions until May 2016
_DEFINE = re.compile(r"[A-Za-z_]\w*(\([^()\n]*\))?(=[^\r\n\0]*)?", re.ASCII)


@dataclass(frozen=True)
class SourceOptions:
    api: int | None = None  # by default that of the script's bitcode, or else the highest that suits it
    kernel_order: str | None = None  # by default that of the script's bitcode, or else "current"
    defines: tuple[str, ...] = ()  # NAME or NAME=VALUE
    relaxed: bool = False  # OpenCL's -cl-fast-relaxed-math

    def __post_init__(self) -> None:
        if self.api is not None and self.api not in API_LEVELS:
            note = "RenderScript gained nothing after 24, so that level suits every later Android"
            raise InputError(f"api must be from {API_LEVELS[0]} to {API_LEVELS[-1]}, not {self.api!r}", note)
        if self.kernel_order not in (None, *KERNEL_ORDERS):
            raise InputError(
                f"unknown kernel order {self.kernel_order!r}", suggestion(str(self.kernel_order), KERNEL_ORDERS)
            )
        for define in self.defines:
            if not _DEFINE.fullmatch(define):
                raise InputError(f"{define!r} is not a macro's definition", "write NAME or NAME=VALUE")
