"""Which API levels have the names that a script mentions."""

from __future__ import annotations

import re
from collections.abc import Set
from functools import cache

from rsbuild.compiler.builtins.signatures import API_LEVELS, is_function, overloads
from rsbuild.frontend.source.library.types import definitions, positions

# The front end declares the forms of these that take a kernel.
_SINGLE_SOURCE, _SINGLE_SOURCE_LEVELS = ("rsForEach", "rsForEachWithOptions"), range(24, API_LEVELS.stop)
_GRAPHICS_FUNCTION = re.compile(r"rsg[A-Z]\w*")
_GRAPHICS_ENUM = re.compile(
    r"rs_(blend_(src|dst)_func|cull_mode|depth_func|primitive)|RS_(BLEND_(SRC|DST)|CULL|DEPTH_FUNC|PRIMITIVE)_\w+"
)


def levels_to_try(names: Set[str]) -> list[int]:
    """For a script whose level is not given: first those that have all that it mentions, from the highest down.

    Of neighbouring levels that would declare the same, only the highest is listed.
    """
    each_name = [_spans(name) for name in names if _is_known(name)]
    if {"rs_script", "rsForEach"} <= names:  # it is more likely to launch a script than a kernel
        each_name.append(frozenset(overload.levels for overload in overloads("rsForEach")))
    ends = {end for spans in each_name for span in spans for end in (span.start - 1, span[-1])}
    levels = [level for level in reversed(API_LEVELS) if level in ends or level == API_LEVELS[-1]]

    def missing(level: int) -> int:
        return sum(not any(level in span for span in spans) for spans in each_name)

    return sorted(levels, key=missing)


def explain_missing(name: str, api: int) -> str | None:
    """Why a script at this level cannot use one of RenderScript's names; nothing if it can, or for any other name."""
    if _GRAPHICS_FUNCTION.fullmatch(name):
        return f"{name} is a graphics function, and no runtime offers RenderScript graphics to compiled scripts"
    if _GRAPHICS_ENUM.fullmatch(name):
        return f"{name} belongs to RenderScript graphics, which no runtime offers to compiled scripts"
    if _is_known(name) and api < (first := min(span.start for span in _spans(name))):
        return f"{name} needs API {first} or later, but the script is compiled for API {api}"
    return None


def _is_known(name: str) -> bool:
    return is_function(name) or name in positions() or name in _SINGLE_SOURCE


@cache
def _spans(name: str) -> frozenset[range]:
    """The levels of each of its meanings."""
    if name in positions():
        return frozenset([range(definitions(64)[positions()[name]].first_level, API_LEVELS.stop)])
    spans = {overload.levels for overload in overloads(name)} if is_function(name) else set()
    return frozenset(spans | {_SINGLE_SOURCE_LEVELS} if name in _SINGLE_SOURCE else spans)
