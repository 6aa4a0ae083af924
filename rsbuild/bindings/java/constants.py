"""The enumerations of Element and Sampler, and their predefined instances, from the runtime's own numbers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rsbuild.bindings.java.source_text import Lines, joined, method
from rsbuild.model.abi.numbers import (
    ELEMENT_SIZES,
    GRAPHICS_TYPES,
    HANDLE_TYPES,
    NUMBER_TYPES,
    PIXEL_KINDS,
    WRAP_MODES,
    ElementType,
    SamplerValue,
)

_OBJECTS = {type.name: type.value for type in HANDLE_TYPES.values()} | GRAPHICS_TYPES
_PIXELS = {
    "A_8": ("UNSIGNED_8", "A", 1),
    "YUV": ("UNSIGNED_8", "YUV", 1),
    "RGB_565": ("UNSIGNED_5_6_5", "RGB", 3),
    "RGB_888": ("UNSIGNED_8", "RGB", 3),
    "RGBA_5551": ("UNSIGNED_5_5_5_1", "RGBA", 4),
    "RGBA_4444": ("UNSIGNED_4_4_4_4", "RGBA", 4),
    "RGBA_8888": ("UNSIGNED_8", "RGBA", 4),
}


def members() -> dict[str, Lines]:
    data_types = [
        "NONE(0, 0)",
        *(f"{type.name}({type.value}, {size})" for type, size in ELEMENT_SIZES.items()),
        *(f"RS_{name}({number}, 0)" for name, number in _OBJECTS.items()),
    ]
    sampler_values = (f"{value.name}({value.value})" for value in SamplerValue if value != SamplerValue.INVALID)
    return {
        "data types": _enumeration(data_types),
        "data kinds": _enumeration(["USER(0)", *(f"PIXEL_{kind.name}({kind.value})" for kind in PIXEL_KINDS)]),
        "sampler values": _enumeration(sampler_values),
        "predefined elements": joined(_elements()),
        "predefined samplers": joined(_samplers()),
    }


def _enumeration(constants: Iterable[str]) -> Lines:
    *others, last = constants
    return [*(f"{constant}," for constant in others), f"{last};"]


def _elements() -> Iterator[Lines]:
    for type, scalar in NUMBER_TYPES.items():
        if type == ElementType.BOOLEAN:
            yield _element(type.name, type.name)
            continue
        yield _element(scalar.upper(), type.name)
        yield from (_element(f"{scalar.upper()}_{lanes}", type.name, lanes=lanes) for lanes in (2, 3, 4))
    yield from (_element(name, type, f"PIXEL_{kind}", lanes) for name, (type, kind, lanes) in _PIXELS.items())
    yield from (_element(type.name, type.name) for type in ElementType if type.name.startswith("MATRIX"))
    yield method("public static Element MATRIX4X4(RenderScript rs)", "return MATRIX_4X4(rs);")
    yield from (_element(name, f"RS_{name}") for name in _OBJECTS)


def _element(name: str, type: str, kind: str = "USER", lanes: int = 1) -> Lines:
    body = f'return predefined(rs, "{name}", DataType.{type}, DataKind.{kind}, {lanes});'
    return method(f"public static Element {name}(RenderScript rs)", body)


def _samplers() -> Iterator[Lines]:
    for wrap in WRAP_MODES:
        for filter in (SamplerValue.NEAREST, SamplerValue.LINEAR, SamplerValue.LINEAR_MIP_LINEAR):
            name = f"{wrap.name}_{filter.name}"
            body = f'return predefined(rs, "{name}", Value.{wrap.name}, Value.{filter.name});'
            yield method(f"public static Sampler {name}(RenderScript rs)", body)
