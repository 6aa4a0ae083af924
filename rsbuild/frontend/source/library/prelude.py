"""Writes the declarations that precede a script: of the names that it mentions, and of all that those need."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Set
from functools import cache

from rsbuild.compiler.builtins.signatures import Overload, is_function, overloads
from rsbuild.frontend.source.library.types import GRAPHICS_HANDLES, c_spelling, definitions, positions
from rsbuild.model.mangling import MangledType, Prototype, mangle

_WORD = re.compile(r"\w+")
_ALWAYS = ("uchar", "ushort", "uint", "ulong", "uint32_t", "size_t", "rs_allocation")  # generated code uses these

# A script can have a value of these types only if it spells one of the words that follow, as a type or at the end of a
# builtin's name. (Comparing vectors of doubles gives longs, and comparing halves gives shorts.) Otherwise no call can
# choose an overload that takes one, so leaving those out changes no meaning, and saves clang half of its work.
_ARISES_FROM = {
    **dict.fromkeys(("half", "half2", "half3", "half4"), ("half",)),
    **{f"double{lanes}": ("double",) for lanes in "234"},
    **{f"{sign}long{lanes}": ("long", "double") for sign in ("", "u") for lanes in "234"},
    **{f"{sign}short{lanes}": ("short", "half") for sign in ("", "u") for lanes in "234"},
}
_RARE_WORD = re.compile(r"(?:^|_)u?(half|double|long|short)[234]?$", re.MULTILINE)
_MAKES_ANY_TYPE = ("ext_vector_type", "__ext_vector_type__", "vector_size", "__vector_size__", "__fp16")

# Reference counting keeps a handle's `p` from becoming a plain pointer, but scripts print it.
_PRINT_POINTER = Prototype(
    "rsDebug", tuple(MangledType("", pointee=MangledType(name, qualifiers=("const",))) for name in ("char", "void"))
)


def declarations(names: Set[str], api: int, bits: int) -> str:
    """Plain C that needs no preprocessing."""
    absent = _absent_types(names)
    lines, needed = [], set(_ALWAYS)
    for name in sorted(filter(is_function, names)):
        text, types = _function(name, api, bits, absent)
        lines.append(text)
        needed |= types
    if "rsDebug" in names and "p" in names:
        lines.append(_declaration("rsDebug", "void", ("const char*", "id"), mangle(_PRINT_POINTER)))
    known = definitions(bits)
    needed |= {name for name in names if name in positions() and known[positions()[name]].first_level <= api}
    wanted = {position for name in needed for position in _closure(name)}
    return "".join([*(f"{known[position].text}\n" for position in sorted(wanted)), *lines])


def _absent_types(names: Set[str]) -> frozenset[str]:
    """The types of which the script can have no value."""
    unnamed_handles = GRAPHICS_HANDLES - names
    if not names.isdisjoint(_MAKES_ANY_TYPE):
        return unnamed_handles
    spelt = set(_RARE_WORD.findall("\n".join(names)))
    return unnamed_handles | {type for type, sources in _ARISES_FROM.items() if spelt.isdisjoint(sources)}


@cache
def _function(name: str, api: int, bits: int, absent: frozenset[str]) -> tuple[str, frozenset[str]]:
    """The declarations of its overloads, and the names of the types in them."""
    chosen = [each for each in overloads(name) if api in each.levels and absent.isdisjoint(_words(each.parameters))]
    types = frozenset(word for each in chosen for word in _words((each.result, *each.parameters)))
    return "".join(_overload(each, bits) for each in chosen), types.intersection(positions())


def _words(types: Iterable[str]) -> Iterator[str]:
    return (word for type in types for word in _WORD.findall(type))


def _overload(overload: Overload, bits: int) -> str:
    return _declaration(overload.name, overload.result, overload.parameters, overload.symbol(bits), overload.is_const)


def _declaration(name: str, result: str, parameters: Iterable[str], symbol: str, is_const: bool = False) -> str:
    """The label keeps the symbol that llvm-rs-cc would use, although `long` is spelt `long long` here."""
    attributes = "overloadable, const" if is_const else "overloadable"
    spelt = ", ".join(map(c_spelling, parameters)) or "void"
    return f'__attribute__(({attributes})) {c_spelling(result)} {name}({spelt}) __asm__("{symbol}");\n'


@cache
def _closure(name: str) -> frozenset[int]:
    """The positions of a type's definition and of all that it builds on, in either word size."""
    position = positions()[name]
    texts = (definitions(bits)[position].text for bits in (32, 64))
    used = (word for word in _words(texts) if positions().get(word, position) < position)
    return frozenset([position]).union(*map(_closure, used))
