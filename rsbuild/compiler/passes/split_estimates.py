"""Gives arm64's estimate of a reciprocal square root one register at a time, as LLVM cannot cut it up itself.

    before                                  after
    %r = frsqrte <8 x float> %x             %r = join(frsqrte <4 x float> %low, frsqrte <4 x float> %high)

The instruction works lane by lane, and the architecture fixes its result for scalars and vectors alike.
"""

from __future__ import annotations

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.values import Value

_LANES = 4  # of a register


def split_estimates(module: Module) -> None:
    if any(Intrinsic.ROOT_ESTIMATE.text in name for name in module.functions):
        for function in module.definitions():
            estimates = [call for call in function.find(Op.CALL) if call.intrinsic is Intrinsic.ROOT_ESTIMATE]
            rewrite(module, function, _split, only=[call for call in estimates if call.type.is_vector])


def _split(builder: Builder, old: Instruction) -> Value:
    count = old.type.count
    registers: list[Value] = []
    for start in range(0, count, _LANES):
        part = builder.shuffle(old.source, [min(lane, count - 1) for lane in range(start, start + _LANES)])
        registers.append(builder.intrinsic(Intrinsic.ROOT_ESTIMATE, part.type, [part]))
    while len(registers) > 1:
        pairs = zip(registers[::2], [*registers[1::2], registers[-1]], strict=False)
        registers = [builder.shuffle(low, range(2 * low.type.count), high) for low, high in pairs]
    return builder.shuffle(registers[0], range(count))
