"""Restores the casts in `int i = get_global_id(0) + n`, which the optimiser turns into shifts and masks of 64 bits.

    before                                  after
    %high = shl i64 %v, 32                  %word = trunc i64 %v to i32
    %i = ashr i64 %high, 32                 %i = sext i32 %word to i64

Both forms give the same bits, but only in the second can it be seen that neighbouring lanes have neighbouring indices.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I32, I64
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.vectorize.memory import constant_factor

_WORD = 1 << I32.bits
_DEEPEST = 4  # sums within sums


def restore_word_casts(module: Module, function: Function) -> None:
    def rule(builder: Builder, old: Instruction) -> Value:
        if _is_low_word(old):
            return builder.resize(builder.resize(old.left, I32), I64)
        if (shift := _shift_of_high_word(old)) is None:
            return builder.emit(old)
        extended = builder.resize(_high_word(builder, old.left), I64, signed=True)
        return extended if shift == I32.bits else builder.op(Op.MUL, extended, _WORD >> shift)

    if any(_is_low_word(i) or _shift_of_high_word(i) is not None for i in function.instructions()):
        rewrite(module, function, rule)
        remove_unused(function)


def _is_low_word(instruction: Instruction) -> bool:
    return instruction.op is Op.AND and instruction.right == Int(I64, _WORD - 1)


def _shift_of_high_word(instruction: Instruction) -> int | None:
    """The count of a signed shift that drops nothing but zeros from the low word."""
    if instruction.op is not Op.ASHR or instruction.type is not I64 or not isinstance(instruction.right, Int):
        return None
    count = instruction.right.unsigned
    return count if count <= I32.bits and _has_empty_low_word(instruction.left, _DEEPEST) else None


def _has_empty_low_word(value: Value, depth: int) -> bool:
    if not isinstance(value, Instruction):
        return isinstance(value, Int) and value.value % _WORD == 0
    if value.op in (Op.ADD, Op.SUB):
        return depth > 0 and all(_has_empty_low_word(operand, depth - 1) for operand in value.operands)
    factor = constant_factor(value)
    return factor is not None and factor % _WORD == 0


def _high_word(builder: Builder, value: Value) -> Value:
    """Of a value whose low word is empty, so that nothing is carried from there."""
    if isinstance(value, Int):
        return Int(I32, value.value // _WORD)
    assert isinstance(value, Instruction)
    if value.op in (Op.ADD, Op.SUB):
        return builder.op(value.op, _high_word(builder, value.left), _high_word(builder, value.right))
    word, factor = builder.resize(value.left, I32), (constant_factor(value) or 0) // _WORD
    return word if factor == 1 else builder.op(Op.MUL, word, Int(I32, factor))
