"""What a reader or a rule reports."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Violation:
    """What a check saw. One that is not `certain` to do harm is at most a warning."""

    rule: str
    fact: str
    symbols: tuple[str, ...] = ()
    diff: tuple[str, ...] = ()
    certain: bool = True
