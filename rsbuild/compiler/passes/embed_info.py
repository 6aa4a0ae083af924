"""Adds `.rs.info`, the text from which the runtime learns what a library exports."""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild import __version__
from rsbuild.compiler.ir.module import Global, Module
from rsbuild.compiler.ir.values import string
from rsbuild.model.script import Reduction, ScriptInfo


def embed_info(module: Module, info: ScriptInfo) -> None:
    lines = [
        *_section("exportVarCount", [variable.name for variable in info.variables]),
        *_section("exportFuncCount", [invokable.symbol for invokable in info.invokables]),
        *_section("exportForEachCount", [f"{kernel.signature:d} - {kernel.name}" for kernel in info.kernels]),
        *_section("exportReduceCount", list(map(_reduction, info.reductions))),
        *_section("objectSlotCount", list(map(str, info.object_slots))),
        *_section("pragmaCount", [f"{key} - {value}" for key, value in info.pragmas]),
        f"isThreadable: {'yes' if info.threadable else 'no'}",
        *_section("versionInfo", [f"bcc - rsbuild-{__version__}", f"slang - {info.front_end or '.'}"]),
    ]
    text = string("".join(f"{line}\n" for line in lines).encode(errors="surrogateescape") + b"\0")
    module.globals[".rs.info"] = Global(".rs.info", text.type, text, constant=True)


def _section(header: str, lines: Sequence[str]) -> list[str]:
    return [f"{header}: {len(lines)}", *lines]


def _reduction(r: Reduction) -> str:
    functions = (r.initializer, r.accumulator, r.combiner_symbol, r.outconverter, None)
    return " - ".join([f"{r.signature:d}", str(r.accumulator_size), r.name, *(name or "." for name in functions)])
