"""Finds the definition that fits a prototype.

A definition lists its parameters as words, with `|` between alternatives and `?` after an optional one:

    T       any number or vector; the same wherever it appears
    F, I    T, if its elements are floating-point, or integers
    V       T, if it is a vector
    t       T's element
    intN    an int for each lane of T
    signed  an integer of the same size for each lane of T; likewise `unsigned`
    R       the type that ends the function's name, which the definition receives first

Any other word is a type as scripts spell it, and `*` after a word makes it a pointer.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from itertools import zip_longest
from typing import Any, NamedTuple, TypeVar

from rsbuild.compiler.builtins.expr import FLOATS, INTEGERS, SIGNED
from rsbuild.model.mangling import MangledType, Prototype

Formula = TypeVar("Formula", bound=Callable[..., Any])

_MATHS = ("common", "rounding", "geometry", "exponential", "power", "trigonometric", "hyperbolic", "parts", "special")
# Imported in this order until one has the definition, so the most used come first.
FAMILIES = {
    "renderscript": (
        "allocation", "conversion", *_MATHS, "atomic", "context", "debug", "objects", "matrix", "quaternion",
        "sampler",
    ),
    "opencl": (
        "opencl_maths", "conversion", *_MATHS, "opencl_memory", "opencl_integer", "opencl_relational",
        "opencl_conversion",
    ),
}  # fmt: skip
_ROUGH_PREFIXES = ("native", "half", "fast")
_LANES = {"": 1, "2": 2, "3": 3, "4": 4, "8": 8, "16": 16}
_NUMBERS = {f"{name}{suffix}": MangledType(name, n) for name in FLOATS | INTEGERS for suffix, n in _LANES.items()}


class Definition(NamedTuple):
    formula: Callable[..., Any]
    parameters: list[str]
    rough: bool
    keep_half: bool


class Match(NamedTuple):
    definition: Definition
    named_type: MangledType | None  # R
    rough: bool  # called by a native_, half_ or fast_ name


_DEFINITIONS: defaultdict[tuple[str, str], list[Definition]] = defaultdict(list)  # by family and name


def builtin(
    names: str, parameters: str = "", *, rough: bool = False, keep_half: bool = False
) -> Callable[[Formula], Formula]:
    """Registers a definition under each of `names`, where a final `_R` stands for any type's name.

    With `rough` it also answers to the native_, half_ and fast_ forms, at their lower precision. Where F is half,
    it computes in float unless `keep_half` is set. If it has no parameters, it receives the `Body`.
    """

    def register(formula: Formula) -> Formula:
        family = formula.__module__.rpartition(".")[2]
        for name in names.split():
            _DEFINITIONS[family, name].append(Definition(formula, parameters.split(), rough, keep_half))
        return formula

    return register


@cache  # scripts call the same few
def find(prototype: Prototype, language: str) -> Match | None:
    readings = list(_readings(prototype.name))
    for family in FAMILIES[language]:
        import_module(f"rsbuild.compiler.builtins.families.{family}")
        for name, named_type, rough in readings:
            for definition in _DEFINITIONS.get((family, name), ()):
                answers_to_name = definition.rough or not rough
                if answers_to_name and _fits(definition.parameters, prototype.parameters, named_type):
                    return Match(definition, named_type, rough)
    return None


def _readings(name: str) -> Iterator[tuple[str, MangledType | None, bool]]:
    yield name, None, False
    stem, _, suffix = name.rpartition("_")
    if suffix in _NUMBERS:
        yield f"{stem}_R", _NUMBERS[suffix], False
    if stem in _ROUGH_PREFIXES:
        yield suffix, None, True


def _fits(pattern: list[str], parameters: tuple[MangledType, ...], named_type: MangledType | None) -> bool:
    given = [type.plain for type in parameters]
    numbers = [_NUMBERS[name] for type in given if (name := type.rstrip("*")) in _NUMBERS]
    meanings = {"R": named_type.plain} if named_type else {}
    if generic := max(numbers, key=lambda type: type.lanes, default=None):  # the first of the widest
        meanings |= {"T": generic.plain, "F" if generic.name in FLOATS else "I": generic.plain, "t": generic.name}
        meanings |= {"intN": MangledType("int", generic.lanes).plain, "V": generic.plain if generic.lanes > 1 else ""}
        signed = next(name for name, type in SIGNED.items() if type.bits == (FLOATS | INTEGERS)[generic.name].bits)
        meanings |= {
            "signed": MangledType(signed, generic.lanes).plain,
            "unsigned": MangledType(f"u{signed}", generic.lanes).plain,
        }

    def allows(word: str, type: str) -> bool:
        if not type:
            return word.endswith("?")
        options = (option.partition("*") for option in word.rstrip("?").split("|"))
        return any(meanings.get(name, name) + star == type for name, star, _ in options)

    return all(allows(word, type) for word, type in zip_longest(pattern, given, fillvalue=""))
