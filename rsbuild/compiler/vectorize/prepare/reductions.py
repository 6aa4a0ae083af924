"""Finds the sums, minima and the like that cells add to, and gives each lane a running total of its own.

    before, in each cell                    after, in each cell         and at the end of the row
    total += v;                             own[lane] += v;             total += own[0] + own[1] + ...

Each lane's total starts at the operation's identity. The order changes, which makes no difference to integers; floats
qualify only in a reduction's accumulator, where RenderScript allows any order. No cell may see a partial total, so the
value that is loaded must flow, by one kind of operation, into a store to the same place and nowhere else.
"""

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
from rsbuild.compiler.ir.rewrite import rewrite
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
_PASSES_ON = Op.PHI  # in place of a kind, for an instruction that leaves the total as it is


@dataclass(frozen=True)
class Total:
    """One field of a global variable or accumulator, which changes only by operations of one kind."""

    origin: Value  # the variable
    offset: int  # of the field
    type: Type
    kind: Kind
    atomic: bool
    slot: Instruction  # the local variable that stands in for it

    @property
    def identity(self) -> Constant:
        """The value that leaves any other unchanged. For a sum of floats that is -0.0, since -0.0 + 0.0 is 0.0."""
        half = 2 ** (self.type.scalar.bits - 1)
        numbers: dict[Kind, float] = {
            Op.MUL: 1, Op.FMUL: 1, Op.FADD: -0.0, Op.AND: -1,
            Intrinsic.UMIN: -1, Intrinsic.SMIN: half - 1, Intrinsic.SMAX: -half,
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
            update = next(update for update, kind in _ATOMIC.items() if kind is self.kind)
            builder.emit(Instruction(Op.ATOMICRMW, self.type, [address, value], update=update, ordering="seq_cst"))
            return
        old = builder.load(self.type, address, 1)
        new = self.combine(builder, old, value)
        bits = types.integer(self.type.lanes * self.type.scalar.bits)
        new_bits, old_bits = (builder.cast(Op.BITCAST, each, bits) for each in (new, old))
        # Writing back what was read could undo another thread's one update to a global.
        with builder.when(builder.compare(Predicate.NE, new_bits, old_bits)):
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


def _fields(origin: Value, accesses: Sequence[Access]) -> dict[int, list[Access]]:
    """The written parts of a variable by offset; nothing unless each part is always used whole."""
    fields: defaultdict[int, list[Access]] = defaultdict(list)
    for access in accesses:
        base, offset = constant_offset(access.address)
        if base != origin:
            return {}
        fields[offset].append(access)
    end = 0  # of the field before
    for offset, field in sorted(fields.items()):
        if offset < end or len({access.instruction.accessed_type for access in field}) > 1:
            return {}
        end = offset + field[0].size
    return {offset: field for offset, field in fields.items() if any(access.writes for access in field)}


def _kind(field: Sequence[Access], users: Mapping[Value, Sequence[Instruction]]) -> Kind | None:
    """The one operation by which the field changes, if its value has no other use."""
    instructions = {access.instruction for access in field}
    type = field[0].instruction.accessed_type
    if type.is_pointer or (type.is_float and not field[0].within(Storage.ACCUMULATOR)):
        return None  # only a reduction lets floats be added in any order
    if all(instruction.op in (Op.LOAD, Op.STORE) for instruction in instructions):
        kinds = _kinds_between(instructions, users)
    else:
        kinds = {_ATOMIC.get(i.update) if i.op is Op.ATOMICRMW and not users[i] else None for i in instructions}
    return kinds.pop() if len(kinds) == 1 else None


def _kinds_between(accesses: set[Instruction], users: Mapping[Value, Sequence[Instruction]]) -> set[Kind | None]:
    """What happens on the way from a field's loads to its stores. None stands for anything that is not allowed."""
    pending = [access for access in accesses if access.op is Op.LOAD]
    chain: set[Value] = set(pending)  # all that is computed from the running value
    while pending:
        fresh = [user for user in users[pending.pop()] if user not in chain and user.op is not Op.STORE]
        chain.update(fresh)
        pending += fresh
    stores = {user for link in chain for user in users[link] if user.op is Op.STORE}
    if stores != {access for access in accesses if access.op is Op.STORE}:
        return {None}  # the value is stored elsewhere too, or the field is overwritten
    return {_step(link, chain, users) for link in chain if isinstance(link, Instruction)} - {_PASSES_ON}


def _step(link: Instruction, chain: set[Value], users: Mapping[Value, Sequence[Instruction]]) -> Kind | None:
    """What one instruction does to the running value; nothing if it is not allowed."""
    operation, is_running = link.operation, [operand in chain for operand in link.operands]
    if operation is Op.LOAD or (operation is Op.PHI and all(is_running)):
        return _PASSES_ON
    if operation is Op.SELECT:
        return _step_of_select(link, chain)
    if operation is Op.FCMP:  # its selects are judged in their turn
        return _PASSES_ON if all(user.op is Op.SELECT and user.condition is link for user in users[link]) else None
    if operation in (Op.SUB, Op.FSUB) and is_running == [True, False]:  # a sum of negative amounts
        return Op.ADD if operation is Op.SUB else Op.FADD
    return operation if operation in _OPERATORS + _EXTREMES and sum(is_running) == 1 else None


def _step_of_select(select: Instruction, chain: set[Value]) -> Kind | None:
    """Allows `if (unrelated) total += v`, and each way to write `if (new < total) total = new` for floats."""
    test, old_if_true, old_if_false = select.condition, select.if_true in chain, select.if_false in chain
    if test not in chain:
        return _PASSES_ON if old_if_true and old_if_false else None
    if old_if_true == old_if_false or not isinstance(test, Instruction) or test.op is not Op.FCMP:
        return None
    old, new = (select.if_true, select.if_false) if old_if_true else (select.if_false, select.if_true)
    if set(test.operands) != {old, new}:
        return None
    new_against_old = test.predicate.swapped if test.left is old else test.predicate
    return _REPLACES.get(new_against_old.negated if old_if_true else new_against_old)


def _separate(cell: Function, memory: CellMemory, field: Sequence[Access], kind: Kind) -> Total:
    """Points the field's accesses at a new local variable. An atomic update becomes a plain one."""
    first = field[0].instruction
    type, atomic = first.accessed_type, first.op is Op.ATOMICRMW
    slot = Instruction(Op.ALLOCA, PTR, element=type)
    total = Total(*constant_offset(field[0].address), type, kind, atomic, slot)
    cell.blocks[0].instructions.insert(0, slot)
    accesses = {access.instruction for access in field}

    def rule(builder: Builder, old: Instruction) -> Value | None:
        if old in accesses and atomic:
            builder.store(total.combine(builder, builder.load(type, slot), old.stored_value), slot)
            return None
        if old in accesses:
            old.address, old.metadata = slot, {}
        return builder.emit(old)

    rewrite(memory.module, cell, rule)
    return total
