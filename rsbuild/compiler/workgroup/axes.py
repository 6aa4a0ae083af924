"""Chooses the axis along which work-items share a vector.

    a[get_global_id(1) * n + get_global_id(0)]      neighbours along x are neighbours in memory: the usual case
    a[get_global_id(0) * n + get_global_id(1)]      neighbours along y are, and along x each is a whole row away

For the second kind, x and y are exchanged in the launch and in all the kernel's questions about it. Each work-item
gets the answers that it would have got, and only their order changes, which OpenCL leaves open. So the estimate that
is made here bears on speed alone.
"""

from __future__ import annotations

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.graph import Flow
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Int, Value
from rsbuild.compiler.workgroup.inline import item_name
from rsbuild.compiler.workgroup.item import X, Y
from rsbuild.model.mangling import prototype_of
from rsbuild.model.script import GroupKernel

_IDS = ("get_global_id", "get_local_id")
_FAR = 8  # elements; a step of this many, or an unknown one, costs a load for each lane
_LEAST_SAVING = 2  # a factor on the number of such accesses
_SUMS = (Op.ADD, Op.SUB, Op.OR, Op.GETELEMENTPTR)


def runs_better_along_y(module: Module, kernel: GroupKernel) -> bool:
    flow = Flow(module.functions[item_name(kernel.name)])
    accesses = [
        (i.address, flow.frequency(block)) for block in flow.order for i in block.instructions if i.op.is_access
    ]
    along_x, along_y = _steps(flow, X), _steps(flow, Y)
    far_x, far_y = (sum(n for at, n in accesses if steps.get(at, 0) >= _FAR) for steps in (along_x, along_y))
    gains = any(along_y.get(at) == 1 and along_x.get(at, 0) >= _FAR for at, _ in accesses)
    return gains and far_x >= _LEAST_SAVING * far_y


def _steps(flow: Flow, axis: int) -> dict[Value, int]:
    """Roughly how far each value moves from one work-item to the next: 0 if not at all, and at most `_FAR`."""
    steps: dict[Value, int] = {}
    for instruction in (i for block in flow.order for i in block.instructions):
        moves = [steps.get(operand, 0) for operand in instruction.operands]
        steps[instruction] = min(_step(instruction, moves, axis), _FAR)
    return steps


def _step(instruction: Instruction, moves: list[int], axis: int) -> int:
    op = instruction.op
    if op is Op.CALL and (prototype := prototype_of(instruction.callee)) and prototype.name in _IDS:
        return int(any(isinstance(wanted, Int) and wanted.value == axis for wanted in instruction.arguments))
    if not any(moves):
        return 0
    if op is Op.GETELEMENTPTR and any(moves[1:-1]):  # it picks a row of an array of arrays
        return _FAR
    if op in _SUMS:
        return sum(moves)
    if op in (Op.MUL, Op.SHL, Op.ASHR) and isinstance(instruction.right, Int):
        amount = abs(instruction.right.value)
        if op is Op.MUL:
            return moves[0] * amount
        # The optimiser writes `(long)(int)id` as two shifts by 32.
        return moves[0] if op is Op.ASHR or amount >= 32 else moves[0] << amount
    return _FAR if op in (Op.MUL, Op.SHL, Op.LOAD) else max(moves)
