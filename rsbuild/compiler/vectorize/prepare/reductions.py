"""Finds the sums, minima and the like that cells add to, and gives each lane a running total of its own."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.numbering import intrinsic_of
from rsbuild.compiler.ir.types import PTR, Type
from rsbuild.compiler.ir.values import Constant, Value, constant
from rsbuild.compiler.vectorize.memory import Access, CellMemory, Storage, constant_offset

_OPERATORS = ("add", "mul", "and", "or", "xor", "fadd", "fmul")
_EXTREMES = ("smin", "smax", "umin", "umax", "minnum", "maxnum")
_ATOMIC = {
    "add": "add",
    "and": "and",
    "or": "or",
    "xor": "xor",
    "min": "smin",
    "max": "smax",
    "umin": "umin",
    "umax": "umax",
}
# `if (new < old) old = new`, for floats: the comparison of new with old under which new is taken.
_REPLACES = {"olt": "olt", "ole": "olt", "ogt": "ogt", "oge": "ogt"}
_SWAPPED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_NEGATED = {"ult": "oge", "ule": "ogt", "ugt": "ole", "uge": "olt"}


@dataclass(frozen=True)
class Total:
    origin: Value
    offset: int
    type: Type
    kind: str
    atomic: bool
    slot: Instruction  # the local variable that stands in for it

    @property
    def identity(self) -> Constant:
        half = 1 << self.type.scalar.bits - 1
        numbers = {
            "mul": 1, "fmul": 1, "fadd": -0.0, "and": -1, "umin": -1, "smin": half - 1, "smax": half,
            "olt": math.inf, "ogt": -math.inf, "minnum": math.nan, "maxnum": math.nan,
        }  # fmt: skip
        return constant(self.type, numbers.get(self.kind, 0))

    def combine(self, builder: Builder, old: Value, new: Value) -> Value:
        if self.kind in _EXTREMES:
            return builder.intrinsic(self.kind, old.type, [old, new])
        if self.kind in _REPLACES:
            return builder.select(builder.compare(self.kind, new, old), new, old)
        return builder.op(self.kind, old, new)

    def deposit(self, builder: Builder, value: Value, origin: Value) -> None:
        """Adds a row's total to the real one."""
        address = builder.offset(origin, self.offset)
        if self.atomic:
            operation = next(name for name, kind in _ATOMIC.items() if kind == self.kind)
            builder.emit(Instruction("atomicrmw", self.type, [address, value], predicate=operation, suffix="seq_cst"))
        else:
            old = builder.load(self.type, address, 1)
            new, bits = self.combine(builder, old, value), types.integer(self.type.lanes * self.type.scalar.bits)
            # Writing back what was read could undo another thread's one update to a global.
            with builder.when(
                builder.compare("ne", builder.cast("bitcast", new, bits), builder.cast("bitcast", old, bits))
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
            totals += [_separate(cell, memory, fields[offset], kind) for offset, kind in kinds.items()]
    return totals


def _type(access: Access) -> Type:
    instruction = access.instruction
    return instruction.operands[0].type if instruction.op == "store" else instruction.type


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


def _kind(field: Sequence[Access], users: Mapping[Value, Sequence[Instruction]]) -> str:
    """The one operation by which the field changes, if its value has no other use."""
    instructions = {access.instruction for access in field}
    if _type(field[0]).is_pointer or (_type(field[0]).is_float and not field[0].within(Storage.ACCUMULATOR)):
        return ""  # only a reduction lets floats be added in any order
    if any(i.op not in ("load", "store") for i in instructions):
        kinds = {_ATOMIC.get(i.predicate, "") if i.op == "atomicrmw" and not users[i] else "" for i in instructions}
        return kinds.pop() if len(kinds) == 1 else ""
    pending = [i for i in instructions if i.op == "load"]
    chain: set[Value] = set(pending)
    while pending:
        fresh = [user for user in users[pending.pop()] if user not in chain and user.op != "store"]
        chain.update(fresh)
        pending += fresh
    stores = {user for link in chain for user in users[link] if user.op == "store"}
    if stores != {i for i in instructions if i.op == "store"}:
        return ""
    kinds = {_step(link, chain, users) for link in chain if isinstance(link, Instruction)} - {"pass"}
    return kinds.pop() if len(kinds) == 1 else ""


def _step(link: Instruction, chain: set[Value], users: Mapping[Value, Sequence[Instruction]]) -> str:
    """What one instruction does to the running value: an operation, `pass`, or nothing if it is not allowed."""
    op = intrinsic_of(link) or link.op
    running = [operand in chain for operand in link.operands]
    if op == "load" or (op == "phi" and all(running)) or (op == "select" and running == [False, True, True]):
        return "pass"
    if op == "fcmp":
        return "pass" if all(user.op == "select" and user.operands[0] is link for user in users[link]) else ""
    if op == "select" and running[0] and running[1] != running[2]:
        return _replacement(link, running[1])
    if op in ("sub", "fsub") and running == [True, False]:
        return op.replace("sub", "add")
    return op if op in _OPERATORS + _EXTREMES and sum(running) == 1 else ""


def _replacement(select: Instruction, old_first: bool) -> str:
    test, (old, new) = select.operands[0], select.operands[1:][:: 1 if old_first else -1]
    if not isinstance(test, Instruction) or test.op != "fcmp" or set(test.operands) != {old, new}:
        return ""
    predicate = test.predicate
    if test.operands[0] is old:
        predicate = predicate[0] + _SWAPPED.get(predicate[1:], "")
    return _REPLACES.get(_NEGATED.get(predicate, "") if old_first else predicate, "")


def _separate(cell: Function, memory: CellMemory, field: Sequence[Access], kind: str) -> Total:
    type, atomic = _type(field[0]), field[0].instruction.op == "atomicrmw"
    slot = Instruction("alloca", PTR, element=type)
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
