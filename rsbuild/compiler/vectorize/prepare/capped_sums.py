"""Makes one operation of an atomic addition and the test that keeps its sum from overflowing.

    before                                  after
    if (sums[2] < 2000000000)               if (peek(sums[2]) < 2000000000) {
        rsAtomicAdd(&sums[2], v);               expect(that is so with room for a chunk's amounts);
                                                capped_add(&sums[2], v, 2000000000);
                                            }

A *peek* reads the sum without the chunk's own additions, which the plan may hold back. Those are never negative and
cannot wrap, so a sum that has reached its cap would have done so with them, and one that has room would still be under
it. Other threads may use that room up, so `emit/capped_adds.py` makes the test again, atomically with the additions.

Each must be to a sum of its own, and the plan checks that nothing else touches those, so that their order is free.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rsbuild.compiler.ir.code import Block, Function, Instruction, Users
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.numbering import is_pure, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate, Update
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.vectorize.memory import PEEK, CellMemory, constant_offset
from rsbuild.compiler.vectorize.prepare.invariants import find_invariants
from rsbuild.compiler.vectorize.prepare.ranges import Ranges

_MOST_LANES, _INT_SIZE = 32, 4
_LARGEST_AMOUNT = 1 << 20  # so that a chunk's amounts fit an int
_LARGEST_CAP = 2**31 - 1 - _MOST_LANES * _LARGEST_AMOUNT


class _Site(NamedTuple):
    peek: Instruction
    side: Block  # which only the test leads to
    addition: Instruction
    cap: int
    largest: int  # that the amount can be


def fuse_capped_sums(cell: Function, memory: CellMemory) -> bool:
    """Returns whether the cell may have changed."""
    additions = [write for write in memory.writes if write.instruction.update is Update.ADD]
    if not any(read.shares_origin(write) for write in additions for read in memory.shared if not read.writes):
        return False
    _load_after_joins(cell, memory)
    memory = CellMemory(memory.module, cell, memory.target)
    users, flow, ranges = cell.users(), Flow(cell), Ranges()
    ways_in = Counter(successor for block in cell.blocks for successor in block.successors)
    tests = (block for block in cell.blocks if block not in flow.loop_of and block.terminator.op is Op.BR)
    sites = [site for block in tests if (site := _site(block, users, ranges)) and ways_in[site.side] == 1]
    if not sites or not _are_apart(sites, cell, memory):
        return True
    for peek, side, addition, cap, largest in sites:
        peek.flags, peek.ordering, peek.align = ("atomic",), PEEK, _INT_SIZE
        addition.update, addition.indices = Update.CAPPED_ADD, (cap,)
        with inserting(memory.module, cell, side, before=side.instructions[0]) as builder:
            has_room = builder.compare(Predicate.SLT, peek, cap - _MOST_LANES * largest)
            builder.expect(has_room)
    return True


def _load_after_joins(cell: Function, memory: CellMemory) -> None:
    """LLVM moves the read of the next sum up to the end of each side. This puts it back where they meet."""

    def is_last(load: Value, block: Block) -> bool:
        if not isinstance(load, Instruction) or not load.is_plain_load or load not in block.instructions:
            return False
        return all(map(is_pure, block.instructions[block.instructions.index(load) + 1 : -1]))

    flow, replacements = Flow(cell), dict[Value, Value]()
    for block in flow.order:
        for phi in block.phis if block not in flow.loop_of else ():
            loads = [v for v, source in phi.incoming if isinstance(v, Instruction) and is_last(v, source)]
            places = {constant_offset(load.address) for load in loads}
            if len(loads) == len(phi.operands) > 1 and len(places) == 1:  # so the base is known on all the ways in
                with inserting(memory.module, cell, block, before=block.instructions[len(block.phis)]) as builder:
                    replacements[phi] = builder.emit(loads[0].copy([builder.offset(*places.pop())]))
    cell.substitute(replacements)
    remove_unused(cell)


def _site(block: Block, users: Users, ranges: Ranges) -> _Site | None:
    """If the block ends with such a test, and the side that it guards does nothing but make the addition."""
    test = block.terminator.operands[0] if block.terminator.operands else None
    if not isinstance(test, Instruction) or test.predicate is not Predicate.SLT or len(users[test]) != 1:
        return None
    (peek, cap), (side, after) = test.operands, block.successors
    if not isinstance(peek, Instruction) or peek.op is not Op.LOAD or peek.type is not I32 or len(users[peek]) != 1:
        return None
    if after.successors == side.successors and all(map(is_pure, after.instructions[:-1])) and after is not side:
        after = side.successors[0] if side.successors else after
    if not isinstance(cap, Int) or not 0 <= cap.value <= _LARGEST_CAP or side.successors != [after] or after.phis:
        return None
    effects = [i for i in side.instructions[:-1] if not is_pure(i) and not i.is_plain_load]
    if len(effects) != 1 or (addition := effects[0]).update is not Update.ADD or addition.type is not I32:
        return None
    amount = ranges.of(addition.stored_value)
    is_same_sum = constant_offset(addition.address) == constant_offset(peek.address) and not peek.flags
    if not is_same_sum or users[addition] or not amount or not amount.within(0, _LARGEST_AMOUNT):
        return None
    return _Site(peek, side, addition, cap.value, int(amount.high))


def _are_apart(sites: Sequence[_Site], cell: Function, memory: CellMemory) -> bool:
    """Whether the sums are different ints behind one fixed pointer, through which nothing else is reached."""
    bases, offsets = zip(*(constant_offset(site.addition.address) for site in sites), strict=True)
    is_fixed = not isinstance(bases[0], Instruction) or bases[0] in find_invariants(cell, memory)
    uses = sum(map(memory.accesses[sites[0].addition].shares_origin, memory.shared))
    is_spaced = all(high - low >= _INT_SIZE for low, high in pairwise(sorted(offsets)))
    return len(set(bases)) == 1 and is_fixed and is_spaced and uses == 2 * len(sites)
