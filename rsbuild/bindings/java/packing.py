"""The vector classes, such as Float4, and the methods of FieldPacker for every number, vector and matrix."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from rsbuild.bindings.java.methods import method

_SIZES = (2, 3, 4)
_LANES = "xyzw"


class _Number(NamedTuple):
    name: str  # as in addI32
    java: str  # an unsigned number needs the next larger type
    write: str
    read: str = ""  # unsigned numbers are read as signed ones

    @property
    def vector(self) -> str:
        return self.java.title()


_SIGNED = (
    _Number("I8", "byte", "put(value, 1)", "(byte) take(1)"),
    _Number("I16", "short", "put(value, 2)", "(short) take(2)"),
    _Number("I32", "int", "put(value, 4)", "(int) take(4)"),
    _Number("I64", "long", "put(value, 8)", "take(8)"),
    _Number("F32", "float", "put(Float.floatToRawIntBits(value), 4)", "Float.intBitsToFloat((int) take(4))"),
    _Number("F64", "double", "put(Double.doubleToRawLongBits(value), 8)", "Double.longBitsToDouble(take(8))"),
)
_UNSIGNED = tuple(
    _Number(f"U{8 * size}", java, f"putUnsigned(value, {size})")
    for size, java in ((1, "short"), (2, "int"), (4, "long"), (8, "long"))
)


def vector_classes() -> dict[str, str]:
    """By their names."""
    return {f"{number.vector}{size}": _vector_class(number, size) for number in _SIGNED for size in _SIZES}


def _vector_class(number: _Number, size: int) -> str:
    name, lanes = f"{number.vector}{size}", _LANES[:size]
    parameters = ", ".join(f"{number.java} {lane}" for lane in lanes)
    parts = [
        "".join(f"public {number.java} {lane};\n" for lane in lanes),
        f"public {name}() {{}}\n",
        method(f"public {name}({parameters})", *(f"this.{lane} = {lane};" for lane in lanes)),
    ]
    body = textwrap.indent("\n".join(parts), "    ")
    return f"package androidx.renderscript;\n\n/** A vector of {size}. */\npublic class {name} {{\n{body}}}\n"


def members() -> dict[str, str]:
    writers = (text for number in _SIGNED + _UNSIGNED for text in _writers(number))
    readers = (text for number in _SIGNED for text in _readers(number))
    return {"packing": "\n".join([*writers, *readers, *_matrices(), _add_any()])}


def _writers(number: _Number) -> Iterator[str]:
    add = f"add{number.name}"
    yield method(f"public void {add}({number.java} value)", f"{number.write};")
    for size in _SIZES:
        statements = (f"{add}(vector.{lane});" for lane in _LANES[:size])
        yield method(f"public void {add}({number.vector}{size} vector)", *statements)


def _readers(number: _Number) -> Iterator[str]:
    yield method(f"public {number.java} sub{number.name}()", f"return {number.read};")
    for size in _SIZES:
        vector = f"{number.vector}{size}"
        statements = (f"vector.{lane} = sub{number.name}();" for lane in reversed(_LANES[:size]))
        yield method(
            f"public {vector} sub{vector}()", f"{vector} vector = new {vector}();", *statements, "return vector;"
        )


def _matrices() -> Iterator[str]:
    for matrix in (f"Matrix{size}f" for size in _SIZES):
        yield method(f"public void addMatrix({matrix} matrix)", "for (float value : matrix.values) addF32(value);")
        yield method(
            f"public {matrix} sub{matrix}()",
            f"{matrix} matrix = new {matrix}();",
            "for (int i = matrix.values.length - 1; i >= 0; i--) matrix.values[i] = subF32();",
            "return matrix;",
        )


def _add_any() -> str:
    adders = {"Boolean": "addBoolean", "BaseObj": "addObj"} | {f"Matrix{size}f": "addMatrix" for size in _SIZES}
    for number in _SIGNED:
        boxed = "Integer" if number.java == "int" else number.vector
        adders |= dict.fromkeys([boxed, *(f"{number.vector}{size}" for size in _SIZES)], f"add{number.name}")
    return method(
        "private void addAny(Object value)",
        "if (value == null) addObj(null);",
        *(f"else if (value instanceof {type}) {add}(({type}) value);" for type, add in adders.items()),
        'else throw new RSIllegalArgumentException("A script takes no " + value.getClass().getSimpleName() + ".");',
    )
