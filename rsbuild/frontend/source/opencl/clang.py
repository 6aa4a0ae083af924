"""The ways in which clang is run on OpenCL C."""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.frontend.source.diagnostics import WARNING_FLAGS
from rsbuild.frontend.source.opencl.language import EXTENSIONS
from rsbuild.toolchain.bounded import COMPILING, PREPROCESSING, run_clang
from rsbuild.toolchain.zig import Outcome

_TRIPLES = {32: "spir-unknown-unknown", 64: "spir64-unknown-unknown"}
_LANGUAGE = (
    *("-x", "cl", "-cl-std=CL1.2", "-nostdsysteminc", "-nobuiltininc", "-ferror-limit", "50", "-fno-caret-diagnostics"),
    ",".join(["-cl-ext=-all", *(f"+{extension}" for extension in EXTENSIONS)]),
    "-U__IMAGE_SUPPORT__",
)
_PARSE = (
    "-fdeclare-opencl-builtins",
    "-fgnu89-inline",  # so that a function marked `inline` alone is still defined
    "-fno-diagnostics-use-presumed-location",  # see `Unit`
    *WARNING_FLAGS,
)
_EMIT = (
    *("-emit-llvm", "-o", "-", "-w", "-discard-value-names", "-cl-kernel-arg-info"),
    *("-O2", "-disable-llvm-passes"),  # fit for optimising, which must wait until sloppy C has its meaning
    *("-disable-lifetime-markers", "-no-enable-noundef-analysis", "-fno-finite-loops"),
    *("-debug-info-kind=line-tables-only", "-fdebug-compilation-dir=."),
)


class OpenCLClang:
    def __init__(self, bits: int, *, relaxed: bool) -> None:
        self._common = ["-cc1", "-triple", _TRIPLES[bits], *_LANGUAGE, *(["-cl-fast-relaxed-math"] if relaxed else [])]

    def run_preprocessor(self, arguments: Sequence[str]) -> Outcome:
        return run_clang([*self._common, "-E", *arguments], b"", PREPROCESSING)

    def dump_syntax(self, text: str) -> Outcome:
        return run_clang([*self._common, *_PARSE, "-ast-dump=json", "-"], text.encode(), COMPILING)

    def emit_ir(self, text: str) -> Outcome:
        return run_clang([*self._common, *_PARSE, *_EMIT, "-"], text.encode(), COMPILING)
