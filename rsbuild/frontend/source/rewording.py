"""Puts clang's messages in a script's own terms.

clang sees Objective-C, in which a handle is a struct that holds an object, and it sees our declarations of the
builtins. The author wrote neither, so messages about them are translated.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

# A pattern of clang's, then our message and advice. In these, \1 stands for the pattern's first group.
_TRANSLATIONS = (
    (
        r"union that is non-trivial|contains a union that is non-trivial",
        "a union cannot hold an object such as an rs_allocation",
        "its references could not be counted; use a struct",
    ),
    (
        r"Objective-C pointer|with ARC|bridged cast|'(?:__strong )?id\b",
        "the `p` of an object can be tested, but not used as a pointer or a number",
        "use rsIsObject(), or rsGetElementAt() for an allocation's data",
    ),
    (
        r"cannot pass non-trivial C object of type ('[^']*')",
        r"an \1 cannot be one of a varying number of arguments",
        "give the function a parameter for it",
    ),
    (r"unexpected '@'|Objective-C (?:directive|declarations)|missing '@end'|expected an Objective-C", "unexpected '@'", ""),
    (r"message send|receiver|selector|blocks support disabled|expected method", "expected an expression", ""),
    (r"call to undeclared (?:library )?function ('[^']*')", r"function \1 is not declared", ""),
    (r"('[^']*') file not found", r"cannot find the header \1", "put it beside the script, or name its folder in include="),
    (r"#include nested too deeply", "headers include one another without end", "guard each with #ifndef, or #pragma once"),
)  # fmt: skip
_PATTERNS = [(re.compile(pattern), message, advice) for pattern, message, advice in _TRANSLATIONS]
_JUMP = re.compile(r"cannot jump from")
_MISSING = re.compile(r"(?:undeclared (?:library )?function|undeclared identifier|unknown type name) '(\w+)'")
_OVERLOADS = re.compile(r"no matching function for call to '(\w+)'|call to '(\w+)' is ambiguous")
_NOISE = re.compile(r" \(vector of \d+ '[^']*' values?\)| \(aka '(?:const )?struct rs_\w+[ *]*'\)|__strong ")
_DECORATION = re.compile(
    r"__attribute__ ?\(\((?:[^()]|\([^()]*\))*\)\)|__asm__ ?\([^)]*\)|\b(?:extern|static|inline)\b"
)
_MOST_FORMS = 6


def reword(
    message: str, notes: Sequence[str] = (), explain_missing: Callable[[str], str | None] = lambda _: None
) -> tuple[str, str]:
    """Returns the message, and advice that takes the place of clang's notes, if there is any."""
    if _JUMP.match(message) and any("non-trivial C struct" in note for note in notes):
        return "this jump passes the declaration of an object", "put braces around the declaration and its uses"
    if (missing := _MISSING.search(message)) and (explanation := explain_missing(missing[1])):
        return f"'{missing[1]}' is not declared", explanation
    for pattern, translation, advice in _PATTERNS:
        if found := pattern.search(message):
            return found.expand(translation), advice
    return _NOISE.sub("", message), ""


def describe_forms(message: str, text: str, candidates: Sequence[int]) -> str:
    """For a call that fits no overload of a builtin, or several: the nearest, which are declared at these offsets."""
    if not _OVERLOADS.search(message) or not candidates:
        return ""
    forms = [_declaration_at(text, at) for at in candidates[:_MOST_FORMS]]
    others = f", and {len(candidates) - len(forms)} more" if len(candidates) > len(forms) else ""
    return f"its forms are {'; '.join(forms)}{others}"


def _declaration_at(text: str, at: int) -> str:
    start = max(text.rfind(mark, 0, at) for mark in ";}\n") + 1
    declaration = re.split(r"[;{]", text[start:], maxsplit=1)[0]
    return " ".join(_DECORATION.sub("", declaration).split())
