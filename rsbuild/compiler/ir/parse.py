"""Reads a module from the text that LLVM prints. Hand-written IR must pass through LLVM first."""

from __future__ import annotations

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
        if line.startswith(("define ", "declare ")):
            body = [step for step in iter(lines.__next__, "}") if step] if line[2] == "f" else []
            headers.append((line, body))
        elif line[:1] == "!":
            _read_metadata(module, line)
        elif line and line[0] != ";" and not line.startswith("source_filename"):
            _read_entity(module, line)
    for header, body in headers:  # after the attribute groups, which come last
        module.add(_read_function(module, header, body))
    return module


def read_node(module: Module, ref: str, depth: int = 4) -> Node:
    """A metadata tuple, decoded `depth` levels deep. Debug nodes and anything deeper read as None."""
    text = module.metadata[ref].removeprefix("distinct ")
    if not text.startswith("!{") or not depth:
        return None
    line = ConstantTokens(text[2:])

    def operand() -> Node:
        token = line.peek()
        if token != "null" and token[0] != "!":
            return line.typed_constant()
        line.word()
        if token[:2] == '!"':
            return unquote(token[1:]).decode(errors="surrogateescape")
        return read_node(module, token, depth - 1) if token in module.metadata else None

    return tuple(line.separated(operand, "}"))


def _read_metadata(module: Module, line: str) -> None:
    name, _, text = line.partition(" = ")
    if name[1].isdigit():
        module.metadata[name] = text
        module.next_metadata = max(module.next_metadata, int(name[1:]) + 1)
    else:
        module.named_metadata[unspell(name[1:])] = text[2:-1].split(", ") if text != "!{}" else []


def _read_entity(module: Module, text: str) -> None:
    line = ConstantTokens(text)
    first = line.take()
    if first == "target":
        setattr(module, "triple" if line.peek() == "triple" else "data_layout", line.peek(2).strip('"'))
    elif first == "attributes":
        group = line.take()
        line.at += 2
        module.attribute_groups[group] = line.separated(line.word, "}")
    elif first[0] == "%":
        line.at += 2
        module.structs[types.named(first)] = line.type()
    elif first[0] == "@" and not {"alias", "ifunc"} & set(line.tokens[:8]):
        variable = _read_global(unspell(first[1:]), line)
        module.globals[variable.name] = variable
    else:
        module.other.append(text)


def _read_global(name: str, line: ConstantTokens) -> Global:
    line.at += 1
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
        word = line.word()
        if word.startswith("align "):
            variable.align = int(word[6:])
        else:
            variable.trailers.append(f"{word} {line.take()}" if word[0] == "!" else word)
    return variable


def _read_function(module: Module, header: str, body: list[str]) -> Function:
    line = ConstantTokens(header)
    line.at += 1
    while line.peek()[0] == "!":  # a declaration's attachments
        line.at += 2
    linkage = line.take() if line.peek() in _LINKAGES else ""
    qualifiers = line.words_before_type()
    result = line.type()
    function = Function(unspell(line.take()[1:]), result, [], linkage)
    function.qualifiers = qualifiers
    line.at += 1
    while not line.accept(")"):
        if line.accept("..."):
            function.variadic = True
            continue
        argument = Argument(line.type(), "", Attributes(*line.words_before_value()))
        if line.peek()[0] == "%":
            argument.name, argument.ref = local_name(line.peek()), line.take()
        function.arguments.append(argument)
        line.accept(",")
    while (token := line.peek()) not in ("{", END):
        word = line.word()
        if token[0] == "!":
            function.metadata[word] = line.take()
        else:
            function.attributes = function.attributes.plus(*module.attribute_groups.get(word, [word]))

    def read(owner: Function, lines: list[str]) -> list[Block]:
        return BodyReader(module, owner).read(lines)

    function.unread = (body, read) if body else None
    return function
