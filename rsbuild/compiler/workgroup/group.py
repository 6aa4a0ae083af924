"""Writes a row for each region, and the function that the runtime calls:

    uint64_t NAME.group(const uint32_t launch[], void *const arguments[], char *scratch,
                        uint32_t first, uint32_t end, uint32_t group_y, uint32_t group_z)

It runs the groups from `first` up to `end` along x, and returns the bytes of scratch memory that it needs. `arguments`
holds the address of each argument's value, which for a `local` pointer is its size in bytes.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.graph import reverse_postorder
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I8, I32, I64, PTR, VOID
from rsbuild.compiler.ir.values import Argument, Int, Value, i32, undef
from rsbuild.compiler.passes.rows import Order, add_row
from rsbuild.compiler.workgroup.item import AXES, Item
from rsbuild.compiler.workgroup.regions import DONE, Regions
from rsbuild.compiler.workgroup.scratch import ALIGNMENT, Scratch
from rsbuild.model.abi import GROUP_LAUNCH_FIELDS, SCRATCH_MARGIN
from rsbuild.model.alignment import round_up

_ABSURD_SIZE = 1 << 40  # sizes are cut to this, so that their sum cannot wrap
# Tiles are mostly 16 wide. Where a region is so short that its loop is half the work, that width gets its own copy.
_USUAL_TILE = 16
_SHORT_REGION = 80


def add_group_function(item: Item, scratch: Scratch, regions: Regions) -> None:
    item.function.linkage, item.function.attributes = "internal", Attributes("alwaysinline", "nounwind")
    _Group(item, scratch, regions, [_RegionRow(item, regions, n) for n in range(len(regions.following))]).run()


class _RegionRow:
    """Takes only the item's parameters that its region uses. Widening wants scalars, so a vector comes in lanes."""

    def __init__(self, item: Item, regions: Regions, number: int) -> None:
        blocks = reverse_postorder(item.function.blocks[0].successors[number], lambda block: block.successors)
        self.size = sum(len(block.instructions) for block in blocks)
        used = _used_by(blocks, item.function.blocks[0])
        self._passed = [a for a in item.function.arguments if a in used and a.name not in ("x", "region")]
        lanes = {a: [Argument(a.type.scalar, a.name) for _ in range(a.type.lanes)] for a in self._passed}
        name = item.kernel.name if len(regions.following) == 1 else f"{item.kernel.name}.region{number}"
        self._row = row = add_row(item.module, name, [*chain(*lanes.values())], Order.INDEPENDENT)
        # `flatten` puts it back, once the cell holds its region.
        row.cell.attributes = row.cell.attributes.without("alwaysinline")
        builder = Builder(item.module, row.cell)
        given = {a.name: builder.pack(parts) if a.type.is_vector else parts[0] for a, parts in lanes.items()}
        given |= {"x": row.cell.arguments[0], "region": i32(number)}
        builder.call(item.function, [given.get(a.name) or undef(a.type) for a in item.function.arguments])
        builder.ret()

    def call(self, builder: Builder, width: Value, known: Mapping[str, Value]) -> None:
        values = (known[argument.name] for argument in self._passed)
        lanes = [builder.extract(v, n) if v.type.is_vector else v for v in values for n in range(v.type.lanes)]
        builder.call(self._row.loop, [i32(0), width, *lanes])


def _used_by(blocks: list[Block], preamble: Block) -> set[Value]:
    """The operands of one region, and theirs in the preamble."""
    used = {operand for block in blocks for instruction in block.instructions for operand in instruction.operands}
    for instruction in reversed(preamble.instructions):
        if instruction in used:
            used.update(instruction.operands)
    return used


class _Group:
    def __init__(self, item: Item, scratch: Scratch, regions: Regions, rows: list[_RegionRow]) -> None:
        self._item, self._scratch, self._regions, self._rows = item, scratch, regions, rows
        arguments = [Argument(PTR, name) for name in ("launch", "arguments", "scratch")]
        arguments += [Argument(I32, name) for name in ("first", "end", "group_y", "group_z")]
        function = item.module.add(Function(f"{item.kernel.name}.group", I64, arguments))
        function.attributes = Attributes("nounwind")
        self._builder = Builder(item.module, function)
        self._known: dict[str, Value] = {a.name: a for a in arguments}  # by the names of the item's parameters

    def run(self) -> None:
        builder, known = self._builder, self._known
        for position, name in enumerate(GROUP_LAUNCH_FIELDS):
            known[name] = builder.load(I32, builder.offset(known["launch"], 4 * position), 4)
        for axis, size in zip(AXES, self._item.kernel.required_size or (), strict=False):
            known[f"local_size_{axis}"] = i32(size)
        known["notes"] = builder.local(types.array(I8, self._regions.notes_size), 16)
        needed = self._read_arguments()
        if self._can_merge_groups():
            self._locate(known["first"])
            count = builder.op(Op.SUB, known["end"], known["first"])
            with builder.when(builder.compare(Predicate.NE, count, 0)):
                self._run_region(0, builder.op(Op.MUL, count, known["local_size_x"]))
        else:
            with builder.loop(known["first"], known["end"]) as group:
                self._locate(group)
                self._follow_regions() if self._regions.together else self._sweep_regions()
        builder.ret(needed)

    def _read_arguments(self) -> Value:
        """Also shares out the scratch memory, and returns its size."""
        item, builder, known = self._item, self._builder, self._known
        end: Value = Int(I64, round_up(self._scratch.fixed_size, ALIGNMENT))

        def reserve(size: Value) -> Value:
            nonlocal end
            start = builder.offset(known["scratch"], builder.resize(end, item.layout.index))
            size = builder.intrinsic("umin", I64, [size, Int(I64, _ABSURD_SIZE)])
            end = builder.op(Op.ADD, end, builder.op(Op.AND, builder.op(Op.ADD, size, ALIGNMENT - 1), -ALIGNMENT))
            return start

        x, y, z = (builder.resize(known[f"local_size_{axis}"], I64) for axis in AXES)
        private_size = min(self._scratch.private_size, _ABSURD_SIZE)
        known["private"] = reserve(builder.op(Op.MUL, builder.op(Op.MUL, builder.op(Op.MUL, x, y), z), private_size))
        for n, (argument, parameter) in enumerate(zip(item.kernel_arguments, item.kernel.parameters, strict=True)):
            value = builder.load(PTR, builder.offset(known["arguments"], n * item.layout.pointer_size), 4)
            if parameter.space == "local":
                value = reserve(builder.resize(builder.load(item.layout.index, value, 1), I64))
            elif parameter.space or argument.type is not PTR:  # a struct is passed by its address
                value = builder.load(argument.type, value, 1)
            known[argument.name] = value
        return builder.op(Op.ADD, end, SCRATCH_MARGIN)

    def _can_merge_groups(self) -> bool:
        """Where nothing tells neighbouring groups apart, one long row serves them all."""
        item = self._item
        has_memory = self._scratch.fixed_size > SCRATCH_MARGIN or self._scratch.private_size
        return (
            len(self._rows) == 1
            and not (has_memory or any(parameter.space == "local" for parameter in item.kernel.parameters))
            and item.queries.isdisjoint({("get_local_id", 0), ("get_group_id", 0)})
        )

    def _locate(self, group_x: Value) -> None:
        builder, known = self._builder, self._known
        known["group_x"] = group_x
        for axis in AXES:
            before = builder.op(Op.MUL, known[f"group_{axis}"], known[f"local_size_{axis}"])
            known[f"origin_{axis}"] = builder.op(Op.ADD, before, known[f"offset_{axis}"])

    def _run_region(self, number: int, width: Value) -> None:
        builder, known = self._builder, self._known
        for parameter, offset in self._regions.shared.items():
            known[parameter.name] = builder.load(parameter.type, builder.offset(known["notes"], offset), 4)
        row, is_tiled = self._rows[number], ("get_local_id", 1) in self._item.queries
        if isinstance(width, Int) or not is_tiled or row.size > _SHORT_REGION:
            self._run_rows(row, width)
            return
        with builder.when(builder.compare(Predicate.EQ, width, _USUAL_TILE)):
            self._run_rows(row, i32(_USUAL_TILE))
        with builder.when(builder.compare(Predicate.NE, width, _USUAL_TILE)):
            self._run_rows(row, width)

    def _run_rows(self, row: _RegionRow, width: Value) -> None:
        builder, known = self._builder, self._known
        with self._along("z") as z, self._along("y") as y:
            line = builder.op(Op.ADD, builder.op(Op.MUL, z, known["local_size_y"]), y)
            known["row"] = builder.op(Op.MUL, line, known["local_size_x"])
            row.call(builder, width, known)

    @contextmanager
    def _along(self, axis: str) -> Iterator[Value]:
        with self._builder.loop(i32(0), self._known[f"local_size_{axis}"]) as self._known[axis]:
            yield self._known[axis]

    def _follow_regions(self) -> None:
        """The work-items agree on where to go next."""
        builder, done = self._builder, Block("done")
        blocks = [Block(f"region{number}") for number in range(len(self._rows))]
        builder.jump(blocks[0])
        for number, block in enumerate(blocks):
            builder.enter(block)
            self._run_region(number, self._known["local_size_x"])
            following = self._regions.following[number] or [DONE]
            choice = builder.load(I32, self._known["notes"], 4)
            targets = [done if n == DONE else blocks[n] for n in following]
            builder.emit(Instruction(Op.SWITCH, VOID, [choice, *map(i32, following[1:])], blocks=targets))
        builder.enter(done)

    def _sweep_regions(self) -> None:
        """Gives each region that anyone waits for its turn, until nobody waits. So no misuse can leave one stuck."""
        builder, width = self._builder, self._known["local_size_x"]
        flags = {n: builder.offset(self._known["notes"], 4 * n) for n in range(1, len(self._rows))}
        for flag in flags.values():
            builder.store(i32(0), flag, 4)
        self._run_region(0, width)
        builder.jump(sweep := Block("sweep"))
        builder.enter(sweep)
        for number, flag in flags.items():
            with builder.when(builder.compare(Predicate.NE, builder.load(I32, flag, 4), 0)):
                builder.store(i32(0), flag, 4)
                self._run_region(number, width)
        waiting: Value = i32(0)
        for flag in flags.values():
            waiting = builder.op(Op.OR, waiting, builder.load(I32, flag, 4))
        builder.branch(builder.compare(Predicate.NE, waiting, 0), sweep, done := Block("done"))
        builder.enter(done)
