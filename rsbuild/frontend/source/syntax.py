"""A typed view of a script's own declarations, made from clang's syntax tree in JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rsbuild.frontend.source import ctypes as c
from rsbuild.frontend.source.tokens import KERNEL_NODE, restore_name
from rsbuild.frontend.source.type_names import Json, TypeNames, result_of
from rsbuild.frontend.source.unit import TranslationUnit

# In the dump, only a declaration at file scope has this indentation.
_DECLARATION = re.compile(rb'\n    \{\n +"id": "\w+",\n +"kind": "(\w+)",\n +"loc": \{(?:\n +"offset": (\d+))?')
_OPENCL_KERNEL_NODE = "DeviceKernelAttr"
_END = b"\n    }"
_TYPE_DECLARATIONS = (b"TypedefDecl", b"RecordDecl", b"EnumDecl")
_TRANSPARENT = ("ParenExpr", "ImplicitCastExpr", "ConstantExpr", "ExprWithCleanups")


class Node:
    """A statement or expression. `kind` is clang's name for it, and `raw` is what clang says of it."""

    __slots__ = ("_names", "raw")

    def __init__(self, raw: Json, names: TypeNames) -> None:
        self.raw, self._names = raw, names

    @property
    def kind(self) -> str:
        return str(self.raw.get("kind", ""))

    @property
    def at(self) -> int:
        """Of a declaration's name, or else of the node's first token."""
        return int((self.raw.get("loc") or self.raw["range"]["begin"]).get("offset", 0))

    @property
    def end(self) -> int:
        """Just past the node's last token."""
        last = self.raw["range"]["end"]
        return int(last["offset"] + last["tokLen"])

    @property
    def type(self) -> c.CType:
        return self._names.read(self.raw["type"]) if "type" in self.raw else c.Void()

    @property
    def children(self) -> list[Node]:
        return [Node(child, self._names) for child in self.raw.get("inner", ()) if child]

    @property
    def bare(self) -> Node:
        """Without parentheses and implicit conversions."""
        raw = self.raw
        while raw["kind"] in _TRANSPARENT:
            raw = raw["inner"][0]
        return Node(raw, self._names)

    @property
    def referenced(self) -> str:
        """The name in a DeclRefExpr; empty for any other node."""
        return restore_name(self.raw["referencedDecl"].get("name", "")) if self.kind == "DeclRefExpr" else ""

    def walk(self, *kinds: str) -> Iterator[Node]:
        """The nodes of these kinds at or below this one, in the order of the text. With no kinds, all of them."""
        pending = [self.raw]
        while pending:
            raw = pending.pop()
            if raw.get("kind") in kinds or (raw and not kinds):
                yield Node(raw, self._names)
            pending += reversed(raw.get("inner") or raw.get("array_filler", ()))


@dataclass(frozen=True, eq=False)
class SourceGlobal:
    name: str
    type: c.CType
    at: int
    is_static: bool
    is_extern: bool
    initializer: Node | None
    code: str  # its name in the unit


class Param(NamedTuple):
    name: str
    type: c.CType  # an array has become a pointer
    at: int
    written_as_array: bool


@dataclass(frozen=True, eq=False)
class SourceFunction:
    """A definition, or with no body a prototype."""

    name: str
    result: c.CType
    parameters: list[Param]
    at: int
    is_static: bool
    is_kernel: bool  # it has the attribute
    is_variadic: bool
    body: Node | None
    code: str  # its name in the unit
    symbol: str  # its name in the module, which is mangled if it is overloadable


class Tree:
    def __init__(self, dump: bytes, unit: TranslationUnit) -> None:
        self.unit, self._names = unit, TypeNames()
        self.variables: list[SourceGlobal] = []
        self.functions: list[SourceFunction] = []
        self.definitions: list[Node] = []  # of the script's enums, structs and unions
        self._static: set[str] = set()  # the symbols that some declaration has made static
        for node in _declarations(dump, unit.start):
            if node["kind"] == "VarDecl":
                self.variables.append(self._global(node))
            elif node["kind"] == "FunctionDecl":
                self.functions.append(self._function(node))
            else:
                self._names.declare(node)
                if node["kind"] in ("EnumDecl", "RecordDecl") and node["loc"]["offset"] >= unit.start:
                    self.definitions.append(Node(node, self._names))
        self.records = [record for record in self._names.records if record.at >= unit.start]

    def type_named(self, name: str) -> c.CType | None:
        """A typedef, or else a struct's tag."""
        if name in self._names.typedefs:
            return self._names.parse(name)
        return self._names.parse(f"struct {name}") if isinstance(self._names.tags.get(name), c.Record) else None

    def _is_static(self, node: Json) -> bool:
        symbol = node.get("mangledName") or node["name"]
        if node.get("storageClass") == "static":
            self._static.add(symbol)
        return symbol in self._static

    def _global(self, node: Json) -> SourceGlobal:
        values = [child for child in node.get("inner", ()) if "valueCategory" in child]
        return SourceGlobal(
            name=restore_name(node["name"]),
            type=self._names.read(node["type"]),
            at=node["loc"]["offset"],
            is_static=self._is_static(node),
            is_extern=node.get("storageClass") == "extern",
            initializer=Node(values[0], self._names) if values else None,
            code=node["name"],
        )

    def _function(self, node: Json) -> SourceFunction:
        children = node.get("inner", ())
        bodies = [Node(child, self._names) for child in children if child["kind"] == "CompoundStmt"]
        signature = node["type"].get("desugaredQualType", node["type"]["qualType"])
        return SourceFunction(
            name=restore_name(node["name"]),
            result=self._names.parse(result_of(signature)),
            parameters=[self._parameter(child) for child in children if child["kind"] == "ParmVarDecl"],
            at=node["loc"]["offset"],
            is_static=self._is_static(node),
            is_kernel=any(child["kind"] in (KERNEL_NODE, _OPENCL_KERNEL_NODE) for child in children),
            is_variadic=node.get("variadic", False),
            body=bodies[0] if bodies else None,
            code=node["name"],
            symbol=node.get("mangledName") or node["name"],
        )

    def _parameter(self, node: Json) -> Param:
        """clang shows only the pointer that an array has become, so the text must tell."""
        type, span = self._names.read(node["type"]), node["range"]
        words = []
        if isinstance(type, c.PointerTo) and "offset" in span["end"]:
            words = re.findall(r"\w+|\S", self.unit.text[span["begin"]["offset"] : span["end"]["offset"] + 1])
        by_typedef = "*" not in words and any(isinstance(self._names.typedefs.get(word), c.Array) for word in words)
        is_array = by_typedef or (words[-1:] == ["]"] and "(" not in words)
        return Param(restore_name(node.get("name", "")), type, node["loc"].get("offset", 0), is_array)


def _declarations(dump: bytes, start: int) -> Iterator[Json]:
    """The script's declarations, and the library's types. Its functions are most of the dump, and are never decoded."""
    for head in _DECLARATION.finditer(dump):
        kind, offset = head.groups()
        if offset is not None and (int(offset) >= start or kind in _TYPE_DECLARATIONS):
            node = json.loads(dump[head.start() : dump.index(_END, head.end()) + len(_END)])
            if not node.get("isImplicit"):
                yield node
