"""Tells widening that an unsigned index is below 2**31, so that neighbouring work-items' indices cannot wrap."""

from __future__ import annotations

from rsbuild.ir.code import Instruction
from rsbuild.ir.types import I32
from rsbuild.passes.workgroup.item import Item

_LARGEST_BUFFER = 2**33  # bytes


def bound_offsets(item: Item) -> None:
    """An index of 2**31 would leave any buffer, unless its elements are so small that a buffer can hold that many."""

    def is_bounded_by(index: Instruction, user: Instruction) -> bool:
        if user.op != "getelementptr" or "inbounds" not in user.flags:
            return False
        return index is not user.operands[1] or item.layout.size(user.element) * 2**31 >= _LARGEST_BUFFER

    users = item.function.users()
    for cast in item.function.instructions():
        if cast.op == "zext" and cast.operands[0].type is I32 and all(is_bounded_by(cast, u) for u in users[cast]):
            cast.flags = ("nneg",)
