"""Finds the sums, minima and the like that cells add to, and gives each lane a running total of its own.

    before, in each cell                    after, in each cell         and at the end of the row
    total += v;                             own[lane] += v;             total += own[0] + own[1] + ...

Each lane's total starts at the operation's identity. The order changes, which makes no difference to integers; floats
qualify only in a reduction's accumulator, where RenderScript allows any order. No cell may see a partial total, so the
value that is loaded must flow, by one kind of operation, into a store to the same place and nowhere else.
A variable that cells only use as scratch is kept by each lane in the same way: see `overwritten.py`.

For a global variable or an accumulator, the code shows that nothing else reaches it. For a fixed place behind a
pointer, such as `sums[2]`, the plan checks that at run time.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction, Users
from rsbuild.compiler.ir.graph import Flow, reachable
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import rewrite
from rsbuild.compiler.ir.types import I32, PTR
from rsbuild.compiler.ir.values import Value
from rsbuild.compiler.vectorize.memory import Access, CellMemory, Storage, constant_offset
from rsbuild.compiler.vectorize.prepare.invariants import find_invariants
from rsbuild.compiler.vectorize.prepare.overwritten import is_written_first
from rsbuild.compiler.vectorize.prepare.reserved import Reserved
from rsbuild.compiler.vectorize.prepare.total import ATOMIC_KINDS, Kind, Total

_OPERATORS = (Op.ADD, Op.MUL, Op.AND, Op.OR, Op.XOR, Op.FADD, Op.FMUL)
_EXTREMES = (Intrinsic.SMIN, Intrinsic.SMAX, Intrinsic.UMIN, Intrinsic.UMAX, Intrinsic.MINNUM, Intrinsic.MAXNUM)
# `if (new < old) old = new`, for floats: the comparison of new with old under which new is taken.
_REPLACES = {
    Predicate.OLT: Predicate.OLT,
    Predicate.OLE: Predicate.OLT,
    Predicate.OGT: Predicate.OGT,
    Predicate.OGE: Predicate.OGT,
}
_PASSES_ON = Op.PHI  # in place of a kind, for an instruction that leaves the total as it is


def separate_totals(cell: Function, memory: CellMemory, *, reserving: bool, is_work_item: bool) -> list[Total]:
    """Rewrites the cell to keep its totals in local variables. With `reserving`, it takes those behind pointers too."""
    by_origin: defaultdict[Value, list[Access]] = defaultdict(list)
    for access in memory.shared:
        if access.origin:
            by_origin[access.origin].append(access)
    users, flow, invariants = cell.users(), Flow(cell), find_invariants(cell, memory)
    totals = []
    for origin, accesses in by_origin.items():
        base, _ = constant_offset(accesses[0].address)
        is_named = base == origin and accesses[0].within(Storage.GLOBAL, Storage.ACCUMULATOR)
        fields = _fields(base, accesses) if is_named or base in invariants else {}
        kinds = {offset: kind for offset, field in fields.items() if (kind := _kind(field, users, flow))}
        if not kinds:
            continue
        others = [other for other in memory.shared if other.origin != origin]
        reserved = None
        if not is_named or any(memory.may_overlap(accesses[0], other) for other in others):
            takes_all = sum(len(fields[offset]) for offset in kinds) == len(accesses)
            # A work-group's rows are too short to repay the checks, unless they save atomic operations.
            pays = not is_work_item or all(access.instruction.op is Op.ATOMICRMW for access in accesses)
            if not (reserving and takes_all and pays):
                continue
            reserved = _reserve(base, accesses)
        totals += [_separate(cell, memory, fields[offset], kind, reserved) for offset, kind in kinds.items()]
    return totals


def _reserve(base: Value, accesses: Sequence[Access]) -> Reserved:
    offsets = {access: constant_offset(access.address)[1] for access in accesses}
    stop = max(offset + access.size for access, offset in offsets.items())
    return Reserved(accesses[0], base, min(offsets.values()), stop, only_adds=False)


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
        if offset < end or len({access.size for access in field}) > 1:
            return {}
        end = offset + field[0].size
    return {offset: field for offset, field in fields.items() if any(access.writes for access in field)}


def _kind(field: Sequence[Access], users: Users, flow: Flow) -> Kind | None:
    """The one operation by which the field changes, if no cell makes any other use of the value that it finds."""
    instructions = {access.instruction for access in field}
    type, *other_types = dict.fromkeys(access.instruction.accessed_type for access in field)
    if any(each.is_pointer for each in (type, *other_types)) or field[0].size.bit_count() != 1:
        return None
    if is_written_first(flow, instructions):
        return Op.STORE
    if other_types or (type.is_float and not field[0].within(Storage.ACCUMULATOR)):
        return None  # only a reduction lets floats be added in any order
    if all(instruction.op in (Op.LOAD, Op.STORE) for instruction in instructions):
        kinds = _kinds_between(instructions, users)
    else:
        kinds = {ATOMIC_KINDS.get(i.update) if i.op is Op.ATOMICRMW and not users[i] else None for i in instructions}
    return kinds.pop() if len(kinds) == 1 else None


def _kinds_between(accesses: set[Instruction], users: Users) -> set[Kind | None]:
    """What happens on the way from a field's loads to its stores. None stands for anything that is not allowed."""
    loads: list[Value] = [access for access in accesses if access.op is Op.LOAD]
    chain = reachable(loads, lambda link: (user for user in users[link] if user.op is not Op.STORE))
    stores = {user for link in chain for user in users[link] if user.op is Op.STORE}
    if stores != {access for access in accesses if access.op is Op.STORE}:
        return {None}  # the value is stored elsewhere too, or the field is overwritten
    return {_step(link, chain, users) for link in chain if isinstance(link, Instruction)} - {_PASSES_ON}


def _step(link: Instruction, chain: set[Value], users: Users) -> Kind | None:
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


def _separate(
    cell: Function, memory: CellMemory, field: Sequence[Access], kind: Kind, reserved: Reserved | None
) -> Total:
    """Points the field's accesses at a new local variable. An atomic update becomes a plain one."""
    first = field[0].instruction
    type, atomic = first.accessed_type, first.op is Op.ATOMICRMW
    slot = Instruction(Op.ALLOCA, PTR, element=type)
    stamp = Instruction(Op.ALLOCA, PTR, element=I32) if kind is Op.STORE else None
    total = Total(*constant_offset(field[0].address), type, kind, atomic, slot, stamp, reserved)
    cell.blocks[0].instructions[:0] = filter(None, (slot, stamp))
    accesses = {access.instruction for access in field}

    def rule(builder: Builder, old: Instruction) -> Value | None:
        if old in accesses and atomic:
            builder.store(total.combine(builder, builder.load(type, slot), old.stored_value), slot)
            return None
        if old in accesses:
            old.address, old.metadata = slot, {}
            if stamp and old.op is Op.STORE:
                builder.store(builder.op(Op.ADD, cell.arguments[0], 1), stamp)
        return builder.emit(old)

    rewrite(memory.module, cell, rule)
    return total
