"""Lets a script write to a lane of a `const` vector, as llvm-rs-cc did by an oversight that real scripts rely on.

    void f(const float4 v) { v.x = 1; }    ->    void f(      float4 v) { v.x = 1; }

Only local variables and parameters lose their `const`, so no export changes.
"""

from __future__ import annotations

import re

from rsbuild.frontend.source.unit import TranslationUnit

_REFUSAL = re.compile(
    r"^<stdin>:(\d+):(\d+): error: cannot assign to variable '\w+' with const-qualified type .*\(vector of .*\n"
    r"<stdin>:(\d+):(\d+): note: variable '\w+' declared const here",
    re.MULTILINE,
)
_LANE_BEFORE = re.compile(r"(?:\.\s*\w+|\])\s*$")
_LAST_CONST = re.compile(r"\bconst\b(?!.*(?:[;{}]|\bconst\b))", re.DOTALL)
_REACH = 400  # characters before a place that are searched


def without_refused_consts(unit: TranslationUnit, messages: str) -> str:
    """The unit's script, less each `const` that clang's messages blame for such a write. Nothing moves."""
    text = unit.text
    for write_line, write_column, line, column in _REFUSAL.findall(messages):
        write, declared = unit.offset(int(write_line), int(write_column)), unit.offset(int(line), int(column))
        before = text[unit.start : declared]
        is_local = before.count("{") + before.count("(") > before.count("}") + before.count(")")
        const = _LAST_CONST.search(text, max(declared - _REACH, unit.start), declared)
        if is_local and const and _LANE_BEFORE.search(text, max(write - _REACH, 0), write):
            text = text[: const.start()] + " " * len(const[0]) + text[const.end() :]
    return text[unit.start : unit.end]
