"""Tells our own runtime which kernels should be run in tiles: a short piece of each of many rows, and then the next.

    out[y][x] = in[x][y]        a row reads one cell from each of many lines of cache, and the next row the cells beside

A whole row of such a rotation pushes those lines out of the cache before the next row comes back to them.

Tiles change the order of cells in different rows, which nothing can show if each cell writes only a place of its own
that no other reads. The code shows the first half, and a test of the buffers shows the second. After a row,
`NAME.expand` answers `MAY_TILE`. The runtime then calls it for no cells, with the whole output and its length in the
place of the row's, and is given the width of a tile. That is 0 if the test fails, or if with the present settings no
column is read. Android's runtimes ignore the answers.
"""

from __future__ import annotations

from collections.abc import Sequence

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import reachable
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32, PTR
from rsbuild.compiler.ir.values import Int, Value, i32
from rsbuild.compiler.passes.rows import Order, Purpose, Role, Row
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.column_reads import reads_down_columns
from rsbuild.compiler.vectorize.emit.scalars import or_blank
from rsbuild.compiler.vectorize.emit.spans import Span, are_disjoint, span_of_allocation
from rsbuild.compiler.vectorize.memory import Access, CellMemory, Storage, constant_offset, sources, terms_of
from rsbuild.compiler.vectorize.prepare.invariants import reads_global
from rsbuild.model.abi import LaunchLayout
from rsbuild.model.abi.numbers import RowAnswer

_TILE_BYTES, _NARROWEST_TILE, _WIDEST_TILE = 128, 32, 64  # what a tile's row reads, and its bounds in cells
_MOST_PREPARATION = 80  # instructions before the loop, which each row of a tile runs again
_Handle = tuple[Value, int]  # a global variable, and where in it the handle is


def allow_tiles(module: Module, row: Row, plans: Sequence[Plan]) -> None:
    """`plans` has the row's one plan, or one for each mode."""
    expand = module.functions.get(f"{row.name}.expand")
    if not expand or row.order is not Order.SEQUENTIAL:
        return
    sizes = [read.size for plan in plans for read in plan.memory.shared if _reads_down_column(read, plan)]
    if not sizes or any(call.callee != row.loop.name for call in expand.find(Op.CALL)):  # such as rsRand's draws
        return
    if not all(map(_keeps_cells_apart, plans)):
        return
    memory = plans[0].memory
    handles = {access: _handle_of(access, plan.memory) for plan in plans for access in plan.memory.shared}
    written = {handle for access, handle in handles.items() if access.writes}
    read = dict.fromkeys(handle for access, handle in handles.items() if handle and not access.writes)
    if len(written) == 1:
        size = max(access.size for access in handles if access.writes)
        width = min(max(_TILE_BYTES // max(sizes), _NARROWEST_TILE), _WIDEST_TILE)
        _add_answers(memory, expand, row.cell, written.pop(), size, list(read), width)


def _reads_down_column(read: Access, plan: Plan) -> bool:
    """Whether x is multiplied by a number such as a stride on its way into an address, and y is only added."""
    if read.writes or plan.shapes.of(read.address) or not read.within(Storage.ALLOCATION):
        return False
    steps = [step for step in sources([read.address]) if isinstance(step, Instruction)]
    y = _y_of(plan)
    if y is None or plan.structure.in_loop(read.instruction) or any(step.type.is_float for step in steps):
        return False
    products = (step for step in steps if step.op is Op.MUL and not plan.shapes.of(step))
    is_of_place = not any(step.op is Op.LOAD and not plan.shapes.is_uniform(step) for step in steps)
    return is_of_place and any(products) and _is_added(y, read.address, plan.memory)


def _is_added(y: Value, address: Value, memory: CellMemory) -> bool:
    """Whether y reaches an address with no factor but a constant or the size of a cell."""

    def unscaled_operands(step: Value) -> list[Value]:
        if not isinstance(step, Instruction) or step.op is Op.LOAD:
            return []
        sizes = (isinstance(v, Int) or memory.header_field(v) == memory.allocation.cell_size for v in step.operands)
        return [] if step.op is Op.MUL and not any(sizes) else step.operands

    return y in reachable([address], unscaled_operands)


def _y_of(plan: Plan) -> Value | None:
    return next((argument for argument in plan.facts.function.arguments if Purpose.of(argument).role is Role.Y), None)


def _keeps_cells_apart(plan: Plan) -> bool:
    """Whether a cell's only effect is on a place of its own, and all that it reads has bounds that can be tested."""
    facts, memory = plan.facts, plan.memory
    code = list(plan.structure.instructions())
    if facts.totals or facts.histograms or sum(plan.shapes.stage(i) is Stage.ROW for i in code) > _MOST_PREPARATION:
        return False
    if any(i.op is Op.EXPECT or (i.op is Op.CALL and not is_pure(i)) for i in code):
        return False
    cells = [argument for argument in facts.function.arguments if Purpose.of(argument).role is Role.CELLS]
    writes_output = all(write.within(Storage.CELLS) for write in memory.writes)

    def is_safe(access: Access) -> bool:
        if access.within(Storage.CELLS):  # the runtime sees to it that inputs and output do not meet askew
            stream = plan.streams.get(access)
            is_own = bool(stream and stream.cells and access.origin and Purpose.of(access.origin).cell_size)
            return writes_output and is_own and (not access.writes or access.origin is cells[-1])
        if access.within(Storage.GLOBAL):
            return not access.writes
        return _handle_of(access, memory) is not None and (not access.writes or _is_at_own_place(access, plan))

    return all(write.instruction.op is Op.STORE for write in memory.writes) and all(map(is_safe, memory.shared))


def _handle_of(access: Access, memory: CellMemory) -> _Handle | None:
    """The global through which an access reaches an allocation, if it does so."""
    data = access.origin
    if not access.within(Storage.ALLOCATION) or not isinstance(data, Instruction):
        return None
    handle, _ = constant_offset(data.address)
    return constant_offset(handle.address) if isinstance(handle, Instruction) and reads_global(handle, memory) else None


def _is_at_own_place(write: Access, plan: Plan) -> bool:
    """Whether the address is `data + x * size + y * stride`, of one allocation."""
    memory, data = plan.memory, write.origin
    terms = {term: times for term, times in terms_of(write.address).items() if times}
    if terms.pop(data, 0) != 1 or terms.pop(plan.facts.x, 0) != write.size or list(terms.values()) != [1]:
        return False
    (product,) = terms
    if not isinstance(product, Instruction) or product.op is not Op.MUL or not isinstance(data, Instruction):
        return False
    stride = product.right if product.left is _y_of(plan) else product.left if product.right is _y_of(plan) else None
    header, _ = constant_offset(data.address)
    address = stride.address if isinstance(stride, Instruction) and stride.op is Op.LOAD else None
    return address is not None and constant_offset(address) == (header, memory.allocation.stride)


def _add_answers(
    memory: CellMemory,
    expand: Function,
    cell: Function,
    written: _Handle | None,
    size: int,
    read: Sequence[_Handle],
    width: int,
) -> None:
    """`written` is the allocation that cells write `size` bytes of, or nothing for the output."""
    for ret in expand.find(Op.RET):
        ret.operands = [i32(RowAnswer.MAY_TILE)]
    launch, start, stop, length = expand.arguments
    index, rows, question = memory.layout.index, expand.blocks[0], Block("question")
    expand.blocks.insert(0, entry := Block("choose"))
    entry.instructions = [i for i in rows.instructions if i.op is Op.ALLOCA]
    rows.instructions = [i for i in rows.instructions if i.op is not Op.ALLOCA]
    builder = Builder(memory.module, expand, entry)
    builder.branch(builder.compare(Predicate.EQ, start, stop), question, rows, likely=False)
    builder.enter(question)

    def header_of(handle: _Handle) -> Value:
        return or_blank(builder, builder.load(PTR, builder.offset(*handle), align=1), memory.allocation.size)

    def span_of(header: Value) -> Span:
        data = builder.load(PTR, builder.offset(header, memory.allocation.data), align=1)
        return span_of_allocation(builder, memory, header, data)

    if written:  # whose rows must be as long as the launch's
        target = span_of(header := header_of(written))
        stride = builder.load(I32, builder.offset(header, memory.allocation.stride), align=1)
        is_roomy = builder.compare(Predicate.ULE, stop, builder.op(Op.UDIV, stride, size))
    else:
        first = builder.load(index, builder.offset(launch, LaunchLayout(index.bits).out_pointers), align=1)
        target, is_roomy = Span(first, builder.resize(length, index)), builder.compare(Predicate.NE, length, 0)
    tests = [are_disjoint(builder, target, span_of(header_of(handle))) for handle in read]
    pays = reads_down_columns(builder, cell, memory)
    builder.ret(builder.select(builder.combine(Op.AND, [is_roomy, *tests, pays]), i32(width), 0))
    remove_unused(expand)
