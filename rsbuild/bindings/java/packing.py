"""The vector classes, such as Float4, and the methods of FieldPacker for every number, vector and matrix."""

from __future__ import annotations

from collections.abc import Iterator

from rsbuild.bindings.java.natives import PACKAGE
from rsbuild.bindings.java.script_types import LANES, NUMBERS, Number
from rsbuild.bindings.java.source_text import Lines, block, joined, method

_SIZES = (2, 3, 4)  # of vectors, and of the sides of matrices
# Java's own numbers, each with FieldPacker's statement that writes it and its expression that reads it.
_SIGNED = {
    NUMBERS["i8"]: ("put(value, 1);", "(byte) take(1)"),
    NUMBERS["i16"]: ("put(value, 2);", "(short) take(2)"),
    NUMBERS["i32"]: ("put(value, 4);", "(int) take(4)"),
    NUMBERS["i64"]: ("put(value, 8);", "take(8)"),
    NUMBERS["f32"]: ("put(Float.floatToRawIntBits(value), 4);", "Float.intBitsToFloat((int) take(4))"),
    NUMBERS["f64"]: ("put(Double.doubleToRawLongBits(value), 8);", "Double.longBitsToDouble(take(8))"),
}
_UNSIGNED = [NUMBERS[scalar] for scalar in ("u8", "u16", "u32", "u64")]  # they are read back as signed ones


def vector_classes() -> dict[str, str]:
    """By their names."""
    return {number.vector(size): _vector_class(number, size) for number in _SIGNED for size in _SIZES}


def _vector_class(number: Number, size: int) -> str:
    name, lanes = number.vector(size), LANES[:size]
    parameters = ", ".join(f"{number.java} {lane}" for lane in lanes)
    body = [
        *(f"public {number.java} {lane};" for lane in lanes),
        "",
        f"public {name}() {{}}",
        *method(f"public {name}({parameters})", *(f"this.{lane} = {lane};" for lane in lanes)),
    ]
    return "\n".join(
        [f"package {PACKAGE};", "", f"/** A vector of {size}. */", *block(f"public class {name}", body), ""]
    )


def members() -> dict[str, Lines]:
    lines: Lines = []
    for number, (write, _) in _SIGNED.items():
        lines += joined(_writers(number, write))
    for number in _UNSIGNED:
        lines += joined(_writers(number, f"putUnsigned(value, {number.size});"))
    for number, (_, read) in _SIGNED.items():
        lines += joined(_readers(number, read))
    return {"packing": [*lines, *joined(_matrices()), *_add_any()]}


def _writers(number: Number, write: str) -> Iterator[Lines]:
    yield method(f"public void {number.adder}({number.java} value)", write)
    for size in _SIZES:
        statements = (f"{number.adder}(vector.{lane});" for lane in LANES[:size])
        yield method(f"public void {number.adder}({number.vector(size)} vector)", *statements)


def _readers(number: Number, read: str) -> Iterator[Lines]:
    """A packer is read from its end, so the last lane comes first."""
    reader = f"sub{number.element}"
    yield method(f"public {number.java} {reader}()", f"return {read};")
    for size in _SIZES:
        vector = number.vector(size)
        statements = (f"vector.{lane} = {reader}();" for lane in reversed(LANES[:size]))
        yield method(
            f"public {vector} sub{vector}()", f"{vector} vector = new {vector}();", *statements, "return vector;"
        )


def _matrices() -> Iterator[Lines]:
    for matrix in (f"Matrix{size}f" for size in _SIZES):
        yield method(f"public void addMatrix({matrix} matrix)", "for (float value : matrix.values) addF32(value);")
        yield method(
            f"public {matrix} sub{matrix}()",
            f"{matrix} matrix = new {matrix}();",
            "for (int i = matrix.values.length - 1; i >= 0; i--) matrix.values[i] = subF32();",
            "return matrix;",
        )


def _add_any() -> Lines:
    adders = {"Boolean": "addBoolean", "BaseObj": "addObj"} | {f"Matrix{size}f": "addMatrix" for size in _SIZES}
    for number in _SIGNED:
        boxed = "Integer" if number.java == "int" else number.java.capitalize()
        adders |= dict.fromkeys([boxed, *map(number.vector, _SIZES)], number.adder)
    return method(
        "private void addAny(Object value)",
        "if (value == null) addObj(null);",
        *(f"else if (value instanceof {type}) {add}(({type}) value);" for type, add in adders.items()),
        'else throw new RSIllegalArgumentException("A script takes no " + value.getClass().getSimpleName() + ".");',
    )
