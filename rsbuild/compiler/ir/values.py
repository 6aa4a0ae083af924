"""Constants, symbols and arguments: the values that no instruction computes."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Sequence
from typing import Any, Self
from weakref import WeakValueDictionary

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import NO_ATTRIBUTES, Attributes
from rsbuild.compiler.ir.intrinsics import Intrinsic, intrinsic_named
from rsbuild.compiler.ir.memo import remembered
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import Type

_PLAIN_NAME = re.compile(r"[-a-zA-Z$._][-a-zA-Z$._0-9]*|\d+")
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
_BRACKETS = {"vector": "<%s>", "array": "[%s]"}
_ESCAPES = {byte: f"\\{byte:02X}" for byte in range(256) if not 32 <= byte < 127 or byte in b'"\\'}


def quote(data: bytes) -> str:
    """`data` as a string literal of textual IR."""
    return '"' + data.decode("latin-1").translate(_ESCAPES) + '"'


def unquote(literal: str) -> bytes:
    return _ESCAPE.sub(lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), literal.strip('"').encode())


@remembered
def spell(name: str) -> str:
    """`name` as it is written after its sigil."""
    return name if _PLAIN_NAME.fullmatch(name) else quote(name.encode(errors="surrogateescape"))


@remembered
def unspell(text: str) -> str:
    return unquote(text).decode(errors="surrogateescape") if '"' in text or "\\" in text else text


class Value:
    """Anything that can be an operand. Values compare by identity."""

    __slots__ = ("ref", "type")
    type: Type
    ref: str  # its spelling as an operand; the printer chooses that of arguments and instructions

    def __repr__(self) -> str:
        return f"{self.type.text} {self.ref}"


class Argument(Value):
    __slots__ = ("attributes", "name")

    def __init__(self, type: Type, name: str = "", attributes: Attributes = NO_ATTRIBUTES) -> None:
        self.type, self.name, self.ref, self.attributes = type, name, f"%{name}", attributes


_IN_USE: WeakValueDictionary[tuple[object, Type, str], Any] = WeakValueDictionary()


class Constant(Value):
    """A constant that its spelling describes in full: a number, a string, `null`, `undef`, `zeroinitializer`.

    Constants of every kind are interned, like types: equal ones are one object, so none may be changed.
    """

    __slots__ = ("__weakref__",)

    def __new__(cls, type: Type, ref: str) -> Self:
        return cls._spelt(type, ref)

    @classmethod
    def _spelt(cls, type: Type, ref: str) -> Self:
        found: Self | None = _IN_USE.get((cls, type, ref))
        if found is None:
            found = _IN_USE[cls, type, ref] = object.__new__(cls)
            found.type, found.ref = type, ref
        return found

    @property
    def is_undefined(self) -> bool:
        return self.ref in ("undef", "poison")

    def lane(self, index: int) -> Constant:
        """One element of a vector."""
        return Constant(self.type.element, self.ref) if self.is_undefined else zero(self.type.element)


class Int(Constant):
    __slots__ = ("value",)
    value: int  # signed, so `true` is -1

    @remembered
    def __new__(cls, type: Type, value: int) -> Self:
        half = 1 << (type.bits - 1)
        signed = (int(value) + half) % (2 * half) - half
        self = cls._spelt(type, ("true" if signed else "false") if type.bits == 1 else str(signed))
        self.value = signed
        return self

    @property
    def unsigned(self) -> int:
        return self.value % (1 << self.type.bits)


class Symbol(Constant):
    """The address of a function or global variable."""

    __slots__ = ("intrinsic", "name")
    name: str
    intrinsic: Intrinsic | None

    @remembered
    def __new__(cls, name: str, type: Type = types.PTR) -> Self:
        self = cls._spelt(type, "@" + spell(name))
        self.name, self.intrinsic = name, intrinsic_named(name)
        return self


class Aggregate(Constant):
    """A vector, array or struct, element by element."""

    __slots__ = ("elements", "is_splat", "packed")
    elements: tuple[Constant, ...]
    is_splat: bool
    packed: bool  # which a named struct's type does not tell

    def __new__(cls, type: Type, elements: Sequence[Constant], packed: bool = False) -> Self:
        packed = packed or type.packed
        is_splat = type.is_vector and len(set(elements)) == 1
        listed = ", ".join([f"{each.type.text} {each.ref}" for each in (elements[:1] if is_splat else elements)])
        shape = "splat (%s)" if is_splat else _BRACKETS.get(type.kind, "<{ %s }>" if packed else "{ %s }")
        self = cls._spelt(type, shape % listed)
        self.elements, self.is_splat, self.packed = tuple(elements), is_splat, packed
        return self

    def lane(self, index: int) -> Constant:
        return self.elements[index]


class Expression(Constant):
    """A cast, sum or `getelementptr` of constants."""

    __slots__ = ("element", "op", "operands")
    op: Op
    operands: tuple[Constant, ...]
    element: Type | None

    def __new__(cls, op: Op, type: Type, operands: Sequence[Constant], element: Type | None = None) -> Self:
        body = ", ".join(map(repr, operands))
        if element is not None:
            body = f"{element}, {body}"
        elif len(operands) == 1:
            body = f"{body} to {type}"
        self = cls._spelt(type, f"{op} ({body})")
        self.op, self.operands, self.element = op, tuple(operands), element
        return self

    @property
    def source(self) -> Constant:
        """What a cast converts."""
        return self.operands[0]

    @property
    def base(self) -> Constant:
        """The pointer from which a getelementptr starts."""
        return self.operands[0]

    @property
    def subscripts(self) -> Sequence[Constant]:
        return self.operands[1:]


def _float_literal(type: Type, number: float) -> str:
    code = {16: ">e", 32: ">f", 64: ">d"}[type.bits]
    try:
        packed = struct.pack(code, number)
    except OverflowError:
        packed = struct.pack(code, math.copysign(math.inf, number))
    if type.bits == 16:
        return "0xH" + packed.hex().upper()
    return "0x" + struct.pack(">d", *struct.unpack(code, packed)).hex().upper()


@remembered
def _read_float(literal: str) -> float:
    """LLVM writes the bits of a half after `0xH`, and after `0x` those of the double that any other float equals."""
    if literal.startswith("0xH"):
        return float(struct.unpack(">e", bytes.fromhex(literal.removeprefix("0xH")))[0])
    if literal.startswith("0x"):
        return float(struct.unpack(">d", int(literal, 16).to_bytes(8))[0])
    return float(literal)


def constant(type: Type, number: float) -> Constant:
    """`number`, rounded to `type`, in every lane."""
    if type.is_vector:
        return splat(constant(type.element, number), type.count)
    return _float(type, number, math.copysign(1, number)) if type.is_float else Int(type, int(number))


@remembered
def _float(type: Type, number: float, _sign: float) -> Constant:
    """The sign keeps the two zeros apart, which are equal as keys."""
    return Constant(type, _float_literal(type, number))


@remembered
def splat(lane: Constant, count: int) -> Aggregate:
    return Aggregate(types.vector(lane.type, count), [lane] * count)


def number_of(value: Value) -> float | None:
    """The number that a constant holds in every lane, if it is one; integers are signed."""
    if not isinstance(value, Constant):
        return None
    if isinstance(value, Int):
        return value.value
    if isinstance(value, Aggregate) and value.is_splat:
        return number_of(value.elements[0])
    if value.ref == "zeroinitializer":
        return 0
    if type(value) is not Constant or not value.type.is_float or value.is_undefined:
        return None
    return _read_float(value.ref)


@remembered
def i32(value: int) -> Int:
    return Int(types.I32, value)


@remembered
def zero(type: Type) -> Constant:
    if type.kind in ("int", "float"):
        return constant(type, 0)
    return Constant(type, "null" if type.kind == "pointer" else "zeroinitializer")


@remembered
def undef(type: Type) -> Constant:
    return Constant(type, "undef")


def string(data: bytes) -> Constant:
    return Constant(types.array(types.I8, len(data)), "c" + quote(data))


TRUE, FALSE = Int(types.I1, 1), Int(types.I1, 0)
