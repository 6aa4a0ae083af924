"""Reads the instructions of one function.

Most lines differ from an earlier one only in their names, as `%7 = add i32 %5, 1` does from `%3 = add i32 %2, 1`. So
each such form is parsed once, and then copied.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.code import POISON_LANE, Block, Instruction
from rsbuild.compiler.ir.constants import ConstantTokens
from rsbuild.compiler.ir.memo import remembered
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate, Update
from rsbuild.compiler.ir.tokens import END, unsupported
from rsbuild.compiler.ir.types import I1, VOID, Type
from rsbuild.compiler.ir.values import Argument, Constant, Int, Value, unspell

_OPS = {op.text: op for op in Op}
_UPDATES = {update.text: update for update in Update}
_PREDICATES = {(Op.FCMP if p.is_float else Op.ICMP, p.text): p for p in Predicate}
# That of a value, a block, a metadata node or an attribute group. A struct's stays in the form, if it can be told.
_NAME = re.compile(r"([%!#](?:\d+(?![-\w.$])|(?<=%)(?!struct\.|union\.)[-\w.$]+))", re.ASCII)
_NO_MODULE = Module()
_HOLE = "\0"  # stands for a name in the text of a form
_LABEL = re.compile(r'\n("[^"]*"|[^\s:]+):.*')
_INSIDE_SWITCH = re.compile(r"\n  (?=  [^#]|\])")  # LLVM gives each case a line, and the closing bracket another


class _Form(NamedTuple):
    """An instruction, and where each of its names stands among those of a line."""

    instruction: Instruction
    operands: list[tuple[int, int]]  # for each that is no constant: its own position, and that of its name
    blocks: list[tuple[int, int]]
    metadata: list[tuple[str, int]]
    group: int | None  # the attributes of a call, whose number means something else in each module
    has_result: bool


def local_name(token: str) -> str:
    """The name in `%name`; nothing for a number, even one in quotes, which would be printed without them."""
    name = unspell(token.removeprefix("%"))
    return "" if name.isdigit() else name


@remembered
def _form(text: str) -> _Form | None:
    """Nothing for a line whose form is not its meaning, such as one with a string or a debug record."""
    if '"' in text or "#" in text or ("%" in text and "extractvalue" in text):
        return None
    # The names are numbered in order, so that each tells its position. What is never looked into can be spelt so too.
    numbered, *pieces = text.split(_HOLE)
    for position, piece in enumerate(pieces):
        numbered += f"%{position}{piece}"
    return BodyReader(_NO_MODULE, []).read_form(numbered)


class BodyReader:
    def __init__(self, module: Module, arguments: Sequence[Argument]) -> None:
        self._module = module
        self._structs = {struct.text for struct in module.structs}
        self._values: dict[str, Value] = {a.ref: a for a in arguments}
        self._blocks: dict[str, Block] = {}
        self._stand_ins: dict[Value, str] = {}  # for values that are used before their line
        self._gaps: list[tuple[Instruction, int, str]] = []  # where each such value belongs, and its name
        # An entry block without a label takes the number after those of the unnamed arguments.
        self._entry = str(sum(a.ref[1:].isdigit() for a in arguments))

    def read(self, body: str) -> list[Block]:
        unlabelled, *parts = _LABEL.split(_INSIDE_SWITCH.sub(" ", body) if "[\n" in body else body)
        if unlabelled:
            parts = [self._entry, unlabelled, *parts]
        blocks = [self._block(f"%{label}") for label in parts[::2]]
        for block, text in zip(blocks, parts[1::2], strict=True):
            block.instructions = self._read_block(text.strip("\n"))
        for instruction, position, name in self._gaps:
            instruction.operands[position] = self._values[name]
        return blocks

    def read_form(self, text: str) -> _Form | None:
        instruction = self._statement(text)
        names = [*self._values, *self._blocks, *self._stand_ins.values()]
        if not all(name[1:].isdigit() for name in names):  # a value or block is named like a struct
            return None
        positions = {block: int(token[1:]) for token, block in self._blocks.items()}
        attributes = instruction.function_attributes.text
        return _Form(
            instruction,
            [(position, int(name[1:])) for _, position, name in self._gaps],
            [(position, positions[block]) for position, block in enumerate(instruction.blocks)],
            [(key, int(ref[1:])) for key, ref in instruction.metadata.items()],
            int(attributes[1:]) if attributes.startswith("%") else None,
            has_result=bool(self._values),
        )

    def _read_block(self, text: str) -> list[Instruction]:
        parts = _NAME.split(text)
        names, shapes = parts[1::2], _HOLE.join(parts[::2]).split("\n")
        names_structs = not self._structs.isdisjoint(names)
        instructions, start = [], 0  # of a line's names
        for line, shape in zip(text.split("\n"), shapes, strict=True):
            end = start + shape.count(_HOLE)
            form = None if names_structs and not self._structs.isdisjoint(names[start:end]) else _form(shape)
            instructions.append(self._filled(form, names, start) if form else self._statement(line))
            start = end
        return instructions

    def _filled(self, form: _Form, names: list[str], start: int) -> Instruction:
        model, operands, blocks, metadata, group, has_result = form
        new, values = model.copy(model.operands), self._values
        for position, place in operands:
            name = names[start + place]
            if name in values:
                new.operands[position] = values[name]
            else:
                self._gaps.append((new, position, name))
        for position, place in blocks:
            new.blocks[position] = self._block(names[start + place])
        for key, place in metadata:
            new.metadata = {**new.metadata, key: names[start + place]}
        if group is not None:
            new.function_attributes = Attributes(*self._module.spelt_out(names[start + group]))
        if has_result:
            new.ref = name = names[start]
            values[name] = new
            if not name[1].isdigit():
                new.name = name[1:]
        return new

    def _block(self, token: str) -> Block:
        if token not in self._blocks:
            self._blocks[token] = Block(local_name(token))
        return self._blocks[token]

    def _label(self) -> Block:
        self._line.accept("label")
        return self._block(self._line.take())

    def _value(self, type: Type) -> Value:
        if not self._line.peek().startswith("%"):
            return self._line.constant(type)
        token = self._line.take()
        return self._values.get(token) or self._stand_in(type, token)

    def _stand_in(self, type: Type, token: str) -> Value:
        value = Value()
        value.type, self._stand_ins[value] = type, token
        return value

    def _typed(self) -> Value:
        return self._value(self._line.type())

    def _more(self) -> bool:
        """Takes a comma that another operand follows."""
        line = self._line
        return line.peek() == "," and line.peek(1) != "align" and not line.peek(1).startswith("!") and line.accept(",")

    def _operands(self) -> list[Value]:
        operands = [self._typed()]
        while self._more() and not self._line.peek().isdigit():
            operands.append(self._typed())
        return operands

    def _statement(self, text: str) -> Instruction:
        line = self._line = ConstantTokens(text)
        name = ""
        if line.peek(1) == "=":
            name = line.take()
            line.skip("=")
        word = line.take()
        if word not in _OPS:
            raise unsupported(f"the `{word}` instruction")
        instruction = self._instruction(_OPS[word])
        for position, operand in enumerate(instruction.operands):
            if operand in self._stand_ins:
                self._gaps.append((instruction, position, self._stand_ins[operand]))
        metadata = {}
        while line.accept(","):
            key = line.take()
            if key == "align":
                instruction.align = int(line.take())
            else:
                metadata[key] = line.take()
        instruction.metadata = metadata
        if name:
            instruction.name, instruction.ref = local_name(name), name
            self._values[name] = instruction
        return instruction

    def _debug_record(self, op: Op) -> Instruction:
        line = self._line
        line.skip("(")
        record = Instruction(op, VOID, [self._typed()])
        record.debug_text = "".join(line.tokens[line.at :])
        line.at = line.tokens.index(END)
        return record

    def _instruction(self, op: Op) -> Instruction:
        line = self._line
        if op.is_debug:
            return self._debug_record(op)
        if op is Op.BR:
            condition = [] if line.peek() == "label" else [self._typed()]
            line.accept(",")
            targets = [self._label()]
            if self._more():
                targets.append(self._label())
            return Instruction(op, VOID, condition, blocks=targets)
        if op is Op.UNREACHABLE or (op is Op.RET and line.accept("void")):
            return Instruction(op, VOID)
        if op is Op.FENCE:
            return Instruction(op, VOID, ordering=self._orderings())
        flags = tuple(line.words_before_type())
        if op.is_binary or op.is_comparison:
            left = self._typed()
            line.skip(",")
            operands = [left, self._value(left.type)]
            if op.is_binary:
                return Instruction(op, left.type, operands, flags=flags)
            predicate = _PREDICATES[op, flags[-1]]  # the last word before the type
            return Instruction(op, left.type.with_scalar(I1), operands, flags=flags[:-1], predicate=predicate)
        if op.is_cast:
            operand = self._typed()
            line.skip("to")
            return Instruction(op, line.type(), [operand], flags=flags)
        if op is Op.CALL:
            return self._call(flags)
        if op in (Op.LOAD, Op.ALLOCA, Op.GETELEMENTPTR):
            type = line.type()
            operands = self._operands() if self._more() else []
            if op is Op.LOAD:
                return Instruction(op, type, operands, flags=flags, ordering=self._orderings())
            pointer = types.PTR if op is Op.ALLOCA else operands[0].type
            return Instruction(op, pointer, operands, flags=flags, element=type)
        if op is Op.PHI:
            return self._phi(flags)
        if op is Op.SWITCH:
            return self._switch()
        return self._from_operands(op, flags)

    def _from_operands(self, op: Op, flags: tuple[str, ...]) -> Instruction:
        """The instructions whose type follows from their list of typed operands."""
        operands = self._operands()
        new = Instruction(op, operands[0].type, operands, flags=flags)
        if op in (Op.STORE, Op.RET):
            new.type, new.ordering = VOID, self._orderings()
        elif op is Op.SELECT:
            new.type = new.if_true.type
        elif op is Op.EXTRACTELEMENT:
            new.type = new.type.element
        elif op is Op.SHUFFLEVECTOR:
            mask = new.operands.pop()
            assert isinstance(mask, Constant)
            lanes = map(mask.lane, range(mask.type.count))
            new.indices = tuple(lane.value if isinstance(lane, Int) else POISON_LANE for lane in lanes)
            new.type = types.vector(new.type.element, mask.type.count)
        elif op in (Op.EXTRACTVALUE, Op.INSERTVALUE):
            new.indices = (int(self._line.take()),)
            while self._more():
                new.indices += (int(self._line.take()),)
            if op is Op.EXTRACTVALUE:
                new.type = reduce(self._module.member_type, new.indices, new.type)
        elif op is Op.ATOMICRMW:
            *flags_before, update = flags
            if update not in _UPDATES:
                raise unsupported(f"the atomic operation `{update}`")
            new.type, new.flags = new.stored_value.type, tuple(flags_before)
            new.update, new.ordering = _UPDATES[update], self._orderings()
        elif op is Op.CMPXCHG:
            new.type, new.ordering = types.struct([new.stored_value.type, I1]), self._orderings()
        elif op not in (Op.FNEG, Op.FREEZE, Op.INSERTELEMENT):
            raise unsupported(f"the `{op}` instruction")
        return new

    def _orderings(self) -> str:
        words = []
        while self._line.peek() not in (",", END):
            words.append(self._line.word())
        return " ".join(words)

    def _call(self, flags: tuple[str, ...]) -> Instruction:
        line = self._line
        call = Instruction(Op.CALL, line.type(), flags=flags)
        if line.peek() == "(":
            call.signature = line.bracketed()
        callee = self._value(types.PTR)
        line.skip("(")
        attributes = {}
        while not line.accept(")"):
            type = line.type()
            if type.kind == "metadata":
                raise unsupported(f"a metadata argument to {callee.ref}")
            if words := line.words_before_value():
                attributes[len(call.operands)] = Attributes(*words)
            call.operands.append(self._value(type))
            line.accept(",")
        call.operands.append(callee)
        call.argument_attributes = attributes
        spellings = []
        while line.peek() not in (",", END):
            if line.peek() == "[":
                raise unsupported("an operand bundle")
            spellings += self._module.spelt_out(line.word())
        call.function_attributes = Attributes(*spellings)
        return call

    def _phi(self, flags: tuple[str, ...]) -> Instruction:
        line = self._line
        phi = Instruction(Op.PHI, line.type(), flags=flags)
        while line.accept("["):
            phi.operands.append(self._value(phi.type))
            line.skip(",")
            phi.blocks.append(self._label())
            line.skip("]")
            self._more()
        return phi

    def _switch(self) -> Instruction:
        line = self._line
        switch = Instruction(Op.SWITCH, VOID)
        while not line.accept("]"):
            switch.operands.append(self._typed())
            line.skip(",")
            switch.blocks.append(self._label())
            line.accept("[")
        return switch
