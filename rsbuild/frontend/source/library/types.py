"""The C text of RenderScript's types and constants, each after those that it uses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from rsbuild.compiler.builtins.signatures import API_LEVELS, WORD_SIZED
from rsbuild.frontend.source.maths_constants import MATHS_CONSTANTS
from rsbuild.model.abi.numbers import (
    GRAPHICS_TYPES,
    HANDLE_TYPES,
    OBJECT_TYPES,
    DataKind,
    ElementType,
    SamplerValue,
    YuvFormat,
)

_FIRST = API_LEVELS[0]
_HALF_LEVEL = 23
# Scripts may hold and pass these handles, but nothing here draws with them.
GRAPHICS_HANDLES = frozenset(OBJECT_TYPES) - set(HANDLE_TYPES)

_INTEGERS = {
    "int8_t": "char", "int16_t": "short", "int32_t": "int", "int64_t": "long long",
    "uint8_t": "unsigned char", "uint16_t": "unsigned short", "uint32_t": "unsigned int",
    "uint64_t": "unsigned long long",
    "uchar": "unsigned char", "ushort": "unsigned short", "uint": "unsigned int", "ulong": "unsigned long long",
}  # fmt: skip
_LANE_TYPES = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double")
_CONSTANTS = {**{f"M_{name}": value for name, value in MATHS_CONSTANTS.items()}, "M_2_PIl": MATHS_CONSTANTS["2_PI"]}
_FACES = [f"{side}_{axis}" for axis in "XYZ" for side in ("POSITIVE", "NEGATIVE")]
_USAGES = (  # from the lowest bit up
    "SCRIPT", "GRAPHICS_TEXTURE", "GRAPHICS_VERTEX", "GRAPHICS_CONSTANTS", "GRAPHICS_RENDER_TARGET", "IO_INPUT",
    "IO_OUTPUT", "SHARED",
)  # fmt: skip
_STRATEGIES = ("SERIAL", "DONT_CARE", "DST_LINEAR", "TILE_SMALL", "TILE_MEDIUM", "TILE_LARGE")
_LAUNCH_AXES = ("x", "y", "z", "array", "array1", "array2", "array3")
_TIME_FIELDS = ("sec", "min", "hour", "mday", "mon", "year", "wday", "yday", "isdst")


class TypeDefinition(NamedTuple):
    names: tuple[str, ...]  # all that it declares: the type, any tag, and an enum's constants
    text: str
    first_level: int = _FIRST


def c_spelling(type: str) -> str:
    """Clang's `long` follows the word size, and its `bool` needs a macro."""
    return {"long": "long long", "bool": "_Bool"}.get(type, type)


@cache
def definitions(bits: int) -> tuple[TypeDefinition, ...]:
    return (*_numbers(bits), *_enums(), *_structs(bits))


@cache
def positions() -> Mapping[str, int]:
    """Where each name's definition is in `definitions`, which is the same for both word sizes."""
    return {name: position for position, definition in enumerate(definitions(64)) for name in definition.names}


def _typedef(name: str, meaning: str, first_level: int = _FIRST) -> TypeDefinition:
    return TypeDefinition((name,), f"typedef {meaning} {name};", first_level)


def _numbers(bits: int) -> Iterator[TypeDefinition]:
    yield from (_typedef(name, meaning) for name, meaning in _INTEGERS.items())
    yield from (_typedef(name, c_spelling(by_bits[bits])) for name, by_bits in WORD_SIZED.items())
    yield _typedef("half", "__fp16", _HALF_LEVEL)
    for element in _LANE_TYPES:
        for lanes in (2, 3, 4):
            vector = f"{c_spelling(element)} __attribute__((ext_vector_type({lanes})))"
            yield _typedef(f"{element}{lanes}", vector, _HALF_LEVEL if element == "half" else _FIRST)
    yield _typedef("rs_quaternion", "float4")
    # These are no macros, so a script that defines M_PI under `#ifndef M_PI` gets its own.
    yield from (
        TypeDefinition((name,), f"static const float {name} = {value!r}f;") for name, value in _CONSTANTS.items()
    )


def _enum(name: str, first_level: int, prefix: str, values: Mapping[str, int], tag: str = "") -> TypeDefinition:
    constants = {f"{prefix}_{key}": int(value) for key, value in values.items()}
    body = ", ".join(f"{constant} = {value}" for constant, value in constants.items())
    return TypeDefinition((name, *tag.split(), *constants), f"typedef enum {tag} {{ {body} }} {name};", first_level)


def _enums() -> Iterator[TypeDefinition]:
    faces = {face: number for number, face in enumerate(_FACES)}
    yield _enum("rs_allocation_cubemap_face", 14, "RS_ALLOCATION_CUBEMAP_FACE", faces)
    usages = {usage: 1 << bit for bit, usage in enumerate(_USAGES)}
    yield _enum("rs_allocation_usage_type", 14, "RS_ALLOCATION_USAGE", usages)
    yield _enum("rs_data_type", 16, "RS_TYPE", {**ElementType.__members__, **GRAPHICS_TYPES})
    not_pixels = (DataKind.USER, DataKind.INVALID)
    kinds = {kind.name if kind in not_pixels else f"PIXEL_{kind.name}": kind for kind in DataKind}
    yield _enum("rs_data_kind", 16, "RS_KIND", kinds)
    yield _enum("rs_sampler_value", 16, "RS_SAMPLER", SamplerValue.__members__)
    formats = {"NONE": 0, "YV12": YuvFormat.YV12, "NV21": YuvFormat.NV21, "420_888": YuvFormat.YUV_420_888}
    yield _enum("rs_yuv_format", 24, "RS_YUV", formats)
    strategies = {strategy: number for number, strategy in enumerate(_STRATEGIES)}
    yield _enum("rs_for_each_strategy_t", _FIRST, "RS_FOR_EACH_STRATEGY", strategies, tag="rs_for_each_strategy")


def _structs(bits: int) -> Iterator[TypeDefinition]:
    # The strong `id` has clang count references. A 64-bit handle has three more words, which only the runtime reads.
    rest = " const void *unused1, *unused2, *unused3;" if bits == 64 else ""
    for handle in OBJECT_TYPES:
        yield _typedef(handle, f"struct {handle} {{ __attribute__((objc_ownership(strong))) id p;{rest} }}")
    for size in (2, 3, 4):
        yield _typedef(f"rs_matrix{size}x{size}", f"struct {{ float m[{size * size}]; }}")
    yield _typedef("rs_tm", f"struct {{ int {', '.join(f'tm_{field}' for field in _TIME_FIELDS)}; }}")
    bounds = ", ".join(f"{axis}{end}" for axis in _LAUNCH_AXES for end in ("Start", "End"))
    options = f"struct rs_script_call {{ rs_for_each_strategy_t strategy; uint32_t {bounds}; }}"
    yield TypeDefinition(("rs_script_call_t", "rs_script_call"), f"typedef {options} rs_script_call_t;")
    yield _typedef("rs_kernel_context", "const struct rs_kernel_context_t *", 23)
    yield _typedef("rs_kernel", "void *", 24)
