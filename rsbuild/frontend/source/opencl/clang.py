"""The ways in which clang is run on OpenCL C."""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.frontend.source import clang_flags
from rsbuild.frontend.source.opencl.language import EXTENSIONS
from rsbuild.toolchain.bounded import COMPILING, PREPROCESSING, run_clang
from rsbuild.toolchain.zig import Outcome

_TRIPLES = {32: "spir-unknown-unknown", 64: "spir64-unknown-unknown"}
_LANGUAGE = (
    *("-x", "cl", "-cl-std=CL1.2"),
    ",".join(["-cl-ext=-all", *(f"+{extension}" for extension in EXTENSIONS)]),
    "-U__IMAGE_SUPPORT__",
)
_PARSE = ("-fdeclare-opencl-builtins", *clang_flags.PARSE)
_EMIT = (*clang_flags.EMIT, "-cl-kernel-arg-info")


class OpenCLClang:
    def __init__(self, bits: int, *, relaxed: bool) -> None:
        self._common = [*clang_flags.ALWAYS, "-triple", _TRIPLES[bits], *_LANGUAGE]
        if relaxed:
            self._common.append("-cl-fast-relaxed-math")

    def run_preprocessor(self, arguments: Sequence[str]) -> Outcome:
        return run_clang([*self._common, "-E", *arguments], b"", PREPROCESSING)

    def dump_syntax(self, text: str) -> Outcome:
        return run_clang([*self._common, *_PARSE, "-ast-dump=json", "-"], text.encode(), COMPILING)

    def emit_ir(self, text: str) -> Outcome:
        return run_clang([*self._common, *_PARSE, *_EMIT, "-"], text.encode(), COMPILING)
