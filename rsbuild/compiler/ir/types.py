"""LLVM types. They are interned, so `is` compares them and none may be changed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache


@dataclass(eq=False, slots=True)
class Type:
    kind: str  # int, float, pointer, vector, array, struct, named, or a keyword such as void
    text: str
    bits: int = 0  # of an integer or float
    count: int = 0  # of a vector or array
    members: tuple[Type, ...] = ()  # a struct's fields, or the one element type
    packed: bool = False
    address_space: int = 0  # of a pointer

    # These follow from the above. Passes ask for them so often that each is worked out only once.
    scalar: Type = field(init=False)  # the type of one lane
    lanes: int = field(init=False)
    is_vector: bool = field(init=False)
    is_aggregate: bool = field(init=False)
    is_float: bool = field(init=False)  # in each lane, like the next two
    is_int: bool = field(init=False)
    is_pointer: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_vector = self.kind == "vector"
        self.is_aggregate = self.kind in ("array", "struct", "named")
        self.scalar, self.lanes = (self.element, self.count) if self.is_vector else (self, 1)
        self.is_float = self.scalar.kind == "float"
        self.is_int = self.scalar.kind == "int"
        self.is_pointer = self.scalar.kind == "pointer"

    def __str__(self) -> str:
        return self.text

    __repr__ = __str__

    @property
    def element(self) -> Type:
        return self.members[0]

    @property
    def suffix(self) -> str:
        """This type as the name of an overloaded intrinsic spells it."""
        if self.kind == "vector":
            return f"v{self.count}{self.element.suffix}"
        if self.kind == "pointer":
            return f"p{self.address_space}"
        return f"{'f' if self.kind == 'float' else 'i'}{self.bits}"

    def with_scalar(self, scalar: Type) -> Type:
        """The same number of lanes of another type."""
        return vector(scalar, self.count) if self.is_vector else scalar


@cache
def integer(bits: int, /) -> Type:
    return Type("int", f"i{bits}", bits)


@cache
def pointer(address_space: int, /) -> Type:
    text = f"ptr addrspace({address_space})" if address_space else "ptr"
    return Type("pointer", text, address_space=address_space)


@cache
def vector(element: Type, count: int, /) -> Type:
    return Type("vector", f"<{count} x {element}>", count=count, members=(element,))


@cache
def array(element: Type, count: int, /) -> Type:
    return Type("array", f"[{count} x {element}]", count=count, members=(element,))


def struct(members: Iterable[Type], packed: bool = False) -> Type:
    return _struct(tuple(members), packed)


@cache
def _struct(members: tuple[Type, ...], packed: bool) -> Type:
    body = f"{{ {', '.join(m.text for m in members)} }}"
    return Type("struct", f"<{body}>" if packed else body, members=members, packed=packed)


@cache
def named(text: str, /) -> Type:
    """A reference such as `%struct.Point`; the module holds its body."""
    return Type("named", text)


@cache
def keyword(text: str, /) -> Type:
    """A type with no structure that matters here: void, metadata, label, opaque or a target type."""
    return Type(text.partition("(")[0], text)


def padded(type: Type) -> Type:
    """A vector of three lanes has room for four. Any other type stays as it is."""
    return vector(type.element, 4) if type.is_vector and type.count == 3 else type


def lanes_of(element: Type, count: int) -> Type:
    """A vector, or the element itself for a count of one."""
    return element if count == 1 else vector(element, count)


VOID = keyword("void")
PTR = pointer(0)
I1, I8, I16, I32, I64 = (integer(bits) for bits in (1, 8, 16, 32, 64))
HALF, FLOAT, DOUBLE = Type("float", "half", 16), Type("float", "float", 32), Type("float", "double", 64)
