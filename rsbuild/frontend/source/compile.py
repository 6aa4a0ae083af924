"""Compiles a script's source to a module and a `ScriptInfo` for each word size.

Most of the time goes on starting clang, so the word sizes share what they can. It usually runs three times: once for
the syntax tree, and once for each module. A script that is not plain text needs a run to preprocess it.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.text import to_text
from rsbuild.frontend.bitcode.container import script_name
from rsbuild.frontend.bitcode.exports import check_module
from rsbuild.frontend.source import clang, launches, library, rules
from rsbuild.frontend.source.const_lanes import without_refused_consts
from rsbuild.frontend.source.counting import count_references
from rsbuild.frontend.source.ctypes import holds_handles
from rsbuild.frontend.source.describe import describe_code, describe_exports
from rsbuild.frontend.source.diagnostics import BrokenRule, Report, SourceError
from rsbuild.frontend.source.entries import Entries
from rsbuild.frontend.source.exports import Exports, find_exports, in_slots
from rsbuild.frontend.source.handles import add_destructor
from rsbuild.frontend.source.layouts import Layouts
from rsbuild.frontend.source.opencl.compile import compile_opencl
from rsbuild.frontend.source.pragmas import PragmaLine, Pragmas, pragma_lines, read_pragmas
from rsbuild.frontend.source.preprocess import Preprocessed, preprocess
from rsbuild.frontend.source.reading import check_is_script
from rsbuild.frontend.source.relabel import TRIPLES, read_module
from rsbuild.frontend.source.rewording import MIXED_VECTORS, leaves_declarations_whole
from rsbuild.frontend.source.rules.sizes import check_data
from rsbuild.frontend.source.rules.word_sizes import Side, check_agreement
from rsbuild.frontend.source.stray_loops import warn_of_stray_loops
from rsbuild.frontend.source.syntax import Tree
from rsbuild.frontend.source.tokens import identifiers, rewrite_tokens
from rsbuild.frontend.source.unfolding import unfolding_edits
from rsbuild.frontend.source.unit import TranslationUnit
from rsbuild.model.script import ScriptInfo
from rsbuild.model.source_options import SourceOptions

_NEWEST_API = max(library.API_LEVELS)
_WORD = re.compile(r"\w+")
_DEFAULTS = SourceOptions()


class Compiled(NamedTuple):
    info: ScriptInfo
    module: str  # as text


def compile_source(
    path: Path, word_sizes: Collection[int], options: SourceOptions = _DEFAULTS, include: Sequence[Path] = ()
) -> dict[int, Compiled]:
    """Raises SourceError for a fault in the script."""
    check_is_script(path, path.read_bytes())
    if path.suffix.lower() == ".cl":
        return {info.bits: Compiled(info, text) for info, text in compile_opencl(path, word_sizes, options, include)}
    source = _Source(path, include, options)
    first, *others = sorted(word_sizes)
    script = source.analyse_at_best_level(first)
    scripts = {first: script}
    for bits in others:
        scripts[bits] = source.analyse(script.api, bits) if script.preprocessed.depends_on_word_size else script
    emitted = {bits: _emit(each, script_name(path), bits) for bits, each in scripts.items()}
    if others:
        check_agreement(*(Side(emitted[bits].info, s.tree, s.exports, s.report) for bits, s in scripts.items()))
    for each in reversed(scripts.values()):
        each.report.raise_if_failed()
    warn_of_stray_loops(emitted[first].module, emitted[first].text, script.report)
    warnings = tuple(dict.fromkeys(warning for each in scripts.values() for warning in each.report.warnings))
    doubt = "" if options.kernel_order else _order_warning(script)
    return {
        bits: Compiled(replace(each.info, warnings=warnings, order_warning=doubt), each.text)
        for bits, each in emitted.items()
    }


@dataclass(frozen=True)
class _Accepted:
    """A script that has passed the rules."""

    preprocessed: Preprocessed
    api: int
    names: Set[str]  # all its identifiers
    tree: Tree
    pragmas: Pragmas
    exports: Exports
    report: Report
    text: str  # as it is to be compiled
    mixes_vectors: bool  # as in `int4 += uint4`


class _Emitted(NamedTuple):
    info: ScriptInfo
    module: Module
    text: str


class _Source:
    def __init__(self, path: Path, include: Sequence[Path], options: SourceOptions) -> None:
        self._path, self._include, self._options = path, include, options
        self._texts: dict[tuple[int, int], Preprocessed] = {}

    def analyse_at_best_level(self, bits: int) -> _Accepted:
        """Without `api=`, the first level that suits the script's names and that accepts it."""
        if self._options.api:
            return self.analyse(self._options.api, bits)
        levels = library.levels_to_try(identifiers(self._preprocess(_NEWEST_API, bits).text))
        failures = []
        while levels:
            try:
                return self.analyse(levels.pop(0), bits)
            except BrokenRule:
                raise  # the level suits it, and another would only hide the real fault
            except SourceError as failure:
                failures.append(failure)
                # Another level can only help if it changes something that an error or its line names.
                named = set(_WORD.findall(" ".join(f"{d.message} {d.place.text}" for d in failure.diagnostics)))
                levels = [level for level in levels if level in library.levels_to_try(named)]
        raise min(failures, key=lambda failure: len(failure.diagnostics))

    def analyse(self, api: int, bits: int) -> _Accepted:
        preprocessed = self._preprocess(api, bits)
        text = rewrite_tokens(preprocessed.text)
        names = identifiers(text)
        unit = TranslationUnit(_prelude(names, api, bits), text, preprocessed.files)
        outcome = clang.dump_syntax(unit.text, bits)
        if (mended := without_refused_consts(unit, outcome.messages)) != text:
            unit = TranslationUnit(_prelude(names, api, bits), mended, preprocessed.files)
            outcome = clang.dump_syntax(unit.text, bits)
        mixes_vectors = False
        if MIXED_VECTORS in outcome.messages:  # they may differ only in sign, which gets a warning from the rules
            lenient = clang.dump_syntax(unit.text, bits, mixing=True)
            if not lenient.status:
                outcome, mixes_vectors = lenient, True
        report = Report(unit, partial(library.explain_missing, api=api))
        report.from_clang(outcome.messages)
        if not leaves_declarations_whole(outcome.messages):  # or else the rules' errors can be shown with clang's
            report.raise_if_failed()

        if not report.error_count:
            outcome.require_success()
        tree = Tree(outcome.output, unit)
        implied = [PragmaLine(["rs_fp_relaxed"], unit.start)] if self._path.suffix.lower() == ".fs" else []
        pragmas = read_pragmas([*pragma_lines(unit), *implied], report)
        exports = find_exports(tree, pragmas, api, self._options.kernel_order)
        rules.check(tree, exports, pragmas, report)
        report.raise_if_failed(BrokenRule)
        edited = unit.edited([*launches.launch_edits(tree, exports, api), *unfolding_edits(tree)])
        return _Accepted(preprocessed, api, names, tree, pragmas, exports, report, edited, mixes_vectors)

    def _preprocess(self, api: int, bits: int) -> Preprocessed:
        for (done_api, done_bits), done in self._texts.items():
            if (done_api == api or not done.depends_on_api) and (done_bits == bits or not done.depends_on_word_size):
                return done
        self._texts[api, bits] = preprocess(self._path, self._include, self._options.defines, api, bits)
        return self._texts[api, bits]


def _order_warning(script: _Accepted) -> str:
    """Empty if the script's kernels have had the same slots with every llvm-rs-cc."""
    slots = script.exports.kernels
    earlier = in_slots(sorted(filter(None, slots), key=lambda kernel: kernel.at), "definition")
    report = Report(script.tree.unit)
    for slot, kernel in enumerate(earlier):
        if kernel and kernel is not slots[slot]:
            message = f"'{kernel.name}' has slot {slots.index(kernel)}, but Java from before May 2016 calls slot {slot}"
            note = "say kernel_order=definition if the app keeps such a ScriptC class, and kernel_order=current if not"
            report.warning(kernel.at, message, note)
            break
    return "".join(report.warnings)


def _prelude(names: Set[str], api: int, bits: int) -> str:
    return library.declarations(launches.with_needs(names, api), api, bits) + launches.declare_launches(names, api)


def _emit(script: _Accepted, name: str, bits: int) -> _Emitted:
    tree, exports = script.tree, script.exports
    blank = ScriptInfo(name, "renderscript", TRIPLES[bits], bits, script.api, debug_info=True, from_source=True)
    entries, layouts = Entries(tree, exports), Layouts()
    describe_exports(blank, tree, exports, script.pragmas, layouts)  # only to collect what it will ask of clang

    unit = TranslationUnit(
        _prelude(script.names, script.api, bits), script.text, tree.unit.files, entries.code + layouts.code
    )
    outcome = clang.emit_ir(unit.text, bits, mixing=script.mixes_vectors)
    report = Report(unit)
    report.from_clang(outcome.messages)
    report.raise_if_failed()

    module = read_module(outcome.require_success().output.decode(), bits, entries.symbols)
    layouts.read_answers(module)
    returning = {entries.symbols.get(f.symbol, f.symbol) for f in tree.functions if holds_handles(f.result)}
    count_references(module, returning)
    add_destructor(module)
    check_data(module, tree, entries.symbols, report)
    report.raise_if_failed()
    check_module(module, bits)
    info = describe_code(describe_exports(blank, tree, exports, script.pragmas, layouts), exports, module)
    return _Emitted(info, module, to_text(module))
