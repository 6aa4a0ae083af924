"""Adds a row's offset to an allocation's pointer, and not to each lane's index, where the columns are irregular.

    before                                  after
    data[(long)(4 * i + y * stride)]        (data + (long)(y * stride))[(long)(4 * i)]

The first sum is then made once for the row, and the taps above and below one another share their lanes' indices.

The two forms differ only if the sum of ints overflows. To end inside the allocation, both of its terms would have to be
negative, and one beyond -2**30. But `y * stride` is the offset of one of the allocation's rows.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.numbering import Numbering, remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.dataflow import cell_data
from rsbuild.compiler.vectorize.memory import Access, CellMemory, Storage
from rsbuild.compiler.vectorize.prepare.invariants import find_invariants


def share_row_starts(cell: Function, memory: CellMemory) -> bool:
    """Returns whether the cell changed. An access under a condition stays as it is, as its idle lanes read cell 0."""
    accesses = (memory.accesses[i] for block in _first_blocks(cell) for i in block.instructions if i.op.is_access)
    terms = {access.instruction: found for access in accesses if (found := _row_and_column(access, memory))}
    irregular = cell_data(cell) if terms else set()
    terms = {step: (row, column) for step, (row, column) in terms.items() if column in irregular}
    invariants = find_invariants(cell, memory) if terms else set()
    terms = {step: (row, column) for step, (row, column) in terms.items() if row in invariants}

    def rule(builder: Builder, old: Instruction) -> None:
        if old in terms:
            address = memory.accesses[old].origin
            assert address
            for term in terms[old]:
                address = builder.offset(address, builder.resize(term, memory.layout.index, signed=True))
            old.address = address
        builder.emit(old)

    if terms:
        rewrite(memory.module, cell, rule, Numbering, only=terms)
        remove_unused(cell)
    return bool(terms)


def _first_blocks(cell: Function) -> list[Block]:
    """Those before the first choice."""
    blocks = [cell.blocks[0]]
    while len(blocks[-1].successors) == 1 and blocks[-1].successors[0] not in blocks:
        blocks += blocks[-1].successors
    return blocks


def _row_and_column(access: Access, memory: CellMemory) -> tuple[Value, Value] | None:
    address = access.address
    if not access.within(Storage.ALLOCATION) or not isinstance(address, Instruction):
        return None
    index = address.right if address.op is Op.GETELEMENTPTR and address.base is access.origin else None
    total = index.source if isinstance(index, Instruction) and index.op is Op.SEXT else None
    if not isinstance(total, Instruction) or total.op is not Op.ADD:
        return None
    for row, column in (total.operands, total.operands[::-1]):
        factors = row.operands if isinstance(row, Instruction) and row.op is Op.MUL else []
        if memory.allocation.stride in map(memory.header_field, factors):
            return row, column
    return None
