"""The attributes of a function, a parameter or a call's argument, by name."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, Self

from rsbuild.compiler.ir.memo import remembered
from rsbuild.compiler.ir.tokens import Tokens
from rsbuild.compiler.ir.types import Type

_TEXT_ATTRIBUTE = re.compile(r'"(?P<name>[^"]*)"(="(?P<value>.*)")?')  # "target-features"="+neon"
_KEYWORD_ATTRIBUTE = re.compile(r"(?P<name>[^ (]+)(\((?P<value>.*)\)| (?P<bare>.*))?")  # nounwind, sret(i32), align 4


class Attribute(NamedTuple):
    name: str
    value: str  # empty if it has none
    is_text: bool  # it is written in quotes, and means nothing to LLVM's parser
    spelling: str


@remembered
def read_attribute(spelling: str) -> Attribute:
    if found := _TEXT_ATTRIBUTE.fullmatch(spelling):
        return Attribute(found["name"], found["value"] or "", True, spelling)
    found = _KEYWORD_ATTRIBUTE.fullmatch(spelling)
    assert found, spelling
    return Attribute(found["name"], found["value"] or found["bare"] or "", False, spelling)


class Attributes:
    """Made from LLVM's spellings: `Attributes("nounwind", "align 4")`. It never changes, so copies may share it."""

    __slots__ = ("_by_name", "spellings", "text")
    _by_name: Mapping[str, Attribute]
    spellings: tuple[str, ...]
    text: str

    @remembered
    def __new__(cls, *spellings: str) -> Self:
        self = object.__new__(cls)
        self._by_name = {attribute.name: attribute for attribute in map(read_attribute, spellings)}
        self.spellings = tuple(attribute.spelling for attribute in self._by_name.values())
        self.text = " ".join(self.spellings)
        return self

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __iter__(self) -> Iterator[Attribute]:
        return iter(self._by_name.values())

    def __len__(self) -> int:
        return len(self._by_name)

    def __str__(self) -> str:
        return self.text

    __repr__ = __str__

    def value(self, name: str) -> str:
        """Without quotes or brackets; empty if the attribute is absent."""
        return self._by_name[name].value if name in self._by_name else ""

    def pointee(self, name: str) -> Type | None:
        """The type in `byval` or `sret`."""
        return Tokens(self.value(name)).type() if name in self._by_name else None

    @property
    def alignment(self) -> int:
        """In bytes; 0 if none is promised."""
        return int(self.value("align") or 0)

    @property
    def touches_no_memory(self) -> bool:
        return self.value("memory") == "none"

    @property
    def touches_only_arguments(self) -> bool:
        """Whether a function reads and writes nothing but what its arguments point to."""
        places = {effect.partition(":")[0].strip() for effect in self.value("memory").split(",")}
        return places <= {"none", "argmem"}

    @remembered
    def plus(self, *spellings: str) -> Attributes:
        """Each replaces any attribute of the same name."""
        return Attributes(*self.spellings, *spellings)

    def with_text(self, name: str, value: str) -> Attributes:
        return self.plus(f'"{name}"="{value}"')

    def with_types(self, change: Callable[[Type], Type]) -> Attributes:
        """With another type in each attribute that holds one."""
        changed = [f"{name}({change(type)})" for name in ("byval", "sret") if (type := self.pointee(name))]
        return self.plus(*changed) if changed else self

    @remembered
    def without(self, *names: str) -> Attributes:
        if self._by_name.keys().isdisjoint(names):
            return self
        return Attributes(*(attribute.spelling for attribute in self if attribute.name not in names))

    @remembered
    def only(self, *names: str) -> Attributes:
        return Attributes(*(attribute.spelling for attribute in self if attribute.name in names))


NO_ATTRIBUTES = Attributes()
