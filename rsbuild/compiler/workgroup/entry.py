"""Writes the function that the runtime calls:

    uint64_t NAME.group(const uint32_t launch[], void *const arguments[], char *scratch, uint32_t first, uint32_t end)

It runs the groups with the numbers from `first` up to `end`, and returns the bytes of scratch memory that it needs.
`arguments` holds the address of each argument's value, which for a `local` pointer is its size in bytes. Groups are
numbered along the axis of their rows first, which only the compiler knows.
"""

from __future__ import annotations

from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32, I64, PTR
from rsbuild.compiler.ir.values import Argument, Value
from rsbuild.compiler.workgroup.item import AXES, Fact, Given, Item, X, Y
from rsbuild.model.abi import GROUP_LAUNCH_FIELDS

WORD = 4  # bytes in each field of the launch
_BY_LABEL = {given.label: given for given in (Given(fact, axis) for fact in Fact for axis in (None, *AXES))}


def read_launch(builder: Builder, item: Item, launch: Value) -> dict[Given, Value]:
    facts = {}
    for position, field in enumerate(GROUP_LAUNCH_FIELDS):
        fact, axis = _BY_LABEL[field]
        given = Given(fact, None if axis is None else item.axes[axis])
        facts[given] = builder.load(I32, builder.offset(launch, WORD * position), WORD)
    return facts


def add_entry(item: Item, line: Function) -> None:
    """`line` runs neighbouring groups that share their y and z."""
    pointers = [Argument(PTR, name) for name in ("launch", "arguments", "scratch")]
    first, end = Argument(I32, "first"), Argument(I32, "end")
    function = item.module.add(Function(f"{item.kernel.name}.group", I64, [*pointers, first, end]))
    function.attributes = Attributes("nounwind")
    builder = Builder(item.module, function)
    facts = read_launch(builder, item, pointers[0])
    across, down = facts[Given(Fact.GROUPS, X)], facts[Given(Fact.GROUPS, Y)]
    before, again, done = builder.block, Block("again"), Block("done")
    builder.jump(again)

    builder.enter(again)  # even for no groups, since `line` also works out the size
    number = builder.phi((first, before))
    x, row = builder.op(Op.UREM, number, across), builder.op(Op.UDIV, number, across)
    y, z = builder.op(Op.UREM, row, down), builder.op(Op.UDIV, row, down)
    count = builder.intrinsic("umin", I32, [builder.op(Op.SUB, end, number), builder.op(Op.SUB, across, x)])
    needed = builder.call(line, [*pointers, x, builder.op(Op.ADD, x, count), y, z])
    number.operands.append(following := builder.op(Op.ADD, number, count))
    number.blocks.append(again)
    builder.branch(builder.compare(Predicate.ULT, following, end), again, done)

    builder.enter(done)
    builder.ret(needed)
