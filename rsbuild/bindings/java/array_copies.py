"""Allocation's copies from and to arrays: one for each shape of range, direction and type of array."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from rsbuild.bindings.java.source_text import Lines, joined, method

_ARRAYS = ("Object", "byte[]", "short[]", "int[]", "float[]")  # long[] and double[] go as Object
_DIRECTIONS = {"From": "FROM_ARRAY", "To": "TO_ARRAY"}


class _Range(NamedTuple):
    name: str
    parameters: str
    call: str  # of ArrayCopy
    arrays: tuple[str, ...] = _ARRAYS
    unchecked: tuple[str, ...] = ()  # the directions that have such a form


_RANGES = (
    _Range("copy", "", "whole()", unchecked=("From",)),
    _Range("copy1DRange", "first count", "run(first, count)", unchecked=("From", "To")),
    _Range("copy2DRange", "x y width height", "box(Box.rectangle(x, y, width, height))"),
    _Range("copy3DRange", "x y z width height depth", "box(new Box(x, y, z, width, height, depth))", ("Object",)),
)


def members() -> dict[str, Lines]:
    return {"array copies": joined(copy for range in _RANGES for copy in _copies(range))}


def _copies(range: _Range) -> Iterator[Lines]:
    leading = "".join(f"int {name}, " for name in range.parameters.split())
    for (word, direction), array in product(_DIRECTIONS.items(), range.arrays):
        for suffix in ("", "Unchecked") if word in range.unchecked else ("",):
            checked = "false" if suffix else "true"
            yield method(
                f"public void {range.name}{word}{suffix}({leading}{array} array)",
                f"new ArrayCopy(this, {direction}, array, {checked}).{range.call};",
            )
