"""On 32-bit targets, writes each 64-bit shift by a variable count as shifts of its two halves.

LLVM's ARM back end would do this itself, but it moves bits between the halves with a shift by `32 - count`. For a count
of 0 the processor then gives 0, as intended, while LLVM's own simplifier takes that shift to be impossible. Where it
knows something of the count, as in `value << (n & 32)`, the result is wrong.

    before:  value << count
    after:   near = count & 31
             low, high = low << near, fshl(high, low, near)
             count & 32 ? (0, low) : (low, high)

No shift in the new form can reach 32, and a funnel shift has a meaning for every count.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I32, I64
from rsbuild.compiler.ir.values import Constant, Value, zero
from rsbuild.model.target import Target

_HALF = 32  # bits
_LAST_BIT = 2 * _HALF - 1


def split_long_shifts(module: Module, target: Target) -> None:
    if target.bits == _HALF:
        for function in module.definitions():
            if function.may_mention(str(I64)):
                rewrite(module, function, _split, only=function.find(Op.SHL, Op.LSHR, Op.ASHR, Op.CALL))


def _split(builder: Builder, old: Instruction) -> Value:
    if old.type.scalar is I64:
        if old.op in (Op.SHL, Op.LSHR, Op.ASHR) and not isinstance(old.right, Constant):
            return _shift(builder, old.op, old.left, old.right)
        if old.intrinsic in (Intrinsic.FSHL, Intrinsic.FSHR) and not isinstance(old.arguments[-1], Constant):
            return _funnel_shift(builder, old)
    return builder.emit(old)


def _shift(builder: Builder, op: Op, value: Value, count: Value) -> Value:
    """The count is taken modulo 64."""
    low, high = builder.resize(value, I32), builder.resize(builder.op(Op.LSHR, value, _HALF), I32)
    count = builder.resize(count, I32)
    near = builder.op(Op.AND, count, _HALF - 1)
    is_far = builder.compare(Predicate.NE, builder.op(Op.AND, count, _HALF), 0)  # so a whole half moves across
    if op is Op.SHL:
        low, high = builder.op(op, low, near), builder.intrinsic("fshl", low.type, [high, low, near])
        low, high = builder.select(is_far, zero(low.type), low), builder.select(is_far, low, high)
    else:
        fill = builder.op(op, high, _HALF - 1) if op is Op.ASHR else zero(high.type)
        low, high = builder.intrinsic("fshr", low.type, [high, low, near]), builder.op(op, high, near)
        low, high = builder.select(is_far, high, low), builder.select(is_far, fill, high)
    return builder.op(Op.OR, builder.resize(low, I64), builder.op(Op.SHL, builder.resize(high, I64), _HALF))


def _funnel_shift(builder: Builder, call: Instruction) -> Value:
    """LLVM would make plain shifts of it. One operand moves by `64 - count`, in two steps, as that may be 64."""
    upper, lower, count = call.arguments
    rest = builder.op(Op.XOR, count, _LAST_BIT)  # 63 - count, modulo 64
    if call.intrinsic is Intrinsic.FSHL:
        upper = _shift(builder, Op.SHL, upper, count)
        lower = _shift(builder, Op.LSHR, builder.op(Op.LSHR, lower, 1), rest)
    else:
        upper = _shift(builder, Op.SHL, builder.op(Op.SHL, upper, 1), rest)
        lower = _shift(builder, Op.LSHR, lower, count)
    return builder.op(Op.OR, upper, lower)
