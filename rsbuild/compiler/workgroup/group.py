"""Writes the function that runs the groups from `first` up to `end` along x:

    NAME.line(launch, arguments, scratch, first, end, group_y, group_z)

`entry.py` calls it, and describes its other parameters and its result.

A barrier asks only that all of a group's work-items finish the region before it ahead of any starting the next. So for
the kernel `A; barrier(); B`, the function comes to this, in which each row is a loop over x that can be widened:

    for each group:
        for each z and y: NAME.region0.row(0, local_size_x, ...)        A
        for each z and y: NAME.region1.row(0, local_size_x, ...)        B
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Function, Instruction
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I8, I32, I64, PTR, VOID
from rsbuild.compiler.ir.values import Argument, Int, Value, i32
from rsbuild.compiler.passes.rows import GROUP_FUNCTION
from rsbuild.compiler.workgroup.entry import WORD, add_entry, read_launch
from rsbuild.compiler.workgroup.item import AXES, Fact, Given, Item, X, Y, Z
from rsbuild.compiler.workgroup.region_rows import RegionRow
from rsbuild.compiler.workgroup.regions import DONE, Regions
from rsbuild.compiler.workgroup.scratch import ALIGNMENT, Scratch
from rsbuild.model.abi import SCRATCH_MARGIN
from rsbuild.model.alignment import round_up

_ABSURD_SIZE = 1 << 40  # sizes are cut to this, so that their sum cannot wrap
# Tiles are mostly 16 wide. Where a region is so short that its loop is half the work, that width gets its own copy.
_USUAL_TILE = 16
_SHORT_REGION = 80
_NARROW_GROUP = 8  # a row of fewer work-items spends more on entering and leaving its vector loop than in it


def add_group_function(item: Item, scratch: Scratch, regions: Regions) -> None:
    item.function.linkage, item.function.attributes = "internal", Attributes("alwaysinline", "nounwind")
    add_entry(item, _Group(item, scratch, regions).run())


class _Group:
    """Builds `NAME.line`."""

    def __init__(self, item: Item, scratch: Scratch, regions: Regions) -> None:
        self._item, self._scratch, self._regions = item, scratch, regions
        self._rows = [RegionRow(item, regions, number) for number in range(len(regions.following))]
        pointers = [Argument(PTR, name) for name in ("launch", "arguments", "scratch")]
        numbers = [Argument(I32, name) for name in ("first", "end", "group_y", "group_z")]
        self._launch, self._arguments, memory = pointers
        self._first, self._end, group_y, group_z = numbers
        function = item.module.add(Function(f"{item.kernel.name}.line", I64, [*pointers, *numbers], "internal"))
        function.attributes = Attributes("nounwind", "noinline").with_text(GROUP_FUNCTION, "true")
        self._builder = Builder(item.module, function)
        # What the item's parameters hold at the place that the builder has reached.
        self._facts: dict[Given, Value] = {
            Given(Fact.SCRATCH): memory,
            Given(Fact.GROUP_ID, Y): group_y,
            Given(Fact.GROUP_ID, Z): group_z,
        }
        self._others: dict[Argument, Value] = {}  # the kernel's own arguments, and the values that regions share

    def _fact(self, fact: Fact, axis: int | None = None) -> Value:
        return self._facts[Given(fact, axis)]

    def _value_of(self, parameter: Argument) -> Value:
        given = self._item.parameters.get(parameter)
        return self._facts[given] if given else self._others[parameter]

    def run(self) -> Function:
        builder = self._builder
        self._facts |= read_launch(builder, self._item, self._launch)
        for axis, size in enumerate(self._item.required_size or ()):
            self._facts[Given(Fact.LOCAL_SIZE, axis)] = i32(size)
        self._facts[Given(Fact.NOTES)] = builder.local(types.array(I8, self._regions.notes_size), 16)
        needed = self._read_arguments()
        if self._can_merge_groups():
            self._rows[0].mark_merged()
            self._locate(self._first)
            count = builder.op(Op.SUB, self._end, self._first)
            with builder.when(builder.compare(Predicate.NE, count, 0)):
                self._run_region(0, builder.op(Op.MUL, count, self._fact(Fact.LOCAL_SIZE, X)))
        else:
            with builder.loop(self._first, self._end) as group:
                self._locate(group)
                if self._regions.together:
                    self._follow_regions()
                else:
                    self._sweep_regions()
        builder.ret(needed)
        return builder.function

    def _read_arguments(self) -> Value:
        """Loads the kernel's arguments and shares out the scratch memory. Returns the bytes of it that are needed."""
        item, builder = self._item, self._builder
        end: Value = Int(I64, round_up(self._scratch.fixed_size, ALIGNMENT))

        def reserve(size: Value) -> Value:
            nonlocal end
            start = builder.offset(self._fact(Fact.SCRATCH), builder.resize(end, item.layout.index))
            size = builder.intrinsic("umin", I64, [size, Int(I64, _ABSURD_SIZE)])
            rounded_up = builder.op(Op.AND, builder.op(Op.ADD, size, ALIGNMENT - 1), -ALIGNMENT)
            end = builder.op(Op.ADD, end, rounded_up)
            return start

        x, y, z = (builder.resize(self._fact(Fact.LOCAL_SIZE, axis), I64) for axis in AXES)
        private_size = min(self._scratch.private_size, _ABSURD_SIZE)
        items = builder.op(Op.MUL, builder.op(Op.MUL, x, y), z)
        self._facts[Given(Fact.PRIVATE)] = reserve(builder.op(Op.MUL, items, private_size))
        for n, (argument, parameter) in enumerate(zip(item.kernel_arguments, item.kernel.parameters, strict=True)):
            value = builder.load(PTR, builder.offset(self._arguments, n * item.layout.pointer_size), WORD)
            if parameter.space == "local":
                value = reserve(builder.resize(builder.load(item.layout.index, value, 1), I64))
            elif parameter.space or argument.type is not PTR:  # a struct is passed by its address
                value = builder.load(argument.type, value, 1)
            self._others[argument] = value
        return builder.op(Op.ADD, end, SCRATCH_MARGIN) if self._needs_scratch() else Int(I64, 0)

    def _needs_scratch(self) -> bool:
        has_arrays = self._scratch.fixed_size > SCRATCH_MARGIN or self._scratch.private_size > 0
        return has_arrays or any(parameter.space == "local" for parameter in self._item.kernel.parameters)

    def _can_merge_groups(self) -> bool:
        """Where nothing tells neighbouring groups apart, one long row serves them all."""
        knows_its_group = not self._item.queries.isdisjoint({Given(Fact.LOCAL_ID, X), Given(Fact.GROUP_ID, X)})
        return len(self._rows) == 1 and not (knows_its_group or self._needs_scratch())

    def _locate(self, group_x: Value) -> None:
        """Moves on to a group, and works out the global id of its first work-item."""
        builder = self._builder
        self._facts[Given(Fact.GROUP_ID, X)] = group_x
        for axis in AXES:
            before = builder.op(Op.MUL, self._fact(Fact.GROUP_ID, axis), self._fact(Fact.LOCAL_SIZE, axis))
            self._facts[Given(Fact.ORIGIN, axis)] = builder.op(Op.ADD, before, self._fact(Fact.OFFSET, axis))

    def _run_region(self, number: int, width: Value) -> None:
        builder = self._builder
        for parameter, offset in self._regions.shared.items():
            note = builder.offset(self._fact(Fact.NOTES), offset)
            self._others[parameter] = builder.load(parameter.type, note, WORD)
        row = self._rows[number]
        # Along x alone, groups are seldom narrow.
        has_rows = any(given.axis in (Y, Z) and given.fact is Fact.LOCAL_ID for given in self._item.parameters.values())
        may_be_narrow = not isinstance(width, Int) or width.value < _NARROW_GROUP
        if not (has_rows and may_be_narrow and (row.is_light or row.is_mostly_maths)) or self._can_merge_groups():
            self._run_wide(row, width)
            return
        with builder.when(builder.compare(Predicate.ULT, width, _NARROW_GROUP)):
            if row.is_mostly_maths:
                self._run_planes(RegionRow(self._item, self._regions, number, flat=True), width)
            else:
                self._run_rows(row, width, plainly=True)
        with builder.when(builder.compare(Predicate.UGE, width, _NARROW_GROUP)):
            self._run_wide(row, width)

    def _run_wide(self, row: RegionRow, width: Value) -> None:
        builder, is_tiled = self._builder, Given(Fact.LOCAL_ID, Y) in self._item.queries
        if isinstance(width, Int) or not is_tiled or row.size > _SHORT_REGION:
            self._run_rows(row, width)
            return
        with builder.when(builder.compare(Predicate.EQ, width, _USUAL_TILE)):
            self._run_rows(row, i32(_USUAL_TILE))
        with builder.when(builder.compare(Predicate.NE, width, _USUAL_TILE)):
            self._run_rows(row, width)

    def _run_rows(self, row: RegionRow, width: Value, *, plainly: bool = False) -> None:
        builder = self._builder
        with self._along(Z) as z, self._along(Y) as y:
            line = builder.op(Op.ADD, builder.op(Op.MUL, z, self._fact(Fact.LOCAL_SIZE, Y)), y)
            self._facts[Given(Fact.ROW)] = builder.op(Op.MUL, line, self._fact(Fact.LOCAL_SIZE, X))
            row.call(builder, width, self._value_of, plainly=plainly)

    def _run_planes(self, flat: RegionRow, width: Value) -> None:
        builder = self._builder
        area = builder.op(Op.MUL, width, self._fact(Fact.LOCAL_SIZE, Y))
        with self._along(Z) as z:
            self._facts[Given(Fact.ROW)] = builder.op(Op.MUL, z, area)
            flat.call_flat(builder, width, area, self._value_of)

    @contextmanager
    def _along(self, axis: int) -> Iterator[Value]:
        with self._builder.loop(i32(0), self._fact(Fact.LOCAL_SIZE, axis)) as local_id:
            self._facts[Given(Fact.LOCAL_ID, axis)] = local_id
            yield local_id

    def _follow_regions(self) -> None:
        """Goes from region to region as the notes say, for a kernel whose work-items all reach the same barriers."""
        builder, done = self._builder, Block("done")
        blocks = [Block(f"region{number}") for number in range(len(self._rows))]
        builder.jump(blocks[0])
        for number, block in enumerate(blocks):
            builder.enter(block)
            self._run_region(number, self._fact(Fact.LOCAL_SIZE, X))
            following = self._regions.following[number] or [DONE]
            choice = builder.load(I32, self._fact(Fact.NOTES), WORD)
            targets = [done if n == DONE else blocks[n] for n in following]
            builder.emit(Instruction(Op.SWITCH, VOID, [choice, *map(i32, following[1:])], blocks=targets))
        builder.enter(done)

    def _sweep_regions(self) -> None:
        """Gives each region that anyone waits for its turn, until nobody waits. So no misuse can leave one stuck."""
        builder, width = self._builder, self._fact(Fact.LOCAL_SIZE, X)
        flags = {n: builder.offset(self._fact(Fact.NOTES), WORD * n) for n in range(1, len(self._rows))}
        for flag in flags.values():
            builder.store(i32(0), flag, WORD)
        self._run_region(0, width)
        builder.jump(sweep := Block("sweep"))
        builder.enter(sweep)
        for number, flag in flags.items():
            with builder.when(builder.compare(Predicate.NE, builder.load(I32, flag, WORD), 0)):
                builder.store(i32(0), flag, WORD)
                self._run_region(number, width)
        waiting: Value = i32(0)
        for flag in flags.values():
            waiting = builder.op(Op.OR, waiting, builder.load(I32, flag, WORD))
        builder.branch(builder.compare(Predicate.NE, waiting, 0), sweep, done := Block("done"))
        builder.enter(done)
