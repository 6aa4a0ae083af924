"""Compiles a script's source so that it can take the place of the bitcode that lies beside it.

Generated Java calls variables, invokables and kernels by number, and the app's Java may belong to either file.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import open_payloads
from rsbuild.frontend.bitcode.read import read_script
from rsbuild.frontend.kinds import SourceContext
from rsbuild.frontend.source.compile import Compiled, compile_source
from rsbuild.model.script import ScriptInfo
from rsbuild.model.slots import slot_differences
from rsbuild.model.source_options import API_LEVELS

_WAY_OUT = "input=source builds the source alone, and input=bitcode the bitcode alone"


def compile_script(path: Path, word_sizes: Collection[int], context: SourceContext) -> dict[int, Compiled]:
    earlier, options = _read_bitcode(context.bitcode), context.options
    if options.api is None and (levels := [info.target_api for _, info in earlier if info.target_api]):
        # For an app below API 21, Gradle compiles only the 64-bit bitcode at 21. The lower level is the author's.
        options = replace(options, api=min(max(min(levels), API_LEVELS[0]), API_LEVELS[-1]))
    if earlier:  # the bitcode settles the order
        options = replace(options, kernel_order=options.kernel_order or "current")
    compiled = compile_source(path, word_sizes, options, context.include)
    if not (mismatch := _mismatch(path, compiled, earlier)):
        return compiled
    if context.options.kernel_order is None:
        compiled = compile_source(path, word_sizes, replace(options, kernel_order="definition"), context.include)
        if not _mismatch(path, compiled, earlier):
            return compiled
    raise mismatch


def _read_bitcode(files: Collection[Path]) -> list[tuple[Path, ScriptInfo]]:
    """Each distinct module once: Gradle leaves many copies."""
    found: dict[bytes | str, tuple[Path, ScriptInfo]] = {}
    for file in files:
        try:
            for bits, payload in open_payloads(file).items():
                if payload.content not in found:
                    found[payload.content] = file, read_script(file, bits)[0]
        except InputError as error:
            note = "the source beside it must have the same slots; input=source builds the source alone"
            raise InputError(error.message, note, file) from None
    return list(found.values())


def _mismatch(path: Path, compiled: dict[int, Compiled], earlier: list[tuple[Path, ScriptInfo]]) -> InputError | None:
    for file, info in earlier:
        ours = (compiled.get(info.bits) or next(iter(compiled.values()))).info
        if lines := slot_differences({"in the source": ours, "in the bitcode": info}):
            message = "\n    ".join([f"this script's slots differ from those of its bitcode, {file}:", *lines])
            return InputError(message, f"the app's Java may belong to either: {_WAY_OUT}", path)
    return None
