"""Decides whether a row is widened and by which plan, and puts the wide row in its place.

    before                                  after
    expand -> row -> cell                   expand -> row (wide) -> scalar row, with the cell inlined

The wide row takes the name of the scalar one, so that callers need no change, and hands it the cells that it cannot do
itself: the tail of a row, and any chunk that fails a guard. One or two other vector rows may stand between them:
a masked row, the row for a flag's other mode, or the general row behind a bet on globals.

Every plan that is offered is safe, so the choice among them, and the choice to stay scalar, only bear on speed.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import ceil

from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.graph import Loop
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import FLOAT, HALF, VOID
from rsbuild.compiler.passes.rows import MAIN_ROW, Order, Row
from rsbuild.compiler.passes.select_features import SCALAR_FLOATS
from rsbuild.compiler.vectorize.analysis.bets import Risk
from rsbuild.compiler.vectorize.analysis.cost import estimate_gain, scalar_work
from rsbuild.compiler.vectorize.analysis.facts import CellFacts
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.planner import hold_back_updates, make_plans
from rsbuild.compiler.vectorize.analysis.walks import likely_advance
from rsbuild.compiler.vectorize.emit.row import RowBuilder
from rsbuild.compiler.vectorize.inner_loops import as_counted
from rsbuild.compiler.vectorize.memory import Access
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.compiler.vectorize.prepare.reserved import CannotReserve
from rsbuild.compiler.vectorize.report import remarks
from rsbuild.model.target import Target

_LEAST_GAIN = 1.3  # the estimate is rough, and a wide row also costs code and guards
_LEAST_SIMPLE_GAIN = 1.1  # with no masks and no turns, it has little to guess
_LEAST_GAIN_ACROSS_LOOPS = 2.5  # to be preferred to vectors along a loop, which may prove too short for them
_LEAST_MASKED_GAIN = 1  # a masked row only has to beat the scalar one
_LEAST_MODE_GAIN = 1.1  # over the row that serves both settings of a flag
_LEAST_WORK_FOR_PART = 30  # in a cell, as `cost.py` counts it, that is worth trying a chunk with idle lanes
_LEAST_SHARE_FOR_PART = 0.7  # of its gain that a row must keep when it is put under a mask
_LARGEST_CELL = 5000  # instructions; this bounds the time that a build takes
_LARGEST_MASKED_CELL = 1000  # that is worth a third copy
_FEWEST_LANES = 4
_MASKED = ".masked"  # ends the name of a masked row
_ONLY_MOVE_BITS = (Op.LOAD, Op.STORE, Op.PHI, Op.SELECT, Op.BITCAST)  # these never flush a float


def require_modest_size(cell: Function) -> None:
    if cell.size > _LARGEST_CELL:
        raise Obstacle(f"it is more than {_LARGEST_CELL} instructions long")


def require_exact_floats(cell: Function, plain_copy: Function) -> None:
    """A cell that `select_features` kept off the vector unit may still use it for integers."""
    computing = (i for i in plain_copy.instructions() if i.op not in _ONLY_MOVE_BITS)
    types = (value.type.scalar for instruction in computing for value in (instruction, *instruction.operands))
    if SCALAR_FLOATS in cell.attributes and any(type in (FLOAT, HALF) for type in types):
        raise Obstacle(
            "this vector unit flushes subnormal floats to zero, which only relaxed precision allows",
            advice="add `#pragma rs_fp_relaxed`, or in OpenCL `-cl-fast-relaxed-math`",
        )


def choose_plan(facts: CellFacts, order: Order, target: Target) -> Plan:
    """Plans come from the most to the least desirable, so this takes the first that should pay."""
    refused = []
    for plan in make_plans(facts, order):
        if estimate_gain(plan, target) >= _least_gain(plan, order):
            hold_back_updates(plan)
            return plan
        refused.append(plan)
    costs = "; ".join(remarks(refused[0]) or ["it has too little arithmetic"])
    raise Obstacle(f"vectors would gain too little: {costs}")


def _least_gain(plan: Plan, order: Order) -> float:
    if any(_runs_better_alone(loop, plan) for loop in plan.structure.loops.values()):
        return _LEAST_GAIN_ACROSS_LOOPS
    is_simple = not plan.serial and not any(map(plan.shapes.is_masked, plan.structure.order))
    return _LEAST_SIMPLE_GAIN if is_simple and order is not Order.INDEPENDENT else _LEAST_GAIN


def _runs_better_alone(loop: Loop, plan: Plan) -> bool:
    """Whether each lane's loop fills a row of its own, which `inner_loops.py` would do with whole vectors."""
    accesses = [access for access in plan.memory.shared if plan.structure.block_of[access.instruction] in loop.blocks]
    writes = [access for access in accesses if access.writes]
    if not writes or not as_counted(plan.structure.flow, loop):
        return False

    def suits_rounds(access: Access) -> bool:
        advance = likely_advance(access.address, loop, plan.shapes)
        is_carried = any(write.shares_origin(access) and write.address is not access.address for write in writes)
        return not is_carried and (advance == access.size or (advance == 0 and not access.writes))

    return all(map(suits_rounds, accesses))


def beats(plans: Sequence[Plan], general: Plan | None, target: Target) -> bool:
    """Whether the plans for a flag's two modes are worth their code, next to the one that serves both."""
    before = estimate_gain(general, target) if general else 1
    gains = [estimate_gain(plan, target) for plan in plans]
    return max(gains) >= _LEAST_MODE_GAIN * before and min(gains) >= before / _LEAST_MODE_GAIN


def add_masked_row(row: Row, plan: Plan, target: Target) -> Function | None:
    """Builds a row that makes fewer bets, for what the wide row leaves, where that may be much."""
    if row.order is Order.INDEPENDENT:
        masked = _plan_for_short_rows(plan, target)
    else:
        masked = _plan_for_lost_bets(plan, row.order, target)
    if not masked:
        return None
    return plan.facts.module.add(RowBuilder(row.name + _MASKED, _scalar_row(row), masked, target).build())


def _plan_for_lost_bets(plan: Plan, order: Order, target: Target) -> Plan | None:
    """Some kernels lose a risky bet everywhere. If only tiles are in doubt, most chunks are still clear of edges."""
    risks = _risks(plan)
    if not risks:
        return None
    return _first_that_pays(replace(plan.facts, speculative=Risk.TAP not in risks, has_standby=False), order, target)


def _plan_for_short_rows(plan: Plan, target: Target) -> Plan | None:
    """A work-group's rows are short and mostly edge, so they get chunks of one register, and no bets on edges."""
    facts = plan.facts
    is_worth_a_copy = len(facts.structure.block_of) <= _LARGEST_MASKED_CELL and not facts.lane_steps
    if plan.sifts or not (is_worth_a_copy or _risks(plan)):
        return None
    facts = replace(facts, speculative=False, has_standby=False)
    if not facts.lane_steps:  # or else its local arrays and totals are laid out for the wide row
        facts = replace(facts, width=min(facts.width, max(target.vector_bits // facts.mask_type.bits, _FEWEST_LANES)))
    whole = _first_that_pays(facts, Order.INDEPENDENT, target)
    return whole and (_plan_for_part_chunks(whole, target) or whole)


def _plan_for_part_chunks(whole: Plan, target: Target) -> Plan | None:
    """Where a few work-items repay a whole chunk, a mask lets it serve a group that is narrower, or a row's end."""
    if scalar_work(whole) < _LEAST_WORK_FOR_PART or whole.walks:
        return None
    part = _first_that_pays(replace(whole.facts, fewest_cells=1), Order.INDEPENDENT, target)
    if not part or (gain := estimate_gain(part, target)) < _LEAST_SHARE_FOR_PART * estimate_gain(whole, target):
        return None
    part.shapes.facts = replace(part.facts, fewest_cells=ceil(part.width * _LEAST_GAIN / gain))
    return part if part.facts.fewest_cells < part.width else None


def _first_that_pays(facts: CellFacts, order: Order, target: Target) -> Plan | None:
    with suppress(Obstacle, CannotReserve):
        for plan in make_plans(facts, order):
            if estimate_gain(plan, target) >= _LEAST_MASKED_GAIN:
                hold_back_updates(plan)
                return plan
    return None


def _risks(plan: Plan) -> set[Risk]:
    return {shaped.risk for shaped in plan.shapes.shaped.values() if shaped.risk}


def add_mode_row(row: Row, plan: Plan, target: Target) -> Function:
    """Builds the row for a flag's second mode, to which the wide row hands on what it cannot do."""
    return plan.facts.module.add(
        RowBuilder(f"{row.name}.otherwise", _scalar_row(row), plan, target).build(is_long=True)
    )


def add_general_row(row: Row, masked: Function | None, plan: Plan, target: Target) -> Function:
    """Builds the row that stands behind a wide row which bets on the values of globals."""
    builder = RowBuilder(f"{row.name}.general", masked or _scalar_row(row), plan, target)
    return plan.facts.module.add(
        builder.build(_shortest_replay(plan, masked), is_long=row.order is not Order.INDEPENDENT)
    )


def add_wide_row(row: Row, fallback: Function | None, plan: Plan, target: Target) -> Function:
    """Builds the wide row under the scalar row's name, and renames that."""
    facts, scalar = plan.facts, _scalar_row(row)
    builder = RowBuilder(row.loop.name, fallback or scalar, plan, target)
    wide = builder.build(_shortest_replay(plan, fallback), is_long=row.order is not Order.INDEPENDENT)
    row.loop.name = scalar.name
    row.loop.attributes = row.loop.attributes.without(MAIN_ROW)
    facts.module.add(row.loop)
    return facts.module.add(wide)


def _shortest_replay(plan: Plan, fallback: Function | None) -> int:
    """A masked row wants whole chunks."""
    return plan.width if fallback and fallback.name.endswith(_MASKED) else 1


def _scalar_row(row: Row) -> Function:
    """A declaration by which the scalar row can be called before it has been renamed."""
    return Function(f"{row.name}.scalar", VOID, row.loop.arguments)
