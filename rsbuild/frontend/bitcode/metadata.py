"""Reads the named metadata in which the front end lists a script's exports."""

from __future__ import annotations

import re

from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.parse import Node, read_node
from rsbuild.errors import InputError
from rsbuild.model.limits import INFO_LINE_BYTES

_NAME = re.compile(r"[A-Za-z0-9_$.\xa1-\U0010ffff]+")


def malformed(fact: str) -> InputError:
    return InputError(fact, "llvm-rs-cc never writes this; compile the script again")


def entries(module: Module, node: str) -> list[tuple[Node, ...]]:
    """The tuples under a name, which may be absent. None is empty."""
    found = []
    for position, ref in enumerate(module.named_metadata.get(node, ())):
        entry = read_node(module, ref, depth=2) if ref in module.metadata else None
        if not isinstance(entry, tuple) or not entry:
            raise malformed(f"entry {position} of {node} is empty")
        found.append(entry)
    return found


def rows(module: Module, node: str, width: int) -> list[list[str]]:
    """The first `width` strings of each entry."""
    found = []
    for position, entry in enumerate(entries(module, node)):
        found.append(row := [operand for operand in entry[:width] if isinstance(operand, str)])
        if len(row) < width:
            raise malformed(f"entry {position} of {node} is not {'a string' if width == 1 else f'{width} strings'}")
    return found


def integer(text: Node, what: str) -> int:
    if not (isinstance(text, str) and re.fullmatch("[0-9]{1,10}", text) and int(text) < 2**32):
        raise malformed(f"{what} is {text!r}, which is not a 32-bit unsigned integer in a string")
    return int(text)


def symbol_name(text: Node, what: str) -> str:
    """A name that `.rs.info`, the linker and the dynamic loader all read the same way."""
    if not (isinstance(text, str) and _NAME.fullmatch(text) and text.isprintable() and text != "."):
        raise malformed(f"{what} is named {text!r}, but a name may hold only letters, digits, `_`, `$` and `.`")
    return text


def check_line(what: str, *fields: object) -> None:
    """Refuses what would not fit one line of `.rs.info`."""
    line = " - ".join(map(str, fields))
    if (size := len(line.encode())) > INFO_LINE_BYTES:
        raise InputError(
            f"{what} needs a line of {size} bytes in .rs.info, but the runtime reads at most {INFO_LINE_BYTES}",
            f"shorten it: {line[:60]}...",
        )


def check_unique(names: list[str], node: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise malformed(f"{node} lists {name!r} twice")
        seen.add(name)


def definition(module: Module, name: str) -> Function | None:
    function = module.functions.get(name)
    return function if function and function.is_defined else None


def required_function(module: Module, name: str, what: str) -> Function:
    function = definition(module, name)
    if not function:
        raise malformed(f"the metadata names {what} {name!r}, but the module does not define it")
    if function.variadic:
        raise malformed(f"{what} {name!r} takes a variable number of arguments")
    return function
