"""Finds what a cell reads and writes, and which of those places could be the same."""

from __future__ import annotations

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import BULK_MEMORY
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import is_pure
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import accessed, derived_from, is_local, origins
from rsbuild.compiler.ir.tags import Tags
from rsbuild.compiler.ir.values import Aggregate, Argument, Expression, Int, Symbol, Value
from rsbuild.compiler.passes.rows import Purpose, Role
from rsbuild.compiler.vectorize.obstacle import Obstacle
from rsbuild.model.abi import AllocationLayout
from rsbuild.model.mangling import demangle
from rsbuild.model.target import Target


class Storage(enum.Enum):
    PRIVATE = enum.auto()  # a local variable, of which each lane has its own
    FIXED = enum.auto()  # a constant, or one of the runtime's structures
    GLOBAL = enum.auto()
    ACCUMULATOR = enum.auto()
    CELLS = enum.auto()  # an input or output of the launch
    ALLOCATION = enum.auto()  # reached through its handle, so its extent is known
    SCRATCH = enum.auto()  # a work-group's memory, which no other thread uses, and which has margins at both ends
    LOOSE = enum.auto()  # behind any other pointer


_ARGUMENTS = {Role.CELLS: Storage.CELLS, Role.ACCUMULATOR: Storage.ACCUMULATOR, Role.SCRATCH: Storage.SCRATCH}
_BUFFERS = {Storage.CELLS, Storage.ALLOCATION, Storage.SCRATCH, Storage.LOOSE}


@dataclass(frozen=True, eq=False)
class Access:
    instruction: Instruction
    address: Value
    size: int
    places: dict[Value, Storage]  # by origin

    @property
    def writes(self) -> bool:
        return self.instruction.op is not Op.LOAD

    @property
    def origin(self) -> Value | None:
        return next(iter(self.places)) if len(self.places) == 1 else None

    def within(self, *places: Storage) -> bool:
        return all(place in places for place in self.places.values())


def constant_offset(address: Value) -> tuple[Value, int]:
    """Splits the constant steps off the end of an address."""
    offset = 0
    while isinstance(address, Instruction | Expression) and address.op is Op.GETELEMENTPTR:
        step = address.operands[1]
        if not isinstance(step, Int) or len(address.operands) > 2 or str(address.element) != "i8":
            break
        address, offset = address.operands[0], offset + step.value
    return address, offset


@dataclass(frozen=True)
class Index:
    """`value`, extended to the width of a pointer and multiplied by `scale`."""

    value: Value
    scale: int
    signed: bool


def index_of(value: Value, scale: int = 1) -> Index:
    if isinstance(value, Instruction) and value.op in (Op.ZEXT, Op.SEXT):
        return Index(value.operands[0], scale, value.op is Op.SEXT)
    if isinstance(value, Instruction) and value.op in (Op.MUL, Op.SHL) and isinstance(factor := value.operands[1], Int):
        return index_of(value.operands[0], scale * (factor.value if value.op is Op.MUL else 1 << factor.unsigned % 64))
    return Index(value, scale, True)


class CellMemory:
    def __init__(self, module: Module, cell: Function, target: Target) -> None:
        self.module, self.layout, self.allocation = module, Layout(module), AllocationLayout(target)
        self._tags = Tags(module)
        self.accesses: dict[Instruction, Access] = {}
        for instruction in cell.instructions():
            if instruction.op in (Op.LOAD, Op.STORE, Op.ATOMICRMW, Op.CMPXCHG):
                self.accesses[instruction] = self._access(instruction)
            elif instruction.op is Op.CALL and not is_pure(instruction):
                self._screen_call(instruction)
            kept = origins(instruction.operands[0]) if instruction.op in (Op.STORE, Op.PTRTOINT) else []
            if any(self._place(origin) in (Storage.PRIVATE, Storage.ACCUMULATOR) for origin in kept):
                raise Obstacle("it keeps the address of a local variable or of its accumulator")
        self.shared = [a for a in self.accesses.values() if not a.within(Storage.PRIVATE, Storage.FIXED)]
        self.writes = [access for access in self.shared if access.writes]

    def _access(self, instruction: Instruction) -> Access:
        (address,) = accessed(instruction)
        type = (
            instruction.type if instruction.op is Op.LOAD else instruction.operands[instruction.op is not Op.STORE].type
        )
        places = {o: Storage.FIXED if self.is_header(instruction) else self._place(o) for o in origins(address)}
        if Storage.PRIVATE in places.values() and len(set(places.values())) > 1:
            raise Obstacle("one of its pointers is sometimes to a local variable and sometimes not")
        return Access(instruction, address, self.layout.stored_size(type), places)

    def is_header(self, value: Value) -> bool:
        return isinstance(value, Instruction) and self._tags.is_header(value)

    def _place(self, origin: Value) -> Storage:
        if is_local(origin):
            return Storage.PRIVATE
        if isinstance(origin, Symbol) and origin.name in self.module.globals:
            return Storage.FIXED if self.module.globals[origin.name].constant else Storage.GLOBAL
        if isinstance(origin, Argument):
            return _ARGUMENTS.get(Purpose.of(origin).role, Storage.LOOSE)
        if isinstance(origin, Instruction) and self.is_header(origin):
            return (
                Storage.ALLOCATION if constant_offset(origin.operands[0])[1] == self.allocation.data else Storage.LOOSE
            )
        return Storage.LOOSE

    def _screen_call(self, call: Instruction) -> None:
        """The calls that remain reach memory only through their arguments, which must be the lane's own."""
        pointers = (o for argument in call.arguments if argument.type.is_pointer for o in origins(argument))
        if not all(self._place(origin) in (Storage.PRIVATE, Storage.FIXED) for origin in pointers):
            copying = call.intrinsic in BULK_MEMORY
            raise Obstacle("it copies a large block of memory" if copying else f"it calls {demangle(call.callee)}")

    def global_size(self, origin: Value | None) -> int:
        """0 for anything but a global variable."""
        variable = self.module.globals.get(origin.name) if isinstance(origin, Symbol) else None
        return self.layout.size(variable.type) if variable else 0

    def may_overlap(self, a: Access, b: Access) -> bool:
        return any(self._may_overlap(*p, *q) for p in a.places.items() for q in b.places.items())

    def _may_overlap(self, a: Value, a_place: Storage, b: Value, b_place: Storage) -> bool:
        if {a_place, b_place} == {Storage.GLOBAL, Storage.LOOSE}:
            return (a if a_place is Storage.GLOBAL else b) in self._escaped
        return a == b or {a_place, b_place} <= _BUFFERS

    def is_unchanging(self, load: Instruction) -> bool:
        """Whether nothing that the row does can change what this reads."""
        access = self.accesses[load]
        return access.within(Storage.FIXED, Storage.GLOBAL) and not any(
            self.may_overlap(access, w) for w in self.writes
        )

    @cached_property
    def _escaped(self) -> set[Value]:
        """The globals whose address is stored or handed on, so that a pointer from anywhere may reach them."""
        escaping: list[Value] = [g.initializer for g in self.module.globals.values() if g.initializer]
        for function in self.module.definitions():
            for instruction in function.instructions():
                escaping += _handed_on(instruction)
        found: set[Value] = set()
        while escaping:
            value = escaping.pop()
            if isinstance(value, Aggregate | Expression):
                escaping += value.elements if isinstance(value, Aggregate) else value.operands
            elif value.type.is_pointer:
                found.update(origins(value))
        return found


def _handed_on(instruction: Instruction) -> Iterable[Value]:
    if instruction.op is Op.STORE:
        return instruction.operands[:1]
    if instruction.op in (Op.LOAD, Op.ICMP) or instruction.op.is_debug or instruction.intrinsic in BULK_MEMORY:
        return ()
    if instruction.op in (Op.ATOMICRMW, Op.CMPXCHG):
        return instruction.operands[1:]
    if instruction.callee.startswith(("_Z11rsSetObject", "_Z13rsClearObject", "_Z10rsIsObject")):
        return ()
    return () if instruction.type.kind == "pointer" and derived_from(instruction) else instruction.operands
