"""What type each buffer of a job has, and how we know. Nothing else in `run` and `verify` decides a type.

The sources, strongest first: `--type`, the declarations in the `ScriptInfo`, and what the code does with the buffer.
What they leave open is for the buffer's file to settle, or else for the user: see `CellType.question`.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from rsbuild.api.errors import ArgumentError
from rsbuild.api.twins import output_of, twin_in
from rsbuild.bindings.c.tables import kind_of
from rsbuild.compiler.ir.code import Function
from rsbuild.compiler.ir.values import Argument, Symbol
from rsbuild.frontend.bitcode.datatypes import UNKNOWN, named_number
from rsbuild.frontend.bitcode.evidence import Evidence
from rsbuild.model.abi.numbers import Kind
from rsbuild.model.mangling import prototype_of
from rsbuild.model.script import (
    DataType,
    Kernel,
    Parameter,
    Reduction,
    ScriptInfo,
    Signature,
    Variable,
    is_number,
    spelling,
)

OUTPUT = "out"
_FRAME = DataType("u8", 1, name="YUV frame")


class Basis(enum.Enum):
    """How a type is known. Each value ends the sentence `NAME holds TYPE, ...`."""

    GIVEN = "as the command line says"
    DECLARED = "as the script declares"
    USAGE = "as the script's code uses it"
    FILE = "as its file does"
    STAND_IN = "or some vector of that size"  # 64-bit bitcode passes short vectors as integers
    FREE = "though any type would do"  # the code never looks at the cells
    LOST = "for all that the bitcode tells"


@dataclass(frozen=True)
class CellType:
    """The type of a buffer's cells. `name` is what `--type` calls the buffer."""

    name: str
    type: DataType
    basis: Basis

    def __str__(self) -> str:
        return f"{self.name} holds {self.spelling}, {self.basis.value}"

    @property
    def spelling(self) -> str:
        return " or ".join(spelling(type) for type in self.readings)

    @property
    def is_frame(self) -> bool:
        return self.type == _FRAME

    @property
    def lacks_sign(self) -> bool:
        return not self.type.exact and self.type.scalar.startswith("i") and bool(self.type.size)

    @property
    def readings(self) -> list[DataType]:
        """The types that it may have: two, if its sign is lost."""
        return [self.signed(sign, self.basis).type for sign in "ui"] if self.lacks_sign else [self.type]

    def signed(self, sign: str, basis: Basis) -> CellType:
        """With `i` or `u` for the sign that was lost."""
        return CellType(self.name, replace(self.type, scalar=sign + self.type.scalar[1:], exact=True), basis)

    def check_holds(self, type: DataType) -> None:
        """A buffer may group the script's numbers in other cells, but never mix up floats and integers."""
        is_known = is_number(self.type) and self.basis in (Basis.DECLARED, Basis.USAGE)
        if is_known and is_number(type) and (self.type.scalar[0] == "f") != (type.scalar[0] == "f"):
            raise ArgumentError(
                f"{self}, and not {spelling(type)}",
                f"give it cells of that type, or insist with --type {self.name}={spelling(type)}",
            )

    def question(self) -> ArgumentError:
        """The error for when a result depends on what is not known."""
        if self.lacks_sign:
            options = (f"--type {self.name}={spelling(replace(type, count=0))}" for type in self.readings)
            return ArgumentError(
                f"the bitcode does not tell whether {self.name} is signed", f"add {' or '.join(options)}"
            )
        size = f", whose cells have {self.type.size} bytes" if self.type.size else ""
        return ArgumentError(
            f"the bitcode does not tell the type of {self.name}{size}",
            f"add --type {self.name}=TYPE, such as uchar4 or float; for a struct, give a structured .npy array",
        )


def parse_type(text: str, label: str) -> DataType:
    if not (type := named_number(text)):
        raise ArgumentError(f"{label}: unknown type {text!r}", "write one such as int, uchar4 or float4")
    return type


def parameter_types(symbol: str) -> list[str]:
    prototype = prototype_of(symbol)
    return [parameter.plain for parameter in prototype.parameters] if prototype else []


def input_name(position: int) -> str:
    return f"in{position + 1}" if position else "in"


class CellTypes:
    """`twin` reads the script's 32-bit module, if there is one: its kernels' signatures have lost less."""

    def __init__(
        self, evidence: Evidence, given: Mapping[str, DataType], twin: Callable[[], ScriptInfo | None]
    ) -> None:
        self._evidence, self._given, self._twin = evidence, given, twin

    def input(self, kernel: Kernel | Reduction, position: int, prefix: str = "") -> CellType:
        name = prefix + input_name(position)
        own, argument = kernel.inputs[position], self._input_arguments(kernel)[position]
        if name in self._given or (own.exact and own.size):
            return self._declared(name, own)
        if not own.size:
            return self._used_as(name, self._evidence.cells_behind(argument), self._evidence.is_used(argument))
        if twin := self._twin_of(kernel):
            return self._declared(name, twin.inputs[position])
        if not self._evidence.may_stand_in(argument):
            return self._declared(name, own)
        vector = self._evidence.vector_in(argument)
        return CellType(name, vector, Basis.USAGE) if vector else CellType(name, own, Basis.STAND_IN)

    def output(self, kernel: Kernel | Reduction, inputs: Sequence[CellType], prefix: str = "") -> CellType | None:
        """Of a kernel's output or a reduction's result. `inputs` are as their files have settled them."""
        name, own = prefix + OUTPUT, output_of(kernel)
        if not own:
            return None
        if name in self._given or (own.exact and own.size):
            return self._declared(name, own)
        function, pointer = self._producer(kernel)
        if not own.size and pointer is not None:
            cell = self._used_as(name, self._evidence.cells_behind(function.arguments[pointer]), is_used=True)
        else:
            cell = self._declared(name, output_of(self._twin_of(kernel) or kernel) or own)
        if not cell.lacks_sign:
            return cell
        clues = self._evidence.signs_of(self._evidence.results_of(function, pointer), bits=int(cell.type.scalar[1:]))
        arguments = self._input_arguments(kernel)
        if isinstance(kernel, Reduction) and not (kernel.combiner or kernel.outconverter):
            clues.add(arguments[0])  # the accumulator is also the combiner, so it takes its own result's type
        signs = {sign for sign in clues if isinstance(sign, str)}
        for argument, source in zip(arguments, inputs, strict=True):
            if argument in clues and source.type.exact and source.type.scalar[1:] == cell.type.scalar[1:]:
                signs.add(source.type.scalar[0])
        return cell.signed(signs.pop(), Basis.USAGE) if signs in ({"i"}, {"u"}) else cell

    def variable(self, variable: Variable) -> CellType:
        """Of a variable's numbers, or of the cells that it is bound to."""
        name, symbol, kind = variable.name, Symbol(variable.name), kind_of(variable.type)
        if kind is Kind.ALLOCATION:
            return self.allocation(name, name)
        if kind is not Kind.POINTER:
            return self._declared(name, variable.type)
        if (cell := self.pointee(variable)).basis is not Basis.LOST:
            return cell
        return self._used_as(name, self._evidence.cells_of_pointer(symbol), self._evidence.is_used(symbol))

    def allocation(self, name: str, label: str) -> CellType:
        """Of the cells of a variable, or of an invokable's argument, which has a longer `label`."""
        if self._evidence.is_frame(label):
            return CellType(name, _FRAME, Basis.USAGE)
        uses = self._evidence.cells_of_allocation(label)
        return self._used_as(name, uses, is_used=bool(uses))

    def pointee(self, pointer: Variable | Parameter) -> CellType:
        """Of what a bound pointer or an OpenCL buffer points at."""
        name, pointee = pointer.name, pointer.type.name
        if name in self._given:
            return CellType(name, self._given[name], Basis.GIVEN)
        structs = (struct for struct in self._evidence.exported_structs() if struct.name == pointee)
        type = pointer.type.pointee or named_number(pointee) or next(structs, None)
        return CellType(name, type, Basis.DECLARED) if type and type.size else CellType(name, UNKNOWN, Basis.LOST)

    def _declared(self, name: str, type: DataType) -> CellType:
        if given := self._given.get(name):
            return CellType(name, _fit(name, given, type), Basis.GIVEN)
        if type.scalar == "struct" and not type.fields and not type.count:
            fitting = [struct for struct in self._evidence.exported_structs() if struct.size == type.size]
            return CellType(name, fitting[0], Basis.DECLARED) if len(fitting) == 1 else CellType(name, type, Basis.LOST)
        return CellType(name, type, Basis.DECLARED if type.size else Basis.LOST)

    def _used_as(self, name: str, uses: set[DataType], is_used: bool) -> CellType:
        if name in self._given:
            return CellType(name, self._given[name], Basis.GIVEN)
        if not is_used:
            return CellType(name, UNKNOWN, Basis.FREE)
        # A typed accessor outweighs a bare load, and the code loads a vector of three lanes as one of four.
        numbers = {type for type in uses if is_number(type)}
        telling = {type for type in numbers if type.exact} or numbers
        shapes = {(type.scalar[0] == "f", type.scalar[1:], type.size) for type in numbers}
        if len(shapes) != 1:
            return CellType(name, UNKNOWN, Basis.LOST)
        widest = max(telling, key=lambda type: type.lanes)
        if len({type.scalar for type in telling}) > 1:
            widest = replace(widest, scalar=f"i{widest.scalar[1:]}", exact=False)
        return CellType(name, widest, Basis.USAGE)

    def _twin_of(self, kernel: Kernel | Reduction) -> Kernel | Reduction | None:
        return twin_in(self._twin(), kernel)

    def _input_arguments(self, kernel: Kernel | Reduction) -> list[Argument]:
        functions = self._evidence.module.functions
        if isinstance(kernel, Reduction):
            return functions[kernel.accumulator].arguments[1:][: len(kernel.inputs)]
        has_result_pointer = Signature.KERNEL in kernel.signature and self._producer(kernel)[1] is not None
        first = 1 if has_result_pointer else 0
        return functions[kernel.name].arguments[first : first + len(kernel.inputs)]

    def _producer(self, kernel: Kernel | Reduction) -> tuple[Function, int | None]:
        """The function that makes the output, and which of its parameters points there, unless it is returned."""
        functions = self._evidence.module.functions
        if isinstance(kernel, Reduction):
            return functions[kernel.outconverter or kernel.accumulator], 0
        function = functions[kernel.name]
        if not kernel.output or function.result.kind != "void":
            return function, None
        return function, 0 if Signature.KERNEL in kernel.signature else len(kernel.inputs)


def _fit(name: str, given: DataType, declared: DataType) -> DataType:
    """The given type, or an array of it, in the room that the script declares."""
    if declared.size in (0, given.size):
        return given
    if (declared.count or declared.scalar == "struct") and not declared.size % given.size:
        return replace(given, size=declared.size, count=declared.size // given.size)
    raise ArgumentError(
        f"{name} has cells of {declared.size} bytes, but {spelling(given)} has {given.size}", "correct its --type"
    )
