"""The memory that a thread is lent for the group that it runs. In order, it holds:

the kernel's `local` variables, and an array for each value that work-items keep across a barrier;
each work-item's private arrays, if they cannot be on the stack;
the kernel's `local` arguments, whose sizes only the launch knows.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.graph import Flow, reverse_postorder
from rsbuild.compiler.ir.module import Global
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import PTR, Type
from rsbuild.compiler.ir.values import Aggregate, Constant, Expression, Int, Value, undef
from rsbuild.compiler.workgroup.barriers import holds_only_barrier
from rsbuild.compiler.workgroup.item import Fact, Item
from rsbuild.errors import InputError
from rsbuild.model.abi import SCRATCH_MARGIN
from rsbuild.model.alignment import round_up

ALIGNMENT = 128  # of long16, the largest type
_CACHE_LINE = 64
_LARGEST_ON_STACK = 32 * 1024


class Scratch:
    def __init__(self, item: Item) -> None:
        self._item = item
        self.fixed_size = SCRATCH_MARGIN
        self.private_size = 0  # for each work-item

    def reserve(self, size: int, alignment: int) -> Value:
        """The address of so many bytes that the whole group shares."""
        start = round_up(self.fixed_size, alignment)
        self.fixed_size = start + size
        return self._item.preamble.offset(self._item.parameter(Fact.SCRATCH), Int(self._item.layout.index, start))

    def own_element(self, type: Type) -> Value:
        """The address of this work-item's element in a new array."""
        item, size = self._item, self._item.layout.size(type)
        array = self.reserve(size * item.capacity + _CACHE_LINE, _CACHE_LINE)  # the gap keeps arrays in different sets
        return item.preamble.offset(array, item.preamble.op(Op.MUL, item.number(), size))


def place_local_variables(item: Item, scratch: Scratch, variables: Sequence[Global]) -> None:
    """A constant expression that mentions one becomes instructions in the preamble."""
    if not variables:
        return
    by_symbol: dict[Value, Global] = {Global(v.name, v.type, None).symbol: v for v in variables}
    placed: dict[Value, Value] = {}

    def place(value: Value) -> Value:
        if value not in placed:
            placed[value] = compute(value)
        return placed[value]

    def compute(value: Value) -> Value:
        if variable := by_symbol.get(value):
            return scratch.reserve(item.layout.size(variable.type), max(variable.align, _CACHE_LINE))
        parts = (
            value.operands if isinstance(value, Expression) else value.elements if isinstance(value, Aggregate) else ()
        )
        operands = [*map(place, parts)]
        if all(isinstance(operand, Constant) for operand in operands):
            return value
        if isinstance(value, Expression):
            return item.preamble.emit(Instruction(value.op, value.type, operands, element=value.element or PTR))
        whole: Value = undef(value.type)
        put = item.preamble.insert if value.type.is_vector else item.preamble.with_field
        for position, operand in enumerate(operands):
            whole = put(whole, operand, position)
        return whole

    for instruction in [*item.function.instructions()]:
        instruction.operands = [place(o) if isinstance(o, Constant) else o for o in instruction.operands]


def place_private_arrays(item: Item, scratch: Scratch) -> None:
    """Moves each to scratch memory if it is large or may outlast a barrier, and otherwise to the preamble."""
    function, preamble = item.function, item.preamble
    slots = [instruction for instruction in function.instructions() if instruction.op is Op.ALLOCA]
    if any(slot.operands for slot in slots):
        raise InputError(f"the kernel {item.kernel.name!r} has an array of variable length", "give it a fixed size")
    lasting, room = _outlasting_a_barrier(item, slots), _LARGEST_ON_STACK
    offsets: dict[Instruction, int] = {}
    for slot in slots:
        size = item.layout.size(slot.element)
        if slot in lasting or size > room:
            offsets[slot] = round_up(scratch.private_size, slot.align or 1)
            scratch.private_size = offsets[slot] + size
        else:
            room -= size
    function.remove(lambda instruction: instruction.op is Op.ALLOCA)
    preamble.block.instructions[:0] = [slot for slot in slots if slot not in offsets]
    if offsets:
        scratch.private_size = round_up(scratch.private_size, max(slot.align or 1 for slot in offsets))
        own = preamble.offset(item.parameter(Fact.PRIVATE), preamble.op(Op.MUL, item.number(), scratch.private_size))
        function.substitute({slot: preamble.offset(own, Int(item.layout.index, at)) for slot, at in offsets.items()})


def _outlasting_a_barrier(item: Item, slots: Iterable[Instruction]) -> set[Instruction]:
    """Those with a use before some barrier and a use after it."""
    function, flow = item.function, Flow(item.function)
    sides = [
        (set(reverse_postorder(b, flow.predecessors.__getitem__)), set(reverse_postorder(b, lambda b: b.successors)))
        for b in flow.order
        if holds_only_barrier(b)
    ]
    users, home = function.users(), {i: block for block in function.blocks for i in block.instructions}

    def derived(pointer: Instruction) -> list[Instruction]:
        return users[pointer] if pointer.type.is_pointer and pointer.op is not Op.LOAD else []

    def places(slot: Instruction) -> Iterable[Block]:
        uses = reverse_postorder(slot, derived)
        hidden = any(
            use.op in (Op.PTRTOINT, Op.INSERTVALUE) or (use.op is Op.STORE and use.stored_value in uses) for use in uses
        )
        return function.blocks if hidden else [home[use] for use in uses[1:]]

    def outlasts(slot: Instruction) -> bool:
        used = set(places(slot))
        return any(used & before and used & after for before, after in sides)

    return set(filter(outlasts, slots))
