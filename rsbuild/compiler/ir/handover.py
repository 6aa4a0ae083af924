"""Spares a step from parsing the text that the step before it has just written, if one process runs both.

The module that is handed over is the one that parsing would give, so nothing that is built depends on which it was.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Function, Unread
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.parse import parse, take_out_bodies

_waiting: dict[str, Module] = {}  # the last one, by its text


def hand_over(module: Module, text: str) -> None:
    """`text` is what the module was last parsed from or printed as. The caller must not touch the module again."""
    _, bodies = take_out_bodies(text)
    for function in module.definitions():
        body = next(bodies)
        if not function.unread:
            _put_back(function, body)
    _waiting.clear()
    _waiting[text] = module


def take_over(text: str) -> Module:
    """A module of the caller's own."""
    return _waiting.pop(text, None) or parse(text)


def _put_back(function: Function, body: str) -> None:
    """Makes the function text again until a pass asks for its blocks, so that it need not be printed again."""
    for thing in function.named_things():
        if thing.ref[1:].isdigit():  # it lost its name to another
            thing.name = ""
    blocks = function.blocks
    function.unread = Unread(body, lambda: blocks)
