"""Instructions, blocks and functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy

from rsbuild.compiler.ir.types import VOID, Type
from rsbuild.compiler.ir.values import Argument, Symbol, Value

INTEGER_OPS = frozenset(
    {"add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"}
)
FLOAT_OPS = frozenset({"fadd", "fsub", "fmul", "fdiv", "frem"})
BINARY_OPS = INTEGER_OPS | FLOAT_OPS
NUMBER_CASTS = frozenset({"trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"})
CASTS = NUMBER_CASTS | {"ptrtoint", "inttoptr", "bitcast", "addrspacecast"}
TERMINATORS = frozenset({"ret", "br", "switch", "unreachable"})


class Instruction(Value):
    """One class serves every opcode. Operands are in LLVM's textual order, but a call's callee comes last."""

    __slots__ = (
        "align", "attributes", "blocks", "element", "flags", "indices", "metadata", "name", "op", "operands",
        "predicate", "suffix",
    )  # fmt: skip

    def __init__(
        self,
        op: str,
        type: Type,
        operands: Sequence[Value] = (),
        *,
        flags: tuple[str, ...] = (),
        predicate: str = "",
        element: Type = VOID,
        align: int = 0,
        blocks: Sequence[Block] = (),
        indices: tuple[int, ...] = (),
        suffix: str = "",
    ) -> None:
        self.op, self.type, self.operands = op, type, list(operands)
        self.name, self.ref = "", "%?"
        self.flags = flags  # the words after the opcode: nsw, inbounds, volatile, fastcc, a result's zeroext
        self.predicate = predicate  # of a comparison; the operation of atomicrmw; a variadic callee's parameters
        self.element = element  # the type that alloca makes or getelementptr indexes
        self.align = align
        self.blocks = list(blocks)  # successors (a switch's default first), or the sources of a phi's operands
        self.indices = indices  # of extractvalue, insertvalue or shufflevector, where -1 is poison
        self.suffix = suffix  # atomic orderings, a call's function attributes, the rest of a debug record
        self.attributes: Mapping[int, Sequence[str]] = {}  # of a call's arguments, by position
        self.metadata: Mapping[str, str] = {}  # such as "!dbg" to "!12"; replace it, as copies share it

    @property
    def callee(self) -> str:
        """The name of the function called; empty for an indirect call or another instruction."""
        return self.operands[-1].name if self.op == "call" and isinstance(self.operands[-1], Symbol) else ""

    @property
    def arguments(self) -> list[Value]:
        return self.operands[:-1]

    def copy(self, operands: Sequence[Value], type: Type | None = None) -> Instruction:
        twin = Instruction(
            self.op, type or self.type, operands, flags=self.flags, predicate=self.predicate, element=self.element,
            align=self.align, blocks=self.blocks, indices=self.indices, suffix=self.suffix,
        )  # fmt: skip
        twin.attributes, twin.metadata = self.attributes, self.metadata
        return twin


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
        return [i for i in self.instructions if i.op == "phi"]


class Function:
    """A definition or declaration. A body stays text until a pass asks for its blocks."""

    def __init__(self, name: str, result: Type, arguments: Sequence[Argument], linkage: str = "") -> None:
        self.name, self.result, self.arguments = name, result, list(arguments)
        self.linkage = linkage  # empty for external
        self.qualifiers: list[str] = []  # between linkage and type: visibility, convention, result attributes
        self.attributes: list[str] = []
        self.metadata: dict[str, str] = {}
        self.variadic = False
        self.unread: tuple[list[str], Callable[[Function, list[str]], list[Block]]] | None = None
        self._blocks: list[Block] = []

    def __repr__(self) -> str:
        return self.symbol.ref

    @property
    def blocks(self) -> list[Block]:
        if self.unread:
            lines, read = self.unread
            self.blocks = read(self, lines)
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

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def users(self) -> defaultdict[Value, list[Instruction]]:
        users: defaultdict[Value, list[Instruction]] = defaultdict(list)
        for instruction in self.instructions():
            for operand in instruction.operands:
                users[operand].append(instruction)
        return users

    def substitute(self, replacements: Mapping[Value, Value]) -> None:
        """Replaces every use of the keys, following chains of replacements."""
        if not replacements:
            return
        for instruction in self.instructions():
            for position, operand in enumerate(instruction.operands):
                while operand in replacements:
                    operand = instruction.operands[position] = replacements[operand]

    def clone(self, name: str) -> Function:
        """A deep copy without debug information, which belongs to one function only."""
        twin = Function(name, self.result, [copy(a) for a in self.arguments], self.linkage)
        twin.qualifiers, twin.attributes = list(self.qualifiers), list(self.attributes)
        blocks = {block: Block(block.name) for block in self.blocks}
        values: dict[Value, Value] = dict(zip(self.arguments, twin.arguments, strict=True))
        for block, new in blocks.items():
            for instruction in block.instructions:
                if not instruction.op.startswith("#dbg"):
                    values[instruction] = duplicate = instruction.copy(instruction.operands)
                    duplicate.blocks = [blocks[b] for b in instruction.blocks]
                    duplicate.metadata = {k: v for k, v in instruction.metadata.items() if k == "!tbaa"}
                    new.instructions.append(duplicate)
        twin.blocks = list(blocks.values())
        twin.substitute(values)
        return twin
