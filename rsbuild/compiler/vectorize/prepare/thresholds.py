"""Limits a threshold to the range of what it is compared with, so that `narrow.py` can compare them in 16 bits.

    before                                  after
    byte + byte < threshold                 byte + byte < clamp(threshold, -1, 511)

A threshold beyond the value's range compares with every value just as the first number beyond it does. The threshold is
a global that the cell never writes, so its clamp is computed once for the row.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I32
from rsbuild.compiler.ir.values import Constant, Symbol, Value, i32
from rsbuild.compiler.vectorize.dataflow import cell_data
from rsbuild.compiler.vectorize.memory import constant_offset
from rsbuild.compiler.vectorize.prepare.ranges import Ranges

_GREATEST = 2**15 - 2  # in size, of a value that leaves room for a short beyond it
_DEPTH = 3  # steps between a global and a threshold


def limit_thresholds(module: Module, function: Function) -> None:
    written = {constant_offset(write.address)[0] for write in function.find(Op.STORE, Op.ATOMICRMW, Op.CMPXCHG)}
    ranges, limits = Ranges(), dict[Value, tuple[int, int, int]]()
    for test in function.find(Op.ICMP):
        for position in range(2) if test.left.type is I32 else ():
            threshold, value = test.operands[position], test.operands[1 - position]
            if isinstance(threshold, Constant) or isinstance(value, Constant):
                continue
            known = ranges.of(value) if _is_setting(threshold, written, _DEPTH) else None
            least = -_GREATEST if _reads_sign(test) else 0
            if known and known.within(least, _GREATEST) and not ranges.fits(threshold, least, _GREATEST + 1):
                limits[test] = position, int(known.low) - 1, int(known.high) + 1

    def rule(builder: Builder, test: Instruction) -> Value:
        position, low, high = limits[test]
        threshold = test.operands[position]
        if _reads_sign(test):
            raised = builder.apply(Intrinsic.SMAX, threshold, i32(low))
            test.operands[position] = builder.apply(Intrinsic.SMIN, raised, i32(high))
        else:
            test.operands[position] = builder.apply(Intrinsic.UMIN, threshold, i32(high))
        return builder.emit(test)

    if limits:
        rewrite(module, function, rule, only=cell_data(function).intersection(limits))


def _reads_sign(test: Instruction) -> bool:
    return test.predicate.is_signed or test.predicate.is_equality


def _is_setting(value: Value, written: set[Value], depth: int) -> bool:
    """Whether a value comes from constants, and from globals that are not among the written ones."""
    if not isinstance(value, Instruction):
        return isinstance(value, Constant)
    if value.op is Op.LOAD:
        variable, _ = constant_offset(value.address)
        return isinstance(variable, Symbol) and variable not in written
    return depth > 0 and is_pure(value) and all(_is_setting(v, written, depth - 1) for v in value.operands)
