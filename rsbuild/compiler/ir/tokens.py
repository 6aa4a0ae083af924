"""Reads types and attributes from one line of LLVM's own printed IR."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.types import Type
from rsbuild.errors import InputError

T = TypeVar("T")

# A quoted name or string, a bare name or number, a comment, or one mark of punctuation.
_TOKEN = re.compile(r' *([%@!c]?"[^"]*"|[%@!#$]?[-\w.$+\\]+|;.*|\S)', re.ASCII)
_SIMPLE_TYPES = {t.text: t for t in (types.VOID, types.HALF, types.FLOAT, types.DOUBLE)}
_SIMPLE_TYPES |= {word: types.keyword(word) for word in ("label", "metadata", "opaque")}
_SIMPLE_TYPES |= {f"i{bits}": types.integer(bits) for bits in (1, 8, 16, 32, 64)}
END = ""


def unsupported(what: str) -> InputError:
    return InputError(f"the bitcode uses {what}, which is no part of RenderScript or OpenCL C")


def _is_integer_type(token: str) -> bool:
    return token.startswith("i") and token[1:].isdigit()


class Tokens:
    __slots__ = ("at", "tokens")

    def __init__(self, line: str) -> None:
        self.tokens: list[str] = _TOKEN.findall(line)
        if self.tokens and self.tokens[-1].startswith(";"):
            self.tokens.pop()
        self.tokens += (END, END)  # so that `peek(1)` is always safe
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead]

    def take(self) -> str:
        self.at += 1
        return self.tokens[self.at - 1]

    def accept(self, token: str) -> bool:
        found = self.tokens[self.at] == token
        if found:
            self.at += 1
        return found

    def skip(self, *expected: str) -> None:
        """Passes over tokens that LLVM always prints here."""
        for token in expected:
            assert self.tokens[self.at] == token, (token, self.tokens)
            self.at += 1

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
            return f"{text}={self.take()}" if text.startswith('"') else f"{text}({self.take()})"
        return text + self.bracketed() if self.peek() == "(" else text

    def bracketed(self) -> str:
        """All from an opening round bracket to its partner."""
        start, depth = self.at, 0
        while True:
            token = self.take()
            depth += (token == "(") - (token == ")")
            if not depth:
                return f"({' '.join(self.tokens[start + 1 : self.at - 1])})".replace(" :", ":")

    def words_before_type(self) -> list[str]:
        words = []
        while not self._at_type():
            words.append(self.word())
        return words

    def _at_type(self) -> bool:
        token = self.peek()
        if token in _SIMPLE_TYPES or token in ("ptr", "target") or token[:1] in "%<[{":
            return True
        if token in ("x86_fp80", "fp128", "ppc_fp128", "bfloat", "token", "x86_amx"):
            raise unsupported(f"the type {token}")
        return _is_integer_type(token)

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
            self.skip("x")
            element = self.type()
            self.skip(">" if token == "<" else "]")
            return types.vector(element, count) if token == "<" else types.array(element, count)
        if token.startswith("%"):
            return types.named(token)
        if _is_integer_type(token):
            return types.integer(int(token[1:]))
        if token == "target":
            return types.keyword(token + self.bracketed())
        raise unsupported(f"the type {token}")

    def address_space(self) -> Type:
        """The pointer type that an optional `addrspace(N)` selects."""
        if not self.accept("addrspace"):
            return types.PTR
        self.skip("(")
        space = int(self.take())
        self.skip(")")
        return types.pointer(space)
