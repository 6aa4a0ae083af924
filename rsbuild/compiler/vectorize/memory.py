"""Finds what a cell reads and writes, and which of those places could be the same.

Each address is traced back to its *origins*, the pointers that it may be an offset from, and each origin is put down
to one kind of `Storage`:

    gain                    the global variable `gain`          GLOBAL
    rsGetElementAt(a, x)    the data pointer in a's header      ALLOCATION
    p[x]                    the value loaded from `p`           LOOSE

An access is taken to stay within the object that its origin points into. Two accesses with different origins can
then overlap in only two ways. Both may be to buffers, as the caller can pass one buffer under several names. Or one is
to a global variable whose address the script gives away, and the other goes through a loose pointer. Local variables
and the accumulator are safe from loose pointers, because a cell that stores their address stays scalar.
"""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.escapes import escaped
from rsbuild.compiler.ir.graph import reachable
from rsbuild.compiler.ir.intrinsics import BULK_MEMORY
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import is_local, origins
from rsbuild.compiler.ir.tags import Tags
from rsbuild.compiler.ir.types import I8, I32
from rsbuild.compiler.ir.values import Expression, Int, Symbol, Value
from rsbuild.compiler.passes.rows import Purpose, Role
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.model.abi import AllocationLayout
from rsbuild.model.mangling import demangle
from rsbuild.model.target import Target


class Storage(enum.Enum):
    """What an origin points into."""

    PRIVATE = enum.auto()  # a local variable, of which each lane has its own
    FIXED = enum.auto()  # a constant, or one of the runtime's structures
    GLOBAL = enum.auto()
    ACCUMULATOR = enum.auto()
    CELLS = enum.auto()  # an input or output of the launch
    ALLOCATION = enum.auto()  # reached through its handle, so its extent is known
    SCRATCH = enum.auto()  # a work-group's memory, which no other thread uses, and which has margins at both ends
    LOOSE = enum.auto()  # behind any other pointer

    __hash__ = object.__hash__  # Enum's own is written in Python


PEEK = "unordered"  # the ordering of a load that need not see the writes of its chunk; see `prepare/capped_sums.py`

_ARGUMENTS = {Role.CELLS: Storage.CELLS, Role.ACCUMULATOR: Storage.ACCUMULATOR, Role.SCRATCH: Storage.SCRATCH}
_BUFFERS = {Storage.CELLS, Storage.ALLOCATION, Storage.SCRATCH, Storage.LOOSE}
_ACCESSES = [op for op in Op if op.is_access]
_DEEPEST_TERM = 10  # instructions between a sum and its terms
_LONGEST_SHIFT = 64  # a shift by more has no defined result, and must not make a huge number here


@dataclass(frozen=True, eq=False)
class Access:
    """A load, a store or an atomic operation."""

    instruction: Instruction
    address: Value
    size: int  # in bytes
    places: dict[Value, Storage]  # each origin that the address may have, and what that points into

    @property
    def writes(self) -> bool:
        return self.instruction.op is not Op.LOAD

    @cached_property
    def origin(self) -> Value | None:
        """The address's origin, if it has only one."""
        return next(iter(self.places)) if len(self.places) == 1 else None

    def within(self, *places: Storage) -> bool:
        """Whether the access is sure to be to one of these kinds of storage."""
        return set(places).issuperset(self.places.values())

    def shares_origin(self, other: Access) -> bool:
        return not self.places.keys().isdisjoint(other.places)


def constant_offset(address: Value) -> tuple[Value, int]:
    """Splits the constant steps off the end of an address."""
    offset = 0
    while isinstance(address, (Instruction, Expression)) and address.op is Op.GETELEMENTPTR:
        base, step, *further = address.operands
        if not isinstance(step, Int) or further or address.element is not I8:
            break
        address, offset = base, offset + step.value
    return address, offset


@dataclass(frozen=True)
class Index:
    """`value`, extended to the width of a pointer and multiplied by `scale`."""

    value: Value
    scale: int
    signed: bool


def sources(values: Iterable[Value]) -> set[Value]:
    """The values and all that they are computed from, as far back as the loads."""
    return reachable(values, _computed_from)


def _computed_from(value: Value) -> list[Value]:
    return value.operands if isinstance(value, Instruction) and value.op is not Op.LOAD else []


def shift_factor(amount: Int) -> int:
    """The number by which a shift multiplies or divides."""
    return 1 << (amount.unsigned % _LONGEST_SHIFT)


def constant_factor(instruction: Instruction) -> int | None:
    """The number by which an instruction multiplies its left operand, if it does so by a constant."""
    if instruction.op not in (Op.MUL, Op.SHL) or not isinstance(instruction.right, Int):
        return None
    return instruction.right.value if instruction.op is Op.MUL else shift_factor(instruction.right)


def index_of(value: Value, scale: int = 1) -> Index:
    """Reads an offset in bytes, such as `4 * (long)i`, as an index and a scale."""
    if isinstance(value, Instruction):
        if value.op in (Op.ZEXT, Op.SEXT):
            return Index(value.source, scale, signed=value.op is Op.SEXT)
        if (factor := constant_factor(value)) is not None:
            return index_of(value.left, scale * factor)
    return Index(value, scale, signed=True)


def terms_of(value: Value) -> Counter[Value | None]:
    """An address or index as a sum, modulo 2**32: each term's factor, and under None the constant."""
    terms: Counter[Value | None] = Counter()
    _add_terms(terms, value, 1, _DEEPEST_TERM)
    return terms


def _add_terms(terms: Counter[Value | None], value: Value, times: int, depth: int) -> None:
    step = value if isinstance(value, Instruction) and depth else None
    if isinstance(value, Int):
        terms[None] += times * value.value
    elif step and step.op in (Op.ADD, Op.SUB, Op.GETELEMENTPTR):
        _add_terms(terms, step.left, times, depth - 1)
        _add_terms(terms, step.right, -times if step.op is Op.SUB else times, depth - 1)
    elif step and step.op in (Op.SEXT, Op.ZEXT, Op.TRUNC) and min(step.type.bits, step.source.type.bits) >= I32.bits:
        _add_terms(terms, step.source, times, depth - 1)
    elif step and (factor := constant_factor(step)) is not None:
        _add_terms(terms, step.left, times * factor, depth - 1)
    else:
        terms[value] += times


class CellMemory:
    """The accesses of one cell function. Raises Obstacle if it reaches memory in a way that cannot be followed."""

    def __init__(self, module: Module, cell: Function, target: Target) -> None:
        self.module, self.layout, self.allocation = module, Layout(module), AllocationLayout(target)
        self.target, self._tags = target, Tags(module)
        self.accesses: dict[Instruction, Access] = {}
        for instruction in cell.find(*_ACCESSES, Op.CALL, Op.PTRTOINT):
            if instruction.op.is_access:
                self.accesses[instruction] = self._access(instruction)
            elif instruction.op is Op.CALL and not is_pure(instruction):
                self._screen_call(instruction)
            if instruction.op is Op.STORE:
                self._screen_kept(instruction.stored_value)
            elif instruction.op is Op.PTRTOINT:
                self._screen_kept(instruction.source)
        # The accesses through which one cell could affect another.
        self.shared = [a for a in self.accesses.values() if not a.within(Storage.PRIVATE, Storage.FIXED)]
        self.writes = [access for access in self.shared if access.writes]

    def is_header(self, value: Value) -> bool:
        """Whether a value is loaded from one of the runtime's structures."""
        return isinstance(value, Instruction) and self._tags.is_header(value)

    def header_field(self, value: Value) -> int | None:
        """The offset in one of the runtime's structures from which a value is loaded, if it is."""
        if not isinstance(value, Instruction) or value.op is not Op.LOAD or not self.is_header(value):
            return None
        _, offset = constant_offset(value.address)
        return offset

    def global_size(self, origin: Value | None) -> int:
        """The size in bytes of a global variable, or 0 for any other origin."""
        variable = self.module.globals.get(origin.name) if isinstance(origin, Symbol) else None
        return self.layout.size(variable.type) if variable else 0

    def may_overlap(self, a: Access, b: Access) -> bool:
        return any(self._may_overlap(*p, *q) for p in a.places.items() for q in b.places.items())

    def is_unchanging(self, load: Instruction) -> bool:
        """Whether nothing that the row does can change what a load reads."""
        access = self.accesses[load]
        if not access.within(Storage.FIXED, Storage.GLOBAL) or load.ordering == PEEK:
            return False
        return not any(self.may_overlap(access, write) for write in self.writes)

    def _access(self, instruction: Instruction) -> Access:
        address, is_exempt = instruction.address, self.is_header(instruction) or instruction.ordering == PEEK
        places = {origin: Storage.FIXED if is_exempt else self._storage(origin) for origin in origins(address)}
        if Storage.PRIVATE in places.values() and len(set(places.values())) > 1:
            raise Obstacle(
                "one of its pointers is sometimes to a local variable and sometimes not",
                instruction,
                advice="choose between the two values, not between their addresses",
            )
        return Access(instruction, address, self.layout.stored_size(instruction.accessed_type), places)

    def _storage(self, origin: Value) -> Storage:
        if is_local(origin):
            return Storage.PRIVATE
        if isinstance(origin, Symbol) and origin.name in self.module.globals:
            return Storage.FIXED if self.module.globals[origin.name].constant else Storage.GLOBAL
        if self.header_field(origin) == self.allocation.data:
            return Storage.ALLOCATION
        return _ARGUMENTS.get(Purpose.of(origin).role, Storage.LOOSE)

    def _screen_call(self, call: Instruction) -> None:
        """The calls that remain reach memory only through their arguments, which must be the lane's own."""
        pointers = (o for argument in call.arguments if argument.type.is_pointer for o in origins(argument))
        if not all(self._storage(origin) in (Storage.PRIVATE, Storage.FIXED) for origin in pointers):
            copying = call.intrinsic in BULK_MEMORY
            raise Obstacle(
                "it copies a large block of memory" if copying else f"it calls {demangle(call.callee)}", call
            )

    def _screen_kept(self, value: Value) -> None:
        """A pointer that is stored or turned into a number could come back as a loose one."""
        if any(self._storage(origin) in (Storage.PRIVATE, Storage.ACCUMULATOR) for origin in origins(value)):
            raise Obstacle(
                "it keeps the address of a local variable or of its accumulator", advice="keep an index instead"
            )

    def _may_overlap(self, a: Value, a_storage: Storage, b: Value, b_storage: Storage) -> bool:
        kinds = {a_storage, b_storage}
        if kinds == {Storage.GLOBAL, Storage.LOOSE}:
            variable = a if a_storage is Storage.GLOBAL else b
            return variable in self._escaped
        return a == b or kinds <= _BUFFERS

    @cached_property
    def _escaped(self) -> set[Value]:
        """The globals whose address is stored or handed on, so that a pointer from anywhere may reach them."""
        return escaped(self.module)
