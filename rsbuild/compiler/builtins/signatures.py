"""Reads `signatures.txt`, the table of RenderScript's functions. A row is expanded when one of its names is used."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from rsbuild.model.mangling import MangledType, Prototype, mangle

API_LEVELS = range(11, 25)
# The typedefs that differ between word sizes.
WORD_SIZED: Mapping[str, Mapping[int, str]] = {
    "size_t": {32: "uint", 64: "ulong"},
    "ssize_t": {32: "int", 64: "long"},
    "rs_time_t": {32: "int", 64: "long"},
}
UNMANGLED = ("rsUnpackColor8888",)  # its symbol is its name

# A mangled name has the type behind a typedef.
_BEHIND_TYPEDEFS = {"rs_script_call_t": "rs_script_call", "rs_kernel_context": "const rs_kernel_context_t*"}
_RUNTIME_BITS = {"runtime": (32, 64), "runtime32": (32,)}
_VARIABLE = re.compile(r"{(\w+)}")
_ROW = re.compile(r"(?P<first>\d+)-(?P<last>\d*) +(?P<mark>\S+) +(?P<result>.+?) \((?P<parameters>.*)\): (?P<names>.+)")
_NUMBER = re.compile(r"([a-z]+)([234]?)")

_Choice = Mapping[str, tuple[str, int]]  # a value for each of some variables, with the first level that has it


class Overload(NamedTuple):
    """Its types are spelt as a script would."""

    name: str
    result: str
    parameters: tuple[str, ...]
    levels: range
    mark: str

    @property
    def is_const(self) -> bool:
        return self.mark == "const"

    def prototype(self, bits: int) -> Prototype:
        return Prototype(self.name, tuple(_type(parameter, bits) for parameter in self.parameters))

    def symbol(self, bits: int) -> str:
        """The name that llvm-rs-cc gives it, by which the back end and libRSSupport.so know it."""
        return self.name if self.name in UNMANGLED else mangle(self.prototype(bits))


class _Table(NamedTuple):
    variables: dict[str, list[tuple[str, int]]]
    rows: dict[str, list[tuple[re.Match[str], _Choice]]]  # by name, with the values that the name itself settles

    def choices(self, text: str, settled: _Choice) -> Iterator[_Choice]:
        """Each way to give values to the variables in `text`."""
        free = [variable for variable in dict.fromkeys(_VARIABLE.findall(text)) if variable not in settled]
        for values in product(*(self.variables[variable] for variable in free)):
            yield {**settled, **dict(zip(free, values, strict=True))}


def function_names() -> frozenset[str]:
    return frozenset(_table().rows)


def is_function(name: str) -> bool:
    return name in _table().rows


@cache
def overloads(name: str) -> tuple[Overload, ...]:
    """At all levels."""
    found = []
    for row, settled in _table().rows[name]:
        last = int(row["last"] or API_LEVELS[-1])
        for choice in _table().choices(row["result"] + row["parameters"], settled):
            first = max([int(row["first"]), *(level for _, level in choice.values())])
            parameters = _filled(row["parameters"], choice).replace(", ", ",")
            spelt = tuple(parameters.split(",")) if parameters else ()
            found.append(Overload(name, _filled(row["result"], choice), spelt, range(first, last + 1), row["mark"]))
    return tuple(found)


def runtime_symbols(bits: int) -> set[str]:
    """Of the functions that libRSSupport.so provides to code of a word size."""
    names = (name for name, rows in _table().rows.items() if any(row["mark"] in _RUNTIME_BITS for row, _ in rows))
    return {each.symbol(bits) for name in names for each in overloads(name) if bits in _RUNTIME_BITS.get(each.mark, ())}


@cache
def _table() -> _Table:
    text = Path(__file__).with_name("signatures.txt").read_text(encoding="utf-8")
    lines = [line for line in re.sub(r"\n +", " ", text).splitlines() if line and not line.startswith("#")]
    table = _Table({}, defaultdict(list))
    for line in lines:
        if row := _ROW.fullmatch(line):
            for name in row["names"].split():
                for choice in table.choices(name, {}):
                    table.rows[_filled(name, choice)].append((row, choice))
        else:
            variable, values = line.split(" = ")
            table.variables[variable] = list(map(_value, values.split()))
    return table._replace(rows=dict(table.rows))


def _value(word: str) -> tuple[str, int]:
    """`_` is the empty value."""
    value, _, level = word.partition(":")
    return "" if value == "_" else value, int(level or API_LEVELS[0])


def _filled(text: str, choice: _Choice) -> str:
    return text.format_map({variable: value for variable, (value, _) in choice.items()})


@cache
def _type(spelling: str, bits: int) -> MangledType:
    if spelling.endswith("*"):
        *qualifiers, pointee = spelling.removesuffix("*").split()
        return MangledType("", pointee=_type(pointee, bits)._replace(qualifiers=tuple(qualifiers)))
    if spelling in WORD_SIZED:
        return MangledType(WORD_SIZED[spelling][bits])
    if spelling in _BEHIND_TYPEDEFS:
        return _type(_BEHIND_TYPEDEFS[spelling], bits)
    number = _NUMBER.fullmatch(spelling)
    return MangledType(number[1], int(number[2] or 1)) if number else MangledType(spelling)
