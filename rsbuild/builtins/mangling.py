"""Reads the Itanium names of overloaded C functions, and spells their types as RenderScript and OpenCL do."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

CODES = {
    "void": "v", "bool": "b", "char": "c", "uchar": "h", "short": "s", "ushort": "t", "int": "i", "uint": "j",
    "long": "l", "ulong": "m", "half": "Dh", "float": "f", "double": "d", "...": "z",
}  # fmt: skip
_SCALARS = {code: name for name, code in CODES.items()} | {"a": "char", "x": "long", "y": "ulong"}
_QUALIFIERS = {"r": "restrict", "V": "volatile", "K": "const"}
_SPACES = {"AS0": "private", "AS1": "global", "AS2": "constant", "AS3": "local", "AS4": "generic"}
_TOKEN = re.compile(r"Dv[0-9]+_|Dh|S[0-9A-Z]*_|[0-9]+|.")
_LONGEST = 256  # bounds the recursion


class CType(NamedTuple):
    """A number, a vector, a named type or a pointer. `long long` is `long`: both have 64 bits."""

    name: str  # of the element; empty for a pointer
    lanes: int = 1
    pointee: CType | None = None
    qualifiers: tuple[str, ...] = ()

    @property
    def plain(self) -> str:
        """The spelling without qualifiers, such as `float4*`."""
        return f"{self.pointee.plain}*" if self.pointee else f"{self.name}{self.lanes if self.lanes > 1 else ''}"

    def __str__(self) -> str:
        if self.pointee:
            return " ".join([f"{self.pointee}*", *self.qualifiers])
        return " ".join([*self.qualifiers, self.plain])


class Prototype(NamedTuple):
    name: str
    parameters: tuple[CType, ...]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"


@lru_cache(maxsize=4096)
def prototype_of(symbol: str) -> Prototype | None:
    """None for a plain C name, and for anything that takes C++ to declare."""
    if not symbol.startswith("_Z") or len(symbol) > _LONGEST:
        return None
    try:
        return _Reader(symbol[2:]).prototype()
    except (ValueError, LookupError):
        return None


def demangle(symbol: str) -> str:
    """The prototype that a symbol stands for, or else the symbol."""
    return str(prototype_of(symbol) or symbol)


class _Reader:
    def __init__(self, text: str) -> None:
        self._rest = text
        self._seen: list[CType] = []  # what S_, S0_, S1_ and so on refer to

    def prototype(self) -> Prototype:
        name = self._identifier(self._token())
        parameters = [self._type()]
        while self._rest:
            parameters.append(self._type())
        return Prototype(name, () if parameters == [CType("void")] else tuple(parameters))

    def _take(self, count: int) -> str:
        if not 0 < count <= len(self._rest):
            raise ValueError("the name is cut short")
        taken, self._rest = self._rest[:count], self._rest[count:]
        return taken

    def _token(self) -> str:
        match = _TOKEN.match(self._rest)
        return self._take(match.end() if match else 0)

    def _identifier(self, length: str) -> str:
        return self._take(int(length))

    def _qualifiers(self) -> tuple[str, ...]:
        words = []
        while self._rest[:1] in ("U", *_QUALIFIERS):
            word = _QUALIFIERS.get(self._token()) or self._identifier(self._token())
            words.append(_SPACES.get(word, word))
        return tuple(words)

    def _type(self) -> CType:
        if qualifiers := self._qualifiers():
            type = self._type()._replace(qualifiers=qualifiers)
        elif (token := self._token()) in _SCALARS:
            return CType(_SCALARS[token])
        elif token[0] == "S" and token[-1] == "_":
            return self._seen[int(token[1:-1], 36) + 1 if token[1:-1] else 0]
        elif token == "P":
            type = CType("", pointee=self._type())
        elif token.startswith("Dv"):
            type = CType(_SCALARS[self._token()], int(token[2:-1]))
        else:
            type = CType(self._identifier(token))
        self._seen.append(type)
        return type
