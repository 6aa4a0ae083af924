"""Reads a module from the text that LLVM prints. Hand-written IR must pass through LLVM first."""

from __future__ import annotations

from functools import lru_cache
from itertools import takewhile
from typing import TypeAlias

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.attributes import Attributes
from rsbuild.compiler.ir.code import Block, Function
from rsbuild.compiler.ir.constants import ConstantTokens
from rsbuild.compiler.ir.module import Global, Module
from rsbuild.compiler.ir.parse_body import BodyReader, local_name
from rsbuild.compiler.ir.tokens import END
from rsbuild.compiler.ir.values import Argument, Constant, unquote, unspell

Node: TypeAlias = "str | Constant | tuple[Node, ...] | None"

_LINKAGES = frozenset({
    "private", "internal", "available_externally", "linkonce", "weak", "common", "appending", "extern_weak",
    "linkonce_odr", "weak_odr", "external",
})  # fmt: skip


def parse(text: str) -> Module:
    module = Module()
    headers: list[tuple[str, list[str]]] = []
    lines = iter(text.split("\n"))
    for line in lines:
        if line.startswith("define "):
            inside = takewhile(lambda following: following != "}", lines)
            headers.append((line, [step for step in inside if step]))
        elif line.startswith("declare "):
            headers.append((line, []))
        elif line.startswith("!"):
            _read_metadata(module, line)
        elif line and not line.startswith((";", "source_filename")):
            _read_entity(module, line)
    for header, body in headers:  # after the attribute groups, which come last
        module.add(_read_function(module, header, body))
    return module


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


def _read_metadata(module: Module, line: str) -> None:
    """`!3 = ...` is a node, and `!name = !{!3, !4}` a named list of nodes."""
    ref, _, text = line.partition(" = ")
    name = ref.removeprefix("!")
    if name.isdigit():
        module.metadata[ref] = text
        module.next_metadata = max(module.next_metadata, int(name) + 1)
    else:
        nodes = text.removeprefix("!{").removesuffix("}")
        module.named_metadata[unspell(name)] = nodes.split(", ") if nodes else []


def _read_entity(module: Module, text: str) -> None:
    if text.startswith("attributes "):
        group, _, members = text.removeprefix("attributes ").partition(" = ")
        module.attribute_groups[group] = list(_read_group(members))
        return
    line = ConstantTokens(text)
    first = line.take()
    if first == "target":
        key = line.take()
        line.skip("=")
        if key == "triple":
            module.triple = line.take().strip('"')
        else:
            module.data_layout = line.take().strip('"')
    elif first.startswith("%"):
        line.skip("=", "type")
        module.structs[types.named(first)] = line.type()
    elif first.startswith("@") and "alias" not in line.tokens and "ifunc" not in line.tokens:
        variable = _read_global(unspell(first[1:]), line)
        module.globals[variable.name] = variable
    else:
        module.other.append(text)


@lru_cache(maxsize=1024)  # the same few long groups are in every module
def _read_group(text: str) -> tuple[str, ...]:
    line = ConstantTokens(text)
    line.skip("{")
    return tuple(line.separated(line.word, "}"))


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


def _read_function(module: Module, header: str, body: list[str]) -> Function:
    line = ConstantTokens(header)
    line.skip("define" if body else "declare")
    while line.peek().startswith("!"):  # a declaration's attachments, each a key and a node
        line.take()
        line.take()
    linkage = line.take() if line.peek() in _LINKAGES else ""
    qualifiers = line.words_before_type()
    result = line.type()
    function = Function(unspell(line.take()[1:]), result, [], linkage)
    function.qualifiers = qualifiers
    line.skip("(")
    while not line.accept(")"):
        if line.accept("..."):
            function.variadic = True
            continue
        argument = Argument(line.type(), "", Attributes(*line.words_before_value()))
        if line.peek().startswith("%"):
            argument.name, argument.ref = local_name(line.peek()), line.take()
        function.arguments.append(argument)
        line.accept(",")
    attributes = []
    while line.peek() not in ("{", END):
        word = line.word()
        if word.startswith("!"):
            function.metadata[word] = line.take()
        else:
            attributes += module.spelt_out(word)
    function.attributes = Attributes(*attributes)

    def read(owner: Function, lines: list[str]) -> list[Block]:
        return BodyReader(module, owner).read(lines)

    function.unread = (body, read) if body else None
    return function
