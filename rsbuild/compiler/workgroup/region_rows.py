"""Writes the row that runs one region.

Its cell takes only those of the item's parameters that the region uses, and each vector as its separate channels, as
widening wants scalars.

A row's x is normally the local id along x. That leaves most lanes idle in a narrow group, so a *flat* row counts
through a whole plane of the group, in the same order, and works the ids out:

    local size 3 x 5        x           0  1  2  3  4  5  6  7 ...
                            local x     0  1  2  0  1  2  0  1
                            local y     0  0  0  1  1  1  2  2

Most of its accesses are then made lane by lane, so it pays only where a region is mostly arithmetic.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.graph import reverse_postorder
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import is_local
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Argument, Value, i32, undef
from rsbuild.compiler.passes.rows import MERGED_GROUPS, Order, Purpose, add_row
from rsbuild.compiler.workgroup.item import Fact, Given, Item, X, Y
from rsbuild.compiler.workgroup.regions import Regions
from rsbuild.model.abi import MAX_GROUP_ITEMS

_LIGHT_REGION = 160  # instructions
_BUILTIN, _DIVISION = 20, 4  # the usual work of these, in simple operations on floats
_MATHS_FOR_AN_ACCESS = 4  # that repay making it lane by lane
# A reciprocal that is rounded up errs by less than the width, and x multiplies that. The product stays below this.
_RECIPROCAL_BITS = 2 * (MAX_GROUP_ITEMS - 1).bit_length()


class RegionRow:
    def __init__(self, item: Item, regions: Regions, number: int, *, flat: bool = False) -> None:
        blocks = reverse_postorder(item.function.blocks[0].successors[number], lambda block: block.successors)
        work = [instruction for block in blocks for instruction in block.instructions]
        self.size = len(work)
        self.is_light = self.size <= _LIGHT_REGION and not _has_loop(blocks)
        self.is_mostly_maths = _is_mostly_maths(work)

        used = _used_by(work, item.function.blocks[0])
        own = [Given(Fact.LOCAL_ID, X), Given(Fact.REGION), *[Given(Fact.LOCAL_ID, Y)] * flat]  # the cell finds these
        self._passed = [a for a in item.function.arguments if a in used and item.parameters.get(a) not in own]
        lanes = {a: [Purpose.of(a).parameter(a.type.scalar, a.name) for _ in range(a.type.lanes)] for a in self._passed}
        geometry = [Argument(I32, "width"), Argument(I32, "reciprocal")] if flat else []
        name = item.kernel.name if len(regions.following) == 1 else f"{item.kernel.name}.region{number}"
        parameters = [*chain(*lanes.values()), *geometry]
        self._row = row = add_row(item.module, f"{name}.flat" if flat else name, parameters, Order.INDEPENDENT)
        # `inline_calls` puts it back, once the cell holds its region.
        row.cell.attributes = row.cell.attributes.without("alwaysinline")

        builder = Builder(item.module, row.cell)
        values = {a: builder.pack(parts) if a.type.is_vector else parts[0] for a, parts in lanes.items()}
        facts = {given: values[a] for a, given in item.parameters.items() if a in values}
        facts |= {Given(Fact.LOCAL_ID, X): row.cell.arguments[0], Given(Fact.REGION): i32(number)}
        if flat:
            _unfold(builder, facts, *geometry)
        values |= {a: facts[given] for a, given in item.parameters.items() if given in facts}
        builder.call(item.function, [values.get(a) or undef(a.type) for a in item.function.arguments])
        builder.ret()

    def mark_merged(self) -> None:
        self._row.cell.attributes = self._row.cell.attributes.with_text(MERGED_GROUPS, "true")

    def call(self, builder: Builder, width: Value, value_of: Callable[[Argument], Value], *, plainly: bool) -> None:
        """Runs `width` work-items, by the row or else `plainly`, in a loop that will not be widened.

        `value_of` gives the value for a parameter of the item function.
        """
        lanes = self._arguments(builder, value_of)
        if plainly:
            with builder.loop(i32(0), width) as x:
                builder.call(self._row.cell, [x, *lanes])
        else:
            builder.call(self._row.loop, [i32(0), width, *lanes])

    def call_flat(self, builder: Builder, width: Value, area: Value, value_of: Callable[[Argument], Value]) -> None:
        """Runs a plane of `area` work-items. The fact `ROW` must be that of its first row."""
        reciprocal = builder.op(Op.ADD, builder.op(Op.UDIV, i32((1 << _RECIPROCAL_BITS) - 1), width), 1)
        builder.call(self._row.loop, [i32(0), area, *self._arguments(builder, value_of), width, reciprocal])

    def _arguments(self, builder: Builder, value_of: Callable[[Argument], Value]) -> list[Value]:
        values = map(value_of, self._passed)
        return [builder.extract(v, n) if v.type.is_vector else v for v in values for n in range(v.type.lanes)]


def _unfold(builder: Builder, facts: dict[Given, Value], width: Value, reciprocal: Value) -> None:
    """Turns a place in a plane into ids. LLVM then sees that `y * get_local_size(0) + x` is that place again."""
    place, width = facts[Given(Fact.LOCAL_ID, X)], facts.get(Given(Fact.LOCAL_SIZE, X), width)
    facts[Given(Fact.LOCAL_ID, Y)] = y = builder.op(Op.LSHR, builder.op(Op.MUL, place, reciprocal), _RECIPROCAL_BITS)
    before = builder.op(Op.MUL, y, width)
    facts[Given(Fact.LOCAL_ID, X)] = builder.op(Op.SUB, place, before)
    if Given(Fact.ROW) in facts:
        facts[Given(Fact.ROW)] = builder.op(Op.ADD, facts[Given(Fact.ROW)], before)


def _has_loop(blocks: list[Block]) -> bool:
    """They are in reverse postorder."""
    position = {block: n for n, block in enumerate(blocks)}
    return any(position[later] <= position[block] for block in blocks for later in block.successors)


def _is_mostly_maths(work: list[Instruction]) -> bool:
    def weight(instruction: Instruction) -> int:
        if not instruction.type.is_float or instruction.op in (Op.LOAD, Op.PHI, Op.FREEZE):
            return 0
        is_builtin = instruction.op is Op.CALL and not instruction.intrinsic
        return _BUILTIN if is_builtin else _DIVISION if instruction.op is Op.FDIV else 1

    accesses = sum(i.op.is_access and not is_local(i.address) for i in work)
    return sum(map(weight, work)) >= max(_MATHS_FOR_AN_ACCESS * accesses, _BUILTIN)


def _used_by(work: list[Instruction], preamble: Block) -> set[Value]:
    """The operands of one region, and theirs in the preamble."""
    used = {operand for instruction in work for operand in instruction.operands}
    for instruction in reversed(preamble.instructions):
        if instruction in used:
            used.update(instruction.operands)
    return used
