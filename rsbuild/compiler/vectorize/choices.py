"""Decides whether a row is widened and by which plan, and puts the wide row in its place."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import FLOAT, HALF, VOID, Type
from rsbuild.compiler.passes.rows import MAIN_ROW, Order, Row, find_rows
from rsbuild.compiler.passes.select_features import SCALAR_FLOATS
from rsbuild.compiler.vectorize.analysis.cost import estimate_gain
from rsbuild.compiler.vectorize.analysis.facts import CellFacts
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.planner import make_plans
from rsbuild.compiler.vectorize.emit.row import RowBuilder
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.compiler.vectorize.prepare.histograms import Histogram
from rsbuild.compiler.vectorize.prepare.reductions import Total
from rsbuild.compiler.vectorize.report import remarks
from rsbuild.model.target import Target

_LEAST_GAIN = 1.3
_LARGEST_CELL = 5000


def keep_rows(module: Module) -> bool:
    """Has LLVM optimise each cell by itself as well as inside its row, and assume nothing about the row."""
    rows = list(find_rows(module))
    for row in rows:
        row.cell.linkage, row.loop.linkage = "", "weak"
    return bool(rows)


def release_row(module: Module, row: Row) -> None:
    """Undoes `keep_rows`, once the row is widened or known to stay scalar."""
    row.loop.linkage = "internal"
    del module.functions[row.cell.name]


def require_modest_size(cell: Function) -> None:
    if sum(len(block.instructions) for block in cell.blocks) > _LARGEST_CELL:
        raise Obstacle(f"it is more than {_LARGEST_CELL} instructions long")


def require_exact_floats(cell: Function, function: Function) -> None:
    """A cell that `select_features` kept off the vector unit may still use it for integers."""
    if SCALAR_FLOATS in cell.attributes and any(
        value.type.scalar in (FLOAT, HALF)
        for instruction in function.instructions()
        if instruction.op not in (Op.LOAD, Op.STORE, Op.PHI, Op.SELECT, Op.BITCAST)
        for value in (instruction, *instruction.operands)
    ):
        raise Obstacle("this vector unit flushes subnormal floats to zero, which only relaxed precision allows")


def choose_plan(facts: CellFacts, order: Order, histograms: Sequence[Histogram], target: Target) -> Plan:
    """The first that is safe and should pay."""
    for plan in make_plans(facts, order):
        if estimate_gain(plan, target) >= _LEAST_GAIN:
            for one in histograms:
                plan.add_histogram(one)
            return plan
    raise Obstacle("that should be faster: " + "; ".join(remarks(plan) or ["too little of it suits vectors"]))


def add_masked_row(row: Row, plan: Plan, mask_type: Type, target: Target) -> Function | None:
    """A work-group's rows are short and mostly edge. What the wide row leaves goes to a narrow one that uses masks."""
    facts = plan.shapes.facts
    width = min(facts.width, max(target.vector_bits // mask_type.bits, 4))
    if row.order is not Order.INDEPENDENT or facts.lane_steps or len(facts.structure.block_of) > _LARGEST_CELL // 5:
        return None
    with suppress(Obstacle):
        for masked in make_plans(replace(facts, width=width, speculative=False), row.order):
            if estimate_gain(masked, target) >= 1:
                return facts.memory.module.add(
                    RowBuilder(f"{row.name}.masked", _scalar_row(row), masked, mask_type, target).build()
                )
    return None


def add_wide_row(
    row: Row, masked: Function | None, plan: Plan, totals: Sequence[Total], mask_type: Type, target: Target
) -> Function:
    """It takes the name of the scalar loop, which it calls for whatever it leaves."""
    facts, scalar = plan.shapes.facts, _scalar_row(row)
    builder = RowBuilder(row.loop.name, masked or scalar, plan, mask_type, target)
    wide = builder.build(totals, facts.width if masked else 1)
    row.loop.name = scalar.name
    row.loop.attributes = row.loop.attributes.without(MAIN_ROW)
    facts.memory.module.add(row.loop)
    return facts.memory.module.add(wide)


def _scalar_row(row: Row) -> Function:
    return Function(f"{row.name}.scalar", VOID, row.loop.arguments)
