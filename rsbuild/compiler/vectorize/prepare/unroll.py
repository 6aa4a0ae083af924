"""Does four rounds at a time of a short loop in which each cell walks along its own row, as in a matrix product.

    before                                  after
    do sum += a[x * n + j] * v[j];          while (n - j >= 4) { four rounds; }
    while (++j < n);                        if (j < n) the loop as it was

The four loads from `a` are then neighbours, which each lane makes as one. The rounds and their order stay the same.
Only the tests between them go, where the counter shows that the loop would have gone on.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.counters import Counter, find_counter
from rsbuild.compiler.ir.graph import Flow, Loop
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering, is_pure, remove_unused, split_constant
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.memory import sources, terms_of

_ROUNDS = 4
_LONGEST_LOOP = 32  # instructions
_LARGEST_ELEMENT = 4  # bytes, so that four fit one load
_FAR_APART = 32  # bytes between the cells' rows, if that is a constant


def unroll_walks(module: Module, cell: Function) -> None:
    flow, layout, x = Flow(cell), Layout(module), cell.arguments[0]
    for loop in flow.loops:
        counter = find_counter(loop) if len(loop.blocks) == 1 and _is_short_and_only_reads(loop.header) else None
        if not counter or not counter.tests_next or len(flow.predecessors[loop.header]) != 2:
            continue
        loads = (step for step in loop.header.instructions if step.op is Op.LOAD)
        is_wanted = any(_walks(load, loop, x, layout) for load in loads)
        if is_wanted and x not in sources([counter.end, counter.phi]) and _leaves_only_by_phis(cell, loop):
            _unroll(module, cell, loop, counter)
            remove_unused(cell)


def _is_short_and_only_reads(block: Block) -> bool:
    steps = block.instructions[:-1]
    return len(steps) <= _LONGEST_LOOP and all(step.op in (Op.PHI, Op.LOAD) or is_pure(step) for step in steps)


def _leaves_only_by_phis(cell: Function, loop: Loop) -> bool:
    ((_, after),) = loop.exits()
    users, allowed = cell.users(), {*loop.header.instructions, *after.phis}
    return all(allowed.issuperset(users[step]) for step in loop.header.instructions)


def _walks(load: Instruction, loop: Loop, x: Value, layout: Layout) -> bool:
    """Whether a load moves on by one element in each round, and is likely to be far from the next cell's."""
    advance, is_far = 0, False
    for term, times in terms_of(load.address).items():
        is_far |= _spaces_cells(term, times, x)
        if isinstance(term, Instruction) and term in loop.header.phis and (ends := loop.start_and_next(term)):
            base, step = split_constant(ends[1])
            advance += times * step if base is term else 0
            is_far |= any(_spaces_cells(start, times * more, x) for start, more in terms_of(ends[0]).items())
    return is_far and advance == layout.stored_size(load.type) <= _LARGEST_ELEMENT


def _spaces_cells(term: Value | None, times: int, x: Value) -> bool:
    """Whether a term is x, or its remainder, times a variable or a large constant. A quotient is mostly uniform."""
    if isinstance(term, Instruction) and term.op is Op.MUL:
        return any(_follows(factor, x) for factor in term.operands)
    return term is not None and abs(times) >= _FAR_APART and _follows(term, x)


def _follows(value: Value, x: Value) -> bool:
    def is_x(term: Value | None) -> bool:
        if isinstance(term, Instruction) and term.op in (Op.UREM, Op.SREM, Op.SELECT, Op.MUL):
            operands = term.choices if term.op is Op.SELECT else term.operands
            return any(_follows(operand, x) for operand in operands)
        return term is x

    return any(map(is_x, terms_of(value)))


def _unroll(module: Module, cell: Function, loop: Loop, counter: Counter) -> None:
    """Puts a loop of several rounds in front of the old one, which then does those that are left, if any."""
    old, phis = loop.header, loop.header.phis
    (before,) = (source for source in counter.phi.blocks if source is not old)
    ((_, after),) = loop.exits()
    choice, entry, unrolled, leaving, resuming, left = blocks = [Block() for _ in range(6)]
    position = cell.blocks.index(old)
    cell.blocks[position : position + 1] = [*blocks[:-1], old, left]
    starts = {phi: phi.operands[phi.blocks.index(before)] for phi in phis}
    steps = {phi: phi.operands[phi.blocks.index(old)] for phi in phis}

    def at(block: Block) -> Builder:
        return Numbering(module, cell, block)

    def goes_on(builder: Builder, count: Value) -> Value:
        return builder.compare(counter.goes_on, builder.resize(count, counter.end.type), counter.end)

    def has_enough(builder: Builder, count: Value) -> Value:
        distance = builder.op(Op.SUB, counter.end, builder.resize(count, counter.end.type))
        return builder.op(Op.AND, goes_on(builder, count), builder.compare(Predicate.UGE, distance, _ROUNDS))

    before.redirect(old, choice)
    builder = at(choice)
    builder.branch(has_enough(builder, starts[counter.phi]), entry, resuming)
    at(entry).jump(unrolled)

    builder = at(unrolled)
    carried = {phi: builder.phi((starts[phi], entry)) for phi in phis}
    following: dict[Instruction, Value] = dict(carried)
    for _ in range(_ROUNDS):
        copies: dict[Value, Value] = {phi: following[phi] for phi in phis}
        for step in old.instructions[len(phis) : -1]:
            copies[step] = builder.emit(step.copy_with(copies))
        following = {phi: copies.get(steps[phi], steps[phi]) for phi in phis}
    for phi in phis:
        carried[phi].operands.append(following[phi])
        carried[phi].blocks.append(unrolled)
    builder.branch(has_enough(builder, following[counter.phi]), unrolled, leaving)

    # Values leave each loop through phis of its own.
    builder = at(leaving)
    reached = {phi: builder.phi((following[phi], unrolled)) for phi in phis}
    for phi in after.phis:
        way = phi.blocks.index(old)
        result = phi.operands[way]
        phi.operands[way], phi.blocks[way] = at(left).phi((result, old)), left
        phi.operands.append(builder.phi((copies.get(result, result), unrolled)))
        phi.blocks.append(leaving)
    builder.branch(goes_on(builder, reached[counter.phi]), resuming, after)
    at(left).jump(after)
    old.redirect(after, left)

    builder = at(resuming)
    for phi in phis:
        phi.operands = [builder.phi((starts[phi], choice), (reached[phi], leaving)), steps[phi]]
        phi.blocks = [resuming, old]
    builder.jump(old)
