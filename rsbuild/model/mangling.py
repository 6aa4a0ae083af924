"""Reads and writes the Itanium names of overloaded C functions, and spells their types as scripts do."""

from __future__ import annotations

import re
import string
from functools import lru_cache
from typing import NamedTuple

from rsbuild.model import demangling

CODES = {
    "void": "v", "bool": "b", "char": "c", "uchar": "h", "short": "s", "ushort": "t", "int": "i", "uint": "j",
    "long": "l", "ulong": "m", "half": "Dh", "float": "f", "double": "d", "...": "z",
}  # fmt: skip
_NAMES = {
    "signed char": "char", "long long": "long", "unsigned long long": "ulong",
    **{f"unsigned {name}": f"u{name}" for name in ("char", "short", "int", "long")},
}  # fmt: skip
_QUALIFIERS = {"volatile": "V", "const": "K"}
_DIGITS = string.digits + string.ascii_uppercase
_SPACES = {"AS0": "private", "AS1": "global", "AS2": "constant", "AS3": "local", "AS4": "generic"}
# What LLVM's demangler prints for C: `vload4(unsigned long, float vector[4] const AS1*)`.
_DECLARATION = re.compile(r"([\w$]+)\((.*)\)")
_ELEMENT = re.compile(rf"({'|'.join(_NAMES)}|[\w$]+|\.\.\.)(?: vector\[([0-9]+)\])?((?:[ *]\w*)*)")


class MangledType(NamedTuple):
    """A number, a vector, a named type or a pointer. `long long` is `long`: both have 64 bits."""

    name: str  # of the element; empty for a pointer
    lanes: int = 1
    pointee: MangledType | None = None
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
    parameters: tuple[MangledType, ...]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"


@lru_cache(maxsize=4096)
def prototype_of(symbol: str) -> Prototype | None:
    """None for a plain C name, and for anything that takes C++ to declare."""
    declaration = _DECLARATION.fullmatch(demangling.demangle(symbol)) if re.match(r"_Z[0-9]", symbol) else None
    if not declaration:
        return None
    spelt = [_ELEMENT.fullmatch(parameter) for parameter in declaration[2].split(", ") if parameter]
    return Prototype(declaration[1], tuple(map(_type, filter(None, spelt)))) if all(spelt) else None


def source_name(symbol: str) -> str:
    """`rsSetObject` for the mangled name of any of its forms. Any other symbol is its own name."""
    prototype = prototype_of(symbol)
    return prototype.name if prototype else symbol


def demangle(symbol: str) -> str:
    """The prototype that a symbol stands for, in C++'s words if ours will not do."""
    return str(prototype_of(symbol) or demangling.demangle(symbol))


def mangle(prototype: Prototype) -> str:
    """The symbol of an overloaded C function. Its types may be `const` or `volatile`, but in no address space."""
    seen: list[MangledType] = []  # a type that has appeared is written as its position in this list

    def code(type: MangledType) -> str:
        if type in seen:
            position = seen.index(type)
            return f"S{_DIGITS[position - 1]}_" if position else "S_"
        if type.qualifiers:
            marks = "".join(mark for word, mark in _QUALIFIERS.items() if word in type.qualifiers)
            text = marks + code(type._replace(qualifiers=()))
        elif type.pointee:
            text = "P" + code(type.pointee)
        elif type.lanes > 1:
            text = f"Dv{type.lanes}_{CODES[type.name]}"
        elif type.name in CODES:
            return CODES[type.name]  # shorter than a reference to it
        else:
            text = f"{len(type.name)}{type.name}"
        seen.append(type)
        return text

    parameters = "".join(map(code, prototype.parameters)) or CODES["void"]
    return f"_Z{len(prototype.name)}{prototype.name}{parameters}"


def _type(spelt: re.Match[str]) -> MangledType:
    name, lanes, rest = spelt.groups()
    levels = [tuple(_SPACES.get(word, word) for word in reversed(words.split())) for words in rest.split("*")]
    type = MangledType(_NAMES.get(name, name), int(lanes or 1), qualifiers=levels[0])
    for qualifiers in levels[1:]:
        type = MangledType("", pointee=type, qualifiers=qualifiers)
    return type
