"""From a `.cl` file to a module and a `ScriptInfo` for each word size."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.text import to_text
from rsbuild.errors import InputError
from rsbuild.frontend.bitcode.container import Payload, script_name
from rsbuild.frontend.bitcode.exports import describe_script
from rsbuild.frontend.source.diagnostics import Report
from rsbuild.frontend.source.layouts import Layouts
from rsbuild.frontend.source.opencl import language
from rsbuild.frontend.source.opencl.clang import OpenCLClang
from rsbuild.frontend.source.opencl.kernels import check_kernels, parameter_types, with_exact_types
from rsbuild.frontend.source.preprocess import preprocess_with
from rsbuild.frontend.source.syntax import Tree
from rsbuild.frontend.source.tokens import escape_bytes
from rsbuild.frontend.source.unfolding import unfolding_edits
from rsbuild.frontend.source.unit import TranslationUnit
from rsbuild.model.script import ScriptInfo
from rsbuild.model.source_options import SourceOptions


class _Program(NamedTuple):
    """A file that clang has accepted."""

    tree: Tree
    text: str  # as it is to be compiled
    warnings: tuple[str, ...]
    depends_on_word_size: bool


def compile_opencl(
    path: Path, word_sizes: Collection[int], options: SourceOptions, include: Sequence[Path]
) -> Iterator[tuple[ScriptInfo, str]]:
    program = None
    for bits in sorted(word_sizes):
        clang = OpenCLClang(bits, relaxed=options.relaxed)
        if program is None or program.depends_on_word_size:
            program = _analyse(clang, path, include, options.defines)
        info, module = _emit(clang, program, path)
        yield replace(info, relaxed=options.relaxed, warnings=program.warnings), module


def _analyse(clang: OpenCLClang, path: Path, include: Sequence[Path], defines: Sequence[str]) -> _Program:
    preprocessed = preprocess_with(clang.run_preprocessor, language.macros(), (), path, include, defines)
    unit = TranslationUnit(language.declarations(), escape_bytes(preprocessed.text), preprocessed.files)
    outcome = clang.dump_syntax(unit.text)
    report = Report(unit)
    report.from_clang(outcome.messages)
    report.raise_if_failed()

    tree = Tree(outcome.require_success().output, unit)
    check_kernels(tree, report)
    report.raise_if_failed()
    edited = unit.edited(unfolding_edits(tree, masks_shifts=True))
    return _Program(tree, edited, report.warnings, preprocessed.depends_on_word_size)


def _emit(clang: OpenCLClang, program: _Program, path: Path) -> tuple[ScriptInfo, str]:
    tree, layouts = program.tree, Layouts(spell_member=str)
    parameter_types(tree, layouts)  # only to collect what it will ask of clang
    unit = TranslationUnit(language.declarations(), program.text, tree.unit.files, f"constant {layouts.code}")
    outcome = clang.emit_ir(unit.text)
    report = Report(unit)
    report.from_clang(outcome.messages)
    report.raise_if_failed()

    module = parse(outcome.require_success().output.decode())
    layouts.read_answers(module)
    try:
        info = describe_script(script_name(path), Payload("", module.triple), module, None)
    except InputError as error:
        raise InputError(error.message, error.note, path) from None
    kernels = with_exact_types(info.group_kernels, parameter_types(tree, layouts))
    info = replace(info, group_kernels=kernels, structs=tuple(layouts.structs.values()), from_source=True)
    return info, to_text(module)
