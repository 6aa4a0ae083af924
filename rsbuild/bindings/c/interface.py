"""The functions of a standalone library. The header declares them and the glue defines them, both from this list."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from rsbuild.bindings.c.names import distinct, spelled_out, usual_prefix
from rsbuild.bindings.c.tables import ENTRY_POINTS, INTERFACE_VERSION, Table, kind_of, result_size, value_size
from rsbuild.bindings.c.typedefs import C_NUMBERS, Typedefs, c_number
from rsbuild.model.abi.numbers import Kind
from rsbuild.model.script import (
    C_SCALARS,
    LANE_SIZES,
    MATRIX_TYPES,
    DataType,
    GroupKernel,
    Invokable,
    Kernel,
    Parameter,
    Reduction,
    ScriptInfo,
    Variable,
    spelling,
)
from rsbuild.wording import counted

SCRIPT_TABLE = "rsbuild_script"

_DESCRIPTIONS = {Kind.ELEMENT: "rsbuild_element", Kind.SAMPLER: "rsbuild_sampler", Kind.SCRIPT: "void"}


@dataclass(frozen=True, eq=False)
class CParameter:
    pattern: str  # its declaration, with {} for the name
    name: str  # the header changes one that C or C++ would not take
    passed_as: str = "pointer"  # or `word`, or a scalar such as u8 or f32


@dataclass(frozen=True)
class OnStack:
    """The address of these arguments, stored side by side."""

    items: Sequence[Argument]


Argument: TypeAlias = "CParameter | OnStack | int | str | None"  # a str is a symbol's address; an int is a word
Namer: TypeAlias = Callable[[DataType], str]  # gives a type's C name, or nothing if it has none


@dataclass(frozen=True)
class CFunction:
    name: str
    comment: str
    parameters: Sequence[CParameter]
    entry: str  # the runtime's function that does the work
    arguments: Sequence[Argument]
    slot: int | None = None  # follows the instance among the arguments
    result: str = "rsbuild_status "
    table: Table = ()  # returned in place of calling anything


def prefix(info: ScriptInfo) -> str:
    """Begins each name in the header."""
    return spelled_out(info.name) if info.yields_prefix else usual_prefix(info.name)


def typedefs(info: ScriptInfo) -> Typedefs:
    """A struct gives way to a function of the same name, whose name programs have always used."""
    name = prefix(info)
    return Typedefs(info, name, [f"{name}_script", *(f.name for f in _functions(info, _no_names))])


def functions(info: ScriptInfo) -> list[CFunction]:
    return _functions(info, typedefs(info).name_of if info.from_source else _no_names)


def _no_names(_: DataType) -> str:
    return ""


def _functions(info: ScriptInfo, name_of: Namer) -> list[CFunction]:
    name = prefix(info)
    script = CParameter(f"{name}_script *{{}}", "script")
    accessors = (_accessors(script, slot, variable, name_of) for slot, variable in enumerate(info.variables))
    listed = [
        *_lifetime(name, script),
        *(function for pair in accessors for function in pair),
        *(_invoker(script, slot, invokable, name_of) for slot, invokable in enumerate(info.invokables)),
        *(_launcher(script, slot, kernel, name_of) for slot, kernel in enumerate(info.kernels) if kernel.expanded),
        *(_reducer(script, slot, reduction, name_of) for slot, reduction in enumerate(info.reductions)),
        *(_group_launcher(script, slot, kernel, name_of) for slot, kernel in enumerate(info.group_kernels)),
        CFunction(
            "interface", "For rsbuild's Python API: the same calls by slot number.", [], "", [], result="const void *",
            table=[INTERFACE_VERSION, SCRIPT_TABLE, *(f"rsbuild_{entry}" for entry in ENTRY_POINTS)],
        ),
    ]  # fmt: skip
    taken = [*info.exported_functions(), *(variable.name for variable in info.variables)]
    names = distinct((f"{name}_{function.name}" for function in listed), taken)
    return [replace(function, name=unique) for function, unique in zip(listed, names, strict=True)]


def _lifetime(name: str, script: CParameter) -> Iterator[CFunction]:
    created = CParameter(f"{name}_script **{{}}", "script")
    count = CParameter("uint32_t {}", "count", "u32")
    handler = [CParameter("rsbuild_message_handler *{}", "handler"), CParameter("void *{}", "user")]
    yield CFunction(
        "create", "Makes an instance with variables of its own, and runs the script's init().",
        [created], "create", [SCRIPT_TABLE, created],
    )  # fmt: skip
    for entry, comment, more in (
        ("destroy", "Frees an instance, which may be NULL. With the last one go the library's threads.", []),
        ("use_threads", "Sets how many threads a launch may use. The default, 0, means one for each core.", [count]),
        ("on_message", "Sets what receives rsSendToClient. Without a handler, messages are dropped.", handler),
    ):
        yield CFunction(entry, comment, [script, *more], entry, [script, *more])
    comment = "Says why the instance's last failed call failed. The text is a constant."
    yield CFunction("last_error", comment, [script], "last_error", [script], result="const char *")


def _value(
    name: str, type: DataType, size: int, name_of: Namer, *, output: bool = False
) -> tuple[list[CParameter], list[Argument]]:
    """The parameters that carry a value, and the address and size that the runtime gets for them."""
    const, kind = "" if output else "const ", kind_of(type)
    if kind is not Kind.PLAIN:
        shape = "*{}" if not type.count else f"{{}}[{type.count}]" if output else f"*const {{}}[{type.count}]"
        described = CParameter(f"{const}{_DESCRIPTIONS.get(kind, 'rsbuild_buffer')} {shape}", name)
        return [described], [described, 0]
    scalar = "f32" if type.scalar in MATRIX_TYPES else type.scalar
    if scalar not in C_NUMBERS or not type.size:
        pointee = name_of(type) if type.scalar == "struct" else ""
        sized = [CParameter(f"{const}{pointee or 'void'} *{{}}", name), CParameter("size_t {}", f"{name}_size", "word")]
        return sized, [*sized]
    count = size // LANE_SIZES[scalar]
    if count > 1 or type.count or output:
        # An array of vectors stays flat, and a lone 3-vector has no padding, so neither takes a vector's typedef.
        vector = name_of(type) if count > 1 and not type.count and type.lanes != 3 else ""
        pattern = f"{vector} {{}}" if vector else f"{c_number(type)} " + (f"{{}}[{count}]" if count > 1 else "*{}")
        array = CParameter(const + pattern, name)
        return [array], [array, size]
    number = CParameter(f"{c_number(type)} {{}}", name, {"f16": "u16", "bool": "u8"}.get(scalar, scalar))
    return [number], [OnStack([number]), size]


def _accessors(script: CParameter, slot: int, variable: Variable, name_of: Namer) -> Iterator[CFunction]:
    type, kind = variable.type, kind_of(variable.type)
    comment = f"{'const ' * variable.constant}{spelling(type)} {variable.name}".replace("* ", "*")
    if not variable.constant:
        parameters, arguments = _value("value", type, value_size(type), name_of)
        verb = "bind" if kind is Kind.POINTER else "set"
        yield CFunction(f"{verb}_{variable.name}", comment, [script, *parameters], "set", [script, *arguments], slot)
        comment = ""
    if kind in (Kind.PLAIN, Kind.POINTER, Kind.ALLOCATION):
        parameters, arguments = _value("value", type, value_size(type), name_of, output=True)
        yield CFunction(f"get_{variable.name}", comment, [script, *parameters], "get", [script, *arguments], slot)


def _invoker(script: CParameter, slot: int, invokable: Invokable, name_of: Namer) -> CFunction:
    values = [_value(p.name, p.type, value_size(p.type), name_of) for p in invokable.parameters]
    comment = f"Calls {invokable.name}({', '.join(f'{spelling(p.type)} {p.name}' for p in invokable.parameters)})."
    parameters = [script, *(parameter for group, _ in values for parameter in group)]
    arguments = OnStack([argument for _, pair in values for argument in pair])
    return CFunction(f"invoke_{invokable.name}", comment, parameters, "invoke", [script, arguments], slot)


def _buffers(kernel: Kernel | Reduction, output: DataType | None, name_of: Namer) -> tuple[list[CParameter], str]:
    """The parameters for a launch's buffers, and a line about each."""
    count = len(kernel.inputs)
    names = kernel.input_names or [f"in{n}" if count > 1 else "in" for n in range(count)]
    cells = [*zip(names, kernel.inputs, strict=True), *([("out", output)] if output else [])]
    lines = "".join(f"\n  {name}: {_cell_words(cell, name_of)}" for name, cell in cells)
    return [CParameter("const rsbuild_buffer *{}", name) for name, _ in cells], lines


def _cell_words(cell: DataType, name_of: Namer) -> str:
    if not cell.size:
        return "cells whose size the bitcode does not tell" if name_of is _no_names else "cells of any size"
    if name := name_of(cell):
        return f"cells of {name}"
    words = f"cells of {counted(cell.size, 'byte')}"
    return f"{words} ({spelling(cell)})" if cell.exact else words


def _launcher(script: CParameter, slot: int, kernel: Kernel, name_of: Namer) -> CFunction:
    buffers, lines = _buffers(kernel, kernel.output, name_of)
    cells = CParameter("const rsbuild_range *{}", "range")
    pointee = name_of(kernel.user_data) if kernel.user_data and kernel.user_data.scalar == "struct" else ""
    data = [
        CParameter(f"const {pointee or 'void'} *{{}}", "user_data"),
        CParameter("size_t {}", "user_data_size", "word"),
    ]
    otherwise = "or on all if that is NULL" if buffers else "which alone gives the launch its size"
    return CFunction(
        f"foreach_{kernel.name}", f"Runs {kernel.name} on each cell in `range`, {otherwise}.{lines}",
        [script, *buffers, *(data if kernel.user_data else []), cells], "for_each",
        [script, OnStack(buffers), *(data if kernel.user_data else [None, 0]), cells], slot,
    )  # fmt: skip


def _reducer(script: CParameter, slot: int, reduction: Reduction, name_of: Namer) -> CFunction:
    buffers, lines = _buffers(reduction, None, name_of)
    cells = CParameter("const rsbuild_range *{}", "range")
    parameters, arguments = _value("result", reduction.result, result_size(reduction), name_of, output=True)
    comment = f"Reduces the cells in `range`, or all if that is NULL.{lines}\n  result: {spelling(reduction.result)}"
    return CFunction(
        f"reduce_{reduction.name}", comment, [script, *buffers, *parameters, cells], "reduce",
        [script, OnStack(buffers), *arguments, cells], slot,
    )  # fmt: skip


def _group_launcher(script: CParameter, slot: int, kernel: GroupKernel, name_of: Namer) -> CFunction:
    cells = CParameter("const rsbuild_ndrange *{}", "range")
    passed = [_group_argument(parameter.name, parameter, name_of) for parameter in kernel.parameters]
    comment = f"Runs {kernel.name} on each work-item in `range`."
    if kernel.required_size:
        comment += " Its groups must be {} x {} x {}.".format(*kernel.required_size)
    for (declared, _), parameter in zip(passed, kernel.parameters, strict=True):
        words = f"{parameter.space} {spelling(parameter.type)}".strip()
        comment += f"\n  {declared.name}: {words}{', given as its size in bytes' * (parameter.space == 'local')}"
    return CFunction(
        f"launch_{kernel.name}", comment, [script, cells, *(declared for declared, _ in passed)], "launch",
        [script, cells, OnStack([address for _, address in passed])], slot,
    )  # fmt: skip


def _group_argument(name: str, parameter: Parameter, name_of: Namer) -> tuple[CParameter, Argument]:
    """How C passes an argument of an OpenCL kernel, and the address of its value."""
    if parameter.space == "local":
        declared = CParameter("size_t {}", name, "word")
    elif parameter.space:
        pointee = parameter.type.pointee
        scalar = (
            pointee.scalar if pointee and pointee.size else C_SCALARS.get(parameter.type.name.rstrip("0123456789"), "")
        )
        element = name_of(pointee) if pointee and scalar == "struct" else C_NUMBERS.get(scalar)
        const = "" if parameter.is_writable else "const "
        declared = CParameter(f"{const}{element or 'void'} *{{}}", name)
    else:
        (declared, *_), (address, _) = _value(name, parameter.type, parameter.type.size, name_of)
        return declared, address
    return declared, OnStack([declared])
