"""Every pass between a script's module and object code, in order: the steps `expand`, `internalize` and `compile`.

Each pass goes through `run`, which shows its result and its time if RSBUILD_DUMP is set.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rsbuild.compiler.builtins.core_library import link_core_library
from rsbuild.compiler.builtins.provide import adapt_runtime_calls, provide_builtins
from rsbuild.compiler.ir.code import Block, Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.text import to_text
from rsbuild.compiler.passes.align_stacks import align_stacks
from rsbuild.compiler.passes.borrow_handles import borrow_handles
from rsbuild.compiler.passes.debug_lines import add_debug_lines, adopt_lines, locate_new_calls
from rsbuild.compiler.passes.direct_calls import make_calls_direct
from rsbuild.compiler.passes.embed_info import embed_info
from rsbuild.compiler.passes.expand import expand_kernels
from rsbuild.compiler.passes.flatten import flatten
from rsbuild.compiler.passes.fuse import fuse_multiply_adds
from rsbuild.compiler.passes.global_tables import add_global_tables
from rsbuild.compiler.passes.inline_early import inline_early
from rsbuild.compiler.passes.inline_random import inline_random
from rsbuild.compiler.passes.inline_rows import inline_rows
from rsbuild.compiler.passes.internalize import hide_unexported
from rsbuild.compiler.passes.relax_alignment import relax_alignment
from rsbuild.compiler.passes.retarget import retarget
from rsbuild.compiler.passes.rows import MERGED_GROUPS, Order, Row, find_rows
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
from rsbuild.compiler.vectorize.analysis.chains import plan_stages
from rsbuild.compiler.vectorize.analysis.facts import CellFacts
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.structure import Structure
from rsbuild.compiler.vectorize.analysis.width import WAITS, choose_width
from rsbuild.compiler.vectorize.choices import (
    add_general_row,
    add_masked_row,
    add_mode_row,
    add_wide_row,
    beats,
    choose_plan,
    keep_rows,
    release_row,
    require_exact_floats,
    require_modest_size,
)
from rsbuild.compiler.vectorize.emit.high_products import pack_high_products
from rsbuild.compiler.vectorize.emit.rounded_products import use_rounded_products
from rsbuild.compiler.vectorize.emit.short_division import divide_short_vectors
from rsbuild.compiler.vectorize.inner_loops import InnerRow, find_counted_loops
from rsbuild.compiler.vectorize.join_rows import allow_joined_rows
from rsbuild.compiler.vectorize.memory import CellMemory
from rsbuild.compiler.vectorize.native import BLOCK_BITS
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.compiler.vectorize.prepare.accumulators import loosen_fields
from rsbuild.compiler.vectorize.prepare.amounts import mask_amounts
from rsbuild.compiler.vectorize.prepare.both_sides import hoist_from_both_sides
from rsbuild.compiler.vectorize.prepare.branches import select_for_branches
from rsbuild.compiler.vectorize.prepare.busy_items import leave_busy_items
from rsbuild.compiler.vectorize.prepare.byte_functions import simplify_byte_functions
from rsbuild.compiler.vectorize.prepare.call_outs import cut_call_outs
from rsbuild.compiler.vectorize.prepare.capped_sums import fuse_capped_sums
from rsbuild.compiler.vectorize.prepare.cell_copies import guess_copy_lengths
from rsbuild.compiler.vectorize.prepare.choose_pixels import join_before_choosing
from rsbuild.compiler.vectorize.prepare.clamps import clamp_as_integers, unnest_clamps
from rsbuild.compiler.vectorize.prepare.counts import count_in_words
from rsbuild.compiler.vectorize.prepare.dealing import deal_channels
from rsbuild.compiler.vectorize.prepare.early_casts import cast_before_joining
from rsbuild.compiler.vectorize.prepare.exit_blocks import separate_exits
from rsbuild.compiler.vectorize.prepare.fields import join_fields
from rsbuild.compiler.vectorize.prepare.histograms import separate_histograms
from rsbuild.compiler.vectorize.prepare.idle_limits import drop_idle_limits
from rsbuild.compiler.vectorize.prepare.invariants import share_invariants
from rsbuild.compiler.vectorize.prepare.late_clamps import clamp_pixels_late
from rsbuild.compiler.vectorize.prepare.late_stores import store_after_loops
from rsbuild.compiler.vectorize.prepare.late_unpacking import unpack_after_choosing
from rsbuild.compiler.vectorize.prepare.long_cells import bound_arrays, take_input_for_x
from rsbuild.compiler.vectorize.prepare.long_conversions import shorten_conversions
from rsbuild.compiler.vectorize.prepare.modes import enter_mode, find_flags
from rsbuild.compiler.vectorize.prepare.narrow import narrow
from rsbuild.compiler.vectorize.prepare.payloads import sort_tags
from rsbuild.compiler.vectorize.prepare.pointer_choices import split_pointer_choices
from rsbuild.compiler.vectorize.prepare.polynomials import bound_polynomials
from rsbuild.compiler.vectorize.prepare.private import spread_locals
from rsbuild.compiler.vectorize.prepare.promote import promote
from rsbuild.compiler.vectorize.prepare.quotients import choose_before_dividing, divide_by_fusing
from rsbuild.compiler.vectorize.prepare.records import expect_no_records
from rsbuild.compiler.vectorize.prepare.reductions import separate_totals
from rsbuild.compiler.vectorize.prepare.reloads import drop_reloads
from rsbuild.compiler.vectorize.prepare.reserved import CannotReserve
from rsbuild.compiler.vectorize.prepare.round_limits import split_round_limits
from rsbuild.compiler.vectorize.prepare.row_starts import share_row_starts
from rsbuild.compiler.vectorize.prepare.saturate import saturate_short_vectors
from rsbuild.compiler.vectorize.prepare.scalarize import scalarize
from rsbuild.compiler.vectorize.prepare.selects import simplify_selects
from rsbuild.compiler.vectorize.prepare.short_loops import write_out_short_loops
from rsbuild.compiler.vectorize.prepare.short_sums import sum_in_shorts
from rsbuild.compiler.vectorize.prepare.small_weights import bet_on_small_weights, has_weighted_taps
from rsbuild.compiler.vectorize.prepare.tabulate import tabulate
from rsbuild.compiler.vectorize.prepare.tallies import shrink_totals
from rsbuild.compiler.vectorize.prepare.thresholds import limit_thresholds
from rsbuild.compiler.vectorize.prepare.triples import pad_triples
from rsbuild.compiler.vectorize.prepare.unroll import unroll_walks
from rsbuild.compiler.vectorize.prepare.unseen_signs import take_absolute_values
from rsbuild.compiler.vectorize.prepare.weights import group_weights
from rsbuild.compiler.vectorize.prepare.whole_floats import sum_in_integers
from rsbuild.compiler.vectorize.prepare.whole_pixels import complete_pixels
from rsbuild.compiler.vectorize.prepare.word_casts import restore_word_casts
from rsbuild.compiler.vectorize.report import (
    RowVerdict,
    left_scalar,
    obstructed,
    remarks,
    widened,
    with_idle_items,
    with_inner_loops,
)
from rsbuild.compiler.vectorize.tile_rows import allow_tiles
from rsbuild.compiler.workgroup.address_spaces import erase_address_spaces, local_variables
from rsbuild.compiler.workgroup.axes import runs_better_along_y
from rsbuild.compiler.workgroup.barriers import isolate_barriers, mark_barriers
from rsbuild.compiler.workgroup.copies import define_group_copies
from rsbuild.compiler.workgroup.crossing import find_crossings
from rsbuild.compiler.workgroup.divergence import Divergence
from rsbuild.compiler.workgroup.global_ids import recognise_global_ids
from rsbuild.compiler.workgroup.group import add_group_function
from rsbuild.compiler.workgroup.idle_items import skip_idle_items
from rsbuild.compiler.workgroup.induction import share_counters
from rsbuild.compiler.workgroup.inline import inline_calls, wrap_kernels
from rsbuild.compiler.workgroup.item import Item, answer_queries
from rsbuild.compiler.workgroup.offsets import bound_offsets
from rsbuild.compiler.workgroup.printing import pack_printf_arguments
from rsbuild.compiler.workgroup.regions import form_regions
from rsbuild.compiler.workgroup.scratch import Scratch, place_local_variables, place_private_arrays
from rsbuild.compiler.workgroup.screen import screen
from rsbuild.compiler.workgroup.twins import merge_twins
from rsbuild.model.options import Options
from rsbuild.model.script import ScriptInfo
from rsbuild.model.target import Target
from rsbuild.toolchain import llvm

# Widening needs each loop to have one way back, and to hand its results on through phis at its exits.
_NORMALIZE_LOOPS = ("loop_simplify", "lcssa")
# Not the standard pipeline, which would undo the forms that widening chose.
_TIDY_UP = ("always_inliner", "sroa", "jump_threading", "aggressive_dce", "global_dead_code_eliminate")
_MOST_INNER_LOOPS = 8  # of a scalar kernel, that are tried as rows
_MOST_FLAGS = 2  # of a cell, for which modes are tried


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
        _expand_groups(run, module, info)
    run(expand_kernels, module, info)


def _expand_groups(run: Trace, module: Module, info: ScriptInfo) -> None:
    """Turns each OpenCL kernel, which is written for one work-item, into a function that runs whole work-groups."""
    run(screen, module, info)
    run(define_group_copies, module)
    run(mark_barriers, module)
    run(wrap_kernels, module, info)
    run(inline_calls, module)  # barriers, work-item functions and local variables are now all in the kernels
    variables = local_variables(module)
    run(erase_address_spaces, module)
    for kernel in info.group_kernels:
        item = Item(module, kernel, transposed=runs_better_along_y(module, kernel))
        scratch = Scratch(item)
        run.subject = item.function
        run(pack_printf_arguments, item)
        run(recognise_global_ids, item)
        run(answer_queries, item)
        run(merge_twins, item)
        run(place_local_variables, item, scratch, variables)
        run(bound_offsets, item)
        run(isolate_barriers, item.function)
        run(share_counters, item)
        divergence = run(Divergence, item)  # while private arrays can still be told from other memory
        run(place_private_arrays, item, scratch)
        crossings = run(find_crossings, item, divergence)
        regions = run(form_regions, item, scratch, divergence, crossings)
        run.subject = module
        run(add_group_function, item, scratch, regions)
    for variable in variables:
        del module.globals[variable.name]
    run(inline_calls, module)  # each cell keeps only its own region of the kernel
    run(skip_idle_items, module)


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
    run.subject = module = run(_optimize, module, target, unroll, for_widening=widening)
    if widening:
        run(allow_joined_rows, module)
        verdicts = [_try_widening(run, module, row, target) for row in list(find_rows(module))]
        run.subject = module
        run(inline_rows, module)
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


def _optimize(module: Module, target: Target, unroll: int, *, for_widening: bool) -> Module:
    """LLVM's standard pipeline."""
    with llvm.Unit.generated(to_text(module), target) as unit:
        unit.optimize(_NORMALIZE_LOOPS if for_widening else (), level=2, unroll=unroll)
        return parse(unit.text())


def _try_widening(run: Trace, module: Module, row: Row, target: Target) -> RowVerdict:
    try:
        verdict = _widen(run, module, row, target)
    except Obstacle as obstacle:
        verdict = with_inner_loops(obstructed(row.name, obstacle, module), _widen_inner_loops(run, module, row, target))
        if row.order is Order.INDEPENDENT and run(leave_busy_items, module, row.cell):
            with suppress(Obstacle):
                verdict = with_idle_items(verdict, _widen(run, module, row, target).width)
    release_row(module, row)
    return verdict


def _widen_inner_loops(run: Trace, module: Module, outer: Row, target: Target) -> list[int]:
    """Tries the loops inside a row that stays scalar, and returns the widths of those that are widened."""
    widths: list[int] = []
    taken: set[Block] = set()
    for counted in find_counted_loops(outer.loop)[:_MOST_INNER_LOOPS]:
        if not taken.isdisjoint(counted.loop.blocks):  # a loop within it has been widened
            continue
        inner = InnerRow(module, outer.loop, counted, f"{outer.name}.loop{len(widths)}")
        try:
            widths.append(_widen(run, module, inner.row, target).width)
            taken.update(counted.loop.blocks)
        except Obstacle:
            inner.withdraw()
        release_row(module, inner.row)
    if widths:
        locate_new_calls(module, outer.loop)
    return widths


def _widen(run: Trace, module: Module, row: Row, target: Target) -> RowVerdict:
    run.subject = row.cell
    require_modest_size(row.cell)
    run(bound_arrays, module, row.cell)
    run(guess_copy_lengths, module, row.cell)
    call_outs = run(cut_call_outs, module, row.cell)
    run(cast_before_joining, module, row.cell)  # these four bear on which short vectors are split
    run(pad_triples, module, row.cell)
    run(sum_in_integers, module, row.cell)
    run(group_weights, module, row.cell)
    plan, *otherwise = _plan_modes(run, module, row, target)
    run(allow_tiles, module, row, [plan, *otherwise])
    fallback = run(add_mode_row, row, otherwise[0], target) if otherwise else run(add_masked_row, row, plan, target)
    quicker = None if otherwise else _plan_small_weights(run, module, row, plan, target)
    general = run(add_general_row, row, fallback, plan, target) if quicker else None
    wide = run(add_wide_row, row, general or fallback, quicker or plan, target)
    for function in filter(None, (fallback, general, wide)):
        adopt_lines(module, function)
    return widened(row.name, plan, call_outs)


def _plan_modes(run: Trace, module: Module, row: Row, target: Target) -> list[Plan]:
    """One plan, or one for each setting of a flag if that is much better."""
    general, obstacle = None, None
    try:
        general = _plan(run, module, row, target)
    except Obstacle as found:
        obstacle = found
    may_gain = general is None or (remarks(general) and find_flags(general.facts.function, general.memory))
    if may_gain and row.order is not Order.INDEPENDENT:
        function = _plain_copy(run, module, row)
        for flag, _ in enumerate(find_flags(function, CellMemory(module, function, target))[:_MOST_FLAGS]):
            with suppress(Obstacle):
                plans = [_plan(run, module, row, target, (flag, setting)) for setting in (False, True)]
                if beats(plans, general, target):
                    return plans
    if general is None:
        assert obstacle
        raise obstacle
    return [general]


def _plan(run: Trace, module: Module, row: Row, target: Target, mode: tuple[int, bool] | None = None) -> Plan:
    """`mode` is the position of a flag among those that `find_flags` gives, and its setting."""
    try:
        return run(choose_plan, _prepare(run, module, row, target, mode, reserving=True), row.order, target)
    except CannotReserve:  # start again, and leave the updates behind pointers as they are
        return run(choose_plan, _prepare(run, module, row, target, mode, reserving=False), row.order, target)


def _plan_small_weights(run: Trace, module: Module, row: Row, general: Plan, target: Target) -> Plan | None:
    if run(has_weighted_taps, general.facts.function, general.memory):
        with suppress(Obstacle, CannotReserve):
            facts = _prepare(run, module, row, target, None, reserving=True, small_weights=True)
            return run(choose_plan, facts, row.order, target)
    return None


def _plain_copy(run: Trace, module: Module, row: Row) -> Function:
    run.subject = function = run(scalarize, module, row.cell)
    require_exact_floats(row.cell, function)
    run(split_pointer_choices, module, function)
    if row.order is not Order.INDEPENDENT:
        run(take_input_for_x, module, function)
    else:
        run(restore_word_casts, module, function)
    return function


def _cheapen(run: Trace, module: Module, function: Function, target: Target, *, has_long_rows: bool) -> None:
    """Makes a plain copy's arithmetic as cheap as the ranges of its values allow."""
    run(promote, module, function)
    run(shorten_conversions, module, function, target)
    run(hoist_from_both_sides, function)
    run(unnest_clamps, module, function)
    run(drop_idle_limits, function)
    run(complete_pixels, function)
    run(drop_reloads, module, function, target)
    run(unpack_after_choosing, module, function)
    run(simplify_byte_functions, module, function)
    if has_long_rows:
        run(tabulate, module, function, target)
    run(join_before_choosing, module, function)
    run(choose_before_dividing, module, function)
    run(select_for_branches, module, function)
    run(simplify_selects, module, function)
    run(divide_by_fusing, module, function, target)
    if "saturating-pack" in target.idioms and run(clamp_as_integers, module, function):
        run(drop_idle_limits, function)
        if has_long_rows:
            run(clamp_pixels_late, module, function)
    run(deal_channels, module, function, target)
    run(take_absolute_values, module, function)
    run(split_round_limits, function)
    run(separate_exits, function)
    run(sum_in_shorts, module, function)
    run(bound_polynomials, module, function)
    run(limit_thresholds, module, function)
    run(narrow, module, function, target)  # late, as the passes above read arithmetic in 32 bits
    run(sort_tags, module, function)


def _prepare(
    run: Trace,
    module: Module,
    row: Row,
    target: Target,
    wanted: tuple[int, bool] | None,
    *,
    reserving: bool,
    small_weights: bool = False,
) -> CellFacts:
    """Rewrites a copy of the cell. `memory` is read afresh after each pass that changes its accesses."""
    function = _plain_copy(run, module, row)
    mode = None
    if wanted:
        position, setting = wanted  # each copy of a cell has the same flags, in the same order
        mode = run(enter_mode, function, find_flags(function, CellMemory(module, function, target))[position], setting)
    _cheapen(run, module, function, target, has_long_rows=row.order is not Order.INDEPENDENT)
    if small_weights:
        run(bet_on_small_weights, function, CellMemory(module, function, target))
    if target.vector_bits == BLOCK_BITS:  # wider rows are better served by `emit/read_ahead.py`
        run(unroll_walks, module, function)
    run(write_out_short_loops, module, function)
    memory = CellMemory(module, function, target)
    if run(share_invariants, function, memory):
        memory = CellMemory(module, function, target)
    if run(share_row_starts, function, memory):
        memory = CellMemory(module, function, target)
    if run(join_fields, function, memory):
        memory = CellMemory(module, function, target)
    is_work_item = row.order is Order.INDEPENDENT  # whose rows are too short for a private histogram
    if not is_work_item and run(expect_no_records, function, memory):
        memory = CellMemory(module, function, target)
    if not is_work_item and run(fuse_capped_sums, function, memory):
        memory = CellMemory(module, function, target)
    headrooms = run(loosen_fields, function, memory) if row.order is Order.REDUCTION else None
    if headrooms is not None:
        memory = CellMemory(module, function, target)
    totals = run(separate_totals, function, memory, reserving=reserving, is_work_item=is_work_item)
    if totals:
        totals = run(count_in_words, function, totals)
        totals = run(shrink_totals, module, function, totals)
        memory = CellMemory(module, function, target)
    finite = run(mask_amounts, function, memory, totals)
    histograms = run(separate_histograms, function, memory) if reserving and not is_work_item else []
    if histograms:
        memory = CellMemory(module, function, target)
    is_merged = MERGED_GROUPS in row.cell.attributes
    width, mask_type = run(choose_width, function, memory, target, has_totals=bool(totals), is_merged=is_merged)
    if is_work_item and run(store_after_loops, function, memory):  # whose checks should not bear on the width
        memory = CellMemory(module, function, target)
    width = run(plan_stages, function, memory, width)
    lane_steps = run(spread_locals, function, memory, width)  # before the structure is read, as it adds instructions
    structure = Structure(module, function)
    return CellFacts(
        function, structure, memory, width, lane_steps, totals, histograms, mask_type, mode, finite, headrooms or ()
    )


def _generate_code(module: Module, target: Target) -> bytes:
    with llvm.Unit.generated(to_text(module), target) as unit:
        unit.optimize(_TIDY_UP)
        return unit.object_code(overlapping=any(WAITS in function.attributes for function in module.definitions()))
