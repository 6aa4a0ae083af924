"""Remembers the answers of functions that passes call over and over with the same few arguments."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar, cast

F = TypeVar("F", bound=Callable[..., object])

_MOST_ANSWERS = 4096  # for each function


def remembered(function: F) -> F:
    """For a function whose answer depends on its arguments alone, and is never changed. It keeps its signature."""
    return cast(F, lru_cache(_MOST_ANSWERS)(function))
