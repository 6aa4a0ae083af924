"""Puts clang's messages in a script's own terms.

clang sees Objective-C, in which a handle is a struct that holds an object, and it sees our declarations of the
builtins. The author wrote neither, so messages about them are translated.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from rsbuild.frontend.source.tokens import KERNEL_TYPE

MIXED_VECTORS = "vector values of different size"  # clang says so even if the sizes are equal
COUNTED_UNION = "union that is non-trivial"
NAME_TAKEN = "RenderScript already has this name; choose another"

# A pattern of clang's, then our message and advice. In the message, \1 stands for the pattern's first group.
_TRANSLATIONS = (
    (
        COUNTED_UNION,
        "a union cannot hold an object such as an rs_allocation",
        "its references could not be counted; use a struct",
    ),
    (
        r"Objective-C pointer|with ARC|bridged cast|(?<!undeclared identifier )'(?:__strong |const )*id\b|objc_object",
        "the `p` of an object can be tested, but not used as a pointer or a number",
        "use rsIsObject(), or rsGetElementAt() for an allocation's data",
    ),
    (
        r"cannot pass non-trivial C object of type ('[^']*')",
        r"an \1 cannot be one of a varying number of arguments",
        "give the function a parameter for it",
    ),
    (r"unexpected '@'|Objective-C|@\w|prefix attribute must", "unexpected '@'", "RenderScript has no use for it"),
    (r"fast-enumerable|selector element", "expected ';' in a for statement", "RenderScript has no for-in loop"),
    (r"message send|bad receiver|for selector|blocks support disabled|\(\^\)", "expected an expression", ""),
    (r"call to undeclared (?:library )?function ('[^']*')", r"function \1 is not declared", ""),
    (
        rf"{MIXED_VECTORS} \(('[^']*').* and ('[^']*')",
        r"\1 and \2 are vectors of different types",
        "convert one of them, as with convert_int4() or convert_float4()",
    ),
    (r"redeclaration of ('[^']*') must have the 'overloadable' attribute", r"redefinition of \1", ""),
    (r"(division|remainder) by zero is undefined", r"\1 by zero", ""),
    (
        r"('[^']*') file not found",
        r"cannot find the header \1",
        "put it beside the script, or name its folder in include=",
    ),
    (r"#include nested too deeply", "headers include one another without end", "guard each with #pragma once"),
)
_PATTERNS = [(re.compile(pattern), message, advice) for pattern, message, advice in _TRANSLATIONS]
_CLASH = re.compile(r"redefinition|conflicting types|follows (?:non-)?static declaration|must (?:not )?have the 'overl")
_UNCLOSED = re.compile(r"to match this ('.')")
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


def leaves_declarations_whole(messages: str) -> bool:
    """Whether clang's errors are all of a kind that does not stop it from understanding the rest of the script."""
    errors = (line for line in messages.splitlines() if "error: " in line)
    return all(MIXED_VECTORS in line or COUNTED_UNION in line for line in errors)


def unclosed(notes: Sequence[str]) -> str | None:
    """For an error that clang only noticed at the end of the text, and that is reported at its note instead."""
    found = next(filter(None, map(_UNCLOSED.match, notes)), None)
    return found and f"this {found[1]} is never closed"


def describe_ours(message: str, text: str, candidates: Sequence[int]) -> str:
    """A note in place of those that point at our declarations, which lie at these offsets of `text`."""
    if candidates and _CLASH.search(message):
        return NAME_TAKEN
    call = _OVERLOADS.search(message)
    if not call or not candidates:
        return ""
    if KERNEL_TYPE in _declaration_at(text, candidates[0]) and (name := call[1] or call[2]).startswith("rsForEach"):
        return f"{name} takes a kernel, any options, and then an rs_allocation for each input and the result"
    forms = [_declaration_at(text, at) for at in candidates[:_MOST_FORMS]]
    others = f", and {len(candidates) - len(forms)} more" if len(candidates) > len(forms) else ""
    return f"its forms are {'; '.join(forms)}{others}"


def _declaration_at(text: str, at: int) -> str:
    start = max(text.rfind(mark, 0, at) for mark in ";}\n") + 1
    declaration = re.split(r"[;{]", text[start:], maxsplit=1)[0]
    return " ".join(_DECORATION.sub("", declaration).replace("_Bool", "bool").split())
