"""Reads a module from the text that LLVM prints. Hand-written IR must pass through LLVM first."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.code import Function, Unread
from rsbuild.compiler.ir.constants import ConstantTokens
from rsbuild.compiler.ir.hints import without_hints
from rsbuild.compiler.ir.memo import remembered
from rsbuild.compiler.ir.module import Global, Module
from rsbuild.compiler.ir.parse_body import BodyReader, local_name
from rsbuild.compiler.ir.tokens import END, unsupported
from rsbuild.compiler.ir.types import Type
from rsbuild.compiler.ir.values import Argument, Constant, unquote, unspell

Node: TypeAlias = "str | Constant | tuple[Node, ...] | None"

_LINKAGES = frozenset({
    "private", "internal", "available_externally", "linkonce", "weak", "common", "appending", "extern_weak",
    "linkonce_odr", "weak_odr", "external",
})  # fmt: skip
# Each of these starts at the end of the line before.
_NODE = re.compile(r"\n(!\d+) = (.*)")
_ENTITY = re.compile(r"\n((?!;|!\d+ |source_filename).+)")
# What precedes a function's name, the name, and what follows it.
_HEADER = re.compile(r'([^@"]*(?:"[^"]*"[^@"]*)*)@("[^"]*"|[^(]*)(.*)')


class _Header(NamedTuple):
    """All that a function's first line says but its name."""

    linkage: str
    qualifiers: list[str]
    result: Type
    parameters: list[tuple[Type, Attributes, str]]  # each with its spelling, such as `%x`, if it has one
    variadic: bool
    attributes: list[str]  # among which a group is only its number
    metadata: dict[str, str]


def parse(text: str) -> Module:
    module = Module()
    outline, bodies = take_out_bodies(text)
    module.metadata = dict(_NODE.findall(outline))
    module.next_metadata = max([int(ref[1:]) for ref in module.metadata], default=-1) + 1
    headers = []
    for line in _ENTITY.findall(outline):
        if line.startswith(("define ", "declare ")):
            headers.append(line)
        else:
            _read_entity(module, line)
    for header in headers:  # after the attribute groups, which come last
        module.add(_read_function(module, header, next(bodies) if header.startswith("define ") else ""))
    return module


def take_out_bodies(text: str) -> tuple[str, Iterator[str]]:
    """The rest of a module, and what stands between the braces of each function. A newline starts each line of both."""
    first, *definitions = f"\n{text}".split("\ndefine ")
    outline, bodies = [first], []
    for definition in definitions:
        start, end = definition.index("\n"), definition.index("\n}")
        outline.append(definition[:start] + definition[end + len("\n}") :])
        bodies.append(definition[start:end])
    return "\ndefine ".join(outline), map(without_hints, bodies)


def read_node(module: Module, ref: str, depth: int = 4) -> Node:
    """A metadata tuple, decoded `depth` levels deep. Debug nodes and anything deeper read as None."""
    text = module.metadata[ref].removeprefix("distinct ")
    if not text.startswith("!{") or not depth:
        return None
    line = ConstantTokens(text.removeprefix("!{"))

    def operand() -> Node:
        token = line.peek()
        if token != "null" and not token.startswith("!"):
            return line.typed_constant()
        line.word()
        if token.startswith('!"'):
            return unquote(token.removeprefix("!")).decode(errors="surrogateescape")
        return read_node(module, token, depth - 1) if token in module.metadata else None

    return tuple(line.separated(operand, "}"))


def _read_entity(module: Module, text: str) -> None:
    if text.startswith("!"):  # `!name = !{!3, !4}`
        name, _, nodes = text.removeprefix("!").removesuffix("}").partition(" = !{")
        module.named_metadata[unspell(name)] = nodes.split(", ") if nodes else []
        return
    if text.startswith("attributes "):
        group, _, members = text.removeprefix("attributes ").partition(" = ")
        module.attribute_groups[group] = list(_read_group(members))
        return
    if text.startswith("target "):
        key, _, value = text.removeprefix("target ").partition(" = ")
        if key == "triple":
            module.triple = value.strip('"')
        else:
            module.data_layout = value.strip('"')
        return
    line = ConstantTokens(text)
    first = line.take()
    if first.startswith("%"):
        line.skip("=", "type")
        module.structs[types.named(first)] = line.type()
    elif first.startswith("@") and "alias" not in line.tokens and "ifunc" not in line.tokens:
        variable = _read_global(_symbol_name(first[1:]), line)
        module.globals[variable.name] = variable
    else:
        module.other.append(text)


@remembered  # the same few long groups are in every module
def _read_group(text: str) -> tuple[str, ...]:
    line = ConstantTokens(text)
    line.skip("{")
    return tuple(line.separated(line.word, "}"))


def _symbol_name(spelling: str) -> str:
    """A symbol without a name goes by its number, so no other may."""
    if re.fullmatch(r'"[0-9]+"', spelling):
        raise unsupported(f"a symbol named {spelling}")
    return unspell(spelling)


def _read_global(name: str, line: ConstantTokens) -> Global:
    line.skip("=")
    linkage = line.take() if line.peek() in _LINKAGES else ""
    qualifiers, address = [], types.PTR
    while line.peek() not in ("global", "constant"):
        if line.peek() == "addrspace":
            address = line.address_space()
        else:
            qualifiers.append(line.word())
    constant = line.take() == "constant"
    type = line.type()
    initializer = None if linkage in ("external", "extern_weak") else line.constant(type)
    variable = Global(name, type, initializer, linkage, constant, 0, qualifiers, address)
    while line.accept(","):
        if line.accept("align"):
            variable.align = int(line.take())
        elif line.peek().startswith("!"):
            variable.trailers.append(f"{line.take()} {line.take()}")
        else:
            variable.trailers.append(line.word())
    return variable


def _read_function(module: Module, line: str, body: str) -> Function:
    found = _HEADER.fullmatch(line)
    assert found, line
    before, name, after = found.groups()
    header = _read_header(f"{before}@{after}")
    function = Function(_symbol_name(name), header.result, [], header.linkage)
    function.qualifiers, function.variadic = list(header.qualifiers), header.variadic
    function.attributes = Attributes(*[each for word in header.attributes for each in module.spelt_out(word)])
    function.metadata = dict(header.metadata)
    for type, attributes, ref in header.parameters:
        function.arguments.append(argument := Argument(type, "", attributes))
        if ref:
            argument.name, argument.ref = local_name(ref), ref
    if body:
        function.unread = Unread(body, lambda: BodyReader(module, function.arguments).read(body))
    return function


@remembered  # most builtins, kernels and wrappers have one of a few signatures
def _read_header(text: str) -> _Header:
    line = ConstantTokens(text)
    line.take()  # `define` or `declare`
    while line.peek().startswith("!"):  # a declaration's attachments, each a key and a node
        line.take()
        line.take()
    linkage = line.take() if line.peek() in _LINKAGES else ""
    qualifiers, result = line.words_before_type(), line.type()
    line.skip("@", "(")
    parameters, variadic = [], False
    while not line.accept(")"):
        if line.accept("..."):
            variadic = True
            continue
        type, passing = line.type(), Attributes(*line.words_before_value())
        parameters.append((type, passing, line.take() if line.peek().startswith("%") else ""))
        line.accept(",")
    attributes, metadata = [], {}
    while line.peek() not in ("{", END):
        word = line.word()
        if word.startswith("!"):
            metadata[word] = line.take()
        else:
            attributes.append(word)
    return _Header(linkage, qualifiers, result, parameters, variadic, attributes, metadata)
