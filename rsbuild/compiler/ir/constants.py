"""Reads constants from one line of LLVM's own printed IR."""

from __future__ import annotations

from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.tokens import Tokens, unsupported
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import FALSE, TRUE, Aggregate, Constant, Expression, Int, Symbol, unspell

_CLOSERS = {"[": "]", "{": "}", "<": ">"}
_EXPRESSIONS = {op.text: op for op in Op if op.is_cast or op in (Op.GETELEMENTPTR, Op.ADD, Op.SUB, Op.XOR)}
_CONSTANT_WORDS = {*_EXPRESSIONS, "true", "false", "null", "undef", "poison", "zeroinitializer", "splat", "asm"}


class ConstantTokens(Tokens):
    __slots__ = ()

    def words_before_value(self) -> list[str]:
        words = []
        while self._at_attribute():
            words.append(self.word())
        return words

    def _at_attribute(self) -> bool:
        token = self.peek()
        is_keyword = token[:1].isalpha() and token not in _CONSTANT_WORDS and not token.startswith('c"')
        return is_keyword or token.startswith('"')

    def typed_constant(self) -> Constant:
        return self.constant(self.type())

    def constant(self, type: Type) -> Constant:
        token = self.take()
        if token.startswith("@"):
            return Symbol(unspell(token[1:]), type)
        if type.kind == "int" and token[0] in "-0123456789":
            return Int(type, int(token))
        if token in ("true", "false"):
            return TRUE if token == "true" else FALSE
        if token == "splat":
            self.skip("(")
            return Aggregate(type, self.separated(self.typed_constant, ")") * type.count)
        if token in _CLOSERS:
            packed = token == "<" and self.accept("{")
            elements = self.separated(self.typed_constant, "}" if packed else _CLOSERS[token])
            if packed:
                self.skip(">")
            return Aggregate(type, elements, packed)
        if token in _EXPRESSIONS:
            return self._expression(_EXPRESSIONS[token], type)
        if token == "asm":
            raise unsupported("inline assembly")
        if self.peek() == "(" or self.peek().startswith("@"):
            raise unsupported(f"a `{token}` constant")
        return Constant(type, token)

    def _expression(self, op: Op, type: Type) -> Expression:
        while not self.accept("("):
            self.take()  # a flag such as `inbounds`, which only promises something
        if op.is_cast:
            operand = self.typed_constant()
            self.skip("to")
            self.separated(self.type, ")")
            return Expression(op, type, [operand])
        element = self.type() if op is Op.GETELEMENTPTR else None
        self.accept(",")
        return Expression(op, type, self.separated(self.typed_constant, ")"), element)
