"""The compile step: every pass between an internalized module and object code, in order."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from rsbuild.builtins.core_library import link_core_library
from rsbuild.builtins.provide import adapt_runtime_calls, provide_builtins
from rsbuild.ir.module import Module
from rsbuild.ir.parse import parse
from rsbuild.ir.text import to_text
from rsbuild.options import Options
from rsbuild.passes.debug_lines import add_debug_lines
from rsbuild.passes.embed_info import embed_info
from rsbuild.passes.flatten import flatten
from rsbuild.passes.global_tables import add_global_tables
from rsbuild.passes.harden import harden
from rsbuild.passes.inline_rows import inline_rows
from rsbuild.passes.retarget import retarget
from rsbuild.passes.rows import find_rows
from rsbuild.passes.select_features import select_features
from rsbuild.passes.sloppy import define_library_arithmetic
from rsbuild.passes.tag_memory import tag_memory
from rsbuild.passes.unwind_tables import add_unwind_tables
from rsbuild.passes.widen import keep_rows, widen
from rsbuild.passes.widen.report import Verdict
from rsbuild.passes.widen.saturate import saturate_short_vectors
from rsbuild.script import ScriptInfo
from rsbuild.target import Target
from rsbuild.toolchain import llvm


@dataclass(frozen=True)
class Lowered:
    object_code: bytes
    report: str  # what widening did with each kernel


def lower(module: Module, info: ScriptInfo, target: Target, options: Options, core_library: Path | None) -> Lowered:
    if options.global_tables:
        add_global_tables(module)  # while the script's own types are still there
    embed_info(module, info)
    retarget(module, target, llvm.data_layout(target))
    harden(module)  # before the builtins arrive, whose alignments are true
    tag_memory(module)
    if core_library:
        define_library_arithmetic(module, link_core_library(module, core_library, target))
    provide_builtins(module, info, target)
    adapt_runtime_calls(module, target)
    unroll = flatten(module)
    select_features(module, info, target)
    add_debug_lines(module)
    widening = options.vectorize and target.vector_bits > 0 and keep_rows(module)
    add_unwind_tables(module)
    with llvm.Unit.generated(to_text(module), target) as unit:
        unit.optimize(["loop_simplify", "lcssa"] * widening, level=2, unroll=unroll)
        optimized = parse(unit.text())
    if widening:
        verdicts = widen(optimized, target)
        inline_rows(optimized, info)
    else:
        why = "`vectorize=no` asks for that" if target.vector_bits else f"{target.name} has no vector unit"
        verdicts = [Verdict(row.name, 1, (why,)) for row in find_rows(module)]
    module = optimized
    saturate_short_vectors(module, target)
    add_unwind_tables(module)  # for the functions that widening made
    with llvm.Unit.generated(to_text(module), target) as unit:
        # Not the standard pipeline, which would undo the forms that widening chose.
        unit.optimize(["always_inliner", "sroa", "jump_threading", "aggressive_dce", "global_dead_code_eliminate"])
        return Lowered(unit.object_code(), "".join(map(str, verdicts)))
