"""The memory behind a histogram or a total, whose updates a row holds back until its run of chunks ends."""

from __future__ import annotations

from dataclasses import dataclass

from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.memory import Access


class CannotReserve(Exception):
    """The bytes move within the row, or no check can show that the rest of the cell keeps clear of them."""


@dataclass(frozen=True, eq=False)
class Reserved:
    """The bytes from `pointer + start` up to `pointer + stop`. Nothing else in the row may touch them."""

    access: Access  # one of those that were held back
    pointer: Value
    start: int
    stop: int
    only_adds: bool  # the updates are atomic additions to ints, which may mix with others of that kind
