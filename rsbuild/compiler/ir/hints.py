"""Takes out of a function's text what the model has no place for. None of it changes what the code does.

This is done to the text, so that LLVM is given the same function whether or not a pass has had it parsed.
"""

from __future__ import annotations

import re

# A debug record that does not tie a variable to one value, or the declaration of an alias scope.
_LINES = re.compile(
    r"\n  (?: *#dbg_(?!(?:value|declare)\([^!])|(?:tail )?call void @llvm\.experimental\.noalias\.scope\.decl\().*"
)
_ALIAS_SCOPES = re.compile(r", !(?:alias\.scope|noalias) !\d+")
_PROMISES_OF_CONSTANT = re.compile(r" getelementptr(?: (?:inbounds|nusw|nuw))+ \(")


def without_hints(body: str) -> str:
    if "#dbg_" in body or ".scope.decl(" in body:
        body = _LINES.sub("", body)
    pieces = body.split('"')
    pieces[::2] = map(_without_marks, pieces[::2])  # the others are names, in quotes
    return '"'.join(pieces)


def _without_marks(text: str) -> str:
    for mark in ("tail", "notail", "musttail") if "tail call " in text else ():
        text = text.replace(f" {mark} call ", " call ")
    return _PROMISES_OF_CONSTANT.sub(" getelementptr (", _ALIAS_SCOPES.sub("", text))
