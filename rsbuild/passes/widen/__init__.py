"""Widening: runs N cells of a row at once, one to each lane of the target's vectors."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from rsbuild.ir.code import Function
from rsbuild.ir.module import Module
from rsbuild.ir.types import FLOAT, HALF, VOID, Type
from rsbuild.passes.rows import Order, Row, find_rows
from rsbuild.passes.widen.cost import choose_width, estimate_gain
from rsbuild.passes.widen.detours import cut_detours
from rsbuild.passes.widen.memory import Memory
from rsbuild.passes.widen.obstacle import Obstacle
from rsbuild.passes.widen.plan import Plan, make_plans
from rsbuild.passes.widen.private import spread_locals
from rsbuild.passes.widen.promote import promote
from rsbuild.passes.widen.ranges import drop_idle_limits
from rsbuild.passes.widen.reductions import Total, separate_totals
from rsbuild.passes.widen.report import Verdict, remarks
from rsbuild.passes.widen.row import RowBuilder
from rsbuild.passes.widen.scalarize import scalarize
from rsbuild.passes.widen.shapes import Cell
from rsbuild.passes.widen.structure import Structure
from rsbuild.passes.widen.tallies import MisplacedTally, separate_tallies
from rsbuild.target import Target

_LEAST_GAIN = 1.3
_LARGEST_CELL = 5000


def keep_rows(module: Module) -> bool:
    """Has LLVM optimise each cell by itself as well as inside its row, and assume nothing about the row."""
    rows = list(find_rows(module))
    for row in rows:
        row.cell.linkage, row.loop.linkage = "", "weak"
    return bool(rows)


def widen(module: Module, target: Target) -> list[Verdict]:
    """Follows `keep_rows` and LLVM's optimiser, which must leave loops in simplified and closed form."""
    verdicts = []
    for row in list(find_rows(module)):
        try:
            verdicts.append(_widen_row(module, row, target))
        except Obstacle as obstacle:
            verdicts.append(Verdict(row.name, 1, (str(obstacle),)))
        row.loop.linkage = "internal"
        del module.functions[row.cell.name]
    return verdicts


def _widen_row(module: Module, row: Row, target: Target) -> Verdict:
    if sum(len(block.instructions) for block in row.cell.blocks) > _LARGEST_CELL:
        raise Obstacle(f"it is more than {_LARGEST_CELL} instructions long")
    detours = cut_detours(module, row.cell)
    try:
        plan, totals, mask_type = _analyse(module, row, target, tally=row.order is not Order.INDEPENDENT)
    except MisplacedTally:
        plan, totals, mask_type = _analyse(module, row, target, tally=False)

    scalar = Function(f"{row.name}.scalar", VOID, row.loop.arguments)
    careful = _add_careful_row(row, scalar, plan, mask_type, target) if row.order is Order.INDEPENDENT else None
    width = plan.shapes.cell.width
    wide = RowBuilder(row.loop.name, careful or scalar, plan, mask_type, target).build(totals, width if careful else 1)
    row.loop.name = scalar.name
    module.add(row.loop)
    module.add(wide)
    return Verdict(row.name, width, (*remarks(plan), *(f"scalar where it {detour}" for detour in detours)))


def _analyse(module: Module, row: Row, target: Target, *, tally: bool) -> tuple[Plan, list[Total], Type]:
    function = scalarize(module, row.cell)
    _require_exact_floats(row.cell, function)
    promote(module, function)
    drop_idle_limits(function)
    memory = Memory(module, function, target)
    totals = separate_totals(function, memory)
    tallies = separate_tallies(function, memory) if tally else []
    if totals or tallies:
        memory = Memory(module, function, target)
    width, mask_type = choose_width(function, memory.layout, target, has_totals=bool(totals))
    lane_steps = spread_locals(function, memory, width)  # before the structure is read, as it adds instructions
    for plan in make_plans(Cell(function, Structure(module, function), memory, width, lane_steps), row.order):
        if estimate_gain(plan, target) >= _LEAST_GAIN:
            for one in tallies:
                plan.add_tally(one)
            return plan, totals, mask_type
    raise Obstacle("that should be faster: " + "; ".join(remarks(plan) or ["too little of it suits vectors"]))


def _add_careful_row(row: Row, scalar: Function, plan: Plan, mask_type: Type, target: Target) -> Function | None:
    """A work-group's rows are short and mostly edge. What the wide row leaves goes to a narrow one that uses masks."""
    cell = plan.shapes.cell
    width = min(cell.width, max(target.vector_bits // mask_type.bits, 4))
    if cell.lane_steps or len(cell.structure.block_of) > _LARGEST_CELL // 5:
        return None
    with suppress(Obstacle):
        for careful in make_plans(replace(cell, width=width, bold=False), row.order):
            if estimate_gain(careful, target) >= 1:
                return cell.memory.module.add(
                    RowBuilder(f"{row.name}.careful", scalar, careful, mask_type, target).build()
                )
    return None


def _require_exact_floats(cell: Function, function: Function) -> None:
    """A cell that `select_features` kept off the vector unit may still use it for integers."""
    if any(word.startswith('"target-features"') for word in cell.attributes) and any(
        value.type.scalar in (FLOAT, HALF)
        for instruction in function.instructions()
        if instruction.op not in ("load", "store", "phi", "select", "bitcast")
        for value in (instruction, *instruction.operands)
    ):
        raise Obstacle("this vector unit flushes subnormal floats to zero, which only relaxed precision allows")
