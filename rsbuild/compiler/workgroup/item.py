"""The function that does the work of one work-item, and what it knows of its place in the launch."""

from __future__ import annotations

from collections.abc import Callable

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import Numbering
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32, Type
from rsbuild.compiler.ir.values import Argument, Int, Value, i32
from rsbuild.compiler.workgroup.inline import item_name
from rsbuild.model.abi import GROUP_LAUNCH_FIELDS, MAX_GROUP_ITEMS
from rsbuild.model.mangling import prototype_of
from rsbuild.model.script import GroupKernel

AXES = "xyz"

# The work-item functions that a parameter answers, and what they give for an axis past the third.
_QUERIES = {
    "get_local_id": ("", 0),
    "get_group_id": ("group_", 0),
    "get_global_offset": ("offset_", 0),
    "get_local_size": ("local_size_", 1),
    "get_enqueued_local_size": ("local_size_", 1),
    "get_global_size": ("global_size_", 1),
    "get_num_groups": ("groups_", 1),
}


class Item:
    """`NAME.item` has the kernel's arguments, and gains a named parameter for each thing that a pass needs to know.

    Its first block, the *preamble*, computes only from parameters, and runs again at the start of every region.
    """

    def __init__(self, module: Module, kernel: GroupKernel) -> None:
        self.module, self.kernel, self.layout = module, kernel, Layout(module)
        self.function = function = module.functions[item_name(kernel.name)]
        self.kernel_arguments = list(function.arguments)
        self.parameters: dict[str, Argument] = {}
        self.queries: set[tuple[str, int]] = set()  # each work-item function that is called, with its axis
        for block in function.blocks:
            block.instructions = [i for i in block.instructions if not _is_hint(i)]
        self.start = function.blocks[0]
        function.blocks.insert(0, Block("preamble"))
        self.preamble = _Preamble(module, function, function.blocks[0])
        Builder(module, function, function.blocks[0]).jump(self.start)

    def parameter(self, name: str, type: Type = I32) -> Value:
        if self.kernel.required_size and name.startswith("local_size_"):
            return i32(self.kernel.required_size[AXES.index(name[-1])])
        if name not in self.parameters:
            self.parameters[name] = Argument(type, name)
            self.function.arguments.append(self.parameters[name])
        return self.parameters[name]

    @property
    def capacity(self) -> int:
        """The most work-items that a group can have."""
        x, y, z = self.kernel.required_size or (MAX_GROUP_ITEMS, 1, 1)
        return x * y * z

    def is_own(self, value: Value) -> bool:
        """Whether this is a parameter that differs between the work-items of a group."""
        return isinstance(value, Argument) and value.name in (*AXES, "row")

    def number(self) -> Value:
        """The work-item's position in its group, counting along x first."""
        return self.word(self.preamble.op(Op.ADD, self.parameter("row"), self.parameter("x"), "nuw", "nsw"))

    def word(self, natural: Value) -> Value:
        """A number below 2**31 as a size_t."""
        if isinstance(natural, Int) or self.layout.index is I32:
            return self.preamble.resize(natural, self.layout.index)
        return self.preamble.emit(Instruction(Op.ZEXT, self.layout.index, [natural], flags=("nneg",)))

    def replace_calls(self, replacement: Callable[[Builder, Instruction], Value | None]) -> None:
        """`replacement` emits the code that stands for a call and returns its result, or returns None to keep it."""
        results: dict[Value, Value] = {}
        for block in self.function.blocks[1:]:
            instructions, block.instructions = block.instructions, []
            builder = Builder(self.module, self.function, block)
            for instruction in instructions:
                if instruction.op is Op.CALL and (result := replacement(builder, instruction)):
                    results[instruction] = result
                else:
                    builder.emit(instruction)
        self.function.substitute(results)


class _Preamble(Numbering):
    """Emits ahead of its block's terminator."""

    def emit(self, instruction: Instruction) -> Value:
        terminator = self.block.instructions.pop()
        result = super().emit(instruction)
        self.block.instructions.append(terminator)
        return result


def _is_hint(instruction: Instruction) -> bool:
    """Hints speak of one work-item running from start to end, which will no longer be so."""
    hints = ("llvm.lifetime.", "llvm.assume", "llvm.experimental.noalias.")
    return instruction.op.is_debug or instruction.callee.startswith(hints)


def answer_queries(item: Item) -> None:
    """Replaces the calls of work-item functions."""

    def answer(name: str, axis: int) -> Value:
        item.queries.add((name, axis))
        if name == "get_global_id":
            origin, local = item.parameter(f"origin_{AXES[axis]}"), item.parameter(AXES[axis])
            return item.word(item.preamble.op(Op.ADD, origin, local, "nuw", "nsw"))
        return item.word(item.parameter(_QUERIES[name][0] + AXES[axis]))

    def replacement(builder: Builder, call: Instruction) -> Value | None:
        name = prototype.name if (prototype := prototype_of(call.callee)) else ""
        if name == "get_work_dim" and call.type is I32:
            return item.parameter(GROUP_LAUNCH_FIELDS[0])
        is_query = name in (*_QUERIES, "get_global_id") and [a.type for a in call.arguments] == [I32]
        if not is_query or call.type is not item.layout.index:
            return None
        wanted = call.arguments[0]
        result: Value = Int(call.type, _QUERIES.get(name, ("", 0))[1])
        if isinstance(wanted, Int):
            return answer(name, wanted.unsigned) if wanted.unsigned < len(AXES) else result
        for axis in range(len(AXES)):
            result = builder.select(builder.compare(Predicate.EQ, wanted, axis), answer(name, axis), result)
        return result

    item.replace_calls(replacement)
