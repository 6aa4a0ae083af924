"""Tells widening that an unsigned index is below 2**31, so that neighbouring work-items' indices cannot wrap."""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import accessed
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Constant
from rsbuild.compiler.workgroup.item import Item

_LARGEST_BUFFER = 2**33  # bytes


def bound_offsets(item: Item) -> None:
    """An index of 2**31 would leave any buffer, unless its elements are so small that a buffer can hold that many."""

    def is_only_accessed(address: Instruction) -> bool:
        """An address that is compared, kept or moved by a variable amount may leave the buffer and come back."""
        return all(
            address in accessed(user) or (_is_fixed_step(user) and is_only_accessed(user)) for user in users[address]
        )

    def is_bounded_by(index: Instruction, user: Instruction) -> bool:
        if user.op is not Op.GETELEMENTPTR or not is_only_accessed(user):
            return False
        return index is not user.subscripts[0] or item.layout.size(user.element) * 2**31 >= _LARGEST_BUFFER

    users = item.function.users()
    for cast in item.function.instructions():
        if cast.op is Op.ZEXT and cast.source.type is I32 and all(is_bounded_by(cast, u) for u in users[cast]):
            cast.flags = ("nneg",)


def _is_fixed_step(user: Instruction) -> bool:
    return user.op is Op.GETELEMENTPTR and all(isinstance(index, Constant) for index in user.subscripts)
