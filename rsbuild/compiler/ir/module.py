"""Modules and their global variables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields

from rsbuild.compiler.ir.attributes import NO_ATTRIBUTES, Attributes
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.types import PTR, Type
from rsbuild.compiler.ir.values import Argument, Constant, Symbol


@dataclass(eq=False)
class Global:
    name: str
    type: Type
    initializer: Constant | None
    linkage: str = ""  # empty for external
    constant: bool = False
    align: int = 0
    qualifiers: list[str] = field(default_factory=list)  # such as hidden and unnamed_addr
    address: Type = PTR  # a pointer in the variable's address space
    trailers: list[str] = field(default_factory=list)  # such as `section "x"` and `!dbg !3`

    @property
    def symbol(self) -> Symbol:
        return Symbol(self.name, self.address)


@dataclass(eq=False)
class Module:
    triple: str = ""
    data_layout: str = ""
    structs: dict[Type, Type] = field(default_factory=dict)  # named type to its body
    globals: dict[str, Global] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    attribute_groups: dict[str, list[str]] = field(default_factory=dict)
    named_metadata: dict[str, list[str]] = field(default_factory=dict)  # "#pragma" to ["!1", "!2"]
    metadata: dict[str, str] = field(default_factory=dict)  # "!1" to its text; `parse.read_node` decodes tuples
    other: list[str] = field(default_factory=list)  # aliases, comdats and module assembly, verbatim
    next_metadata: int = 0

    def add(self, function: Function) -> Function:
        self.functions[function.name] = function
        return function

    def declare(
        self, name: str, result: Type, parameters: Sequence[Type], attributes: Attributes = NO_ATTRIBUTES
    ) -> Function:
        """The function called `name`, declared first if need be."""
        if name not in self.functions:
            self.add(Function(name, result, [Argument(t) for t in parameters])).attributes = attributes
        return self.functions[name]

    def definitions(self) -> Iterator[Function]:
        return iter([f for f in self.functions.values() if f.is_defined])

    def member_type(self, aggregate: Type, index: int) -> Type:
        """The type of a struct's field or an array's element."""
        body = self.structs.get(aggregate, aggregate)
        return body.members[index] if body.kind == "struct" else body.element

    def spelt_out(self, attribute: str) -> list[str]:
        """The members of a group such as `#3`, or else the one attribute."""
        return self.attribute_groups.get(attribute, [attribute])

    def replace_contents(self, other: Module) -> None:
        """For a pass that LLVM runs: the module keeps its identity, but no earlier function or global is part of it."""
        for part in fields(self):
            setattr(self, part.name, getattr(other, part.name))

    def add_metadata(self, text: str) -> str:
        """Adds a node, in whose text `!self` stands for the node itself, and returns its reference."""
        ref = f"!{self.next_metadata}"
        self.next_metadata += 1
        self.metadata[ref] = text.replace("!self", ref)
        return ref
