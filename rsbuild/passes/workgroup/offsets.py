"""Tells widening that an unsigned index is below 2**31, so that neighbouring work-items' indices cannot wrap."""

from __future__ import annotations

from rsbuild.ir.code import Function
from rsbuild.ir.types import I32


def bound_offsets(function: Function) -> None:
    """An index that keeps an address within its buffer is smaller than the buffer, which is at most 2 GiB."""
    users = function.users()
    for cast in function.instructions():
        if cast.op == "zext" and cast.operands[0].type is I32:
            indexes_only = all(user.op == "getelementptr" and "inbounds" in user.flags for user in users[cast])
            cast.flags = ("nneg",) if indexes_only else cast.flags
