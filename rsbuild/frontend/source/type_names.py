"""Reads the types in clang's syntax tree, which gives them only as text, such as `const struct P *[3]`."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, TypeAlias

from rsbuild.frontend.source import ctypes as c
from rsbuild.frontend.source.library import WORD_SIZED
from rsbuild.frontend.source.tokens import restore, restore_name
from rsbuild.model.abi.numbers import OBJECT_TYPES
from rsbuild.model.script import MATRIX_TYPES

Json: TypeAlias = dict[str, Any]

_SCALARS = {
    "_Bool": "bool", "bool": "bool", "half": "half", "__fp16": "half",
    "_Float16": "half", "float": "float", "double": "double",
    "long double": "long double", "char": "char", "signed char": "char", "unsigned char": "uchar", "short": "short",
    "unsigned short": "ushort", "int": "int", "unsigned int": "uint", "long": "long", "unsigned long": "ulong",
    "long long": "long", "unsigned long long": "ulong",
}  # fmt: skip
_CONTEXT_TAG = "rs_kernel_context_t"
_UNNAMED = re.compile(r"(?:\w+::)*\((?:unnamed|anonymous) .*?:\d+:\d+\)")
_UNNAMED_TAG = "$unnamed"
_VECTOR = re.compile(r" ?__attribute__\(\(ext_vector_type\((\d+)\)\)\)")
_QUALIFIER = re.compile(r"\b(?:const|volatile|restrict|__restrict|__private|__global|__local|__constant)\b")
_BASE = re.compile(r"[^*(\[]*")
_FIRST_LENGTH = re.compile(r"\[([^\]]*)\]")


class TypeNames:
    """The typedefs, structs, unions and enums at file scope, which it is told of in order."""

    def __init__(self) -> None:
        self.typedefs: dict[str, c.CType] = {}
        self.tags: dict[str, c.CType] = {}
        self.records: list[c.Record] = []
        self._typedef_ids: set[str] = set()
        self._known: dict[str, c.CType] = {}

    def read(self, type: Json) -> c.CType:
        """`type` is the value of a node's "type" key."""
        written, plain = type["qualType"], type.get("desugaredQualType")
        is_local_typedef = "typeAliasDeclId" in type and type["typeAliasDeclId"] not in self._typedef_ids
        found = self.parse(written)
        if plain and (is_local_typedef or isinstance(found, c.Unknown)):
            return replace(self.parse(plain), spelling=found.spelling, code=plain)
        return found

    def parse(self, text: str) -> c.CType:
        if text in self._known:
            return self._known[text]
        plain, has_unnamed = _UNNAMED.subn(_UNNAMED_TAG, text)
        found = replace(self._parse(plain), spelling=restore(plain.replace(_UNNAMED_TAG, "{...}")), code=text)
        if not has_unnamed and not isinstance(found, c.Unknown):
            self._known[text] = found
        return found

    # Declarations

    def declare(self, node: Json) -> None:
        match node["kind"]:
            case "TypedefDecl":
                self._declare_typedef(node)
            case "RecordDecl":
                self._declare_record(node)
            case "EnumDecl":
                self.tags[node.get("name") or _UNNAMED_TAG] = c.Enum(node.get("name", ""))

    def _declare_typedef(self, node: Json) -> None:
        name = node["name"]
        owner = node.get("inner", [{}])[0]
        while owner.get("kind") == "QualType":
            owner = owner["inner"][0]
        if owner.get("isTagOwned") and not owner["decl"].get("name"):
            # In `typedef struct {...} P`, clang calls the struct P from here on.
            unnamed = self.tags[_UNNAMED_TAG]
            if isinstance(unnamed, c.Record) and not unnamed.name:
                unnamed.body.name = restore_name(name)
            self.tags.setdefault(name, unnamed)
        type = self.read(node["type"])
        if name in OBJECT_TYPES or name in MATRIX_TYPES:
            type = self.tags[name] = c.Handle(name) if name in OBJECT_TYPES else c.Matrix(name)
        elif name in WORD_SIZED and isinstance(type, c.Scalar):
            type = replace(type, word_sized=name)
        self.typedefs[name] = type
        self._typedef_ids.add(node["id"])

    def _declare_record(self, node: Json) -> None:
        tag = node.get("name", "")
        if tag in OBJECT_TYPES or tag in MATRIX_TYPES:
            self.tags[tag] = c.Handle(tag) if tag in OBJECT_TYPES else c.Matrix(tag)
            return
        at = node["loc"].get("offset", 0)
        record = self.tags.get(tag)
        if not isinstance(record, c.Record):
            record = c.Record(c.RecordBody(restore_name(tag), bool(tag), node["tagUsed"] == "union", at), spelling=tag)
            self.records.append(record)
        self.tags[tag or _UNNAMED_TAG] = record
        if not node.get("completeDefinition"):
            return
        fields = []
        for member in node.get("inner", ()):
            self.declare(member)  # in C, a struct inside another is at file scope too
            if member["kind"] == "FieldDecl":
                name, type = restore_name(member.get("name", "")), self.read(member["type"])
                fields.append(c.Field(name, type, member.get("isBitfield", False), member["loc"].get("offset", at)))
        record.body.fields, record.body.is_complete, record.body.at = tuple(fields), True, at
        self.tags[tag or _UNNAMED_TAG] = record  # again, as an unnamed member may have taken its place

    # Text

    def _parse(self, text: str) -> c.CType:
        vector = _VECTOR.search(text)
        text = _VECTOR.sub("", text)
        found = _BASE.match(text)
        assert found
        base = self._named(found[0])
        if vector and isinstance(base, c.Scalar):
            base = c.Vector(base, int(vector[1]), const=base.const)
        if isinstance(base, c.Unknown):
            return base
        return _apply(text[found.end() :].strip(), replace(base, spelling=restore(found[0].strip())))

    def _named(self, text: str) -> c.CType:
        words = _QUALIFIER.sub("", text).split()
        name = " ".join(words)
        type: c.CType
        if name in self.typedefs:
            type = self.typedefs[name]
        elif name in _SCALARS:
            type = c.Scalar(_SCALARS[name])
        elif words and words[0] in ("struct", "union", "enum"):
            # A struct that is first named inside a declarator has no node of its own.
            unseen = c.Record(c.RecordBody(words[-1], has_tag=True, is_union=words[0] == "union", at=0))
            type = self.tags.setdefault(words[-1], unseen)
        else:
            type = c.Void() if name == "void" else c.Unknown()
        return replace(type, const=True) if "const" in text.split() else type


def _apply(declarator: str, type: c.CType) -> c.CType:
    """Applies an abstract declarator, such as `*const *`, `[2][3]` or `(*)(int)`, to the type on its left."""
    if not declarator:
        return type
    if declarator.startswith("*"):
        qualifiers = _BASE.match(declarator, 1)
        assert qualifiers
        is_context = isinstance(type, c.Record) and type.name == _CONTEXT_TAG
        pointer = c.Context() if is_context else c.PointerTo(type, spelling=f"{type.spelling} *")
        return _apply(declarator[qualifiers.end() :], replace(pointer, const="const" in qualifiers[0]))
    if declarator.startswith("(*"):  # what follows the brackets binds first
        end = _closing_bracket(declarator)
        return _apply(declarator[1:end], _apply(declarator[end + 1 :], type))
    if length := _FIRST_LENGTH.match(declarator):
        element = _apply(declarator[length.end() :], type)
        return c.Array(element, int(length[1]) if length[1].isdigit() else None, const=element.const)
    return c.FunctionType()


def _closing_bracket(text: str) -> int:
    depth = 0
    for position, char in enumerate(text):
        depth += (char == "(") - (char == ")")
        if not depth:
            return position
    return len(text)


def result_of(function_type: str) -> str:
    """The text of a function type's result: `int *` for `int *(float)`."""
    plain = _VECTOR.sub(lambda found: "_" * len(found[0]), function_type)
    start = plain.index("(")
    if plain[start + 1] == "*":  # it returns a pointer to a function or an array
        return "void *"
    return function_type[:start].strip()
