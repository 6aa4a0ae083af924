"""What each kernel, reduction and invokable may do with each allocation that the application gives the script."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

from rsbuild.compiler.ir.code import Instruction
from rsbuild.compiler.ir.intrinsics import BULK_MEMORY
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.pointers import origins
from rsbuild.compiler.ir.values import Int, Symbol, Value
from rsbuild.frontend.bitcode import metadata
from rsbuild.frontend.bitcode.datatypes import UNKNOWN, named_number
from rsbuild.frontend.bitcode.flows import Flows, split_result
from rsbuild.frontend.bitcode.locals import see_through_locals
from rsbuild.model.abi.objects import handle_size
from rsbuild.model.mangling import prototype_of, source_name
from rsbuild.model.script import DataType, FrameRead, Kernel, ScriptInfo, allocation_names

_ACCESSOR = re.compile(r"rs[GS]etElementAt(?:_(\w+))?|rsAllocationV(?:Load|Store)X_([a-z]+)\d")
_ATOMIC_SUM = re.compile(r"rsAtomic(Inc|Dec|Add|Sub)|atom(ic)?_(inc|dec|add|sub)")
_ALIKE_DEPTH = 8  # instructions that are looked through
_CHROMA_READS = ("rsGetElementAtYuv_uchar_U", "rsGetElementAtYuv_uchar_V")


class CellAccess(NamedTuple):
    cell: DataType  # UNKNOWN if the access names no type
    coordinates: int = 0  # 0 unless the script gives them to an accessor


@dataclass
class Use:
    writes: bool = False
    reads_chroma: bool = False
    counts: bool = False  # it adds to the integers that are there
    accesses: set[CellAccess] = field(default_factory=set)
    addresses: set[Value] = field(default_factory=set)  # of its cells, as the untyped rsGetElementAt returns them

    @property
    def cells(self) -> set[DataType]:
        return {access.cell for access in self.accesses}


Uses: TypeAlias = "dict[str, Use]"  # by the names that `allocation_names` gives


class ScriptCode:
    """A script's module, and what its exports do with allocations. Each is worked out once, when first asked for."""

    def __init__(self, info: ScriptInfo, read_module: Callable[[], Module]) -> None:
        self.info, self._read_module = info, read_module

    @classmethod
    def from_file(cls, info: ScriptInfo, text: Path) -> ScriptCode:
        """The module is this object's own, so it may be tidied for reading."""
        return cls(info, lambda: see_through_locals(parse(text.read_text(encoding="utf-8"))))

    @cached_property
    def module(self) -> Module:
        return self._read_module()

    @cached_property
    def uses(self) -> dict[str, Uses]:
        """By the name of the kernel, reduction or invokable."""
        flows, info = _follow_allocations(self.module, self.info), self.info
        found = {}
        exports = [kernel.name for kernel in info.kernels if kernel.expanded]
        exports += [f.name for f in info.invokables] + [reduction.name for reduction in info.reductions]
        for export in exports:
            recorder = _Recorder(flows, info)
            for instruction in self.instructions([export]):
                if not metadata.definition(self.module, instruction.callee):
                    recorder.record(instruction)
            found[export] = dict(recorder.uses)
        return found

    def uses_of(self, allocation: str, exports: Iterable[str] | None = None) -> list[Use]:
        """By some exports, or by all."""
        chosen = (self.uses.get(export, {}) for export in (self.uses if exports is None else exports))
        return [uses[allocation] for uses in chosen if allocation in uses]

    def instructions(self, exports: Sequence[str]) -> list[Instruction]:
        """Of some exports, and of all that they call or launch by name."""
        waiting = [*exports, *(f.symbol for f in self.info.invokables if f.name in exports)]
        for r in self.info.reductions:
            if r.name in exports:
                waiting += filter(None, (r.accumulator, r.initializer, r.combiner, r.outconverter))
        found: list[Instruction] = []
        seen = set()
        while waiting:
            name = waiting.pop()
            if name not in seen and (function := metadata.definition(self.module, name)):
                seen.add(name)
                for instruction in function.instructions():
                    found.append(instruction)
                    waiting += [instruction.callee, *(kernel.name for kernel in _launched(instruction, self.info))]
        return found


def find_frame_reads(module: Module, info: ScriptInfo) -> tuple[FrameRead, ...]:
    if not any(source_name(name) in _CHROMA_READS for name in info.imports):
        return ()
    return tuple(
        FrameRead(export, allocation, max((cell.size for cell in use.cells if cell.size > 1), default=0))
        for export, uses in ScriptCode(info, lambda: module).uses.items()
        for allocation, use in sorted(uses.items())
        if use.reads_chroma
    )


def assigned_variables(instructions: Iterable[Instruction]) -> set[str]:
    """The globals in which the code itself puts something."""
    return {
        place.name
        for i in instructions
        if i.op is Op.STORE or source_name(i.callee) == "rsSetObject" or i.intrinsic in BULK_MEMORY
        for place in origins(i.address if i.op is Op.STORE else i.arguments[0])
        if isinstance(place, Symbol)
    }


def counter_of(instruction: Instruction) -> Value | None:
    """The address or allocation in which an instruction counts or sums: `n[i]++`, and its equivalents by builtins."""
    name = source_name(instruction.callee)
    if _ATOMIC_SUM.fullmatch(name):
        return instruction.arguments[0]
    if instruction.op is Op.STORE:
        total, place = instruction.stored_value, instruction.address
    elif name.startswith("rsSetElementAt_"):
        place, total = instruction.arguments[:2]
    else:
        return None
    if not isinstance(total, Instruction) or total.op not in (Op.ADD, Op.SUB):
        return None
    for term in (term for term in total.operands if isinstance(term, Instruction)):
        if instruction.op is Op.STORE and term.op is Op.LOAD and _are_alike([term.address], [place]):
            return place
        is_read = source_name(term.callee).startswith("rsGetElementAt_")
        if is_read and _are_alike(term.arguments[1:], instruction.arguments[2:]):
            return place
    return None


def _are_alike(these: Sequence[Value], those: Sequence[Value], depth: int = _ALIKE_DEPTH) -> bool:
    """Whether each pair is written the same way. Unoptimised code computes an index anew wherever it is spelt out."""

    def is_alike(a: Value, b: Value) -> bool:
        if a == b or not (depth and isinstance(a, Instruction) and isinstance(b, Instruction)):
            return a == b
        is_same_step = (a.op, a.type, a.predicate, a.indices) == (b.op, b.type, b.predicate, b.indices)
        return is_same_step and a.op not in (Op.ALLOCA, Op.PHI) and _are_alike(a.operands, b.operands, depth - 1)

    return len(these) == len(those) and all(map(is_alike, these, those))


def _follow_allocations(module: Module, info: ScriptInfo) -> Flows:
    flows = Flows(module)

    def place(label: str, type: DataType, holder: Value, offset: int = 0) -> None:
        size = type.item.size
        for position, name in enumerate(allocation_names(label, type)):
            flows.place(name, holder, offset + position * size, size)

    for variable in info.variables:
        place(variable.name, variable.type, Symbol(variable.name))
    for invokable in info.invokables:
        for parameter in invokable.parameters:
            packet = module.functions[invokable.symbol].arguments[0]
            place(invokable.label_of(parameter), parameter.type, packet, parameter.offset)
    flows.solve()
    return flows


def _launched(call: Instruction, info: ScriptInfo) -> list[Kernel]:
    if source_name(call.callee) != "rsForEachInternal":
        return []
    slot = call.arguments[0]
    return [kernel for n, kernel in enumerate(info.kernels) if not isinstance(slot, Int) or slot.value == n]


class _Recorder:
    def __init__(self, flows: Flows, info: ScriptInfo) -> None:
        self._flows, self._info = flows, info
        self._handle_size = handle_size(info.bits)
        self.uses: defaultdict[str, Use] = defaultdict(Use)

    def record(self, instruction: Instruction) -> None:
        if counter := counter_of(instruction):
            for allocation in self._flows.handles(counter):
                self.uses[allocation].counts = True
        if instruction.op.is_access:
            self._through(instruction.address, writes=instruction.op is not Op.LOAD)
        elif instruction.callee:
            self._builtin(instruction)

    def _builtin(self, call: Instruction) -> None:
        name, (result, arguments), handles = source_name(call.callee), split_result(call), self._flows.handles
        if result:
            self._through(result, writes=True)
        if accessor := _ACCESSOR.fullmatch(name):
            cell = named_number(accessor[1] or accessor[2] or "") or UNKNOWN
            writes = name.startswith(("rsSetElementAt", "rsAllocationVStoreX"))
            coordinates = arguments[2:] if writes else arguments[1:]  # after the allocation and any new value
            self._note(handles(arguments[0]), cell, writes=writes, coordinates=len(coordinates))
            if name == "rsGetElementAt":
                for allocation in handles(arguments[0]):
                    self.uses[allocation].addresses.add(call)
        elif name == "rsGetElementAtYuv_uchar_Y":
            self._note(handles(arguments[0]), DataType("u8", 1), writes=False, coordinates=2)
        elif name in _CHROMA_READS:
            for allocation in handles(arguments[0]):
                self.uses[allocation].reads_chroma = True
        elif name.startswith("rsAllocationCopy"):
            self._note(handles(arguments[0]), UNKNOWN, writes=True)
        elif name == "rsForEach":  # of a script's root: the script, the input, the output
            self._note(handles(arguments[2]), UNKNOWN, writes=True)
        elif name == "rsForEachInternal":  # the slot, the options, two counts, and an array of the allocations
            for kernel in _launched(call, self._info):
                for position, cell in enumerate(filter(None, (*kernel.inputs, kernel.output))):
                    given = handles(arguments[4], position, self._handle_size)
                    self._note(given, cell, writes=position == len(kernel.inputs))
        else:
            written = _written_arguments(call)
            for position, argument in enumerate(arguments):
                if argument.type.is_pointer:
                    self._through(argument, writes=position in written)

    def _through(self, address: Value, *, writes: bool) -> None:
        self._note(self._flows.pointed_into(address), UNKNOWN, writes=writes)

    def _note(self, allocations: set[str], cell: DataType, *, writes: bool, coordinates: int = 0) -> None:
        for allocation in allocations:
            self.uses[allocation].accesses.add(CellAccess(cell, coordinates))
            self.uses[allocation].writes |= writes


def _written_arguments(call: Instruction) -> range:
    """The positions at which a builtin writes through a pointer, if it gets one there."""
    none, only_the_first = range(0), range(1)
    if call.intrinsic in BULK_MEMORY:
        return only_the_first
    if not (prototype := prototype_of(call.callee)):
        return none
    name, parameters = prototype
    is_mutable = [type.pointee is not None and "const" not in type.pointee.qualifiers for type in parameters]
    if not any(is_mutable):
        return none
    if name.startswith(("rsMatrix", "rsQuaternion", "rsLocaltime")):
        # Before API 14 a matrix that multiplies a vector was not declared const.
        multiplies_a_vector = name == "rsMatrixMultiply" and any(type.lanes > 1 for type in parameters)
        return none if multiplies_a_vector else only_the_first
    first_is_constant = parameters[0].pointee and not is_mutable[0]
    return range(1 if first_is_constant else 0, len(call.arguments))
