"""Writes `model.abi` as C: the types in every script's header, and those that only the runtime sees."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import groupby
from pathlib import Path
from string import Template

from rsbuild.model.abi import descriptions, launches, limits, numbers, objects, tables
from rsbuild.model.abi.numbers import AllocationUsage, ElementType, Kind, SamplerValue, Status, YuvFormat
from rsbuild.model.abi.structs import Members, Struct
from rsbuild.model.target import Target

_SHARED_TYPES = Path(__file__).with_name("shared_types.h.in")
_INDENT, _WIDTH = "    ", 120
_CAUSES = {
    Status.NULL: "a pointer that is needed is NULL",
    Status.CELL_SIZE: "cells, or a value, are not of the size that the script has",
    Status.DIMENSIONS: "a buffer is empty, or the buffers of one launch differ in shape",
    Status.STRIDE: "a stride is shorter than a row",
    Status.ALIGNMENT: "see rsbuild_buffer",
    Status.TOO_LARGE: "a buffer spans more than 2 GiB less 64 KiB",
    Status.RANGE: "a launch range is empty or reaches outside the buffers",
    Status.VALUE: "some other argument makes no sense",
    Status.GROUP_SIZE: "see rsbuild_ndrange",
    Status.MEMORY: "out of memory",
    Status.BUSY: "called from one of the library's own callbacks",
    Status.SCRIPT: "the script made a call that RenderScript forbids",
}


@cache
def shared_types() -> str:
    """What every script's header declares, and the runtime includes as rsbuild.h."""
    structs = (struct for struct in vars(descriptions).values() if isinstance(struct, Struct))
    cell_types = (type for type in ElementType if type < ElementType.ELEMENT)
    first_formats = (YuvFormat.NV21, YuvFormat.YV12)  # the others stand under a guard of their own
    return Template(_SHARED_TYPES.read_text(encoding="utf-8")).substitute(
        {struct.name: f"typedef struct {struct.name} {{\n{_body(struct)}}} {struct.name};" for struct in structs},
        statuses=_statuses(),
        types=_enum({f"RSBUILD_{_short_name(type)}": type for type in cell_types}),
        kinds=_enum({f"RSBUILD_PIXEL_{kind.name}": kind for kind in numbers.PIXEL_KINDS}),
        sampler_values=_enum({f"RSBUILD_{v.name}": v for v in SamplerValue if v is not SamplerValue.INVALID}),
        first_yuv_formats=_yuv_formats(first_formats),
        other_yuv_formats=_yuv_formats(format for format in YuvFormat if format not in first_formats),
    )


def runtime_types(target: Target) -> str:
    """What the runtime includes as abi.h. The C compiler confirms every offset that Python has worked out."""
    bits = target.bits
    constants = {
        **{name: value for name, value in vars(limits).items() if name.startswith("MAX_")},
        **{f"USAGE_{usage.name}": usage.value for usage in AllocationUsage},
        "FIRST_OBJECT_TYPE": ElementType.ELEMENT.value,
        "SCRIPT_LIBRARY_VERSION": tables.SCRIPT_LIBRARY_VERSION,
        "STATE_OFFSET": objects.element_struct(bits).offsets(bits)["type"],
        "ELEMENT_SIZES": "{" + ", ".join(f"[{type:d}] = {size}" for type, size in numbers.ELEMENT_SIZES.items()) + "}",
    }
    private = [
        *(struct for module in (launches, tables) for struct in vars(module).values() if isinstance(struct, Struct)),
        objects.handle_struct(bits),
        objects.LEVEL,
        *(make(bits) for make in (objects.element_struct, objects.type_struct, objects.sampler_struct)),
        objects.allocation_struct(target),
    ]
    public = [struct for struct in vars(descriptions).values() if isinstance(struct, Struct)]
    lines = [f"#define {name} {value}" for name, value in constants.items()]
    lines.append(_enum({kind.name: kind for kind in Kind}, "kind "))
    lines.append(_enum({answer.name: answer for answer in numbers.RowAnswer}))
    for struct in private:
        comment = f"/* {struct.note} */\n" if struct.note else ""
        lines.append(f"{comment}struct {struct.name} {{\n{_body(struct, struct.arrangement(bits).gaps)}}};")
    lines += (
        f'_Static_assert(offsetof(struct {struct.name}, {name}) == {offset}, "{struct.name}.{name} has moved");'
        for struct in (*private, *public)
        for name, offset in struct.offsets(bits).items()
    )
    return "\n".join(lines) + "\n"


def _short_name(type: ElementType) -> str:
    """U8 for UNSIGNED_8, and U565 for UNSIGNED_5_6_5."""
    if number := re.fullmatch(r"(FLOAT|SIGNED|UNSIGNED)_(.*)", type.name):
        return {"FLOAT": "F", "SIGNED": "I", "UNSIGNED": "U"}[number[1]] + number[2].replace("_", "")
    return {"NONE": "UNTYPED", "BOOLEAN": "BOOL"}.get(type.name, type.name)


def _enum(values: Mapping[str, int], tag: str = "") -> str:
    """States a value only where it does not follow from the one before."""
    items, expected = [], 0
    for name, value in values.items():
        items.append(name if value == expected else f"{name}\N{NBSP}=\N{NBSP}{value:d}")
        expected = value + 1
    body = textwrap.fill(", ".join(items), _WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT)
    return f"enum {tag}{{\n{body}\n}};".replace("\N{NBSP}", " ")


def _yuv_formats(formats: Iterable[YuvFormat]) -> str:
    items = (f"RSBUILD_YUV_{format.name.removeprefix('YUV_')} = {format:#x}" for format in formats)
    return f"enum {{ {', '.join(items)} }};"


def _statuses() -> str:
    assert list(Status) == list(range(len(Status)))  # so only the first needs its value
    errors = [(f"RSBUILD_ERROR_{s.name}{',' * (s is not max(Status))}", _CAUSES[s]) for s in Status if s]
    return f"typedef enum rsbuild_status {{\n{_with_notes([('RSBUILD_OK = 0,', ''), *errors])}}} rsbuild_status;"


def _body(struct: Struct, gaps: Mapping[str, int] | None = None) -> str:
    lines: list[tuple[str, str]] = []
    for members in struct.members:
        first = members.names.split()[0]
        if gap := (gaps or {}).get(first):
            private_bytes = f"char before_{first}[{gap}];"
            lines.append((private_bytes if lines else f"union {{ struct object object; {private_bytes} }};", ""))
        if members.heading:
            lines += [("", ""), (f"/* {members.heading} */", "")]
        lines.append((_declaration(members), members.note))
    return _with_notes(lines)


def _declaration(members: Members) -> str:
    type = members.type
    if isinstance(type, Struct):
        type = type.name if type.name.startswith("rsbuild_") else f"struct {type.name}"
    names = [f"{name}[{members.count}]" if members.count else name for name in members.names.split()]
    if "*" not in type:
        return f"{type} {', '.join(names)};"
    return " ".join(f"{type.format(name) if '{}' in type else type + name};" for name in names)


def _with_notes(lines: Iterable[tuple[str, str]]) -> str:
    """Indents each line, and puts the notes of neighbouring lines in one column."""
    text = ""
    for _, group in groupby(lines, key=lambda line: bool(line[1])):
        neighbours = list(group)
        column = max(len(code) for code, _ in neighbours)
        for code, note in neighbours:
            text += (_INDENT + (f"{code:{column}} /* {note} */" if note else code)).rstrip() + "\n"
    return text
