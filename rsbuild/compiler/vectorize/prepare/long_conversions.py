"""Does without integers of 64 bits where a float is converted to one only to be cut into its whole part and the rest.

    before                                  after
    %i = fptosi.sat %h to i64               %i = fptosi.sat %h to i32
    %whole = sitofp %i                      %whole = trunc(%h is NaN ? 0 : clamp(%h, -2**63, 2**63)) + 0.0
    switch %i ...                           switch %i ...

Few vector units convert to or from 64 bits, so each lane would take its turn. A float's whole part is itself a float,
and adding 0.0 takes the sign off a zero. Saturation keeps numbers in order, so it changes no comparison with a constant
that is strictly inside the range of an int.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import DOUBLE, FLOAT, I32, I64
from rsbuild.compiler.ir.values import Int, Value, constant, i32
from rsbuild.model.target import Target

_LARGEST_INT = 2**31 - 1
_LONG_LIMIT = 2.0**63  # which is also the float nearest to the largest long


def shorten_conversions(module: Module, function: Function, target: Target) -> None:
    casts = [call for call in function.find(Op.CALL) if call.intrinsic is Intrinsic.FPTOSI_SAT and call.type is I64]
    if not casts or not target.rounding:
        return
    users = function.users()
    casts = [cast for cast in casts if all(_can_do_without(user, cast) for user in users[cast])]

    def rule(builder: Builder, cast: Instruction) -> Value:
        real, whole = cast.source, _whole_part(builder, cast.source)
        short = builder.intrinsic(Intrinsic.FPTOSI_SAT, I32, [real], [I32, real.type])
        for user in users[cast]:
            if user.op is Op.SITOFP:
                user.op, user.operands = Op.FADD, [whole, constant(real.type, 0)]
            else:
                user.operands = [i32(operand.value) if isinstance(operand, Int) else short for operand in user.operands]
        return short

    rewrite(module, function, rule, only=casts)
    remove_unused(function)


def _can_do_without(user: Instruction, cast: Instruction) -> bool:
    if user.op is Op.SITOFP:
        return user.type is cast.source.type and user.type in (FLOAT, DOUBLE)
    tested, *others = user.operands
    are_small = all(isinstance(other, Int) and abs(other.value) < _LARGEST_INT for other in others)
    return user.op in (Op.ICMP, Op.SWITCH) and tested is cast and are_small


def _whole_part(builder: Builder, real: Value) -> Value:
    limited = real
    for keeps, limit in ((Predicate.OGT, -_LONG_LIMIT), (Predicate.OLT, _LONG_LIMIT)):
        limited = builder.select(builder.compare(keeps, limited, limit), limited, limit)
    number = builder.select(builder.compare(Predicate.ORD, real, real), limited, 0)
    return builder.intrinsic(Intrinsic.TRUNC, real.type, [number])
