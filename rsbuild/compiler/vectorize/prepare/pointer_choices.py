"""Turns a load through a choice of pointers into a choice between two loads.

The script wrote the form on the right, and LLVM made the one on the left from it, which is shorter in scalar code:

    before                                  after
    p = x < edge ? &colour : &row[x];       if (x < edge) v = colour;
    v = *p;                                 else v = row[x];

A vector of unrelated pointers can only be read lane by lane, and nothing is known of what it overlaps. Each of the two
loads has an address that the analyses can follow. A cell still reads the same bytes, and no write comes in between.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure, remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import is_local, origins
from rsbuild.compiler.ir.rewrite import branching
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.dataflow import varying_values

_MOST_SPLITS = 32  # in one cell, as each adds blocks


def split_pointer_choices(module: Module, cell: Function) -> None:
    splits = 0
    while splits < _MOST_SPLITS and _split_one(module, cell):
        splits += 1
    if splits:
        remove_unused(cell)


def _split_one(module: Module, cell: Function) -> bool:
    loads = [(b, i) for b in cell.blocks for i in b.instructions if i.op is Op.LOAD and _chooses(i.address)]
    if not loads:
        return False
    flow, varying = Flow(cell), varying_values(cell)
    for block, load in loads:
        choice, steps = _take_apart(load.address)
        if not isinstance(choice, Instruction) or choice not in varying:
            continue
        if choice.op is Op.SELECT and choice.condition in varying:
            _split_select(module, cell, block, load)
            return True
        if choice in block.phis and _can_move_to_edges(flow, block, load, steps):
            _split_phi(module, cell, block, load)
            return True
    return False


def _take_apart(address: Value) -> tuple[Value, list[Value]]:
    """A pointer, and the offsets that are added to it in turn."""
    steps: list[Value] = []
    while isinstance(address, Instruction) and address.op is Op.GETELEMENTPTR:
        steps[:0] = address.subscripts
        address = address.base
    return address, steps


def _chooses(address: Value) -> bool:
    """Choices within one object are left alone, as its bounds still hold, and so are those of local variables."""
    places = origins(address)
    return len(places) > 1 and not any(map(is_local, places))


def _load_from(builder: Builder, load: Instruction, pointer: Value) -> Value:
    """A copy of the load that has one of the pointers in place of the choice."""
    _, steps = _take_apart(load.address)
    for step in steps:
        pointer = builder.offset(pointer, step)
    return builder.emit(load.copy([pointer]))


def _split_select(module: Module, cell: Function, block: Block, load: Instruction) -> None:
    select, _ = _take_apart(load.address)
    assert isinstance(select, Instruction)
    with branching(module, cell, block, load) as (builder, arrive):
        sides = {Block(): select.if_true, Block(): select.if_false}
        yes, no = sides
        builder.branch(builder.unary(Op.FREEZE, select.condition), yes, no)
        for side, pointer in sides.items():
            builder.enter(side)
            arrive(_load_from(builder, load, pointer))


def _can_move_to_edges(flow: Flow, block: Block, load: Instruction, steps: list[Value]) -> bool:
    """Whether the load can be made on the way into its block, and without changing the form of any loop."""
    before = block.instructions[: block.instructions.index(load)]
    if any(step in before for step in steps) or not all(is_pure(i) or i.op in (Op.PHI, Op.LOAD) for i in before):
        return False
    return all(flow.loop_of.get(source) is flow.loop_of.get(block) for source in flow.predecessors[block])


def _split_phi(module: Module, cell: Function, block: Block, load: Instruction) -> None:
    pointers, _ = _take_apart(load.address)
    assert isinstance(pointers, Instruction)
    values = Instruction(Op.PHI, load.type)
    for pointer, source in pointers.incoming:
        builder = Builder(module, cell, source)
        if len(source.successors) == 1:
            source.instructions.pop()
        else:  # the load needs a block that only this edge leads to
            builder.enter(edge := Block())
            source.redirect(block, edge)
            block.replace_source(source, edge)
        values.operands.append(_load_from(builder, load, pointer))
        values.blocks.append(builder.block)
        builder.jump(block)
    block.instructions.remove(load)
    block.instructions.insert(0, values)
    cell.substitute({load: values})
