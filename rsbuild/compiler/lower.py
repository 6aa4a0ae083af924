"""Every pass between a script's module and object code, in order: the steps `expand`, `internalize` and `compile`.

Two stretches have lists of their own: `workgroup/expand.py` for OpenCL's work-groups, and `vectorize/widen.py`.
They are most of the compiler, so they are imported only by a build that needs them.

Each pass goes through `run`, which shows its result and its time if RSBUILD_DUMP is set.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from rsbuild.compiler.builtins.core_library import link_core_library
from rsbuild.compiler.builtins.provide import adapt_runtime_calls, provide_builtins
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.text import to_text
from rsbuild.compiler.passes.align_stacks import align_stacks
from rsbuild.compiler.passes.borrow_handles import borrow_handles
from rsbuild.compiler.passes.debug_lines import add_debug_lines
from rsbuild.compiler.passes.direct_calls import make_calls_direct
from rsbuild.compiler.passes.embed_info import embed_info
from rsbuild.compiler.passes.expand import expand_kernels
from rsbuild.compiler.passes.flatten import flatten
from rsbuild.compiler.passes.fuse import fuse_multiply_adds
from rsbuild.compiler.passes.global_tables import add_global_tables
from rsbuild.compiler.passes.inline_early import inline_early
from rsbuild.compiler.passes.inline_random import inline_random
from rsbuild.compiler.passes.internalize import hide_unexported
from rsbuild.compiler.passes.relax_alignment import relax_alignment
from rsbuild.compiler.passes.retarget import retarget
from rsbuild.compiler.passes.rows import WAITS, Row, find_rows, keep_rows
from rsbuild.compiler.passes.select_features import free_integer_vectors, select_features, select_tuning
from rsbuild.compiler.passes.signed_zeros import keep_signed_zeros
from rsbuild.compiler.passes.sloppy.arithmetic import define_arithmetic
from rsbuild.compiler.passes.sloppy.arrays import freeze_stray_reads, hide_padding, pad_arrays, thaw_updates
from rsbuild.compiler.passes.sloppy.promises import drop_promises
from rsbuild.compiler.passes.sloppy.unset import zero_unset_values
from rsbuild.compiler.passes.split_estimates import split_estimates
from rsbuild.compiler.passes.split_extremes import split_extremes
from rsbuild.compiler.passes.split_shifts import split_long_shifts
from rsbuild.compiler.passes.tag_memory import tag_memory
from rsbuild.compiler.passes.tidy_source import tidy_source
from rsbuild.compiler.passes.trace import Trace
from rsbuild.compiler.passes.unlock_atomics import unlock_atomics
from rsbuild.compiler.passes.unwind_tables import add_unwind_tables
from rsbuild.compiler.vectorize.emit.high_products import pack_high_products
from rsbuild.compiler.vectorize.emit.rounded_products import use_rounded_products
from rsbuild.compiler.vectorize.emit.short_division import divide_short_vectors
from rsbuild.compiler.vectorize.prepare.saturate import saturate_short_vectors
from rsbuild.compiler.vectorize.verdict import left_scalar
from rsbuild.model.options import Options
from rsbuild.model.script import ScriptInfo
from rsbuild.model.target import Target
from rsbuild.toolchain import llvm

# Widening needs each loop to have one way back, and to hand its results on through phis at its exits.
_NORMALIZE_LOOPS = ("loop_simplify", "lcssa")
# Not the standard pipeline, which would undo the forms that widening chose.
_TIDY_UP = ("always_inliner", "sroa", "jump_threading", "aggressive_dce", "global_dead_code_eliminate")


@dataclass(frozen=True)
class Lowered:
    object_code: bytes
    report: str  # what widening did with each kernel


def expand(module: Module, info: ScriptInfo) -> None:
    run = Trace(info.name, f"expand{info.bits}", module)
    # Sloppy C gets its meaning while all the code is the script's own, and before any optimiser has seen it.
    run(drop_promises, module, module.functions.values())
    run(pad_arrays, module)
    run(zero_unset_values, module)
    run(define_arithmetic, module, module.definitions())
    run(freeze_stray_reads, module)
    if info.from_source:
        run(tidy_source, module, info)
    if info.group_kernels:
        from rsbuild.compiler.workgroup.expand import expand_groups

        expand_groups(run, module, info)
    run(expand_kernels, module, info)


def internalize(module: Module, info: ScriptInfo) -> None:
    run = Trace(info.name, f"internalize{info.bits}", module)
    run(hide_unexported, module, info)


def lower(module: Module, info: ScriptInfo, target: Target, options: Options, core_library: Path | None) -> Lowered:
    run = Trace(info.name, f"compile-{target.name}", module)
    if options.global_tables:
        run(add_global_tables, module, info)  # while the script's own types are still there
    run(embed_info, module, info)
    run(retarget, module, target, llvm.data_layout(target))
    run(relax_alignment, module)  # before the builtins arrive, whose alignments are true
    run(tag_memory, module)
    run(fuse_multiply_adds, module, info, target)  # the builtins choose for themselves
    if core_library:  # the SDK's builtins are C too, and are handed the same numbers
        linked = run(link_core_library, module, core_library, target)
        run(drop_promises, module, linked)
        run(define_arithmetic, module, linked)
    run(provide_builtins, module, info, target)
    run(make_calls_direct, module)  # so that the next two see more of what cells run
    run(borrow_handles, module)
    run(inline_random, module)
    run(adapt_runtime_calls, module, target)
    unroll = run(flatten, module)
    run(select_features, module, info, target)
    run(add_debug_lines, module)
    widening = options.vectorize and target.vector_bits > 0 and run(keep_rows, module)
    run(inline_early, module)
    run(add_unwind_tables, module)
    rows = list(find_rows(module))  # unless they are kept, the optimiser dissolves them
    run.subject = module = run(_optimize, module, target, unroll, rows if widening else [])
    if widening:
        from rsbuild.compiler.vectorize.widen import widen_rows

        verdicts = widen_rows(run, module, target)
    else:
        why = "`vectorize=no` asks for that" if target.vector_bits else f"{target.name} has no vector unit"
        verdicts = [left_scalar(row.name, why) for row in rows]
    # From here on no optimiser runs, which these passes rely on.
    run(unlock_atomics, module, info)
    run(saturate_short_vectors, module, target)
    run(divide_short_vectors, module, target)
    run(thaw_updates, module)
    run(free_integer_vectors, module)
    run(use_rounded_products, module, target)
    run(pack_high_products, module, target)
    run(split_estimates, module)
    run(split_extremes, module, target)
    run(keep_signed_zeros, module, target)
    run(split_long_shifts, module, target)
    run(add_unwind_tables, module)  # for the functions that widening made
    run(align_stacks, module, target)
    run(select_tuning, module, target)
    run(hide_padding, module, info)
    return Lowered(run(_generate_code, module, target), "".join(map(str, verdicts)))


def _optimize(module: Module, target: Target, unroll: int, kept: list[Row]) -> Module:
    """LLVM's standard pipeline. A row that is kept then gets a copy of its finished cell, and needs much less work."""
    with llvm.Unit.generated(to_text(module), target) as unit:
        unit.optimize(level=2, unroll=unroll)
        if kept:
            unit.inline(row.cell.name for row in kept)
            unit.simplify(row.loop.name for row in kept)
            unit.optimize(_NORMALIZE_LOOPS)
        return parse(unit.text())


def _generate_code(module: Module, target: Target) -> bytes:
    with llvm.Unit.generated(to_text(module), target) as unit:
        unit.optimize(_TIDY_UP)
        return unit.object_code(overlapping=any(WAITS in function.attributes for function in module.definitions()))
