"""The passes of widening, in order. `lower.py` runs them on a module that LLVM has optimised."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from rsbuild.compiler.ir.code import Block, Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.passes.debug_lines import adopt_lines, locate_new_calls
from rsbuild.compiler.passes.inline_rows import inline_rows
from rsbuild.compiler.passes.rows import MERGED_GROUPS, Order, Row, find_rows, release_row
from rsbuild.compiler.passes.trace import Trace
from rsbuild.compiler.vectorize.analysis.chains import plan_stages
from rsbuild.compiler.vectorize.analysis.facts import CellFacts
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.structure import Structure
from rsbuild.compiler.vectorize.analysis.width import choose_width
from rsbuild.compiler.vectorize.choices import (
    add_general_row,
    add_masked_row,
    add_mode_row,
    add_wide_row,
    beats,
    choose_plan,
    require_exact_floats,
    require_modest_size,
)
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
from rsbuild.compiler.vectorize.prepare.plain_alpha import bet_on_plain_alpha, mixes_alpha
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
from rsbuild.compiler.vectorize.report import obstructed, remarks, widened, with_idle_items, with_inner_loops
from rsbuild.compiler.vectorize.short_rows import divert_short_rows
from rsbuild.compiler.vectorize.tile_rows import allow_tiles
from rsbuild.compiler.vectorize.verdict import RowVerdict
from rsbuild.model.target import Target

_MOST_INNER_LOOPS = 8  # of a scalar kernel, that are tried as rows
_MOST_FLAGS = 2  # of a cell, for which modes are tried


def widen_rows(run: Trace, module: Module, target: Target) -> list[RowVerdict]:
    run(allow_joined_rows, module)
    verdicts = [_try_widening(run, module, row, target) for row in list(find_rows(module))]
    run.subject = module
    run(inline_rows, module)
    return verdicts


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
    """Builds up to three rows. Each leaves what it cannot do to the one before, and the first to the scalar row."""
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
    quicker = None if otherwise else _plan_bet_on_globals(run, module, row, plan, target)
    general = run(add_general_row, row, fallback, plan, target) if quicker else None
    wide = run(add_wide_row, row, general or fallback, quicker or plan, target)
    for function in filter(None, (fallback, general, wide)):
        adopt_lines(module, function)
    run(divert_short_rows, module, row, wide, min(each.width for each in (plan, quicker or plan, *otherwise)))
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


def _plan_bet_on_globals(run: Trace, module: Module, row: Row, general: Plan, target: Target) -> Plan | None:
    """A quicker plan for the usual values of the globals. The general one then serves all other values."""
    for applies, bet in ((has_weighted_taps, bet_on_small_weights), (mixes_alpha, bet_on_plain_alpha)):
        if run(applies, general.facts.function, general.memory):
            with suppress(Obstacle, CannotReserve):
                facts = _prepare(run, module, row, target, None, reserving=True, bet=bet)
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
    bet: Callable[[Function, CellMemory], None] | None = None,
) -> CellFacts:
    """Rewrites a copy of the cell. `memory` is read afresh after each pass that changes its accesses."""
    function = _plain_copy(run, module, row)
    mode = None
    if wanted:
        position, setting = wanted  # each copy of a cell has the same flags, in the same order
        mode = run(enter_mode, function, find_flags(function, CellMemory(module, function, target))[position], setting)
    _cheapen(run, module, function, target, has_long_rows=row.order is not Order.INDEPENDENT)
    if bet:
        run(bet, function, CellMemory(module, function, target))
    if target.vector_bits == BLOCK_BITS:  # wider rows are better served by `emit/read_ahead.py`
        run(unroll_walks, module, function)
    run(write_out_short_loops, module, function)
    memory = CellMemory(module, function, target)
    is_work_item = row.order is Order.INDEPENDENT  # whose rows are too short for a private histogram
    for_long_rows = () if is_work_item else (expect_no_records, fuse_capped_sums)
    for simplify_accesses in (share_invariants, share_row_starts, join_fields, *for_long_rows):
        if run(simplify_accesses, function, memory):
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
