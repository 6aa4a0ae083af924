"""Reads the instructions of one function."""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import BINARY_OPS, CASTS, Block, Function, Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.tokens import END, Tokens, unsupported
from rsbuild.compiler.ir.types import I1, VOID, Type
from rsbuild.compiler.ir.values import Constant, Int, Value, unspell


def local_name(token: str) -> str:
    """The name in `%name`; nothing for a number."""
    return "" if token[1:].isdigit() else unspell(token[1:])


class BodyReader:
    def __init__(self, module: Module, function: Function) -> None:
        self._module = module
        self._values: dict[str, Value] = {a.ref: a for a in function.arguments}
        self._blocks: dict[str, Block] = {}
        self._forward: dict[Value, str] = {}
        self._entry = f"%{sum(not a.name for a in function.arguments)}"
        self._line = Tokens("")

    def read(self, lines: list[str]) -> list[Block]:
        blocks = [self._block(self._entry)] if lines[0][0] == " " else []
        rest = iter(lines)
        for line in rest:
            if line[0] != " ":
                blocks.append(self._block("%" + Tokens(line).take()))
                continue
            if line.endswith("["):  # a switch, one case a line
                while not (more := next(rest)).startswith("  ]"):
                    line += more
                line += more
            if instruction := self._statement(line):
                blocks[-1].instructions.append(instruction)
        for block in blocks if self._forward else ():
            for instruction in block.instructions:
                for position, operand in enumerate(instruction.operands):
                    if type(operand) is Value:
                        instruction.operands[position] = self._values[self._forward[operand]]
        return blocks

    def _block(self, token: str) -> Block:
        if token not in self._blocks:
            self._blocks[token] = Block(local_name(token))
        return self._blocks[token]

    def _label(self) -> Block:
        self._line.accept("label")
        return self._block(self._line.take())

    def _value(self, type: Type) -> Value:
        token = self._line.peek()
        if token[0] != "%":
            return self._line.constant(type)
        self._line.at += 1
        if token in self._values:
            return self._values[token]
        placeholder = Value()
        placeholder.type, self._forward[placeholder] = type, token
        return placeholder

    def _typed(self) -> Value:
        return self._value(self._line.type())

    def _more(self) -> bool:
        """Takes a comma that another operand follows."""
        line = self._line
        return line.peek() == "," and line.peek(1) != "align" and line.peek(1)[0] != "!" and line.accept(",")

    def _operands(self) -> list[Value]:
        operands = [self._typed()]
        while self._more() and not self._line.peek().isdigit():
            operands.append(self._typed())
        return operands

    def _statement(self, text: str) -> Instruction | None:
        line = self._line = Tokens(text)
        name = ""
        if line.peek(1) == "=":
            name, line.at = line.peek(), 2
        op = line.take()
        if op[0] == "#":
            return self._debug_record(op)
        if "@llvm.experimental.noalias.scope.decl" in line.tokens[:5]:
            return None
        instruction = self._instruction(line.take() if op in ("tail", "notail", "musttail") else op)
        metadata = {}
        while line.accept(","):
            key = line.take()
            if key == "align":
                instruction.align = int(line.take())
            elif key in ("!alias.scope", "!noalias"):  # hints that are void without their declarations
                line.at += 1
            else:
                metadata[key] = line.take()
        instruction.metadata = metadata
        if name:
            instruction.name, instruction.ref = local_name(name), name
            self._values[name] = instruction
        return instruction

    def _debug_record(self, op: str) -> Instruction | None:
        """Keeps the records that tie a variable to one value."""
        line = self._line
        if op not in ("#dbg_value", "#dbg_declare") or line.peek(1)[0] == "!":
            return None
        line.at += 1
        operand = self._typed()
        return Instruction(op, VOID, [operand], suffix="".join(line.tokens[line.at :]))

    def _instruction(self, op: str) -> Instruction:
        line = self._line
        if op == "br":
            condition = [] if line.peek() == "label" else [self._typed()]
            line.accept(",")
            targets = [self._label()]
            if self._more():
                targets.append(self._label())
            return Instruction(op, VOID, condition, blocks=targets)
        if op == "unreachable" or (op == "ret" and line.accept("void")):
            return Instruction(op, VOID)
        if op == "fence":
            return Instruction(op, VOID, suffix=self._orderings())
        flags = tuple(line.words_before_type())
        if op in BINARY_OPS or op in ("icmp", "fcmp"):
            left = self._typed()
            line.at += 1
            operands = [left, self._value(left.type)]
            if op in BINARY_OPS:
                return Instruction(op, left.type, operands, flags=flags)
            return Instruction(op, left.type.with_scalar(I1), operands, flags=flags[:-1], predicate=flags[-1])
        if op in CASTS:
            operand = self._typed()
            line.at += 1
            return Instruction(op, line.type(), [operand], flags=flags)
        if op == "call":
            return self._call(flags)
        if op in ("load", "alloca", "getelementptr"):
            type = line.type()
            operands = self._operands() if self._more() else []
            if op == "load":
                return Instruction(op, type, operands, flags=flags, suffix=self._orderings())
            return Instruction(
                op, types.PTR if op == "alloca" else operands[0].type, operands, flags=flags, element=type
            )
        if op == "phi":
            return self._phi(flags)
        if op == "switch":
            return self._switch()
        return self._from_operands(op, flags)

    def _from_operands(self, op: str, flags: tuple[str, ...]) -> Instruction:
        """The instructions whose type follows from their list of typed operands."""
        operands = self._operands()
        new = Instruction(op, operands[0].type, operands, flags=flags)
        if op in ("store", "ret"):
            new.type, new.suffix = VOID, self._orderings()
        elif op == "select":
            new.type = operands[1].type
        elif op == "extractelement":
            new.type = new.type.element
        elif op == "shufflevector":
            mask = new.operands.pop()
            assert isinstance(mask, Constant)
            new.indices = tuple(e.value if isinstance(e := mask.lane(i), Int) else -1 for i in range(mask.type.count))
            new.type = types.vector(new.type.element, mask.type.count)
        elif op in ("extractvalue", "insertvalue"):
            new.indices = (int(self._line.take()),)
            while self._more():
                new.indices += (int(self._line.take()),)
            for index in new.indices if op == "extractvalue" else ():
                body = self._module.structs.get(new.type, new.type)
                new.type = body.members[index if body.kind == "struct" else 0]
        elif op == "atomicrmw":
            new.type, new.flags, new.predicate, new.suffix = operands[1].type, flags[:-1], flags[-1], self._orderings()
        elif op == "cmpxchg":
            new.type, new.suffix = types.struct([operands[1].type, I1]), self._orderings()
        elif op not in ("fneg", "freeze", "insertelement"):
            raise unsupported(f"the `{op}` instruction")
        return new

    def _orderings(self) -> str:
        words = []
        while self._line.peek() not in (",", END):
            words.append(self._line.word())
        return " ".join(words)

    def _call(self, flags: tuple[str, ...]) -> Instruction:
        line = self._line
        call = Instruction("call", line.type(), flags=flags)
        if line.peek() == "(":
            line.at -= 1
            line.tokens[line.at] = " "
            call.predicate = line.word().strip()
        callee = self._value(types.PTR)
        line.at += 1
        attributes = {}
        while not line.accept(")"):
            type = line.type()
            if type.kind == "metadata":
                raise unsupported(f"a metadata argument to {callee.ref}")
            if words := line.words_before_value():
                attributes[len(call.operands)] = words
            call.operands.append(self._value(type))
            line.accept(",")
        call.operands.append(callee)
        call.attributes = attributes
        while line.peek() not in (",", END):
            if line.peek() == "[":
                raise unsupported("an operand bundle")
            word = line.word()
            call.suffix = " ".join([call.suffix, *self._module.attribute_groups.get(word, [word])]).strip()
        return call

    def _phi(self, flags: tuple[str, ...]) -> Instruction:
        line = self._line
        phi = Instruction("phi", line.type(), flags=flags)
        while line.accept("["):
            phi.operands.append(self._value(phi.type))
            line.at += 1
            phi.blocks.append(self._label())
            line.at += 1
            self._more()
        return phi

    def _switch(self) -> Instruction:
        line = self._line
        switch = Instruction("switch", VOID)
        while not line.accept("]"):
            switch.operands.append(self._typed())
            line.at += 1
            switch.blocks.append(self._label())
            line.accept("[")
        return switch
