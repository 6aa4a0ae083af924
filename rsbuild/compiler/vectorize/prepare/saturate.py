"""Spells out the saturating conversion of a vector of floats, which LLVM would do lane by lane on most processors.

    before                                  after, on x86
    %i = fptosi.sat %f                      %raw = the processor's conversion of %f    (INT_MIN if out of range or NaN)
                                            %top = %raw ^ (%f >= 2**31 ? -1 : 0)       (INT_MAX if too high)
                                            %i = %f is NaN ? 0 : %top

On ARM the processor's conversion already saturates. LLVM calls its result poison, so the operand and the result are
both hidden from it, and no optimiser runs afterwards. On x86 a mending step is left out where the float's range rules
its case out, or where all that uses the result would give the same for the unmended number.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction, Users
from rsbuild.compiler.ir.conversions import SATURATING
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation, intrinsic_named
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op, Predicate, Relation
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import FLOAT, HALF, I32
from rsbuild.compiler.ir.values import Constant, Int, Value, constant, number_of, zero
from rsbuild.compiler.vectorize.prepare.ranges import Ranges
from rsbuild.model.target import Target

Users = Users

INT_MIN, _INT_MAX = -(2**31), 2**31 - 1
_LARGEST_FLOAT_INT = 2**31 - 128  # the largest float that an int holds
# What a processor's own conversion gives for NaN or a float out of range, by the start of its triple. This is no
# field of a target file, as a mistake there would change results. On arm64, LLVM itself knows that it saturates.
_SATURATES, _GIVES_INT_MIN = ("armv", "thumb"), ("x86_64", "i686")
_WITH_CONSTANT: dict[Operation, Callable[[int, int], int]] = {
    Op.AND: operator.and_, Op.SHL: lambda number, count: number << count % 64, Intrinsic.SMIN: min, Intrinsic.SMAX: max,
    Intrinsic.UMIN: partial(min, key=lambda number: number % 2**64),
}  # fmt: skip
_MOVES_LANES = (Op.SHUFFLEVECTOR, Op.EXTRACTELEMENT, Op.INSERTELEMENT)
_COST_OF_UNSIGNED = 8  # instructions, as LLVM converts twice
_DEPTH = 6  # instructions that are looked through


def saturate_short_vectors(module: Module, target: Target) -> None:
    """For the code that was not widened. No optimiser may follow."""

    def rule(users: Users, builder: Builder, old: Instruction) -> Value:
        return saturate(builder, target, old, old.source, users) or builder.emit(old)

    conversions = [f for f in module.functions.values() if intrinsic_named(f.name) in SATURATING and f.result.is_vector]
    for function in module.definitions():
        if any(function.may_mention(conversion.symbol.ref) for conversion in conversions):
            calls = [call for call in function.find(Op.CALL) if call.type.is_vector and call.intrinsic in SATURATING]
            rewrite(module, function, partial(rule, function.users() if calls else {}), only=calls)


def saturate(builder: Builder, target: Target, old: Instruction, floats: Value, users: Users) -> Value | None:
    """Does to the vector `floats` what `old` does to its operand; nothing if LLVM's own way is as good."""
    op = SATURATING.get(old.operation)
    if not op or old.type.scalar is not I32:
        return None
    if target.triple.startswith(_SATURATES) and floats.type.scalar is FLOAT:
        return by_processor(builder, op, floats)
    if not target.triple.startswith(_GIVES_INT_MIN):
        return None
    return _mend_int_min(builder, old, floats, users) if op is Op.FPTOSI else _to_unsigned(builder, floats)


def by_processor(builder: Builder, op: Op, floats: Value) -> Value:
    """The fence hides the operand from LLVM and the freeze hides the result, so it can only run the instruction."""
    hidden = builder.intrinsic("arithmetic.fence", floats.type, [floats])
    return builder.unary(Op.FREEZE, builder.cast(op, hidden, floats.type.with_scalar(I32)))


def cost_of_mending(target: Target, old: Instruction, users: Users) -> int:
    """The instructions for each register that `saturate` adds to a conversion which gives INT_MIN when it fails."""
    if not target.triple.startswith(_GIVES_INT_MIN) or old.type.scalar is not I32 or old.source.type.scalar is HALF:
        return 0
    if old.intrinsic is Intrinsic.FPTOUI_SAT:
        return _COST_OF_UNSIGNED
    mends = _mends(old, users)
    return mends.limit + 2 * mends.flip + 2 * mends.nan


class _Mends(NamedTuple):
    """INT_MIN is right for a float that is too low. The other two cases are mended if they can arise and be noticed."""

    limit: bool  # a float that is too high is first lowered: one minimum, which lets NaN through
    flip: bool  # or else its result is corrected
    nan: bool


def _mends(old: Instruction, users: Users) -> _Mends:
    known = Ranges().of(old.source)  # nothing if it may be NaN
    may_be_high = not (known.within(-math.inf, _LARGEST_FLOAT_INT) if known else _is_capped(old.source))
    can_limit = may_be_high and _look_alike(old, _INT_MAX, _LARGEST_FLOAT_INT, users)
    return _Mends(can_limit, may_be_high and not can_limit, not known and not _look_alike(old, INT_MIN, 0, users))


def _mend_int_min(builder: Builder, old: Instruction, floats: Value, users: Users) -> Value:
    mends = _mends(old, users)
    if mends.limit:
        limit = constant(floats.type, _LARGEST_FLOAT_INT)
        floats = builder.select(builder.compare(Predicate.OLT, limit, floats), limit, floats)
    whole = by_processor(builder, Op.FPTOSI, floats)
    if mends.flip:  # INT_MAX is INT_MIN with each bit flipped
        too_high = builder.compare(Predicate.OGE, floats, _INT_MAX + 1)
        whole = builder.op(Op.XOR, whole, builder.resize(too_high, I32, signed=True))
    if mends.nan:
        whole = builder.select(builder.compare(Predicate.ORD, floats, floats), whole, zero(whole.type))
    return whole


def _is_capped(value: Value) -> bool:
    """Whether it is `v > limit ? limit : v` or the like, which gives at most the limit even if it may give NaN."""
    test = value.condition if isinstance(value, Instruction) and value.op is Op.SELECT else None
    if not isinstance(value, Instruction) or not isinstance(test, Instruction) or test.op is not Op.FCMP:
        return False
    limit, relation = number_of(test.right), test.predicate.relation
    if limit is None or not limit <= _LARGEST_FLOAT_INT:
        return False
    # Either way, `v` is chosen only where it is not above the limit.
    return value.choices == (test.operands[::-1] if Relation.GT in relation else test.operands)


def _to_unsigned(builder: Builder, floats: Value) -> Value:
    """The first select turns NaN and negative numbers into 0, and the second discards what was too high."""
    natural = builder.select(builder.compare(Predicate.OGT, floats, 0), floats, 0)
    whole = builder.cast(Op.FPTOUI, natural, floats.type.with_scalar(I32))
    return builder.select(builder.compare(Predicate.OLT, natural, 2**32), whole, -1)


def _look_alike(value: Value, a: int, b: int, users: Users, depth: int = _DEPTH) -> bool:
    """Whether it makes no difference if `value` is a or b, as when it is then clamped or cut to a byte."""
    if a == b or not depth:
        return a == b
    for user in users[value]:
        after_a, after_b = (_result(user, value, number) for number in (a, b))
        if after_a is None or after_b is None or not _look_alike(user, after_a, after_b, users, depth - 1):
            return False
    return True


def _result(user: Instruction, operand: Value, number: int) -> int | None:
    """What `user` makes of a lane of `operand` that holds `number`, if that depends on nothing else."""
    if user.op in (Op.EXTRACTELEMENT, Op.INSERTELEMENT) and user.lane_index is operand:
        return None
    if user.op is Op.TRUNC or user.op in _MOVES_LANES:
        return Int(user.type.scalar, number).value
    if user.operation not in _WITH_CONSTANT or not isinstance(user.right, Constant):
        return None
    fixed = number_of(user.right)
    return None if fixed is None else Int(user.type.scalar, _WITH_CONSTANT[user.operation](number, int(fixed))).value
