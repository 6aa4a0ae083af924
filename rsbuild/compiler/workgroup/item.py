"""The function that does the work of one work-item, and what it knows of its place in the launch."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import NamedTuple

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.intrinsics import HINTS
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I32, PTR, Type
from rsbuild.compiler.ir.values import Argument, Int, Value, i32
from rsbuild.compiler.passes.rows import Purpose, Role
from rsbuild.compiler.workgroup.inline import item_name
from rsbuild.model.abi import MAX_GROUP_ITEMS
from rsbuild.model.mangling import prototype_of
from rsbuild.model.script import GroupKernel

AXES = X, Y, Z = range(3)


class Fact(enum.Enum):
    """Something that the group function can tell a work-item. Those of the launch are named as its fields are."""

    DIMENSIONS = "dimensions"
    GLOBAL_SIZE = "global_size"
    LOCAL_SIZE = "local_size"
    OFFSET = "offset"
    GROUPS = "groups"
    GROUP_ID = "group"
    ORIGIN = "origin"  # the global id of the group's first work-item
    LOCAL_ID = "local"
    ROW = "row"  # the position in the group of the first work-item with the same y and z
    REGION = "region"  # the number of the region to run
    NOTES = "notes"  # the address at which work-items report to the group
    SCRATCH = "scratch"  # the address of the group's memory
    PRIVATE = "private"  # the address of the part of it that holds private arrays


class Given(NamedTuple):
    """A fact, along one axis if it has three."""

    fact: Fact
    axis: int | None = None

    @property
    def label(self) -> str:
        return self.fact.value if self.axis is None else f"{self.fact.value}_{'xyz'[self.axis]}"


_ADDRESSES = (Fact.NOTES, Fact.SCRATCH, Fact.PRIVATE)
# The work-item functions that a parameter answers.
_QUERIES = {
    "get_local_id": Fact.LOCAL_ID,
    "get_group_id": Fact.GROUP_ID,
    "get_global_offset": Fact.OFFSET,
    "get_local_size": Fact.LOCAL_SIZE,
    "get_enqueued_local_size": Fact.LOCAL_SIZE,
    "get_global_size": Fact.GLOBAL_SIZE,
    "get_num_groups": Fact.GROUPS,
}
_COUNTS = (Fact.LOCAL_SIZE, Fact.GLOBAL_SIZE, Fact.GROUPS)  # along an axis past the third these are 1, and others 0


class Item:
    """`NAME.item` has the kernel's arguments, and gains a parameter for each thing that a pass needs to know.

    Its first block, the *preamble*, computes only from parameters, and runs again at the start of every region.
    """

    def __init__(self, module: Module, kernel: GroupKernel, *, transposed: bool) -> None:
        self.module, self.kernel, self.layout = module, kernel, Layout(module)
        self.function = function = module.functions[item_name(kernel.name)]
        # The launch's axis that each of X, Y and Z stands for from here on. Exchanging two is its own inverse.
        self.axes = (Y, X, Z) if transposed else (X, Y, Z)
        self.required_size = kernel.required_size and tuple(kernel.required_size[axis] for axis in self.axes)
        self.kernel_arguments = list(function.arguments)
        self.parameters: dict[Argument, Given] = {}  # those that the group function has a fact for
        self.queries: set[Given] = set()  # what the kernel itself asks for, apart from its global id
        function.remove(_is_hint)
        self.start = function.blocks[0]
        function.blocks.insert(0, Block("preamble"))
        self.preamble = _Preamble(module, function, function.blocks[0])
        Builder(module, function, function.blocks[0]).jump(self.start)

    def parameter(self, fact: Fact, axis: int | None = None) -> Value:
        """The value of a fact inside the function, which gains a parameter for it if need be."""
        if fact is Fact.LOCAL_SIZE and axis is not None and self.required_size:
            return i32(self.required_size[axis])
        wanted = Given(fact, axis)
        for parameter, given in self.parameters.items():
            if given == wanted:
                return parameter
        role = Role.SCRATCH if fact is Fact.SCRATCH else Role.OTHER
        parameter = self.add_parameter(PTR if fact in _ADDRESSES else I32, wanted.label, role)
        self.parameters[parameter] = wanted
        return parameter

    def add_parameter(self, type: Type, name: str, role: Role = Role.OTHER) -> Argument:
        parameter = Purpose(role).parameter(type, name)
        self.function.arguments.append(parameter)
        return parameter

    @property
    def capacity(self) -> int:
        """The most work-items that a group can have."""
        x, y, z = self.required_size or (MAX_GROUP_ITEMS, 1, 1)
        return x * y * z

    def is_own(self, value: Value) -> bool:
        """Whether this is a parameter that differs between the work-items of a group."""
        given = self.parameters.get(value) if isinstance(value, Argument) else None
        return given is not None and given.fact in (Fact.LOCAL_ID, Fact.ROW)

    def number(self) -> Value:
        """The work-item's position in its group, counting along x first."""
        row, x = self.parameter(Fact.ROW), self.parameter(Fact.LOCAL_ID, X)
        return self.word(self.preamble.op(Op.ADD, row, x, "nuw", "nsw"))

    def word(self, natural: Value) -> Value:
        """A number below 2**31 as a size_t."""
        if isinstance(natural, Int) or self.layout.index is I32:
            return self.preamble.resize(natural, self.layout.index)
        return self.preamble.emit(Instruction(Op.ZEXT, self.layout.index, [natural], flags=("nneg",)))

    def replace_calls(self, replacement: Callable[[Builder, Instruction], Value | None]) -> None:
        """`replacement` emits the code that stands for a call and returns its result, or returns None to keep it."""

        def rule(builder: Builder, old: Instruction) -> Value:
            result = replacement(builder, old) if old.op is Op.CALL else None
            return result or builder.emit(old)

        rewrite(self.module, self.function, rule)


class _Preamble(Numbering):
    """Emits ahead of its block's terminator."""

    def emit(self, instruction: Instruction) -> Value:
        terminator = self.block.instructions.pop()
        result = super().emit(instruction)
        self.block.instructions.append(terminator)
        return result


def _is_hint(instruction: Instruction) -> bool:
    """Hints speak of one work-item running from start to end, which will no longer be so."""
    return instruction.op.is_debug or instruction.intrinsic in HINTS


def answer_queries(item: Item) -> None:
    """Replaces the calls of work-item functions."""

    def answer(name: str, launch_axis: int) -> Value:
        axis = item.axes[launch_axis]
        if name == "get_global_id":
            origin, local = item.parameter(Fact.ORIGIN, axis), item.parameter(Fact.LOCAL_ID, axis)
            return item.word(item.preamble.op(Op.ADD, origin, local, "nuw", "nsw"))
        item.queries.add(Given(_QUERIES[name], axis))
        return item.word(item.parameter(_QUERIES[name], axis))

    def replacement(builder: Builder, call: Instruction) -> Value | None:
        name = prototype.name if (prototype := prototype_of(call.callee)) else ""
        if name == "get_work_dim" and call.type is I32:
            return item.parameter(Fact.DIMENSIONS)
        is_query = name in (*_QUERIES, "get_global_id") and [a.type for a in call.arguments] == [I32]
        if not is_query or call.type is not item.layout.index:
            return None
        wanted = call.arguments[0]
        result: Value = Int(call.type, 1 if _QUERIES.get(name) in _COUNTS else 0)
        if isinstance(wanted, Int):
            return answer(name, wanted.unsigned) if wanted.unsigned < len(AXES) else result
        for axis in AXES:
            result = builder.select(builder.compare(Predicate.EQ, wanted, axis), answer(name, axis), result)
        return result

    item.replace_calls(replacement)
