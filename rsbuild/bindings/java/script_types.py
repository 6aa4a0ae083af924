"""What each of a script's types is in Java. Java has no unsigned numbers, so those take the next larger type."""

from __future__ import annotations

from typing import NamedTuple

from rsbuild.model.script import MATRIX_TYPES, DataType


class Number(NamedTuple):
    java: str
    stored: str  # the type of a Java array that holds its bits
    element: str  # the name of its factory in Element
    adder: str  # FieldPacker's method for it
    size: int

    def vector(self, lanes: int) -> str:
        """The class for so many of them, such as Float4."""
        return f"{self.java.capitalize()}{lanes}"


NUMBERS = {
    "i8": Number("byte", "byte", "I8", "addI8", 1),
    "u8": Number("short", "byte", "U8", "addU8", 1),
    "i16": Number("short", "short", "I16", "addI16", 2),
    "u16": Number("int", "short", "U16", "addU16", 2),
    "i32": Number("int", "int", "I32", "addI32", 4),
    "u32": Number("long", "int", "U32", "addU32", 4),
    "i64": Number("long", "long", "I64", "addI64", 8),
    "u64": Number("long", "long", "U64", "addU64", 8),
    "f16": Number("short", "short", "F16", "addI16", 2),  # its bits
    "f32": Number("float", "float", "F32", "addF32", 4),
    "f64": Number("double", "double", "F64", "addF64", 8),
    "bool": Number("boolean", "byte", "BOOLEAN", "addBoolean", 1),
}
LANES = "xyzw"
_MATRIX_SIDES = dict(zip(MATRIX_TYPES, (2, 3, 4), strict=True))
# A handle of a graphics type can only ever be null.
_HANDLES = {f"rs_{name.lower()}": name for name in ("Element", "Type", "Allocation", "Sampler", "Script")}


def is_handle(type: DataType) -> bool:
    return type.scalar.startswith("rs_") and type.scalar not in MATRIX_TYPES


def is_primitive(type: DataType) -> bool:
    return type.scalar in NUMBERS and type.lanes == 1 and not type.count


def has_java_type(type: DataType) -> bool:
    """An old kernel's pointers may be to void, or to what no export may be."""
    return type.exact and type.scalar != "pointer" and all(has_java_type(field.type) for field in type.fields)


def field_class(struct: DataType) -> str:
    return f"ScriptField_{struct.name}"


def matrix_side(type: DataType) -> int:
    """0 for anything but a matrix."""
    return _MATRIX_SIDES.get(type.scalar, 0)


def java_type(type: DataType) -> str:
    if type.count:
        return f"{java_type(type.item)}[]"
    if number := NUMBERS.get(type.scalar):
        return number.java if type.lanes == 1 else number.vector(type.lanes)
    if side := matrix_side(type):
        return f"Matrix{side}f"
    return _HANDLES.get(type.scalar, "BaseObj") if is_handle(type) else f"{field_class(type)}.Item"


def element_name(type: DataType) -> str:
    """As messages give it, such as U8_4. That of an array is its items'."""
    if number := NUMBERS.get(type.scalar):
        return number.element + (f"_{type.lanes}" if type.lanes > 1 else "")
    if side := matrix_side(type):
        return f"MATRIX_{side}X{side}"
    return _HANDLES.get(type.scalar, "Allocation").upper() if is_handle(type) else field_class(type)


def new_element(type: DataType) -> str:
    """An expression for its Element, given a RenderScript called `rs`."""
    return f"{field_class(type)}.createElement(rs)" if type.scalar == "struct" else f"Element.{element_name(type)}(rs)"
