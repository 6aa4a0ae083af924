"""Writes the Java for the value that a variable starts with, which its getter gives until its setter is called."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator, Sequence
from itertools import count

from rsbuild.bindings.java.script_types import LANES, NUMBERS, is_handle, java_type, matrix_side
from rsbuild.bindings.java.source_text import Lines, block, identifier
from rsbuild.model.script import DataType

_NUMBERS_TO_A_LINE = 12
_PARSERS = {"byte": "Byte.parseByte", "short": "Short.parseShort", "int": "Integer.parseInt", "long": "Long.parseLong"}
_PARSERS |= {"float": "Float.parseFloat", "double": "Double.parseDouble", "boolean": "Boolean.parseBoolean"}
_LITERALS = {"byte": "(byte) {}", "short": "(short) {}", "long": "{}L", "float": "{}f"}
_LINES_TO_A_STRING = 200  # so that each stays under javac's limit of 65,535 bytes


def is_simple(type: DataType) -> bool:
    return type.scalar in NUMBERS and not type.count


def literal(type: DataType, numbers: Sequence[float]) -> str:
    """Of a number or a vector."""
    lanes = [_literal(type.scalar, number) for number in numbers]
    return lanes[0] if type.lanes == 1 else f"new {java_type(type)}({', '.join(lanes)})"


def built_value(type: DataType, numbers: Sequence[float]) -> Lines:
    """The body of a method that returns an array, a matrix or a struct.

    The numbers are kept as text, since as code a table of a few thousand would pass the limit on a method's size.
    """
    words = [_text(scalar, number) for scalar, number in zip(_scalars(type), numbers, strict=True)]
    rows = [" ".join(words[n : n + _NUMBERS_TO_A_LINE]) + " " for n in range(0, len(words), _NUMBERS_TO_A_LINE)]
    lines = ["StringBuilder $text = new StringBuilder();"]
    for start in range(0, len(rows), _LINES_TO_A_STRING):
        lines += ['$text.append(""', *(f'    + "{row}"' for row in rows[start : start + _LINES_TO_A_STRING]), ");"]
    lines.append("java.util.StringTokenizer $numbers = new java.util.StringTokenizer($text.toString());")
    return [*lines, f"{java_type(type)} $value;", *_fill("$value", type, depth=0), "return $value;"]


def _fill(target: str, type: DataType, depth: int) -> Lines:
    index = f"$n{depth}"
    if type.count:
        item = type.item
        loop = block(
            f"for (int {index} = 0; {index} < {type.count}; {index}++)", _fill(f"{target}[{index}]", item, depth + 1)
        )
        return [f"{target} = new {java_type(item)}[{type.count}];", *loop]
    if is_handle(type):
        return []
    if type.scalar in NUMBERS and type.lanes == 1:
        return [f"{target} = {_next(type.scalar)};"]
    lines = [f"{target} = new {java_type(type)}();"]
    if side := matrix_side(type):
        loop_head = f"for (int {index} = 0; {index} < {side * side}; {index}++)"
        return [*lines, f"{loop_head} {target}.getArray()[{index}] = {_next('f32')};"]
    if type.scalar in NUMBERS:
        return lines + [f"{target}.{lane} = {_next(type.scalar)};" for lane in LANES[: type.lanes]]
    return lines + [line for f in type.fields for line in _fill(f"{target}.{identifier(f.name)}", f.type, depth)]


def _next(scalar: str) -> str:
    return f"{_PARSERS[NUMBERS[scalar].java]}($numbers.nextToken())"


def _scalars(type: DataType) -> Iterator[str]:
    """The type of each of a value's numbers, in order."""
    for _ in range(type.count or 1):
        yield from [type.scalar] * type.lanes if type.scalar in NUMBERS else ["f32"] * matrix_side(type) ** 2
        for field in type.fields:
            yield from _scalars(field.type)


def _text(scalar: str, number: float) -> str:
    """As Java parses it."""
    match scalar:
        case "bool":
            return "true" if number else "false"
        case "f16":
            return str(struct.unpack("h", struct.pack("e", number))[0])
        case "u64":
            return str(struct.unpack("q", struct.pack("Q", number))[0])
        case "f32" | "f64" if not math.isfinite(number):
            return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
        case "f32":
            return _shortest_float(number)
    return repr(number)


def _shortest_float(number: float) -> str:
    """The fewest digits that give this 32-bit float back: 0.1, where Python would write 0.10000000149011612."""
    rounded = (repr(float(f"{number:.{digits}g}")) for digits in count(1))
    return next(text for text in rounded if _as_float(text) == number)


def _as_float(text: str) -> float:
    try:
        return float(struct.unpack("f", struct.pack("f", float(text)))[0])
    except OverflowError:  # the largest floats round up when they lose digits
        return math.inf


def _literal(scalar: str, number: float) -> str:
    java, text = NUMBERS[scalar].java, _text(scalar, number)
    if not math.isfinite(number) and java in ("float", "double"):
        name = {"NaN": "NaN", "Infinity": "POSITIVE_INFINITY", "-Infinity": "NEGATIVE_INFINITY"}[text]
        return f"{java.capitalize()}.{name}"
    return _LITERALS.get(java, "{}").format(text)
