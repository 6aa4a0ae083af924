"""Finds the sums, minima and the like that cells add to, and gives each lane a running total of its own."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic, Operation
from rsbuild.compiler.ir.opcodes import Op, Predicate, Update
from rsbuild.compiler.ir.types import PTR, Type
from rsbuild.compiler.ir.values import Constant, Value, constant
from rsbuild.compiler.vectorize.memory import Access, CellMemory, Storage, constant_offset

_OPERATORS = (Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.FADD, Op.FMUL)
_EXTREMES = (Intrinsic.SMIN, Intrinsic.SMAX, Intrinsic.UMIN, Intrinsic.UMAX, Intrinsic.MINNUM, Intrinsic.MAXNUM)
_ATOMIC: dict[Update, Operation] = {
    Update.ADD: Op.ADD,
    Update.AND: Op.AND,
    Update.OR: Op.OR,
    Update.XOR: Op.XOR,
    Update.MIN: Intrinsic.SMIN,
    Update.MAX: Intrinsic.SMAX,
    Update.UMIN: Intrinsic.UMIN,
    Update.UMAX: Intrinsic.UMAX,
}
# `if (new < old) old = new`, for floats: the comparison of new with old under which new is taken.
_REPLACES = {
    Predicate.OLT: Predicate.OLT,
    Predicate.OLE: Predicate.OLT,
    Predicate.OGT: Predicate.OGT,
    Predicate.OGE: Predicate.OGT,
}
Kind = Operation | Predicate  # how a total changes: by arithmetic, or by replacement under a comparison


@dataclass(frozen=True)
class Total:
    origin: Value
    offset: int
    type: Type
    kind: Kind
    atomic: bool
    slot: Instruction  # the local variable that stands in for it

    @property
    def identity(self) -> Constant:
        half = 1 << self.type.scalar.bits - 1
        numbers: dict[Kind, float] = {
            Op.MUL: 1, Op.FMUL: 1, Op.FADD: -0.0, Op.AND: -1,
            Intrinsic.UMIN: -1, Intrinsic.SMIN: half - 1, Intrinsic.SMAX: half,
            Predicate.OLT: math.inf, Predicate.OGT: -math.inf, Intrinsic.MINNUM: math.nan, Intrinsic.MAXNUM: math.nan,
        }  # fmt: skip
        return constant(self.type, numbers.get(self.kind, 0))

    def combine(self, builder: Builder, old: Value, new: Value) -> Value:
        if isinstance(self.kind, Predicate):
            return builder.select(builder.compare(self.kind, new, old), new, old)
        return builder.apply(self.kind, old, new)

    def deposit(self, builder: Builder, value: Value, origin: Value) -> None:
        """Adds a row's total to the real one."""
        address = builder.offset(origin, self.offset)
        if self.atomic:
            operation = next(name for name, kind in _ATOMIC.items() if kind == self.kind)
            builder.emit(Instruction(Op.ATOMICRMW, self.type, [address, value], update=operation, ordering="seq_cst"))
        else:
            old = builder.load(self.type, address, 1)
            new, bits = self.combine(builder, old, value), types.integer(self.type.lanes * self.type.scalar.bits)
            # Writing back what was read could undo another thread's one update to a global.
            with builder.when(
                builder.compare(Predicate.NE, builder.cast(Op.BITCAST, new, bits), builder.cast(Op.BITCAST, old, bits))
            ):
                builder.store(new, address, 1)


def separate_totals(cell: Function, memory: CellMemory) -> list[Total]:
    """Rewrites the cell to keep its totals in local variables. A variable qualifies whole or not at all."""
    by_origin: defaultdict[Value, list[Access]] = defaultdict(list)
    for access in memory.shared:
        if access.origin and access.within(Storage.GLOBAL, Storage.ACCUMULATOR):
            by_origin[access.origin].append(access)
    users = cell.users()
    totals = []
    for origin, accesses in by_origin.items():
        others = (other for other in memory.shared if other.origin != origin)
        if not any(a.writes for a in accesses) or any(memory.may_overlap(accesses[0], other) for other in others):
            continue
        fields = _fields(origin, accesses)
        kinds = {offset: _kind(field, users) for offset, field in fields.items()}
        if all(kinds.values()):
            totals += [_separate(cell, memory, fields[offset], kind) for offset, kind in kinds.items() if kind]
    return totals


def _type(access: Access) -> Type:
    instruction = access.instruction
    return instruction.operands[0].type if instruction.op is Op.STORE else instruction.type


def _fields(origin: Value, accesses: Sequence[Access]) -> dict[int, list[Access]]:
    """The written parts of a variable by offset; nothing unless each part is always used whole."""
    fields: defaultdict[int, list[Access]] = defaultdict(list)
    for access in accesses:
        base, offset = constant_offset(access.address)
        if base != origin:
            return {}
        fields[offset].append(access)
    end = 0
    for offset, field in sorted(fields.items()):
        if offset < end or len(set(map(_type, field))) > 1:
            return {}
        end = offset + field[0].size
    return {offset: field for offset, field in fields.items() if any(access.writes for access in field)}


def _kind(field: Sequence[Access], users: Mapping[Value, Sequence[Instruction]]) -> Kind | None:
    """The one operation by which the field changes, if its value has no other use."""
    instructions = {access.instruction for access in field}
    if _type(field[0]).is_pointer or (_type(field[0]).is_float and not field[0].within(Storage.ACCUMULATOR)):
        return None  # only a reduction lets floats be added in any order
    if any(i.op not in (Op.LOAD, Op.STORE) for i in instructions):
        updates = {_ATOMIC.get(i.update) if i.op is Op.ATOMICRMW and not users[i] else None for i in instructions}
        return updates.pop() if len(updates) == 1 else None
    pending = [i for i in instructions if i.op is Op.LOAD]
    chain: set[Value] = set(pending)
    while pending:
        fresh = [user for user in users[pending.pop()] if user not in chain and user.op is not Op.STORE]
        chain.update(fresh)
        pending += fresh
    stores = {user for link in chain for user in users[link] if user.op is Op.STORE}
    if stores != {i for i in instructions if i.op is Op.STORE}:
        return None
    kinds = {_step(link, chain, users) for link in chain if isinstance(link, Instruction)} - {Op.PHI}
    return kinds.pop() if len(kinds) == 1 else None


def _step(link: Instruction, chain: set[Value], users: Mapping[Value, Sequence[Instruction]]) -> Kind | None:
    """What one instruction does to the running value: an operation, PHI to pass it on, or nothing if not allowed."""
    op = link.operation
    running = [operand in chain for operand in link.operands]
    if op is Op.LOAD or (op is Op.PHI and all(running)) or (op is Op.SELECT and running == [False, True, True]):
        return Op.PHI
    if op is Op.FCMP:
        return Op.PHI if all(user.op is Op.SELECT and user.operands[0] is link for user in users[link]) else None
    if op is Op.SELECT and running[0] and running[1] != running[2]:
        return _replacement(link, running[1])
    if op in (Op.SUB, Op.FSUB) and running == [True, False]:
        return Op.ADD if op is Op.SUB else Op.FADD
    return op if op in _OPERATORS + _EXTREMES and sum(running) == 1 else None


def _replacement(select: Instruction, old_first: bool) -> Kind | None:
    test, (old, new) = select.operands[0], select.operands[1:][:: 1 if old_first else -1]
    if not isinstance(test, Instruction) or test.op is not Op.FCMP or set(test.operands) != {old, new}:
        return None
    predicate = test.predicate
    if test.operands[0] is old:
        predicate = predicate.swapped
    return _REPLACES.get(predicate.negated if old_first else predicate)


def _separate(cell: Function, memory: CellMemory, field: Sequence[Access], kind: Kind) -> Total:
    type, atomic = _type(field[0]), field[0].instruction.op is Op.ATOMICRMW
    slot = Instruction(Op.ALLOCA, PTR, element=type)
    total = Total(*constant_offset(field[0].address), type, kind, atomic, slot)
    cell.blocks[0].instructions.insert(0, slot)
    for access in field:
        old = access.instruction
        if not atomic:
            old.operands[-1], old.metadata = slot, {}
            continue
        block = next(block for block in cell.blocks if old in block.instructions)
        at = block.instructions.index(old)
        block.instructions, rest = block.instructions[:at], block.instructions[at + 1 :]
        builder = Builder(memory.module, cell, block)
        builder.store(total.combine(builder, builder.load(type, slot), old.operands[1]), slot)
        block.instructions += rest
    return total
