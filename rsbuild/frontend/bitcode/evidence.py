"""What a script's code shows of the types that its declarations have lost.

Every answer is evidence from an instruction or from a builtin's name. Where there is none, the answer is empty.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TypeVar

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.compiler.ir.pointers import origins
from rsbuild.compiler.ir.values import Argument, Expression, Symbol, Value, number_of
from rsbuild.frontend.bitcode import metadata
from rsbuild.frontend.bitcode.allocations import ScriptCode, assigned_variables, counter_of
from rsbuild.frontend.bitcode.datatypes import UNKNOWN, Describer, named_number
from rsbuild.model.mangling import source_name
from rsbuild.model.script import DataType

Item = TypeVar("Item")


# 64-bit bitcode passes short vectors, and those of three lanes, as one of these.
_STAND_INS = (types.I16, types.I32, types.vector(types.I32, 2), types.vector(types.I32, 4))
_UNPACKS = frozenset({Op.BITCAST, Op.TRUNC, Op.LSHR, Op.ASHR, Op.EXTRACTELEMENT, Op.STORE, Op.CALL, Op.RET})
_NAMED_RESULT = re.compile(
    r"(?:convert|rsGetElementAt(?:Yuv)?|rsYuvToRGBA|rsAllocationVLoadX)_(u?)(char|short|int|long)"
)
_SIGNS = {Op.FPTOUI: "u", Op.FPTOSI: "i", Op.SEXT: "i", Op.SDIV: "i", Op.SREM: "i"}
_WORK_ITEM = re.compile(r"get_(global|local|group)_id")


class Evidence:
    """Looks only at the code that `exports` can run: some kernels, reductions and invokables.

    `parameter_types` spells the parameters of a builtin, given its symbol.
    """

    def __init__(self, code: ScriptCode, exports: list[str], parameter_types: Callable[[str], list[str]]) -> None:
        self.module, self._code, self._exports, self._parameter_types = code.module, code, exports, parameter_types
        self._describer = Describer(self.module, None)

    @cached_property
    def instructions(self) -> list[Instruction]:
        found = self._code.instructions(["init", *self._exports])
        if any(i.op is Op.CALL and source_name(i.callee) in ("", "rsForEach") for i in found):  # it could lead anywhere
            return [i for function in self.module.definitions() for i in function.instructions()]
        return found

    def is_used(self, value: Value) -> bool:
        return bool(self._users[value])

    def is_assigned(self, variable: str) -> bool:
        """Whether the code puts an object or an address in a variable."""
        return variable in assigned_variables(self.instructions)

    def dimensions(self) -> int:
        """How many dimensions of an OpenCL launch the code asks for its place in."""
        axes = [number_of(i.arguments[0]) for i in self.instructions if _WORK_ITEM.fullmatch(source_name(i.callee))]
        return min(1 + max((2 if axis is None else int(axis) for axis in axes), default=0), 3)

    def cells_of_allocation(self, label: str) -> set[DataType]:
        """Each type that the code takes an allocation's cells for; UNKNOWN if some use does not tell."""
        uses = self._code.uses_of(label, self._exports)
        behind = {cell for use in uses for address in use.addresses for cell in self.cells_behind(address)}
        return behind.union(*(use.cells for use in uses))

    def counters(self) -> set[Value | str]:
        """Where the code counts or sums: globals, parameters, and allocations by their labels."""
        places = (place for instruction in self.instructions if (place := counter_of(instruction)))
        uses = (self._code.uses.get(export, {}) for export in self._exports)
        labels = {label for by_label in uses for label, use in by_label.items() if use.counts}
        return {*labels, *(origin for place in places for origin in origins(place))}

    def is_frame(self, label: str) -> bool:
        """Whether the code reads an allocation's chroma, which only a YUV frame has."""
        return any(use.reads_chroma for use in self._code.uses_of(label, self._exports))

    def cells_behind(self, pointer: Value) -> set[DataType]:
        """The types that are loaded and stored at a pointer. Nothing is known if the code looks beside them."""
        found: set[DataType] = set()
        for value in _closure([pointer], lambda value: (u for u in self._users[value] if u.op is Op.BITCAST)):
            for user in self._users[value]:
                if user.op is Op.LOAD:
                    found.add(self._describer.describe(user.type))
                elif user.op is Op.STORE and user.address is value:
                    found.add(self._describer.describe(user.accessed_type))
                elif user.op not in (Op.BITCAST, Op.ICMP):
                    return set()
        return found

    def cells_of_pointer(self, variable: Symbol) -> set[DataType]:
        loads = (user for user in self._users[variable] if user.op is Op.LOAD)
        return {cell for load in loads for cell in self.cells_behind(load) or {UNKNOWN}}

    def may_stand_in(self, argument: Argument) -> bool:
        """Whether an integer parameter may be a vector in disguise. Clang names those that are, if it keeps names."""
        if argument.type not in _STAND_INS or self._describer.layout.pointer_size != 8:
            return False
        if argument.name and not argument.name.isdigit():
            return ".coerce" in argument.name
        return all(user.op in _UNPACKS for user in self._users[argument])

    def vector_in(self, argument: Argument) -> DataType | None:
        """The vector that a stand-in is cast to, or that a builtin takes it for."""
        size = self._describer.layout.size(argument.type)
        for user in self._users[argument]:
            if user.op is Op.BITCAST and 1 < user.type.lanes <= 4:  # the optimiser makes longer ones to pick out a byte
                # A vector of 8 bytes or more needs a stand-in only if it has three lanes.
                is_cut = any(u.op is Op.SHUFFLEVECTOR and u.indices == (0, 1, 2) for u in self._users[user])
                has_three = user.type.lanes == 4 and (is_cut or argument.type.is_vector)
                return self._describer.describe(types.vector(user.type.element, 3) if has_three else user.type)
            if user.callee == "rsUnpackColor8888":  # its name is not mangled
                return named_number("uchar4")
            if user.op is Op.EXTRACTELEMENT and any(u.op is Op.BITCAST for u in self._users[user]):
                return named_number("float3")  # the only vector of floats that needs a stand-in with lanes as wide
            if user.op is Op.STORE:  # unoptimised code unpacks it through a local variable
                for local in origins(user.address):
                    if isinstance(local, Instruction) and local.op is Op.ALLOCA and local.element is not argument.type:
                        return self._describer.describe(local.element)
            spellings = self._parameter_types(user.callee)
            # Counted from the end, since a pointer to the result may come first.
            for spelling, given in zip(reversed(spellings), reversed(user.arguments), strict=False):
                if given is argument and (number := named_number(spelling)) and number.size == size:
                    return number
        return None

    def results_of(self, function: Function, pointer: int | None) -> list[Value]:
        """What a function returns, or else stores through its parameter number `pointer`."""
        if pointer is None:
            return [i.returned for i in function.instructions() if i.returned]
        stores = (i for i in function.instructions() if i.op is Op.STORE)
        return [i.stored_value for i in stores if function.arguments[pointer] in origins(i.address)]

    def signs_of(self, values: Iterable[Value], bits: int) -> set[str | Argument]:
        """`i` or `u` for each operation that made these integers, and each parameter that they are taken from."""
        found: set[str | Argument] = set()
        for value in _closure(values, self._same_signed):
            if isinstance(value, Argument):
                found.add(value)
            elif isinstance(value, Instruction) and (sign := self._sign_made_by(value, bits)):
                found.add(sign)
        return found

    def exported_structs(self) -> list[DataType]:
        """The front end exports every struct that a kernel's signature or a bound pointer names."""
        in_module = (self._describer.describe(struct) for struct, body in self.module.structs.items() if body.members)
        known = {struct.name: struct for struct in in_module if struct.fields}
        listed = (known.get(name) or self._describer.listed_struct(name) for name in self._describer.exported_structs)
        return [struct for struct in listed if struct]

    @cached_property
    def _users(self) -> defaultdict[Value, list[Instruction]]:
        users: defaultdict[Value, list[Instruction]] = defaultdict(list)
        for instruction in self.instructions:
            for operand in instruction.operands:
                users[_whole(operand)].append(instruction)
        return users

    def _same_signed(self, value: Value) -> list[Value]:
        """The values that have the sign of this one. C never mixes signs in vector arithmetic, but does in scalar."""
        if not isinstance(value, Instruction):
            return []
        if callee := metadata.definition(self.module, value.callee):
            return self.results_of(callee, None)
        if value.op in (Op.PHI, Op.SELECT):
            return value.choices
        if value.op in (Op.BITCAST, Op.INSERTELEMENT, Op.SHUFFLEVECTOR) or (
            value.op.is_integer_arithmetic and value.type.is_vector
        ):
            return value.operands[:2]
        return []

    def _sign_made_by(self, instruction: Instruction, bits: int) -> str:
        name = source_name(instruction.callee)
        if named := _NAMED_RESULT.match(name):
            return named[1] or "i"
        if name == "rsPackColorTo8888":
            return "u"
        if name in ("min", "max", "clamp") and (spellings := self._parameter_types(instruction.callee)):
            return "u" if spellings[0].startswith("u") else "i"
        if instruction.op is Op.TRUNC:
            return "u" if self._is_capped(instruction.source, (1 << bits) - 1) else ""
        if instruction.op in (Op.ADD, Op.SUB, Op.MUL) and bits >= 32 and instruction.flags == ("nsw",):
            return "i"  # only signed arithmetic promises not to overflow
        if instruction.op is Op.SEXT and instruction.source.type.scalar is types.I1:
            return ""  # how the optimiser writes `condition ? 255 : 0` too
        return _SIGNS.get(instruction.op, "")

    def _is_capped(self, value: Value, largest: int) -> bool:
        """Whether a wider number was limited to the largest unsigned one, as by `clamp(v, 0, 255)`."""

        def choices(value: Value) -> list[Value]:
            if not isinstance(value, Instruction):
                return []
            if source_name(value.callee) in ("min", "max", "clamp"):
                return value.arguments
            return value.operands if value.op in (Op.PHI, Op.SELECT, Op.FPTOSI, Op.FPTOUI) else []

        return any(number_of(choice) == largest for choice in _closure([value], choices))


def _whole(operand: Value) -> Value:
    """The variable, for a constant address within one."""
    while isinstance(operand, Expression):
        operand = operand.base
    return operand


def _closure(start: Iterable[Item], following: Callable[[Item], Iterable[Item]]) -> list[Item]:
    """`start` and all that follows from it, each once."""
    found = list(dict.fromkeys(start))
    seen = set(found)
    for item in found:  # the list grows as it is walked
        for successor in following(item):
            if successor not in seen:
                seen.add(successor)
                found.append(successor)
    return found
