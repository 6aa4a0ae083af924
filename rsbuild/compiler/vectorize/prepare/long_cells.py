"""Brings two idioms of cells that do a whole column into a form that can be widened.

    before                                  after
    void RS_KERNEL blur(uint column) {      expect(column == x);
        uchar4 window[2 * radius + 1];      expect(2 * radius + 1 <= 512); uchar4 window[512];
        for (y...) set(a, v, column, y);    for (y...) set(a, v, x, y);

Apps launch such a kernel over an allocation that holds 0, 1, 2 and so on. As a loaded number, the column could be
anything, and as x it has a shape. An array of variable length gets a fixed one, so that each lane can have a copy.

`expect` sends a chunk to the scalar row unless its condition holds in every lane, and where it holds, nothing differs.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.pointers import is_local, origins
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.types import I8, I32
from rsbuild.compiler.passes.rows import Purpose, Role
from rsbuild.compiler.vectorize.memory import sources

# The bytes that an array of variable length is given. All are cleared, which only a long-running cell can afford.
_SHORT_ARRAY, _LONG_ARRAY = 256, 2048


def _stores_in_loops(flow: Flow) -> list[Instruction]:
    stores = (i for block in flow.loop_of for i in block.instructions if i.op is Op.STORE)
    return [store for store in stores if not any(map(is_local, origins(store.address)))]


def bound_arrays(module: Module, cell: Function) -> None:
    """An array that is made in a loop is left alone, as each round may need memory of its own."""
    arrays = [(b, i) for b in cell.blocks for i in b.instructions if i.op is Op.ALLOCA and i.operands]
    if not arrays:
        return
    flow = Flow(cell)
    if any(block in flow.loop_of for block, _ in arrays):
        return
    room = _LONG_ARRAY if _stores_in_loops(flow) else _SHORT_ARRAY
    for block, slot in arrays:
        (count,), size = slot.operands, max(Layout(module).size(slot.element), 1)
        with inserting(module, cell, block, before=slot) as builder:
            builder.expect(builder.compare(Predicate.ULE, count, room // size))
        block.instructions.remove(slot)
        slot.operands, slot.element = [], types.array(I8, room)
        cell.blocks[0].instructions.insert(0, slot)
    cell.remove(lambda instruction: instruction.intrinsic is Intrinsic.STACKRESTORE)
    users = cell.users()
    cell.remove(lambda instruction: instruction.intrinsic is Intrinsic.STACKSAVE and not users[instruction])


def take_input_for_x(module: Module, cell: Function) -> None:
    """This is done only where a loop writes to a place that follows from an input, as no plan could allow that."""
    flow, x = Flow(cell), cell.arguments[0]
    addressing = sources(store.address for store in _stores_in_loops(flow))
    entry = cell.blocks[0]
    for load in [i for i in entry.instructions if i.op is Op.LOAD and i.type is I32 and i in addressing]:
        if [Purpose.of(origin) for origin in origins(load.address)] == [Purpose(Role.CELLS, cell_size=4)]:
            cell.substitute({load: x})
            following = entry.instructions[entry.instructions.index(load) + 1]
            with inserting(module, cell, entry, before=following) as builder:
                builder.expect(builder.compare(Predicate.EQ, load, x))
            remove_unused(cell)
            return
