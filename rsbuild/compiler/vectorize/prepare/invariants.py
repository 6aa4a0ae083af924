"""Finds the values that are the same in every cell of a row, and computes each of them only once.

LLVM must assume that an atomic operation, or a store through a bound pointer, may change any global variable. So it
loads the same pointer again and again, and the analyses would take each copy for a different one:

    before                                  after
    p = sums; rsAtomicInc(&p[0]);           p = sums; rsAtomicInc(&p[0]);
    q = sums; rsAtomicInc(&q[1]);           rsAtomicInc(&p[1]);

`CellMemory` knows better which loads nothing in the row can change. Two of those with one address give one value, and
so do two equal computations from such values, and a phi that chooses between them.
"""

from __future__ import annotations

from collections import defaultdict

from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.memory import CellMemory, constant_offset


def find_invariants(cell: Function, memory: CellMemory) -> set[Value]:
    """The parameters but x, and the instructions whose results follow from those and from unchanging memory."""
    found: set[Value] = set(cell.arguments[1:])
    varying: set[Value] = {cell.arguments[0], *cell.instructions()}  # as far as is known
    for block in Flow(cell).order:
        for instruction in block.instructions:
            if varying.isdisjoint(instruction.operands) and _is_repeatable(instruction, memory):
                varying.remove(instruction)
                found.add(instruction)
    return found


def reads_global(instruction: Instruction, memory: CellMemory) -> bool:
    """Whether this loads an unchanging part of a global variable, and so may be done at any time."""
    if instruction.op is not Op.LOAD or not memory.is_unchanging(instruction):
        return False
    base, offset = constant_offset(instruction.address)
    return 0 <= offset <= memory.global_size(base) - memory.accesses[instruction].size


def share_invariants(cell: Function, memory: CellMemory) -> bool:
    """Returns whether the cell changed."""
    copies: defaultdict[tuple[object, ...], list[Instruction]] = defaultdict(list)
    for instruction in cell.find(Op.LOAD):
        if reads_global(instruction, memory):
            copies[*constant_offset(instruction.address), instruction.type].append(instruction)
    repeated = [loads for loads in copies.values() if len(loads) > 1]
    if not repeated:
        return False
    entry = cell.blocks[0]
    replacements: dict[Value, Value] = {}
    with inserting(memory.module, cell, entry, before=entry.instructions[0]) as builder:
        for loads in repeated:
            shared = builder.emit(loads[0].copy([builder.offset(*constant_offset(loads[0].address))]))
            replacements |= dict.fromkeys(loads, shared)
    _reuse_results(cell, memory, replacements)
    cell.substitute(replacements)
    cell.remove(replacements.__contains__)
    return True


def _is_repeatable(instruction: Instruction, memory: CellMemory) -> bool:
    if instruction.op is Op.LOAD:
        return instruction in memory.accesses and memory.is_unchanging(instruction)
    return is_pure(instruction)


def _reuse_results(cell: Function, memory: CellMemory, replacements: dict[Value, Value]) -> None:
    """Adds the instructions that repeat an earlier one. That must always have run, and not in a loop that has ended."""
    flow = Flow(cell)
    first_of_kind = dict(replacements)  # for each value, the first that is known to equal it, wherever that stands
    by_recipe: dict[tuple[object, ...], Value] = {}
    equals: defaultdict[Value, list[tuple[Value, Block]]] = defaultdict(list)
    for block in flow.order:
        for new in block.instructions:
            if new in replacements:
                continue
            operands = [first_of_kind.get(operand, operand) for operand in new.operands]
            first: Value = new
            if new.op is Op.PHI and len(set(operands)) == 1 and isinstance(operands[0], Instruction):
                first = operands[0]
            elif _is_repeatable(new, memory):
                first = by_recipe.setdefault((new.op, new.type, new.predicate, new.indices, *operands), new)
            first_of_kind[new] = first
            for old, home in equals[first]:
                if flow.dominates(home, block) and all(block in loop.blocks for loop in flow.loops_around(home)):
                    replacements[new] = old
                    break
            else:
                equals[first].append((new, block))
