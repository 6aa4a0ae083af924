"""Pointers, and the types that they lead to."""

from __future__ import annotations

from dataclasses import dataclass, replace

from rsbuild.compiler.builtins.expr import SCALARS, SIGNED, Body, Expr
from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.module import Global
from rsbuild.compiler.ir.opcodes import Predicate
from rsbuild.compiler.ir.tags import Tags
from rsbuild.compiler.ir.types import I32, PTR, Type
from rsbuild.compiler.ir.values import Value, string, zero
from rsbuild.model.mangling import MangledType

VOID = MangledType("void")
UINT = MangledType("uint")


def ir_type(type: MangledType) -> Type:
    """How a number, vector or enumeration is held."""
    return types.lanes_of(SCALARS.get(type.name, I32), type.lanes)


def padded(type: MangledType) -> MangledType:
    """A 3-vector takes the space of a 4-vector."""
    return type._replace(lanes=4) if type.lanes == 3 else type


def size_of(type: MangledType) -> int:
    return ir_type(type).scalar.bits // 8 * padded(type).lanes


@dataclass(frozen=True)
class Address:
    body: Body
    value: Value
    pointee: MangledType = VOID
    tag: str = ""  # for alias analysis
    alignment: int = 4  # at most: a smaller type is only aligned to its size

    def __add__(self, offset: Expr | int) -> Address:
        """Adds bytes. An offset of 32 bits counts as signed."""
        builder = self.body.builder
        if isinstance(offset, int):
            return self.wrap(builder.offset(self.value, offset))
        extended = builder.resize(offset.value, types.integer(self.body.target.bits), signed=True)
        return self.wrap(builder.offset(self.value, extended))

    def wrap(self, value: Value) -> Address:
        return replace(self, value=value)

    def to(self, pointee: MangledType) -> Address:
        return replace(self, pointee=pointee)

    @property
    def exists(self) -> Expr:
        return Expr(self.body, self.body.builder.compare(Predicate.NE, self.value, zero(self.value.type)))

    def load(self) -> Expr:
        value = self.body.builder.load(ir_type(self.pointee), self.value, self._align, self.tag)
        return Expr(self.body, value, self.pointee.name in SIGNED)

    def store(self, value: Expr) -> None:
        """Converts to the pointee's element type first."""
        self.body.builder.store(value.to(self.pointee.name).value, self.value, self._align, self.tag)

    def store_unless_null(self, value: Expr) -> None:
        with self.body.builder.when(self.exists.value):
            self.store(value)

    @property
    def _align(self) -> int:
        return min(size_of(self.pointee), self.alignment)

    def field(self, offset: Expr | int, type: MangledType = UINT) -> Expr:
        return (self + offset).to(type).load()

    def follow(self, offset: Expr | int, tag: str | None = None) -> Address:
        """Loads a pointer. What it leads to keeps this address's tag, unless given another."""
        value = self.body.builder.load(PTR, (self + offset).value, self.body.target.bits // 8, self.tag)
        return Address(self.body, value, tag=self.tag if tag is None else tag)


def tags(body: Body) -> Tags:
    return Tags(body.builder.module)


def runtime_object(body: Body, value: Value) -> Address:
    """The address of a structure that only the runtime writes."""
    return Address(body, value, tag=tags(body).header)


def null(body: Body) -> Address:
    return Address(body, zero(PTR))


def text(body: Body, words: str) -> Address:
    """A constant C string."""
    content = string(words.encode() + b"\0")
    variable = Global(f"message.{words}", content.type, content, "private", constant=True, align=1)
    return Address(body, body.builder.module.globals.setdefault(variable.name, variable).symbol)


def temporary(value: Expr) -> Address:
    """A copy on the stack, aligned as C would have it."""
    type = MangledType(value.scalar, value.lanes)
    address = Address(value.body, value.body.builder.local(ir_type(padded(type)), min(size_of(type), 16)), type)
    address.store(value)
    return address
