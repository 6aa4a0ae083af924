"""Describes a script to the C runtime, as the `struct script` of c/runtime.h."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import TypeAlias

from rsbuild.model.abi import MAX_INPUTS
from rsbuild.model.script import OBJECT_TYPES, DataType, Invokable, Reduction, ScriptInfo, Signature, allocation_names

# Each entry is a word: a number, the address of a symbol, of a C string or of another table.
Table: TypeAlias = "Sequence[int | str | bytes | Table]"

INTERFACE_VERSION = 1
# The runtime's entry points, less their prefix, in the order in which NAME_interface() lists them.
ENTRY_POINTS = (
    "create", "destroy", "use_threads", "on_message", "last_error", "set", "get", "invoke", "for_each", "reduce",
    "launch",
)  # fmt: skip


class Kind(enum.IntEnum):
    """How the runtime stores a value."""

    PLAIN = 0
    POINTER = 1
    ELEMENT = 2
    TYPE = 3
    ALLOCATION = 4
    SAMPLER = 5
    SCRIPT = 6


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


def script_table(info: ScriptInfo, variables: Table = (0, 0, 0, 0)) -> Table:
    """`variables` gives the bounds of the script's .data and .bss, without which there can be only one instance."""
    lists: list[Sequence[Table]] = [
        [_kernel(f"{k.name}.expand" if k.expanded else 0, k.signature, k.inputs, k.output) for k in info.kernels],
        [_reduction(reduction) for reduction in info.reductions],
        [_invokable(info, invokable) for invokable in info.invokables],
        [_value(info, variable.name, variable.name, variable.type) for variable in info.variables],
        [[f"{k.name}.group", len(k.parameters), *(k.required_size or (0, 0, 0))] for k in info.group_kernels],
    ]
    hooks: Table = ["init" if info.has_init else 0, ".rs.dtor" if info.has_dtor else 0]
    return [*(word for rows in lists for word in _counted(rows)), *hooks, int(info.threadable), *variables]


def _counted(rows: Sequence[Table]) -> Table:
    return [len(rows), [word for row in rows for word in row] or 0]


def _kernel(symbol: str | int, signature: Signature, inputs: Sequence[DataType], output: DataType | None) -> Table:
    sizes = [cell.size for cell in (*inputs, output) if cell]
    old_style = Signature.KERNEL not in signature
    return [symbol, int(old_style), len(inputs), int(bool(output)), *sizes, *[0] * (MAX_INPUTS + 1 - len(sizes))]


def _reduction(reduction: Reduction) -> Table:
    return [
        *_kernel(f"{reduction.accumulator}.expand", Signature.KERNEL, reduction.inputs, None),
        *(reduction.accumulator_size, result_size(reduction)),
        *(reduction.initializer or 0, reduction.combiner_symbol, reduction.outconverter or 0),
    ]


def _invokable(info: ScriptInfo, invokable: Invokable) -> Table:
    parameters = [_value(info, invokable.label_of(p), p.offset, p.type) for p in invokable.parameters]
    return [invokable.symbol, invokable.packet_size, *_counted(parameters)]


def _value(info: ScriptInfo, label: str, place: str | int, type: DataType) -> Table:
    kind = kind_of(type)
    readers = [_frame_readers(info, name) for name in allocation_names(label, type)] if info.frame_reads else []
    return [place, value_size(type), int(kind), 0 if kind is Kind.PLAIN else type.count, readers or 0]


def _frame_readers(info: ScriptInfo, allocation: str) -> Table:
    """The functions that read an allocation as a YUV frame, and then a 0."""
    symbols = {kernel.name: f"{kernel.name}.expand" for kernel in info.kernels}
    symbols |= {invokable.name: invokable.symbol for invokable in info.invokables}
    symbols |= {reduction.name: f"{reduction.accumulator}.expand" for reduction in info.reductions}
    words: list[int | str | bytes] = []
    for read in info.frame_reads:
        if read.allocation == allocation:
            problem = f"{read.reader} reads {allocation} as a YUV frame, but it was given a plain buffer"
            words += [symbols[read.reader], read.other_cell_size, problem.encode()]
    return [*words, 0]
