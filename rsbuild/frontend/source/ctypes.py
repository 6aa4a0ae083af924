"""C's types as a script has them, with every typedef resolved. Equality ignores `const` and spelling."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(frozen=True, kw_only=True)
class CType:
    const: bool = field(default=False, compare=False)
    spelling: str = field(default="", compare=False)  # as the author would write it
    code: str = field(default="", compare=False)  # as generated code must, inside `__typeof__()`


@dataclass(frozen=True)
class Void(CType):
    pass


@dataclass(frozen=True)
class Scalar(CType):
    name: str  # a key of C_SCALARS, or "long double"
    word_sized: str = field(default="", compare=False)  # the typedef, such as size_t, if the word size decides it


@dataclass(frozen=True)
class Vector(CType):
    element: Scalar
    lanes: int


@dataclass(frozen=True)
class Handle(CType):
    name: str


@dataclass(frozen=True)
class Matrix(CType):
    name: str


@dataclass(frozen=True)
class Context(CType):
    """rs_kernel_context."""


@dataclass(frozen=True)
class PointerTo(CType):
    target: CType


@dataclass(frozen=True)
class Array(CType):
    element: CType
    length: int | None


@dataclass(frozen=True)
class Enum(CType):
    name: str


@dataclass(frozen=True)
class FunctionType(CType):
    pass


@dataclass(frozen=True)
class Unknown(CType):
    """One that no export may have, such as `_Complex float`, or one that a function declares for itself."""


class Field(NamedTuple):
    name: str  # empty for an anonymous member
    type: CType
    is_bit_field: bool
    at: int


@dataclass(eq=False)
class RecordBody:
    """All uses of a struct or union share this, so those before its definition see that too."""

    name: str  # its tag, or else its typedef's name, or else empty
    has_tag: bool
    is_union: bool
    at: int
    is_complete: bool = False
    fields: tuple[Field, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Record(CType):
    body: RecordBody

    @property
    def name(self) -> str:
        return self.body.name

    @property
    def has_tag(self) -> bool:
        return self.body.has_tag

    @property
    def is_union(self) -> bool:
        return self.body.is_union

    @property
    def is_complete(self) -> bool:
        return self.body.is_complete

    @property
    def fields(self) -> tuple[Field, ...]:
        return self.body.fields

    @property
    def at(self) -> int:
        return self.body.at


def holds_handles(type: CType) -> bool:
    """Whether a handle, such as an `rs_allocation`, lies anywhere within it."""
    if isinstance(type, Record):
        return any(holds_handles(field.type) for field in type.fields)
    return holds_handles(type.element) if isinstance(type, Array) else isinstance(type, Handle)
