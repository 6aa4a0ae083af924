"""Writes every pixel that a cell puts together as the `or` of four terms, which is the form that other passes know.

    before                                  after
    %r + (%g << 8) + (%b << 16) + ...       %r | %g << 8 | %b << 16 | ...       from a script that makes an int
    %r | %g << 8 | %b << 16                 %r | %g << 8 | %b << 16 | 0         from one that leaves alpha unset

Each term has a byte of its own, so nothing carries.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import i32, number_of
from rsbuild.compiler.vectorize.prepare.pixels import pixel_of
from rsbuild.compiler.vectorize.prepare.ranges import Ranges

_JOINING = (Op.OR, Op.ADD)
_THIRD_BYTE = 16


def complete_pixels(function: Function) -> None:
    if not any(number_of(shift.right) == _THIRD_BYTE for shift in function.find(Op.SHL)):
        return
    ranges, users = Ranges(function), function.users()
    for end in function.find(*_JOINING):
        if end.type is not I32 or any(user.op in _JOINING for user in users[end]):
            continue
        completed = Instruction(Op.OR, I32, [end, i32(0)])
        pixel = pixel_of(end, ranges, _JOINING) or pixel_of(completed, ranges, _JOINING)
        for joint in pixel.joints if pixel else ():
            joint.op = Op.OR if joint.op is Op.ADD else joint.op
        if pixel and pixel.joints[0] is completed:
            block = function.block_of(end)
            block.instructions.insert(block.instructions.index(end) + 1, completed)
            for user in users[end]:
                user.operands = [completed if operand is end else operand for operand in user.operands]
