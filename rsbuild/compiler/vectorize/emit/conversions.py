"""Converts floats to integers with the processor's one instruction, and mends the rare lanes out of the way.

    %i = fptosi.sat %f      ->      %i = the processor's conversion of %f
                                    if (any lane of %i is INT_MIN) %i = the whole of what `saturate.py` spells out

x86 gives INT_MIN for every float that it cannot convert, so any other result is right as it is. For an unsigned
result, the same holds of every one that is not negative. The test takes one instruction for each register, and no
later instruction has to wait for it.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.vectors import is_power_of_two, pieces
from rsbuild.compiler.vectorize.prepare.saturate import INT_MIN, by_processor, cost_of_mending, saturate

_COST_OF_TEST = 2  # instructions, besides one for each register


def convert_and_test(lanes: Lanes, old: Instruction, floats: Value) -> Value | None:
    """Nothing where mending every lane costs no more than the test."""
    body, target, count = lanes.body, lanes.target, floats.type.count
    in_a_register = min(count, target.vector_bits // I32.bits)
    registers = count // in_a_register
    if not is_power_of_two(count) or registers * cost_of_mending(target, old, lanes.users) <= registers + _COST_OF_TEST:
        return None
    result = lanes.variable(floats.type.with_scalar(I32))
    result.set(whole := by_processor(body, Op.FPTOSI, floats))
    least = body.combine(Intrinsic.SMIN, pieces(body, whole, in_a_register))
    first_right = INT_MIN + 1 if old.intrinsic is Intrinsic.FPTOSI_SAT else 0
    with body.when(lanes.any(body.compare(Predicate.SLT, least, first_right)), likely=False):
        mended = saturate(body, target, old, floats, lanes.users)
        assert mended
        result.set(mended)
    return result.get()
