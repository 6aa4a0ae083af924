"""Chooses a width, and estimates whether it pays. Costs are in simple instructions."""

from __future__ import annotations

from collections import Counter

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import DOUBLE, HALF, I8, I32, Type
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.analysis.addresses import is_contiguous, is_dense
from rsbuild.compiler.vectorize.analysis.bets import sources
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.shapes import Stage, can_trap
from rsbuild.compiler.vectorize.memory import Storage
from rsbuild.compiler.vectorize.prepare.packing import dependents
from rsbuild.model.target import Target

_NARROWEST, _WIDEST = 4, 32
_TINY, _SHORT, _LONG = 50, 100, 150  # instructions in a kernel
_CALL = 20


def _data(cell: Function) -> list[Instruction]:
    """The instructions that work on what cells hold, as opposed to where they are."""
    users, varying = cell.users(), dependents(cell, cell.arguments[0])
    addressing: set[Value] = set()
    for instruction in reversed([*cell.instructions()]):
        feeds_addresses = (
            users[instruction] and addressing.issuperset(users[instruction]) and instruction.op is not Op.LOAD
        )
        if instruction.type.is_pointer or feeds_addresses:
            addressing.add(instruction)
    return [i for i in cell.instructions() if i in varying and i not in addressing and i.type.scalar.bits > 1]


def _has_lookups(data: list[Instruction]) -> bool:
    """Whether some load's address comes from another load."""
    loads = [i for i in data if i.op is Op.LOAD]
    return not sources(load.operands[0] for load in loads).isdisjoint(loads)


def choose_width(cell: Function, layout: Layout, target: Target, *, has_totals: bool) -> tuple[int, Type]:
    """The number of cells at a time, and the lane type in which masks are kept."""
    data = _data(cell)
    sizes = Counter(layout.bits(i.type) for i in data if i.op not in (Op.LOAD, Op.INSERTELEMENT))
    usual = 1 << (max(max(sizes, key=lambda bits: sizes[bits] * bits, default=32), 8) - 1).bit_length()
    in_loops = {i for block in Flow(cell).loop_of for i in block.instructions}
    if usual > 64:  # a whole pixel to a register, and few such values at once
        registers = target.vector_registers // 2 if in_loops and not target.memory_operands else 8
    else:
        registers = min(_registers(data, in_loops, has_totals, target), target.vector_registers // 4)
    width = max(target.vector_bits * registers // usual, _NARROWEST)
    return min(width, _WIDEST if usual < 32 else _WIDEST // 2), types.integer(min(usual, 32))


def _registers(data: list[Instruction], in_loops: set[Instruction], has_totals: bool, target: Target) -> int:
    """How many to give each value.

    Several hide the latency of float arithmetic, and are worth a few spills. Integer arithmetic has little to hide,
    and values that stay alive round a loop cannot afford to be spilled.
    """
    looping, lookups = has_totals or bool(in_loops), _has_lookups(data)
    if len(data) <= _TINY and not lookups and any(i.op is Op.LOAD and i.type is I8 for i in data):
        return 4  # so that bytes fill a register
    if 4 * sum(i.type.is_float for i in data) < len(data) and not looping:
        wanted = 2 if len(data) <= _SHORT else 1
    else:
        wanted = 2 if looping or len(data) > _LONG else 4
    if target.memory_operands:
        return wanted
    crowded = lookups or any(map(_is_slow, in_loops)) or (len(data) > _TINY and not looping)
    return min(wanted, 1 if crowded and target.vector_registers < 32 else 2)


def estimate_gain(plan: Plan, target: Target) -> float:
    """How many times faster the widened row should be."""
    shapes, structure = plan.shapes, plan.shapes.facts.structure
    scalar = wide = 1.0
    for block in structure.order:
        if block in structure.cold:
            continue
        rounds = structure.flow.frequency(block)
        chance = 0.7 ** structure.depth[block]
        for instruction in block.instructions:
            if shapes.stage(instruction) > Stage.ROW and instruction.op is not Op.PHI:
                scalar += rounds * chance * _scalar_cost(instruction, target) * shapes.facts.width
                wide += (
                    rounds
                    * (chance**0.25 if shapes.is_masked(block) else chance)
                    * _wide_cost(instruction, plan, target)
                )
    return scalar / wide


def _is_slow(instruction: Instruction) -> bool:
    return instruction.op is Op.FDIV or instruction.intrinsic is Intrinsic.SQRT


def _scalar_cost(instruction: Instruction, target: Target) -> float:
    if instruction.op in (Op.ATOMICRMW, Op.CMPXCHG, Op.COUNT_BIN, Op.FREM) or (
        instruction.op is Op.CALL and not is_pure(instruction)
    ):
        return _CALL
    if instruction.op in (Op.GETELEMENTPTR, Op.BITCAST, Op.FREEZE, Op.SEXT, Op.ZEXT, Op.TRUNC):
        return 0.3
    if (
        instruction.op in (Op.AND, Op.OR, Op.SHL, Op.LSHR) and instruction.type is I32
    ):  # often just a byte's way in or out
        return 0.6
    return 8 if can_trap(instruction) else 4 if _is_slow(instruction) or instruction.op.is_division else 1


def _wide_cost(instruction: Instruction, plan: Plan, target: Target) -> float:
    shapes, facts = plan.shapes, plan.shapes.facts
    alone = _scalar_cost(instruction, target)
    if shapes.of(instruction):
        return alone + 2 * len(shapes.bets(instruction))
    if instruction.op is Op.COUNT_BIN:
        return 4 * facts.width
    by_lane = facts.width * (alone + 2)
    if instruction in plan.serial:
        return facts.width * (alone + (instruction in facts.memory.accesses))
    if instruction.op is Op.STORE and all(map(shapes.is_uniform, instruction.operands)):
        return alone
    operands = [value.type for value in (instruction, *instruction.operands) if not value.type.is_pointer]
    registers = max(
        1, max((facts.memory.layout.bits(t) for t in operands), default=0) * facts.width / target.vector_bits
    )
    if access := facts.memory.accesses.get(instruction):
        shape, stream = shapes.of(access.address), plan.streams.get(access)
        if instruction.op is Op.LOAD:
            return registers * (1 if is_contiguous(access, shape) else 3) if is_dense(access, shape) else by_lane * 1.3
        regular = instruction.op is Op.STORE and (is_contiguous(access, shape) or (stream and stream.cells))
        return registers * (3 if access.within(Storage.PRIVATE) else 1.5) if regular else by_lane
    if instruction.op.is_terminator or instruction.op is Op.EXPECT:
        return 2 * registers * len(instruction.blocks or instruction.operands)
    if instruction.op is Op.GETELEMENTPTR:
        return 0
    scalars = {type.scalar for type in operands}
    missing = HALF in scalars or (DOUBLE in scalars and not target.vector_doubles)
    missing |= instruction.op.is_division and (
        instruction.type.scalar.bits > 32 or (can_trap(instruction) and not target.vector_doubles)
    )
    if _is_slow(instruction) and not target.vector_division:
        return facts.width * alone * instruction.type.lanes
    if missing or not is_pure(instruction) or instruction.op is Op.FREM:
        return by_lane * instruction.type.lanes
    return registers * max(alone, 0.5 if instruction.op.is_cast else 1) * (2 if instruction.op.is_division else 1)
