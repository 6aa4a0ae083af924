"""Rewrites the few words of a preprocessed script that mean something else to today's clang.

    long n = 1L;                       ->    long long n = 1LL;        a script's `long` has 64 bits on every machine
    int id;                            ->    int __rs_id;              Objective-C has a type of that name
    __attribute__((kernel))            ->    an attribute that clang still knows, and that changes no code

Literals, pragmas and line markers keep their meaning, and no line moves.
"""

from __future__ import annotations

import re

KERNEL_ATTRIBUTE, KERNEL_NODE = "no_instrument_function", "NoInstrumentFunctionAttr"
KERNEL_TYPE = "__rs_kernel"  # of the first argument of a launch
_RENAMED_PREFIX = "__rs_"
_OBJECTIVE_C_NAMES = "id|SEL|Class|Protocol|IBAction|IBOutlet|IBInspectable|IB_DESIGNABLE"
_LITERAL = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""
_SPECIFIER = r"(?:long|unsigned|signed|int|double|const|volatile|static|extern)\b"
_REWRITTEN = re.compile(
    rf"""(?P<kept>^\#.*|{_LITERAL})
    | (?P<attribute>\b__attribute(?:__)?\s*\(\s*\((?:[^()]|\([^()]*\))*\))
    | (?P<specifiers>\b{_SPECIFIER}(?:\s+{_SPECIFIER})*)
    | (?P<number>(?<![\w$])\.?\d(?:[eEpP][+-]|[\w.])*)
    | (?P<name>(?<![\w$])(?:{_OBJECTIVE_C_NAMES})(?![\w$]))""",
    re.MULTILINE | re.VERBOSE,
)
_LONG_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]+|0[bB][01]+|\d+)([uU]?)[lL]([uU]?)")
_LONG_LONG = re.compile(rf"{_LITERAL}|\blong long\b|\b\d\w*(?:LL|ll)[uU]?\b")
_PLAIN_LONG = {"long long": "long     "}
_KERNEL = re.compile(r"\b(?:kernel|__kernel__)\b")
_RENAMED = re.compile(rf"\b{_RENAMED_PREFIX}({_OBJECTIVE_C_NAMES})\b")
_NOT_ASCII = re.compile(rf"{_LITERAL}|[\x80-\xff]+")
_TOKEN = re.compile(rf"{_LITERAL}|\.?\d(?:[eEpP][+-]|[\w.])*|[\w$]+|\S")
_IDENTIFIER = re.compile(rf"^\# \d.*|{_LITERAL}|\b([A-Za-z_]\w*)", re.MULTILINE)


def rewrite_tokens(text: str) -> str:
    """`text` has one character for each byte. The result is ASCII, so that clang's offsets count characters."""
    return _REWRITTEN.sub(_rewrite, escape_bytes(text))


def escape_bytes(text: str) -> str:
    return text if text.isascii() else _NOT_ASCII.sub(_escape, text)


def with_plain_long(text: str) -> str:
    """Spells `long long` as `long`, padded so that nothing moves.

    On 64-bit, a comparison of vectors with 64-bit lanes gives a vector of `long`, which clang keeps apart from ours.
    """
    return _LONG_LONG.sub(lambda found: _PLAIN_LONG.get(found[0]) or _shorter_suffix(found[0]), text)


def _shorter_suffix(token: str) -> str:
    return token.upper().replace("LL", "L").ljust(len(token)) if token[0].isdigit() else token


def identifiers(text: str) -> set[str]:
    return set(_IDENTIFIER.findall(text)) - {""}


def split_tokens(line: str) -> list[re.Match[str]]:
    """Operators come a character at a time."""
    return list(_TOKEN.finditer(line))


def restore_name(text: str) -> str:
    """Gives each renamed identifier its own name back."""
    return _RENAMED.sub(r"\1", text) if _RENAMED_PREFIX in text else text


def restore(message: str) -> str:
    """Puts a type, or one of clang's messages, in the script's own words."""
    message = message.replace(KERNEL_ATTRIBUTE, "kernel").replace(KERNEL_TYPE, "kernel")
    return restore_name(message).replace("long long", "long")


def _rewrite(found: re.Match[str]) -> str:
    text = found[0]
    match found.lastgroup:
        case "attribute":
            return _KERNEL.sub(KERNEL_ATTRIBUTE, text)
        case "specifiers" if text.split().count("long") == 1 and "double" not in text:
            return text.replace("long", "long long")
        case "number" if integer := _LONG_INTEGER.fullmatch(text):
            return "{}{}LL{}".format(*integer.groups())
        case "name":
            return _RENAMED_PREFIX + text
    return text


def _escape(found: re.Match[str]) -> str:
    """A literal keeps its bytes as octal escapes. Anything else is taken for UTF-8, as in an identifier."""
    text = found[0]
    if text[0] in "\"'":
        return "".join(char if char.isascii() else f"\\{ord(char):03o}" for char in text)
    return "".join(f"\\U{ord(char):08X}" for char in text.encode("latin-1").decode(errors="replace"))
