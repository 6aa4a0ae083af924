"""Instructions, blocks and functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from itertools import chain, filterfalse
from operator import attrgetter
from types import MappingProxyType
from typing import Any, NamedTuple

from rsbuild.compiler.ir.attributes import NO_ATTRIBUTES, Attributes
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation
from rsbuild.compiler.ir.opcodes import Op, Predicate, Update
from rsbuild.compiler.ir.types import VOID, Type
from rsbuild.compiler.ir.values import Argument, Symbol, Value

POISON_LANE = -1  # among the indices of a shufflevector
ONE_THREAD = 'syncscope("singlethread")'  # starts the ordering of an atomic that no other thread takes part in

_EMPTY: Mapping[Any, Any] = MappingProxyType({})
_CALL, _PHI = Op.CALL, Op.PHI  # the most asked for, and a global is quicker to look up than an enum's member
_INSTRUCTIONS_OF_BLOCK = attrgetter("instructions")


class Instruction(Value):
    """One class serves every opcode. Operands are in LLVM's textual order, but a call's callee comes last.

    Passes read operands by the names below, each of which holds only for the opcodes that it mentions.
    """

    __slots__ = (
        "align", "argument_attributes", "blocks", "debug_text", "element", "flags", "function_attributes", "indices",
        "metadata", "name", "op", "operands", "ordering", "predicate", "signature", "update",
    )  # fmt: skip

    def __init__(
        self,
        op: Op,
        type: Type,
        operands: Sequence[Value] = (),
        flags: tuple[str, ...] = (),
        predicate: Predicate = Predicate.NONE,
        element: Type = VOID,
        align: int = 0,
        blocks: Sequence[Block] = (),
        indices: tuple[int, ...] = (),
        update: Update = Update.NONE,
        ordering: str = "",
    ) -> None:
        self.op, self.type, self.operands = op, type, [*operands]
        self.name, self.ref = "", "%?"
        self.flags = flags  # the words after the opcode: nsw, inbounds, volatile, fastcc, a result's zeroext
        self.predicate = predicate  # of a comparison
        self.element = element  # the type that alloca makes or getelementptr indexes
        self.align = align
        self.blocks = [*blocks]  # successors (a switch's default first), or the sources of a phi's operands
        self.indices = indices  # of extractvalue, insertvalue or shufflevector
        self.update = update  # of atomicrmw
        self.ordering = ordering  # of an atomic access or a fence, such as seq_cst
        self.signature = ""  # of a call to a variadic function: its parameters, such as `(ptr, ...)`
        self.function_attributes = NO_ATTRIBUTES  # of a call
        self.argument_attributes: Mapping[int, Attributes] = _EMPTY  # of a call, by position
        self.debug_text = ""  # what follows the operand of a debug record
        self.metadata: Mapping[str, str] = _EMPTY  # such as "!dbg" to "!12"; replace it, as copies share it

    def copy(self, operands: Sequence[Value], type: Type | None = None) -> Instruction:
        twin = Instruction.__new__(Instruction)  # twice as quick as the constructor, and most instructions are copies
        twin.op, twin.type, twin.operands = self.op, type or self.type, [*operands]
        twin.name, twin.ref, twin.blocks = "", "%?", [*self.blocks]
        twin.flags, twin.predicate, twin.element = self.flags, self.predicate, self.element
        twin.align, twin.indices = self.align, self.indices
        twin.update, twin.ordering = self.update, self.ordering
        twin.signature, twin.debug_text, twin.metadata = self.signature, self.debug_text, self.metadata
        twin.function_attributes, twin.argument_attributes = self.function_attributes, self.argument_attributes
        return twin

    def copy_with(self, replacements: Mapping[Value, Value]) -> Instruction:
        """A copy in which the operands that are among the keys are replaced."""
        return self.copy([replacements.get(operand, operand) for operand in self.operands])

    # Calls

    @property
    def callee(self) -> str:
        """The name of the function called; empty for an indirect call or another instruction."""
        return self.operands[-1].name if self.op is _CALL and isinstance(self.operands[-1], Symbol) else ""

    @property
    def arguments(self) -> list[Value]:
        return self.operands[:-1]

    @property
    def intrinsic(self) -> Intrinsic | None:
        """The intrinsic that is called, if any."""
        return self.operands[-1].intrinsic if self.op is _CALL and isinstance(self.operands[-1], Symbol) else None

    @property
    def operation(self) -> Operation:
        """The intrinsic that is called, or else the opcode."""
        return (self.intrinsic or self.op) if self.op is _CALL else self.op

    def attributes_of(self, position: int) -> Attributes:
        """Those of one argument."""
        return self.argument_attributes.get(position, NO_ATTRIBUTES)

    # Arithmetic

    @property
    def left(self) -> Value:
        """Of arithmetic, a comparison, or an intrinsic that has two arguments."""
        return self.operands[0]

    @property
    def right(self) -> Value:
        return self.operands[1]

    @right.setter
    def right(self, value: Value) -> None:
        self.operands[1] = value

    @property
    def source(self) -> Value:
        """The value that a cast, fneg, freeze or an intrinsic converts, or the whole whose part is read or set."""
        return self.operands[0]

    @property
    def condition(self) -> Value:
        """Of select, a conditional br, switch or expect."""
        assert self.op in (Op.SELECT, Op.BR, Op.SWITCH, Op.EXPECT), self.op
        return self.operands[0]

    @property
    def if_true(self) -> Value:
        assert self.op is Op.SELECT, self.op
        return self.operands[1]

    @property
    def if_false(self) -> Value:
        assert self.op is Op.SELECT, self.op
        return self.operands[2]

    @property
    def lane_index(self) -> Value:
        assert self.op in (Op.EXTRACTELEMENT, Op.INSERTELEMENT), self.op
        return self.operands[-1]

    @property
    def inserted(self) -> Value:
        """The lane or field that goes into `source`."""
        assert self.op in (Op.INSERTELEMENT, Op.INSERTVALUE), self.op
        return self.operands[1]

    @property
    def incoming(self) -> list[tuple[Value, Block]]:
        """Each value of a phi, with the block that it comes from."""
        return list(zip(self.operands, self.blocks, strict=True))

    @property
    def choices(self) -> list[Value]:
        """The values of which a phi or select gives one."""
        assert self.op in (Op.PHI, Op.SELECT), self.op
        return self.operands[1:] if self.op is Op.SELECT else list(self.operands)

    @property
    def returned(self) -> Value | None:
        """What a ret gives back; nothing for `ret void` or another instruction."""
        return self.operands[0] if self.op is Op.RET and self.operands else None

    # Memory

    @property
    def is_plain_load(self) -> bool:
        """Whether this is a load that is neither volatile nor atomic."""
        return self.op is Op.LOAD and not self.flags

    @property
    def address(self) -> Value:
        """Of a load, store, atomicrmw or cmpxchg."""
        assert self.op.is_access, self.op
        return self.operands[1 if self.op is Op.STORE else 0]

    @address.setter
    def address(self, address: Value) -> None:
        assert self.op.is_access, self.op
        self.operands[1 if self.op is Op.STORE else 0] = address

    @property
    def stored_value(self) -> Value:
        """What a store or cmpxchg writes, or what atomicrmw combines with the value in memory."""
        assert self.op.is_access and self.op is not Op.LOAD, self.op
        return self.operands[0 if self.op is Op.STORE else -1]

    @property
    def accessed_type(self) -> Type:
        """The type of what lies at `address`."""
        return self.type if self.op is Op.LOAD else self.stored_value.type

    @property
    def base(self) -> Value:
        """The pointer from which a getelementptr starts."""
        assert self.op is Op.GETELEMENTPTR, self.op
        return self.operands[0]

    @property
    def subscripts(self) -> list[Value]:
        """The indices of a getelementptr."""
        assert self.op is Op.GETELEMENTPTR, self.op
        return self.operands[1:]


Users = Mapping[Value, Sequence[Instruction]]  # the instructions that use each value, from `Function.users`


class Block:
    __slots__ = ("instructions", "name", "ref")

    def __init__(self, name: str = "") -> None:
        self.name, self.ref = name, f"%{name}"
        self.instructions: list[Instruction] = []

    def __repr__(self) -> str:
        return self.ref

    @property
    def terminator(self) -> Instruction:
        return self.instructions[-1]

    @property
    def successors(self) -> list[Block]:
        return self.instructions[-1].blocks

    @property
    def phis(self) -> list[Instruction]:
        return [i for i in self.instructions if i.op is _PHI]

    def redirect(self, old: Block, new: Block) -> None:
        """Makes the terminator lead to `new` wherever it led to `old`. Their phis are left as they are."""
        self.terminator.blocks = [new if way is old else way for way in self.successors]

    def replace_source(self, old: Block, new: Block) -> None:
        """Makes the phis take from `new` what they took from `old`."""
        for phi in self.phis:
            phi.blocks = [new if source is old else source for source in phi.blocks]


class Unread(NamedTuple):
    """A function's body as text, and the way to its blocks."""

    text: str
    read: Callable[[], list[Block]]


class Function:
    """A definition or declaration. A body stays text until a pass asks for its blocks."""

    def __init__(self, name: str, result: Type, arguments: Sequence[Argument], linkage: str = "") -> None:
        self.name, self.result, self.arguments = name, result, list(arguments)
        self.linkage = linkage  # empty for external
        self.qualifiers: list[str] = []  # between linkage and type: visibility, convention, result attributes
        self.attributes = NO_ATTRIBUTES
        self.metadata: dict[str, str] = {}
        self.variadic = False
        self.unread: Unread | None = None
        self._blocks: list[Block] = []

    def __repr__(self) -> str:
        return self.symbol.ref

    @property
    def blocks(self) -> list[Block]:
        if self.unread:
            self.blocks = self.unread.read()
        return self._blocks

    @blocks.setter
    def blocks(self, blocks: list[Block]) -> None:
        self.unread, self._blocks = None, blocks

    @property
    def is_defined(self) -> bool:
        return bool(self.unread or self._blocks)

    @property
    def symbol(self) -> Symbol:
        return Symbol(self.name)

    @property
    def size(self) -> int:
        """In instructions."""
        return sum(len(block.instructions) for block in self.blocks)

    def may_mention(self, text: str) -> bool:
        """False if the body is still text and lacks `text`, which saves parsing it."""
        return not self.unread or text in self.unread.text

    def instructions(self) -> Iterator[Instruction]:
        return chain.from_iterable(map(_INSTRUCTIONS_OF_BLOCK, self.blocks))

    def find(self, *ops: Op) -> list[Instruction]:
        """The instructions with these opcodes, in order. A body that is still text is only parsed if it has one."""
        if self.unread and not any(op.text in self.unread.text for op in ops):
            return []
        wanted = set(ops)
        return [instruction for block in self.blocks for instruction in block.instructions if instruction.op in wanted]

    def block_of(self, instruction: Instruction) -> Block:
        """This searches the whole function."""
        return next(block for block in self.blocks if instruction in block.instructions)

    def named_things(self) -> list[Argument | Block | Instruction]:
        """All that has a name or a number in the text, in order."""
        things: list[Argument | Block | Instruction] = [*self.arguments]
        for block in self.blocks:
            things.append(block)
            things += [i for i in block.instructions if i.type is not VOID]
        return things

    def users(self) -> defaultdict[Value, list[Instruction]]:
        users: defaultdict[Value, list[Instruction]] = defaultdict(list)
        for instruction in self.instructions():
            for operand in instruction.operands:
                users[operand].append(instruction)
        return users

    def remove(self, is_unwanted: Callable[[Instruction], bool]) -> None:
        """Deletes instructions that nothing uses, or whose uses the caller replaces."""
        for block in self.blocks:
            block.instructions = list(filterfalse(is_unwanted, block.instructions))

    def substitute(self, replacements: Mapping[Value, Value]) -> None:
        """Replaces every use of the keys, following chains of replacements."""
        if not replacements:
            return
        is_untouched = replacements.keys().isdisjoint
        for instruction in self.instructions():
            if not is_untouched(instruction.operands):
                for position, operand in enumerate(instruction.operands):
                    while operand in replacements:
                        operand = instruction.operands[position] = replacements[operand]

    def clone(self, name: str) -> Function:
        """A deep copy without debug information, which belongs to one function only."""
        twin = Function(name, self.result, [copy(a) for a in self.arguments], self.linkage)
        twin.qualifiers, twin.attributes = list(self.qualifiers), self.attributes
        blocks = {block: Block(block.name) for block in self.blocks}
        values: dict[Value, Value] = dict(zip(self.arguments, twin.arguments, strict=True))
        for block, new in blocks.items():
            for instruction in block.instructions:
                if not instruction.op.is_debug:
                    values[instruction] = duplicate = instruction.copy(instruction.operands)
                    duplicate.blocks = [blocks[b] for b in instruction.blocks]
                    duplicate.metadata = {k: v for k, v in instruction.metadata.items() if k == "!tbaa"}
                    new.instructions.append(duplicate)
        twin.blocks = list(blocks.values())
        twin.substitute(values)
        return twin
