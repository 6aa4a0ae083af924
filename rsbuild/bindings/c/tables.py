"""Describes a script to the C runtime, as the `struct script` of `model.abi.tables`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from rsbuild.model.abi import tables
from rsbuild.model.abi.numbers import OBJECT_TYPES, Kind
from rsbuild.model.script import (
    DataType,
    GroupKernel,
    Invokable,
    Kernel,
    Reduction,
    ScriptInfo,
    Signature,
    allocation_names,
)

# Each entry is a word: a number, the address of a symbol, of a C string or of another table.
Table: TypeAlias = "Sequence[int | str | bytes | Table]"

INTERFACE_VERSION = 1
# The runtime's entry points, less their prefix, in the order in which NAME_interface() lists them.
ENTRY_POINTS = (
    "create", "destroy", "use_threads", "on_message", "last_error", "set", "get", "invoke", "for_each", "reduce",
    "launch",
)  # fmt: skip


def kind_of(type: DataType) -> Kind:
    """Graphics objects, which nothing can make, count as plain bytes."""
    if type.scalar == "pointer" and not type.count:
        return Kind.POINTER
    return Kind.__members__.get(type.scalar[3:].upper(), Kind.PLAIN) if type.scalar in OBJECT_TYPES else Kind.PLAIN


def value_size(type: DataType) -> int:
    """The bytes that the application gives or gets: a lone 3-vector comes without its padding."""
    return type.size // 4 * 3 if type.lanes == 3 and not type.count else type.size


def result_size(reduction: Reduction) -> int:
    """The bitcode cannot tell `char *` from `void *`, so a result with no size is one byte."""
    return reduction.result.size or (1 if reduction.outconverter else reduction.accumulator_size)


def script_table(info: ScriptInfo, bounds: Mapping[str, str] | None = None) -> Table:
    """`bounds` are the symbols around the script's .data and .bss, without which there can be only one instance.

    They are known only if the table is linked with the script. Any other library may come from another compiler.
    """
    return tables.SCRIPT.row(
        kernel_count=len(info.kernels),
        kernels=_array(_launchable(info, kernel) for kernel in info.kernels),
        reduction_count=len(info.reductions),
        reductions=_array(_reduction(info, reduction) for reduction in info.reductions),
        invokable_count=len(info.invokables),
        invokables=_array(_invokable(info, invokable) for invokable in info.invokables),
        variable_count=len(info.variables),
        variables=_array(_value(info, v.name, v.name, v.type, constant=v.constant) for v in info.variables),
        group_kernel_count=len(info.group_kernels),
        group_kernels=_array(map(_group_kernel, info.group_kernels)),
        init="init" if info.has_init else 0,
        dtor=".rs.dtor" if info.has_dtor else 0,
        threadable=int(info.threadable),
        answers_on_joining=int(bounds is not None),
        **(bounds or {}),
    )


def _array(rows: Iterable[Table]) -> Table | int:
    """The rows one after another, or NULL if there are none."""
    return [word for row in rows for word in row] or 0


def _launchable(info: ScriptInfo, kernel: Kernel) -> Table:
    user_data = _value(info, "", 0, kernel.user_data) if kernel.user_data else 0
    symbol = kernel.symbol if kernel.expanded else 0
    needs = _needs(info, kernel.name, kernel.name)
    return _kernel(symbol, kernel.signature, kernel.inputs, kernel.output, user_data=user_data, needs=needs)


def _kernel(
    symbol: str | int,
    signature: Signature,
    inputs: Sequence[DataType],
    output: DataType | None,
    **others: Table | int,
) -> Table:
    return tables.KERNEL.row(
        expand=symbol,
        old_style=int(Signature.KERNEL not in signature),
        input_count=len(inputs),
        has_output=int(bool(output)),
        cell_sizes=[cell.size for cell in (*inputs, output) if cell],
        **others,
    )


def _group_kernel(kernel: GroupKernel) -> Table:
    return tables.GROUP_KERNEL.row(
        run=kernel.symbol, argument_count=len(kernel.parameters), required_size=kernel.required_size or ()
    )


def _reduction(info: ScriptInfo, reduction: Reduction) -> Table:
    needs = _needs(info, reduction.name, reduction.accumulator)
    return tables.REDUCTION.row(
        accumulate=_kernel(reduction.symbol, Signature.KERNEL, reduction.inputs, None, user_data=0, needs=needs),
        accumulator_size=reduction.accumulator_size,
        result_size=result_size(reduction),
        initialize=reduction.initializer or 0,
        combine=reduction.combiner_symbol,
        convert=reduction.outconverter or 0,
    )


def _invokable(info: ScriptInfo, invokable: Invokable) -> Table:
    return tables.INVOKABLE.row(
        function=invokable.symbol,
        packet_size=invokable.packet_size,
        parameter_count=len(invokable.parameters),
        parameters=_array(_value(info, invokable.label_of(p), p.offset, p.type) for p in invokable.parameters),
        needs=_needs(info, invokable.name, invokable.symbol),
    )


def _needs(info: ScriptInfo, export: str, function: str) -> Table | int:
    rows = [
        tables.NEED.row(variable=name, problem=f"{export} uses {name}, which nothing has set".encode())
        for name in info.needs_of(function)
    ]
    return _array([*rows, [0]]) if rows else 0


def _value(info: ScriptInfo, label: str, place: str | int, type: DataType, *, constant: bool = False) -> Table:
    kind = kind_of(type)
    readers = [_frame_readers(info, name) for name in allocation_names(label, type)] if info.frame_reads else []
    objects = list(_held_objects(type))
    return tables.VALUE.row(
        place=place,
        size=value_size(type),
        kind=int(kind),
        count=0 if kind is Kind.PLAIN else type.count,
        frame_readers=readers or 0,
        is_constant=int(constant),
        object_count=len(objects),
        objects=_array(tables.HELD_OBJECT.row(offset=offset, kind=int(kind)) for offset, kind in objects),
    )


def _held_objects(type: DataType) -> Iterator[tuple[int, Kind]]:
    """The offset and kind of each handle."""
    within = [(field.offset + offset, kind) for field in type.fields for offset, kind in _held_objects(field.type)]
    if type.scalar in OBJECT_TYPES:
        within = [(0, kind_of(type))]
    if not within:
        return
    for start in range(0, type.size, type.item.size):
        yield from ((start + offset, kind) for offset, kind in within)


def _frame_readers(info: ScriptInfo, allocation: str) -> Table:
    """The functions that read an allocation as a YUV frame, and then a 0."""
    exports: list[Kernel | Invokable | Reduction] = [*info.kernels, *info.invokables, *info.reductions]
    symbols = {export.name: export.symbol for export in exports}
    words: list[int | str | bytes] = []
    for read in info.frame_reads:
        if read.allocation == allocation:
            problem = f"{read.reader} reads {allocation} as a YUV frame, but it was given a plain buffer"
            words += tables.FRAME_READER.row(
                function=symbols[read.reader], other_cell_size=read.other_cell_size, problem=problem.encode()
            )
    return [*words, 0]
