"""Makes all of a chunk's additions to a capped sum with one atomic operation. See `prepare/capped_sums.py`.

    while ((old = *sum) + all the amounts < cap)
        if (*sum is still old when that is swapped in) return;
    for (each lane) if (*sum < cap) atomically add its amount;

A swap that succeeds does what the lanes would have done, one after another, with no other thread between them.
"""

from __future__ import annotations

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Block, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op, Predicate, Update
from rsbuild.compiler.ir.types import I1, I32, PTR
from rsbuild.compiler.ir.values import Value, i32, zero
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.emit.by_lane import spill
from rsbuild.compiler.vectorize.emit.lanes import Lanes, Mask

_INT_SIZE = 4


class CappedAdds:
    """They wait for the end of the chunk, when no guard is left. An idle lane's amount is 0, which changes nothing."""

    def __init__(self, lanes: Lanes, plan: Plan) -> None:
        additions = (write.instruction for write in plan.memory.writes if write.instruction.update is Update.CAPPED_ADD)
        self._lanes = lanes
        self._noted = {addition: (lanes.variable(PTR), lanes.variable(lanes.wide(I32))) for addition in additions}

    def begin(self) -> None:
        for address, amounts in self._noted.values():
            address.set(zero(PTR))
            amounts.set(zero(amounts.type))

    def note(self, addition: Instruction, mask: Mask) -> None:
        lanes, (address, amounts) = self._lanes, self._noted[addition]
        address.set(lanes.scalar(addition.address))
        amounts.set(lanes.blend(mask, lanes.vector(addition.stored_value), zero(amounts.type)))

    def finish(self) -> None:
        body = self._lanes.body
        for addition, (address, noted) in self._noted.items():
            amounts = noted.get()
            total = body.intrinsic(Intrinsic.REDUCE_ADD, I32, [amounts], [amounts.type])
            with body.when(body.compare(Predicate.NE, total, 0), likely=True):
                self._add(address.get(), amounts, total, cap=addition.indices[0])

    def _add(self, address: Value, amounts: Value, total: Value, cap: int) -> None:
        lanes, body = self._lanes, self._lanes.body
        again, swap, by_lane, done = Block(), Block(), Block(), Block()
        body.jump(again)
        body.enter(again)
        old = self._read(address)
        body.branch(body.compare(Predicate.SLT, old, body.op(Op.SUB, i32(cap), total)), swap, by_lane, likely=True)
        body.enter(swap)
        with body.scope():
            operands = [address, old, body.op(Op.ADD, old, total)]
            exchange = Instruction(Op.CMPXCHG, types.struct([I32, I1]), operands, ordering="seq_cst seq_cst")
            body.branch(body.field(body.emit(exchange), 1), done, again, likely=True)
        body.enter(by_lane)
        with body.scope():
            amount_of = spill(lanes, amounts, I32)
            with (
                body.loop(i32(0), lanes.width) as lane,
                body.when(body.compare(Predicate.SLT, self._read(address), cap)),
            ):
                operands = [address, amount_of(lane)]
                body.emit(Instruction(Op.ATOMICRMW, I32, operands, update=Update.ADD, ordering="seq_cst"))
        body.jump(done)
        body.enter(done)

    def _read(self, address: Value) -> Value:
        load = Instruction(Op.LOAD, I32, [address], flags=("atomic",), ordering="monotonic", align=_INT_SIZE)
        return self._lanes.body.emit(load)
