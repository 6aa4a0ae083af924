"""Follows the application's allocations through a script: into statics, locals, structs and other functions.

It takes no account of the order of instructions or of conditions, so it tells where an allocation may arrive.
"""

from __future__ import annotations

import math
from collections import defaultdict
from typing import NamedTuple

from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import COPIES
from rsbuild.compiler.ir.layout import Layout
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.values import Expression, Int, Symbol, Value
from rsbuild.model.mangling import source_name

_MOST_POINTERS = 16  # that one value is followed to, with their offsets
_FARTHEST = 1 << 16  # bytes; a greater offset counts as unknown, which bounds the work on recursive functions


class Pointer(NamedTuple):
    """Points into a global, a local or, if `root` is text, the allocation of that name. A handle counts as one."""

    root: Value | str
    offset: int | None = None  # None if unknown

    def span(self, size: float) -> tuple[float, float]:
        return (-math.inf, math.inf) if self.offset is None else (self.offset, self.offset + size)


def split_result(call: Instruction) -> tuple[Value | None, list[Value]]:
    """The address at which a call leaves a large result, if it has one, and its arguments as the source has them."""
    if "sret" in call.attributes_of(0):
        return call.arguments[0], call.arguments[1:]
    return None, call.arguments


class Flows:
    """Name the allocations with `place`, call `solve`, and then ask about any value."""

    def __init__(self, module: Module) -> None:
        self._module, self._layout = module, Layout(module)
        self._values: defaultdict[Value | Function, set[Pointer]] = defaultdict(set)  # a function has its results
        self._stored: defaultdict[Value | str, set[tuple[float, float, Pointer]]] = defaultdict(set)  # from, to, what

    def place(self, name: str, holder: Value, offset: int, size: int) -> None:
        """Says that some bytes of a global, or of what an argument points at, hold an allocation."""
        self._values[holder].add(Pointer(holder, 0))
        self._stored[holder].add((offset, offset + size, Pointer(name)))

    def solve(self) -> None:
        """Facts are only ever added, so this ends once a round adds none."""
        before = None
        while before != (known := sum(map(len, self._values.values())) + sum(map(len, self._stored.values()))):
            before = known
            for function in self._module.definitions():
                for instruction in function.instructions():
                    if found := self._result(instruction, function):
                        self._add(self._values[instruction], found)

    @staticmethod
    def _add(known: set[Pointer], found: set[Pointer]) -> None:
        """Past a few pointers, new ones lose their offsets. Otherwise `p++` in a loop would add one in every round."""
        fresh = found - known
        known |= fresh if len(known) < _MOST_POINTERS else _moved(fresh, None)

    def pointed_into(self, address: Value) -> set[str]:
        """The allocations whose cells may lie at an address."""
        return _names(self._pointers(address))

    def handles(self, argument: Value, position: int = 0, size: int = 0) -> set[str]:
        """The allocations that a handle may stand for, passed by value or by address, or in an array of handles."""
        held = self._load(_moved(self._pointers(argument), position * size), self._layout.pointer_size)
        return _names(self._pointers(argument) | held)

    def _pointers(self, value: Value) -> set[Pointer]:
        if isinstance(value, Symbol):
            return {Pointer(value, 0)}
        return self._computed(value) if isinstance(value, Expression) else self._values.get(value, set())

    def _result(self, instruction: Instruction, function: Function) -> set[Pointer]:
        op = instruction.op
        if op is Op.ALLOCA:
            return {Pointer(instruction, 0)}
        if op is Op.LOAD:
            return self._load(self._pointers(instruction.address), self._layout.size(instruction.type))
        if op is Op.CALL:
            return self._call(instruction)
        if op is Op.STORE:
            stored = instruction.stored_value
            self._store(instruction.address, self._layout.size(stored.type), self._pointers(stored))
        elif instruction.returned:
            self._values[function] |= self._pointers(instruction.returned)
        elif op not in (Op.ICMP, Op.BR, Op.SWITCH) and not instruction.type.is_float:
            return self._computed(instruction)
        return set()

    def _computed(self, value: Instruction | Expression) -> set[Pointer]:
        if value.op is Op.GETELEMENTPTR:
            if not (bases := self._pointers(value.base)) or not value.element:
                return bases
            offset, variable_terms = self._layout.displacement(value.element, value.subscripts)
            return _moved(bases, None if variable_terms else offset)
        sources = {pointer for operand in value.operands for pointer in self._pointers(operand)}
        return sources if value.op in (Op.BITCAST, Op.SELECT) else _moved(sources, None)

    def _call(self, call: Instruction) -> set[Pointer]:
        callee = self._module.functions.get(call.callee)
        if callee and callee.is_defined:
            for parameter, argument in zip(callee.arguments, call.arguments, strict=False):
                self._values[parameter] |= self._pointers(argument)
            return self._values[callee]
        name, (result, arguments) = source_name(call.callee), split_result(call)
        if call.intrinsic in COPIES:
            self._copy(*arguments[:3])
        elif name == "rsSetObject":
            self._store(arguments[0], self._layout.pointer_size, set(map(Pointer, self.handles(arguments[1]))))
        elif name in ("rsGetElementAt", "rsGetAllocation"):
            found = set(map(Pointer, self.handles(arguments[0])))
            if result:
                self._store(result, self._layout.pointer_size, found)
            return found
        return set()

    def _load(self, addresses: set[Pointer], size: int) -> set[Pointer]:
        found = set()
        for address in addresses:
            low, high = address.span(size)
            found |= {held for start, end, held in self._stored[address.root] if start < high and low < end}
        return found

    def _store(self, address: Value, size: int, pointers: set[Pointer]) -> None:
        for place in self._pointers(address):
            self._stored[place.root] |= {(*place.span(size), pointer) for pointer in pointers}

    def _copy(self, to: Value, source: Value, count: Value) -> None:
        size = count.value if isinstance(count, Int) else math.inf
        for origin in self._pointers(source):
            low, high = origin.span(size)
            copied = [entry for entry in self._stored[origin.root] if entry[0] < high and low < entry[1]]
            for goal in self._pointers(to):
                if origin.offset is None or goal.offset is None or origin.root == goal.root or size > _FARTHEST:
                    self._stored[goal.root] |= {(*goal.span(size), held) for _, _, held in copied}
                else:
                    shift = goal.offset - origin.offset
                    self._stored[goal.root] |= {
                        (max(start, low) + shift, min(end, high) + shift, held) for start, end, held in copied
                    }


def _moved(pointers: set[Pointer], distance: int | None) -> set[Pointer]:
    def moved(offset: int | None) -> int | None:
        return None if offset is None or distance is None or abs(offset + distance) > _FARTHEST else offset + distance

    return {Pointer(root, moved(offset)) for root, offset in pointers}


def _names(pointers: set[Pointer]) -> set[str]:
    return {pointer.root for pointer in pointers if isinstance(pointer.root, str)}
