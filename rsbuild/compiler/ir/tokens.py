"""Reads types, constants and attributes from one line of LLVM's own printed IR."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import CASTS
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import FALSE, TRUE, Aggregate, Constant, Expression, Int, Symbol, unspell
from rsbuild.errors import InputError

T = TypeVar("T")

_TOKEN = re.compile(r'[%@!c]?"[^"]*"|[%@!#$]?[-\w.$+\\]+|;.*|\S')
_SIMPLE_TYPES = {t.text: t for t in (types.VOID, types.HALF, types.FLOAT, types.DOUBLE)}
_SIMPLE_TYPES |= {word: types.keyword(word) for word in ("label", "metadata", "opaque")}
_SIMPLE_TYPES |= {f"i{bits}": types.integer(bits) for bits in (1, 8, 16, 32, 64)}
_CLOSERS = {"[": "]", "{": "}", "<": ">"}
_EXPRESSIONS = CASTS | {"getelementptr", "add", "sub", "xor"}
_CONSTANT_WORDS = _EXPRESSIONS | {"true", "false", "null", "undef", "poison", "zeroinitializer", "splat", "asm"}
END = ""


def unsupported(what: str) -> InputError:
    return InputError(f"the bitcode uses {what}, which is no part of RenderScript or OpenCL C")


class Tokens:
    __slots__ = ("at", "tokens")

    def __init__(self, line: str) -> None:
        self.tokens: list[str] = _TOKEN.findall(line)
        if self.tokens and self.tokens[-1][0] == ";":
            self.tokens.pop()
        self.tokens += (END, END)
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead]

    def take(self) -> str:
        self.at += 1
        return self.tokens[self.at - 1]

    def accept(self, token: str) -> bool:
        found = self.tokens[self.at] == token
        self.at += found
        return found

    def separated(self, read: Callable[[], T], closer: str) -> list[T]:
        items = []
        while not self.accept(closer):
            items.append(read())
            self.accept(",")
        return items

    def word(self) -> str:
        """A keyword or attribute with whatever belongs to it: `nsw`, `align 4`, `memory(none)`, `"a"="b"`."""
        text = self.take()
        if text in ("align", "section", "cc", "gc"):
            return f"{text} {self.take()}"
        if self.accept("="):
            return f"{text}={self.take()}" if text[0] == '"' else f"{text}({self.take()})"
        if self.peek() == "(":
            start, depth = self.at, 0
            while depth := depth + {"(": 1, ")": -1}.get(self.take(), 0):
                pass
            text += f"({' '.join(self.tokens[start + 1 : self.at - 1])})".replace(" :", ":")
        return text

    def words_before_type(self) -> list[str]:
        words = []
        while not self._at_type():
            words.append(self.word())
        return words

    def words_before_value(self) -> list[str]:
        words = []
        while (token := self.peek())[:1].isalpha() and token not in _CONSTANT_WORDS and token[:2] != 'c"':
            words.append(self.word())
        return words

    def _at_type(self) -> bool:
        token = self.peek()
        if token in _SIMPLE_TYPES or token in ("ptr", "target") or token[:1] in "%<[{":
            return True
        if token in ("x86_fp80", "fp128", "ppc_fp128", "bfloat", "token", "x86_amx"):
            raise unsupported(f"the type {token}")
        return token[0] == "i" and token[1:].isdigit()

    def type(self) -> Type:
        token = self.take()
        if token in _SIMPLE_TYPES:
            return _SIMPLE_TYPES[token]
        if token == "ptr":
            return self.address_space()
        if token == "{" or (token == "<" and self.accept("{")):
            members = self.separated(self.type, "}")
            return types.struct(members, packed=token == "<" and self.accept(">"))
        if token in ("<", "[") and self.peek().isdigit():
            count = int(self.take())
            self.at += 1
            element = self.type()
            self.at += 1
            return types.vector(element, count) if token == "<" else types.array(element, count)
        if token[:1] == "%":
            return types.named(token)
        if token[:1] == "i" and token[1:].isdigit():
            return types.integer(int(token[1:]))
        if token == "target":
            self.at -= 1
            return types.keyword(self.word())
        raise unsupported(f"the type {token}")

    def address_space(self) -> Type:
        """The pointer type that an optional `addrspace(N)` selects."""
        if not self.accept("addrspace"):
            return types.PTR
        self.at += 3
        return types.pointer(int(self.peek(-2)))

    def typed_constant(self) -> Constant:
        return self.constant(self.type())

    def constant(self, type: Type) -> Constant:
        token = self.take()
        if token[0] == "@":
            return Symbol(unspell(token[1:]), type)
        if type.kind == "int" and token[0] in "-0123456789":
            return Int(type, int(token))
        if token in ("true", "false"):
            return TRUE if token == "true" else FALSE
        if token == "splat":
            self.at += 1
            return Aggregate(type, self.separated(self.typed_constant, ")") * type.count)
        if token in _CLOSERS:
            packed = token == "<" and self.accept("{")
            elements = self.separated(self.typed_constant, "}" if packed else _CLOSERS[token])
            self.at += packed
            return Aggregate(type, elements, packed)
        if token in _EXPRESSIONS:
            return self._expression(token, type)
        if token == "asm":
            raise unsupported("inline assembly")
        if self.peek() == "(" or self.peek()[:1] == "@":
            raise unsupported(f"a `{token}` constant")
        return Constant(type, token)

    def _expression(self, op: str, type: Type) -> Expression:
        while not self.accept("("):
            self.at += 1
        if op in CASTS:
            operand = self.typed_constant()
            self.at += 1
            self.separated(self.type, ")")
            return Expression(op, type, [operand])
        element = self.type() if op == "getelementptr" else None
        self.accept(",")
        return Expression(op, type, self.separated(self.typed_constant, ")"), element)
