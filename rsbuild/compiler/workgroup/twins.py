"""Computes a value after two paths have met, if both paths compute the very same thing.

    if (x == 0) { i = (long)y; ... } else { j = (long)y; }          if (x == 0) { i = (long)y; ... }
    k = phi(i, j);                                            ->    k = (long)y;

The optimiser makes such phis to save one instruction. But work-items part ways at the branch, so the phi seems to
differ between them, and would cross a barrier in an array. What the twins are computed from is needed on every path to
the phi, so it is there to be used again.
"""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.workgroup.item import Item

_DEEPEST = 4  # instructions between a phi and what its twins share


def merge_twins(item: Item) -> None:
    function = item.function
    merged: dict[Value, Value] = {}
    for block in function.blocks:
        phis = block.phis
        for phi in phis:
            if len(set(phi.operands)) > 1 and _are_twins(phi.operands, _DEEPEST):
                with inserting(item.module, function, block, before=block.instructions[len(phis)]) as builder:
                    merged[phi] = _compute(builder, phi.operands)
    if merged:
        function.remove(merged.__contains__)
        function.substitute(merged)


def _are_twins(values: Sequence[Value], depth: int) -> bool:
    if len(set(values)) == 1:
        return True
    steps = [value for value in values if isinstance(value, Instruction) and is_pure(value)]
    kinds = {(step.op, step.type, step.predicate, step.element, step.indices, len(step.operands)) for step in steps}
    if not depth or len(steps) < len(values) or len(kinds) > 1 or steps[0].op is Op.FREEZE:  # two freezes may differ
        return False
    return all(_are_twins(operands, depth - 1) for operands in _columns(steps))


def _compute(builder: Builder, values: Sequence[Value]) -> Value:
    if len(set(values)) == 1:
        return values[0]
    steps = [value for value in values if isinstance(value, Instruction)]
    twin = steps[0].copy([_compute(builder, operands) for operands in _columns(steps)])
    twin.flags = tuple(flag for flag in twin.flags if all(flag in step.flags for step in steps))
    return builder.emit(twin)


def _columns(steps: Sequence[Instruction]) -> list[tuple[Value, ...]]:
    """Their first operands, their second, and so on."""
    return list(zip(*(step.operands for step in steps), strict=True))
